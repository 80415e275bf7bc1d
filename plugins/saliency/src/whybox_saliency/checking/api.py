"""`check`: judges a project's runs, and stores each result in `checks/RUN_ID`."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox import Model, Project, Revisit, Run, WhyboxError
from whybox.errors import writing
from whybox.files import new_folder, write_atomically
from whybox.progress import Progress, silent
from whybox.store.tables import table_bytes
from whybox_saliency.checking import verdicts
from whybox_saliency.checking.comparing import Comparer, explained, newest_of_each, sample
from whybox_saliency.checking.measuring import COLUMNS, Measured, Measurer
from whybox_saliency.checking.plots import FILES, plots
from whybox_saliency.checking.settings import CheckSettings


@dataclass(frozen=True, repr=False)
class Check:
    """The judgement of one run. `document` is its `check.json`, which is in `folder`.

    A run that could not be checked at all has the verdict `not_checked` and no folder.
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
    """Judge the run with the id `run`, or else the newest run of each model, method and settings.

    `options` are `limit`, `scramble` and `seed`, and a model's `device`. Each run's own model is loaded, unless
    `model` is given, as a live one must be. If no run can be checked, the first one's error is raised.
    """
    settings = CheckSettings.create("the check", options)
    root = Project.open(project).root
    distinct = newest_of_each(Run.all(root))
    chosen = [Run.open(root, run)] if run else [each for each in distinct if _has_maps(each)]
    if not chosen:
        raise WhyboxError("missing_data", f"{project} has no run with maps to check. `whybox run` makes one.")
    checker = _Checker(root, settings, Comparer(distinct, settings.limit, settings.seed), model, progress)
    done, errors = [], []
    progress("runs", 0, len(chosen))
    for each in chosen:
        try:
            done.append(checker.check(each))
        except WhyboxError as error:
            if error.code in ("cancelled", "output_failed"):
                raise
            errors.append(error)
            failure = {"event_id": None, "error_code": error.code, "message": error.message}
            done.append(Check({**checker.document(each, "not_checked", error.message), "errors": [failure]}, None))
        progress("runs", len(done), len(chosen))
    if len(errors) == len(chosen):
        raise errors[0]
    return done


def _has_maps(run: Run) -> bool:
    """A map file that cannot be read counts, so that its check reports it."""
    try:
        return run.map(explained(run)[0]) is not None
    except WhyboxError:
        return True


class _Checker:
    """Keeps what the checks of several runs share: each model, and the curves of its controls."""

    def __init__(
        self, root: Path, settings: CheckSettings, comparer: Comparer, model: Model | None, progress: Progress
    ) -> None:
        self._root, self._settings, self._comparer = root, settings, comparer
        self._given, self._progress = model, progress
        self._models: dict[str, tuple[Model | None, dict[Any, Any]]] = {}

    def document(self, run: Run, verdict: str, summary: str) -> dict[str, Any]:
        return {
            "kind": "whybox_check",
            "version": 1,
            "run_id": run.run_id,
            "method": run.config["method"],
            "label": self._comparer.label(run),
            "events": 0,
            "verdict": verdict,
            "summary": summary,
            "checks": [],
            "plots": [],
        }

    def check(self, run: Run) -> Check:
        if not (explained(run) and _has_maps(run)):
            raise WhyboxError("missing_data", f"The run {run.run_id} has no maps to check. Choose another.")
        events, unscrambled = self._measure(run)
        if all(event.error for event in events):
            raise next(event.error for event in events if event.error)
        agreements = self._comparer.agreements(run)
        found = verdicts.findings(events, unscrambled, agreements)
        drawn = list(plots(self._comparer.label(run), events, agreements))
        rows = [event.row() for event in events]
        verdict, summary = verdicts.verdict(found, events)
        if (score := run.result(events[0].event_id)["score_type"]) != "confidence":
            summary += f" The maps are of {score}, but are judged by the confidence, which may rest on other pixels."
        document = {
            **self.document(run, verdict, summary),
            "events": sum(not event.error for event in events),
            "checks": [dataclasses.asdict(each) for each in found],
            "plots": [{"file": name, "title": title} for name, title, _ in drawn],
            "events_in_run": len(explained(run)),
            "fills": sorted({event.fill for event in events if event.fill}),
            "settings": self._settings.model_dump(),
            "table": "events.csv",
            "errors": [
                {key: row[key] for key in ("event_id", "error_code", "message")} for row in rows if row["error_code"]
            ],
        }
        files = {name: content for name, _, content in drawn}
        files["events.csv"] = table_bytes(COLUMNS, rows, header=True)
        files["check.json"] = (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()
        folder = self._root / "checks" / run.run_id
        with new_folder(folder):
            write_atomically({folder / name: content for name, content in files.items()})
        for stale in set(FILES) - set(files):
            with writing(folder / stale):
                (folder / stale).unlink(missing_ok=True)
        return Check(document, folder)

    def _measure(self, run: Run) -> tuple[Sequence[Measured], str | None]:
        settings = self._settings
        events: list[Measured] = []
        chosen = sample(explained(run), settings.limit, settings.seed)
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
