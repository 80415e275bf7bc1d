"""`check`: judges a project's runs, and stores each result in `checks/RUN_ID`."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox import Model, Project, Revisit, Run, Standing, WhyboxError, ranked_runs
from whybox.progress import Progress, silent
from whybox.store.tables import table_bytes
from whybox.study.run_settings import first_of_each
from whybox.text import counted
from whybox_saliency.checking import verdicts
from whybox_saliency.checking.comparisons import Comparer, counting, explained, sample
from whybox_saliency.checking.files import write_check
from whybox_saliency.checking.measurements import COLUMNS, Measured, Measurer
from whybox_saliency.checking.plots import plots
from whybox_saliency.checking.settings import CheckSettings

_UNSUITED = "regions"
"""The method whose runs are neither checked nor compared with."""


@dataclass(frozen=True, repr=False)
class Check:
    """The judgement of one run. `document` is its `check.json`, which is in `folder`.

    A run that could not be checked at all has the verdict `not_checked` and no folder. One that the checks do not
    suit has the verdict `not_applicable` and no folder.
    """

    document: dict[str, Any]
    folder: Path | None

    @property
    def verdict(self) -> str:
        """One word, such as `faithful` or `no_better_than_chance`."""
        return str(self.document["verdict"])

    @property
    def summary(self) -> str:
        """The verdict in sentences."""
        return str(self.document["summary"])

    @property
    def outcomes(self) -> dict[str, str]:
        """Each check's outcome, by its name."""
        return {each["name"]: each["outcome"] for each in self.document["checks"]}

    def _repr_png_(self) -> bytes | None:
        drawn = self.document["plots"]
        return (self.folder / drawn[0]["file"]).read_bytes() if self.folder and drawn else None

    def __repr__(self) -> str:
        return f"<Check of {self.document['label']}: {self.summary}>"


def check(
    project: str | os.PathLike[str],
    run: str | Run | None = None,
    *,
    model: Model | None = None,
    progress: Progress = silent,
    **options: Any,
) -> list[Check]:
    """Judge the run with the id `run`, or else the current run of each model, method and settings.

    `options` are `limit`, `scramble`, `all_events` and `seed`, and a model's `device`. Each run's own model is
    loaded, unless `model` is given, as a live one must be. If no run can be checked, the first one's error is raised.
    """
    settings = CheckSettings.create("the check", options)
    opened = Project.open(project)
    distinct = first_of_each(ranked_runs(opened.root))
    chosen = [Run.open(opened.root, run)] if run else [each for each in distinct if _has_maps(each)]
    if not chosen:
        raise WhyboxError("missing_data", f"{project} has no run with maps to check. `whybox run` makes one.")
    others = [Standing(each, opened) for each in distinct if not why_no_check(each)]
    checker = _Checker(opened, settings, Comparer(others, settings), model, progress)
    done, errors = [], []
    progress("runs", 0, len(chosen))
    for each in chosen:
        standing = Standing(each, opened)
        try:
            done.append(checker.check(standing))
        except WhyboxError as error:
            if error.code in ("cancelled", "output_failed"):
                raise
            errors.append(error)
            failure = {"event_id": None, "error_code": error.code, "message": error.message}
            done.append(Check({**checker.document(standing, "not_checked", error.message), "errors": [failure]}, None))
        progress("runs", len(done), len(chosen))
    if len(errors) == len(chosen):
        raise errors[0]
    return done


def why_no_check(run: Run) -> str | None:
    """Why the check does not apply to a run, in sentences. None if it does."""
    if run.manifest.get("method") != _UNSUITED:
        return None
    return (
        "This check does not apply to a regions run. It tests how well a map ranks single pixels, and a regions run "
        "measures whole regions by hiding them. The report gives its verdict."
    )


def _has_maps(run: Run) -> bool:
    """A map file that cannot be read counts, so that its check reports it."""
    try:
        return run.map(explained(run)[0]) is not None
    except WhyboxError:
        return True


