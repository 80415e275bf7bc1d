"""`check`: judges a project's runs, and stores each result in `checks/RUN_ID`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox import Model, Project, Revisit, Run, Standing, WhyboxError, ranked_runs
from whybox.errors import Message, Remedy
from whybox.progress import Progress, silent
from whybox.store.documents import pack_remedies
from whybox.store.tables import table_bytes
from whybox.study.run_settings import first_of_each
from whybox.text import counted
from whybox_saliency.checking import verdicts
from whybox_saliency.checking.comparisons import Comparer, eligible_events, explained_events, sample
from whybox_saliency.checking.files import Failure, record_bytes, write_check
from whybox_saliency.checking.measurements import COLUMNS, ControlCurves, Measured, Measurer
from whybox_saliency.checking.plots import TITLES, plots
from whybox_saliency.checking.settings import CheckSettings

_UNSUITED = "regions"
"""The method whose runs are neither checked nor compared with."""


@dataclass(frozen=True, repr=False)
class Check:
    """The judgement of one run.

    A run that could not be checked at all has the verdict `not_checked`. One that the checks do not suit has the
    verdict `not_applicable`.

    Args:
        document: The content of its `check.json`.
        folder: Where that file, the plots and the table are. None if the run was not checked.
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
        return Message(self.document["summary"])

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
    """Judge whether a project's maps can be trusted, and store each result in its folder `checks`.

    Args:
        project: The project's folder.
        run: The run to check, or its id. Default: the current run of each model, method and settings.
        model: The model that made the runs. Default: each run's own is loaded. A model that has no file must be given.
        progress: Called as runs and events are done.
        options: `limit` is the most events of a run to check (20), and `scramble` how many of them are explained again
            with scrambled weights (3). `all_events` also takes events that were chosen by hand or are errors. `seed`
            draws the events and the controls. `device` is where a model is loaded.

    Returns:
        One judgement for each run.

    Raises:
        WhyboxError: If no run can be checked. It is the first run's error.
    """
    settings = CheckSettings.create("the check", options)
    opened = Project.open(project)
    current = first_of_each(ranked_runs(opened.root))
    chosen = [Run.open(opened.root, run)] if run else list(filter(_has_maps, current))
    if not chosen:
        remedy = Remedy("`whybox run` makes one.", action="make_run")
        raise WhyboxError("missing_data", f"{project} has no run with maps to check.", remedy)
    others = [Standing(other, opened) for other in current if not why_no_check(other)]
    checker = _Checker(opened, settings, Comparer(others, settings), model, progress)
    checks = []
    errors = []
    progress("runs", 0, len(chosen))
    for chosen_run in chosen:
        standing = Standing(chosen_run, opened)
        try:
            checks.append(checker.check(standing))
        except WhyboxError as error:
            if error.code in ("cancelled", "output_failed"):
                raise
            errors.append(error)
            checks.append(checker.not_checked(standing, error))
        progress("runs", len(checks), len(chosen))
    if len(errors) == len(chosen):
        raise errors[0]
    return checks


def why_no_check(run: Run) -> str | None:
    """Why `check` does not apply to a run.

    Args:
        run: One of a project's runs.

    Returns:
        The reason in sentences, or None if the check applies.
    """
    if run.manifest.get("method") != _UNSUITED:
        return None
    return (
        "This check does not apply to a regions run. It tests how well a map ranks single pixels, and a regions run "
        "measures whole regions by hiding them. The report gives its verdict."
    )


