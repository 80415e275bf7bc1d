"""A result as tidy rows. The CSV files and the JSON have the same ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from whybox_behaviour.animals import Animal
from whybox_behaviour.bouts import Bouts, read_outs
from whybox_behaviour.detections.recording import Recording
from whybox_behaviour.groups import READ_OUTS
from whybox_behaviour.measures import Measures
from whybox_behaviour.report.sentences import conclusion_sentences, summary

if TYPE_CHECKING:
    from whybox_behaviour.result import Behaviour

Row: TypeAlias = dict[str, Any]
_NOBODY = Animal("", "")


def _video(recording: Recording) -> Row:
    return {"video": recording.name, "video_id": recording.source_id}


def _videos(result: Behaviour, measures: Measures) -> Iterator[Row]:
    animals = result.cast.by_video()
    for bouts, values in zip(measures.bouts, measures.videos, strict=True):
        recording = bouts.recording
        animal = animals.get(recording.source_id, _NOBODY)
        yield {**_video(recording), **animal._asdict(), **values._asdict(), "detections_from": recording.origin}


def _of_tracks(result: Behaviour, measures: Measures) -> Iterator[tuple[Row, Bouts]]:
    animals = result.cast.by_track()
    for recording in result.detections.analysed:
        for track, trace in recording.track_traces(measures.class_id):
            animal = animals.get((recording.source_id, track), _NOBODY)
            yield {**_video(recording), "track": track, **animal._asdict()}, Bouts.of(recording, trace, result.rule)


def _tracks(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for row, bouts in _of_tracks(result, measures):
        yield {**row, "frames_seen": bouts.recording.tracks[row["track"]], **read_outs([bouts])._asdict()}


def _animals(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for animal, values in measures.animals.items():
        yield {**animal._asdict(), "videos": len(result.cast.parts[animal]), **values._asdict()}


def _each_bout(opening: Row, bouts: Bouts) -> Iterator[Row]:
    columns = {
        "bout": np.arange(len(bouts)) + 1,
        "first_frame": bouts.first,
        "last_frame": bouts.last,
        "start_s": bouts.start_s.round(6),
        "stop_s": bouts.stop_s.round(6),
        "length_s": (bouts.stop_s - bouts.start_s).round(6),
        "cut": bouts.is_cut,
    }
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield {**opening, **dict(zip(columns, values, strict=True))}


def _bouts(result: Behaviour, measures: Measures) -> Iterator[Row]:
    animals = result.cast.by_video()
    for bouts in measures.bouts:
        animal = animals.get(bouts.recording.source_id, _NOBODY)
        yield from _each_bout({**_video(bouts.recording), **animal._asdict()}, bouts)


def _track_bouts(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for row, bouts in _of_tracks(result, measures):
        yield from _each_bout(row, bouts)


def _sweep(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for step in measures.steps:
        yield from ({"setting": step.setting, "set_to": step.value, **row._asdict()} for row in step.groups)


def _sweep_comparisons(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for step in measures.steps:
        for row in step.comparisons:
            cells = {name: value for name, value in row._asdict().items() if name != "p_adjusted"}
            yield {"setting": step.setting, "set_to": step.value, **cells}


def _agreement_videos(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for video in measures.agreement.videos if measures.agreement else ():
        sides = {"detector": read_outs([video.detector]), "person": read_outs([video.person])}
        values = {f"{side}_{name}": getattr(sides[side], name) for name in READ_OUTS for side in sides}
        yield {**_video(video.detector.recording), **video.counts._asdict(), **video.counts.measures(), **values}


def _onsets(result: Behaviour, measures: Measures) -> Iterator[Row]:
    for video in measures.agreement.videos if measures.agreement else ():
        starts = video.person.start_s
        for (_, theirs), error in zip(video.pairs, video.onset_errors().round(6).tolist(), strict=True):
            yield {**_video(video.detector.recording), "person_start_s": round(starts[theirs], 6), "error_s": error}


def _listed(rows_in: Callable[[Measures], Iterable[Any] | None]) -> Callable[[Behaviour, Measures], Iterator[Row]]:
    """A table that the measures have as named tuples."""
    return lambda result, measures: (row._asdict() for row in rows_in(measures) or ())


TABLES: dict[str, Callable[[Behaviour, Measures], Iterator[Row]]] = {
    "videos": _videos,
    "tracks": _tracks,
    "animals": _animals,
    "groups": _listed(lambda it: it.groups),
    "comparisons": _listed(lambda it: it.comparisons),
    "bouts": _bouts,
    "track_bouts": _track_bouts,
    "sweep": _sweep,
    "sweep_comparisons": _sweep_comparisons,
    "conclusions": lambda result, it: ({**row._asdict(), "survives": row.survives} for row in it.survivals),
    "corrected": _listed(lambda it: [it.correction.overall, *it.correction.groups] if it.correction else None),
    "corrected_comparisons": _listed(lambda it: it.correction.comparisons if it.correction else None),
    "unequal_errors": _listed(lambda it: it.correction.unequal_errors if it.correction else None),
    "agreement": _listed(lambda it: it.agreement.measures if it.agreement else None),
    "agreement_videos": _agreement_videos,
    "onsets": _onsets,
    "bland_altman": _listed(lambda it: it.agreement.limits if it.agreement else None),
    "disagreements": _listed(lambda it: it.disagreements),
}
_ONLY_AS_FILES = ("bouts", "track_bouts", "onsets")


def rows_of(result: Behaviour, name: str) -> Iterator[Row]:
    for class_name, measures in result.classes.items():
        yield from ({"class_name": class_name, **row} for row in TABLES[name](result, measures))


def of_class(result: Behaviour, measures: Measures) -> Row:
    """Its part of the JSON."""
    overall: Row = {"detector": measures.share}
    if measures.correction and measures.correction.overall.corrected is not None:
        row = measures.correction.overall._asdict()
        overall |= {name: row[name] for name in ("corrected", "low", "high", "n_marked", "more_needed")}
    by_threshold = [step for step in measures.steps if step.setting == "threshold"]
    return {
        "overall": overall,
        "by_threshold": [{"threshold": step.value, "share": step.share} for step in by_threshold],
        **{name: list(rows(result, measures)) for name, rows in TABLES.items() if name not in _ONLY_AS_FILES},
        "onset_error": measures.agreement.onsets() if measures.agreement else None,
        "summary": summary(measures),
        "sentences": conclusion_sentences(measures),
    }
