"""The longest stretches on which the detector and the person differ, and those as events of the project."""

from __future__ import annotations

import contextlib
import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Message, WhyboxError
from whybox.media import Media
from whybox.progress import Progress
from whybox_behaviour.bouts import Bouts, runs_of
from whybox_behaviour.detections.recording import Detections, Recording
from whybox_behaviour.scoring.agreement import ScoredVideo

WORST = 10
"""How many are listed for each class."""
_OF_THE_DETECTOR = ("false bout", "early onset", "late end", "joined bouts")
_OF_THE_PERSON = ("missed bout", "late onset", "early end", "gap in a bout")
_SAME_SCORE = 0.05


class Disagreement(NamedTuple):
    """One stretch. `frame` is the one to look at: that of the highest false score, or the middle of a miss."""

    video_id: str
    video: str
    kind: str
    start_s: float
    length_s: float
    frame: int
    score: float
    event_id: str | None = None


def worst_disagreements(videos: Sequence[ScoredVideo], class_id: int) -> list[Disagreement]:
    found: list[Disagreement] = []
    for video in videos:
        scores = video.detector.recording.scores(class_id)
        found += _one_sided(video.detector, video.person, _OF_THE_DETECTOR, scores)
        found += _one_sided(video.person, video.detector, _OF_THE_PERSON, scores)
    return heapq.nlargest(WORST, found, key=lambda each: round(each.length_s, 6))


def _one_sided(ours: Bouts, theirs: Bouts, kinds: Sequence[str], scores: Array) -> Iterator[Disagreement]:
    """The longest stretches that only one side has. Their kind is by which ends of their bout they reach."""
    recording = ours.recording
    alone = Bouts(recording, *runs_of(np.flatnonzero(ours.mask() & ~theirs.mask())))
    lengths = alone.stop_s - alone.start_s
    for place in np.argsort(-lengths.round(6), kind="stable")[:WORST]:
        first = int(alone.first[place])
        last = int(alone.last[place])
        bout = np.searchsorted(ours.last, first)
        kind = kinds[2 * int(ours.first[bout] != first) + int(ours.last[bout] != last)]
        frame = first + int(scores[first : last + 1].argmax()) if kind in _OF_THE_DETECTOR else (first + last) // 2
        times = (float(recording.edges[first]), float(lengths[place]))
        yield Disagreement(recording.source_id, recording.name, kind, *times, frame, round(float(scores[frame]), 6))


def as_events(
    worst: Sequence[Disagreement], detections: Detections, class_id: int, model: whybox.Model, progress: Progress
) -> tuple[list[Disagreement], list[str]]:
    """The disagreements with their events' ids, and a sentence for each that could not become one."""
    project = whybox.Project.open(detections.root)
    recordings = {recording.source_id: recording for recording in detections.recordings}
    name = detections.class_names[class_id]
    in_model = model.class_id(name if name in model.class_names.values() else class_id)
    events = {}
    warnings: list[str] = []
    for done, each in enumerate(sorted(worst, key=lambda each: (each.video_id, each.frame)), 1):
        source = project.sources[each.video_id]
        try:
            with project.open_source(source) as media:
                target = _target(each, recordings[each.video_id], class_id, in_model, model, media)
        except WhyboxError as error:
            if error.code not in ("score_unavailable", "model_unsupported", "target_not_reproduced"):
                raise
            opening = f"The {each.kind} at {each.start_s:.1f} s of {each.video} has no event:"
            warnings.append(Message(error.message).after(opening))
        else:
            note = f"{each.kind} of {name}, {each.length_s:.2f} s"
            added = whybox.add_detections(model, project.root, source.path, each.frame, [target], note, purpose="error")
            events[each] = added[0]
        progress("events", done, len(worst))
    return [each._replace(event_id=events.get(each)) for each in worst], warnings


def _target(
    each: Disagreement, recording: Recording, class_id: int, in_model: int, model: whybox.Model, media: Media
) -> whybox.Detection:
    """The best detection of the class on the frame or, for a miss, the best candidate where an animal is."""
    pixels = media.read(each.frame).pixels
    present = model.detect(pixels)
    best = max((it for it in present if it.class_id == in_model), key=lambda it: it.score, default=None)
    if each.kind in _OF_THE_DETECTOR and (best is None or abs(best.score - each.score) > _SAME_SCORE):
        raise WhyboxError(
            "target_not_reproduced",
            f"{model.name} does not give the score of {recording.origin} on frame {each.frame}. "
            "Check the weights, the flips and the channel order.",
        )
    if best:
        return best
    boxes = [found.box for found in present]
    with_class = recording.trace(class_id).frames
    elsewhere = with_class if len(with_class) else recording.rows["frame"]
    if len(elsewhere):
        nearest = int(elsewhere[np.abs(elsewhere - each.frame).argmin()])
        boxes += [found.box for found in model.detect(media.read(nearest).pixels)]
    candidates = []
    for box in boxes:
        with _unless_there_is_no_candidate():
            candidates.append(model.candidate_at(pixels, box, in_model))
    if not candidates:
        raise WhyboxError("score_unavailable", f"{model.name} has no candidate at any animal on frame {each.frame}.")
    return max(candidates, key=lambda candidate: candidate.score)


@contextlib.contextmanager
def _unless_there_is_no_candidate() -> Iterator[None]:
    try:
        yield
    except WhyboxError as error:
        if error.code != "score_unavailable":
            raise