def _has_maps(run: Run) -> bool:
    """A map file that cannot be read counts, so that its check reports it."""
    try:
        return run.map(explained_events(run)[0]) is not None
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
        self._given_model = model
        self._progress = progress
        self._models: dict[str | None, Model] = {}
        self._controls: dict[str | None, ControlCurves] = {}

    def check(self, standing: Standing) -> Check:
        """Measure a run's events, judge them, and write the files."""
        run = standing.run
        all_events = self._settings.all_events
        if reason := why_no_check(run):
            return Check(self._bare_document(standing, "not_applicable", reason), None)
        eligible = self._eligible(standing)
        made_from = standing.made_from(animals=False, other_runs_except=[_UNSUITED])
        events, why_not_scrambled = self._measure(run, eligible)
        failures = [_failure(event.event_id, event.error) for event in events if event.error]
        agreements, gaps = self._comparer.agreements(standing)
        findings = verdicts.findings(events, why_not_scrambled, agreements, gaps)
        verdict, summary = verdicts.verdict(findings, events)
        files = dict(plots(self._comparer.label(run), events, agreements))
        document = {
            **self._bare_document(standing, verdict, _with_reservations(summary, run, events)),
            "events": len(events) - len(failures),
            "checks": [dict(vars(finding)) for finding in findings],
            "plots": [{"file": name, "title": TITLES[name]} for name in files],
            "events_in_run": len(explained_events(run)),
            "sample": standing.is_sample and set(eligible) == set(eligible_events(standing, all_events=False)),
            "notes": standing.sample_notes(all_events=all_events),
            "shortfalls": standing.shortfalls(),
            "made_from": made_from,
            "fills": sorted({event.fill for event in events if event.fill}),
            "settings": self._settings.model_dump(),
            "table": "events.csv",
            "errors": failures,
        }
        files["events.csv"] = table_bytes(COLUMNS, [event.row() for event in events], header=True)
        document = pack_remedies(document)
        return Check(document, write_check(self._project.root, run.run_id, record_bytes(document), files))

    def not_checked(self, standing: Standing, error: WhyboxError) -> Check:
        """What stands for a run whose check failed."""
        document = self._bare_document(standing, "not_checked", error.message)
        document["errors"] = [_failure(None, error)]
        return Check(document, None)

    def _bare_document(self, standing: Standing, verdict: str, summary: str) -> dict[str, Any]:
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

    def _eligible(self, standing: Standing) -> list[str]:
        """The ids of the events to draw from. It is an error if there are none."""
        run = standing.run
        if not (explained_events(run) and _has_maps(run)):
            raise WhyboxError("missing_data", f"The run {run.run_id} has no maps to check. Choose another.")
        if eligible := eligible_events(standing, self._settings.all_events):
            return eligible
        cause = f"The events that {run.run_id} explained have been removed, or were not drawn."
        if self._settings.all_events:
            raise WhyboxError("missing_data", f"{cause} Choose another run.")
        remedy = Remedy("Choose another run, or add {--all-events}.", action="check_all_events")
        raise WhyboxError("missing_data", cause, remedy)

    def _measure(self, run: Run, eligible: Sequence[str]) -> tuple[list[Measured], str | None]:
        """A sample of the events, and the reason if the weights cannot be scrambled. One event must succeed."""
        settings = self._settings
        chosen = sample(eligible, settings.limit, settings.seed)
        to_scramble = sample(chosen, settings.scramble, settings.seed)
        model_id = run.config["model_id"]
        model = self._models.get(model_id, self._given_model)
        device = {"device": settings.device} if settings.device else {}
        events: list[Measured] = []
        with Revisit(run, model=model, progress=self._progress, **device) as visit:
            self._models[model_id] = visit.model
            measurer = Measurer(visit, self._controls.setdefault(model_id, {}), settings.seed, self._progress)
            for event_id in chosen:
                self._progress("events", len(events), len(chosen))
                events.append(measurer.measure(event_id, scramble=event_id in to_scramble))
        self._progress("events", len(chosen), len(chosen))
        errors = [event.error for event in events if event.error]
        if len(errors) == len(events):
            raise errors[0]
        return events, measurer.why_not_scrambled


def _failure(event_id: str | None, error: WhyboxError) -> Failure:
    return {"event_id": event_id, "error_code": error.code, "message": error.message}


def _with_reservations(summary: str, run: Run, events: Sequence[Measured]) -> Message:
    """The verdict's sentences, with what limits them. Its remedy stays last."""
    message = Message(summary)
    sentences = [message.cause]
    score = run.result(events[0].event_id)["score_type"]
    if score != "confidence":
        sentences.append(
            f"The maps are of {score}, but are judged by the confidence, which may depend on other pixels."
        )
    if failed := sum(bool(event.error) for event in events):
        sentences.append(f"{failed:,} of the {counted(len(events), 'event')} could not be checked.")
    return Message(" ".join(sentences), message.remedy)
