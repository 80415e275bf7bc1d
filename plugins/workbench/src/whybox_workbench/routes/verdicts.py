"""Whether a model looks at the animal, where the study plugin is installed."""

from __future__ import annotations

import contextlib
import functools
import time
from typing import Literal, TypedDict

import whybox
import whybox_study
from whybox import Run, WhyboxError
from whybox.errors import Message
from whybox.study.lookup import sources_to_draw_from, usual_draw
from whybox_study.regions.results import METHOD
from whybox_study.reporting import sentences
from whybox_study.reporting.steps import FRAMES_FOR_AN_EVENT
from whybox_study.reporting.verdicts import Verdict, judge
from whybox_study.statistics.result import Statistics
from whybox_workbench.replies import Router
from whybox_workbench.run_events import Draw, sample_of
from whybox_workbench.run_states import out_of_date, project_key, without_other_runs
from whybox_workbench.session import Current, Session, model_key
from whybox_workbench.summaries import summary

router = Router(prefix="/api")

Tone = Literal["good", "warn", "bad"]
_TONES: dict[str, Tone] = {"animal": "good", "part": "good", "box": "warn", "surround": "warn", "cannot_tell": "warn"}
"""Every other verdict is bad."""


class ClassVerdict(TypedDict):
    class_name: str
    code: str
    tone: Tone
    text: str
    evidence: list[str]


class ModelVerdict(TypedDict):
    """A run that is out of date has no verdicts here, and neither has one that is not finished."""

    run: str | None
    step: Literal["start", "resume", "update"] | None
    """What to do next."""
    picking: str | None
    sample: int
    videos_without_events: int
    verdicts: list[ClassVerdict]
    doubtful_boxes: int
    """Those in which whybox has found no animal, or is not sure, and for which the user has not answered."""
    out_of_date: list[str]
    warnings: list[str]


def _looks_for_the_animal(model_id: str, run: Run) -> bool:
    if run.manifest.get("method") != METHOD or run.config.get("model_id") != model_id:
        return False
    return bool(run.config["method_config"].get("find_animal"))


def _best_run(session: Session, model_id: str) -> Run | None:
    state = project_key(session)
    suits = functools.partial(_looks_for_the_animal, model_id)
    ranked = whybox.ranked_runs(session.root, suits=suits, stale=lambda run: bool(out_of_date(session, run, state)))
    return ranked[0] if ranked else None


def _last_failure(session: Session, model_id: str) -> list[str]:
    """Why the model's newest run has no result, if its events have failed."""
    for run in reversed(Run.all(session.root)):
        with contextlib.suppress(WhyboxError):  # the list of runs shows that one as damaged
            if _looks_for_the_animal(model_id, run):
                failed = [row for row in run.results if row["status"] == "failed"]
                return [Message(row["message"] or "").after("The last attempt failed.") for row in failed[:1]]
    return []


@router.get("/models/{model_id}/verdict")
def verdict(session: Current, model_id: str) -> ModelVerdict:
    session.model_record(model_id)
    project = session.project()
    sample = {event.event_id for event in sample_of(project, model_id)}
    found = ModelVerdict(
        run=None,
        step="start",
        picking=None if sample else Draw.first(project).sentence(),
        sample=len(sample),
        videos_without_events=len(Draw.of_the_rest(project, model_id).videos) if sample else 0,
        verdicts=[],
        doubtful_boxes=0,
        out_of_date=[],
        warnings=[],
    )
    run = _best_run(session, model_id)
    if run is None or not (standing := session.standing(run.run_id)).is_sample:
        return {**found, "warnings": _last_failure(session, model_id)}
    found["run"] = run.run_id
    found["out_of_date"] = [Message(why).cause for why in out_of_date(session, run, project_key(session))]
    if found["out_of_date"]:
        return {**found, "step": "update"}
    if run.manifest.get("status") != "completed":
        return {**found, "step": "resume"}
    result = summary(session, run.run_id)
    judged = judge(result)
    found["step"] = "update" if run.unfinished or standing.lacking & sample else None
    found["verdicts"] = [_class_verdict(each, result) for each in judged]
    found["doubtful_boxes"] = _unanswered(session, judged)
    found["warnings"] = without_other_runs(result.warnings)
    return found


@router.get("/models/{model_id}/verdict/seconds")
def seconds_needed(session: Current, model_id: str) -> float | None:
    """A rough guess for a new run, made as `whybox validate` makes it. None if the model or a video cannot be read."""
    project = session.project()
    sources = sources_to_draw_from(project)
    if not sources:
        return None
    try:
        key = "seconds for a frame", model_key(session.model_record(model_id)), sources[0].quick_id
        per_frame: float = session.cache.get(key, lambda: _seconds_per_frame(session, model_id, sources[0].source_id))
    except WhyboxError:
        return None  # the run says what is wrong
    if sample := sample_of(project, model_id):
        return per_frame * len(sample) * FRAMES_FOR_AN_EVENT
    draw = Draw.first(project)
    scan = usual_draw(len(draw.videos), draw.count)["scan"]
    scanned: int = sum(min(scan, project.sources[video].get("frame_count") or 1) for video in draw.videos)
    events = len(draw.videos) * draw.count * min(len(session.model(model_id).class_names) or 1, 2)
    return per_frame * (scanned + events * FRAMES_FOR_AN_EVENT)


def _seconds_per_frame(session: Session, model_id: str, source_id: str) -> float:
    """The quickest of a few passes, as the first is slow and other work may hold one up."""
    model = session.model(model_id)
    pixels = session.frame(source_id, 0).pixels
    times = []
    for _ in range(3):
        start = time.perf_counter()
        model.detect(pixels)
        times.append(time.perf_counter() - start)
    return min(times)


def _class_verdict(verdict: Verdict, result: Statistics) -> ClassVerdict:
    worded = sentences.to_json(verdict, result)
    return ClassVerdict(
        class_name=verdict.class_name,
        code=verdict.code,
        tone=_TONES.get(verdict.code, "bad"),
        text=worded["text"],
        evidence=worded["evidence"],
    )


def _unanswered(session: Session, verdicts: list[Verdict]) -> int:
    doubtful = {name for each in verdicts if each.boxes for name in (*each.boxes.empty, *each.boxes.unsure)}
    return len(doubtful - whybox_study.list_answers(session.root).keys())