class _Checker:
    """Keeps what the checks of several runs share: each model, and the curves of its controls."""

    def __init__(
        self, project: Project, settings: CheckSettings, comparer: Comparer, model: Model | None, progress: Progress
    ) -> None:
        self._project = project
        self._settings = settings
        self._comparer = comparer
        self._given = model
        self._progress = progress
        self._models: dict[str, tuple[Model | None, dict[Any, Any]]] = {}

    def document(self, standing: Standing, verdict: str, summary: str) -> dict[str, Any]:
        run = standing.run
        return {
            "kind": "whybox_check",
            "version": 1,
            "run_id": run.run_id,
            "method": run.config["method"],
            "label": self._comparer.label(run),
            "model_name": standing.model_name,
            "events": 0,
            "verdict": verdict,
            "summary": summary,
            "checks": [],
            "plots": [],
            "notes": [],
            "shortfalls": [],
            "errors": [],
        }

    def check(self, standing: Standing) -> Check:
        run = standing.run
        all_events = self._settings.all_events
        if reason := why_no_check(run):
            return Check(self.document(standing, "not_applicable", reason), None)
        if not (explained(run) and _has_maps(run)):
            raise WhyboxError("missing_data", f"The run {run.run_id} has no maps to check. Choose another.")
        eligible = counting(standing, all_events)
        if not eligible:
            raise WhyboxError(
                "missing_data",
                f"The events that {run.run_id} explained have been removed, or were not drawn. Choose another run"
                f"{'' if all_events else ', or add --all-events'}.",
            )
        made_from = standing.made_from(animals=False, other_runs_except=[_UNSUITED])
        events, unscrambled = self._measure(run, eligible)
        if all(event.error for event in events):
            raise next(event.error for event in events if event.error)
        agreements, gaps = self._comparer.agreements(standing)
        found = verdicts.findings(events, unscrambled, agreements, gaps)
        drawn = list(plots(self._comparer.label(run), events, agreements))
        rows = [event.row() for event in events]
        verdict, summary = verdicts.verdict(found, events)
        if (score := run.result(events[0].event_id)["score_type"]) != "confidence":
            summary += f" The maps are of {score}, but are judged by the confidence, which may rest on other pixels."
        if failed := sum(bool(event.error) for event in events):
            summary += f" {failed:,} of the {counted(len(events), 'event')} could not be checked."
        is_sample = standing.is_sample and set(eligible) == set(counting(standing, all_events=False))
        document = {
            **self.document(standing, verdict, summary),
            "events": sum(not event.error for event in events),
            "checks": [dataclasses.asdict(each) for each in found],
            "plots": [{"file": name, "title": title} for name, title, _ in drawn],
            "events_in_run": len(explained(run)),
            "sample": is_sample,
            "notes": standing.sample_notes(all_events=all_events),
            "shortfalls": standing.shortfalls(),
            "made_from": made_from,
            "fills": sorted({event.fill for event in events if event.fill}),
            "settings": self._settings.model_dump(),
            "table": "events.csv",
            "errors": [
                {key: row[key] for key in ("event_id", "error_code", "message")} for row in rows if row["error_code"]
            ],
        }
        files = {name: content for name, _, content in drawn}
        files["events.csv"] = table_bytes(COLUMNS, rows, header=True)
        record = (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()
        return Check(document, write_check(self._project.root, run.run_id, record, files))

    def _measure(self, run: Run, eligible: Sequence[str]) -> tuple[Sequence[Measured], str | None]:
        settings = self._settings
        events: list[Measured] = []
        chosen = sample(eligible, settings.limit, settings.seed)
        model, controls = self._models.get(run.config["model_id"], (self._given, {}))
        device = {"device": settings.device} if settings.device else {}
        with Revisit(run, model=model, progress=self._progress, **device) as visit:
            self._models[run.config["model_id"]] = visit.model, controls
            measurer = Measurer(visit, controls, settings.seed, self._progress)
            scrambled = sample(chosen, settings.scramble, settings.seed)
            for event_id in chosen:
                self._progress("events", len(events), len(chosen))
                events.append(measurer.measure(event_id, scramble=event_id in scrambled))
        self._progress("events", len(chosen), len(chosen))
        return events, measurer.unscrambled
