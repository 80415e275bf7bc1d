"""Question 3: would the detector work in another lab?"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import whybox
from whybox.errors import reading
from whybox.progress import Progress
from whybox.questions import Answer, Detector, Inputs, Number, Step, Support, sentences_of
from whybox.reports import Part, Plate, Table
from whybox.study.kept import Kept, kept_results
from whybox.text import counted, listed
from whybox_evaluation.answers.accuracy import number
from whybox_evaluation.answers.citations import CITATIONS
from whybox_evaluation.answers.evaluations import labelled_place, labels_to_use
from whybox_evaluation.robustness.api import measure_robustness
from whybox_evaluation.robustness.changes import BUILT_IN
from whybox_evaluation.robustness.choice import UNCHANGED
from whybox_evaluation.robustness.files import KEPT_AS, main_result

_FRAMES = 72
_CHANGES = {
    "brightness": (0.5, 0.8, 1.25, 2),
    "contrast": (0.5, 1.5),
    "colour_cast": (0.8, 1.25),
    "uneven_light": (0.5,),
    "defocus": (1, 2),
    "noise": (10,),
    "compression": (50,),
    "magnification": (0.5, 0.8, 1.25),
    "rotation": (180,),
}
"""What `validate` tries: the commonest differences between labs, in a third of the time of all changes."""
_TITLES = {"curves": "The detector under each change", "examples": "Examples of the changed frames"}
_OUTCOMES = {"holds": "still works", "fails": "fails", "unclear": "too few to judge"}


def _by_detector(project: whybox.Project) -> dict[Detector, list[Kept]]:
    found: dict[Detector, list[Kept]] = {}
    for kept in kept_results(project, KEPT_AS):
        (model,) = kept.models
        found.setdefault(Detector.recorded(project, model.name, model.sha256, model.settings), []).append(kept)
    return found


def answers(project: whybox.Project) -> Iterator[Answer]:
    for detector, results in _by_detector(project).items():
        kept = main_result(results)
        assert kept is not None
        if changes := kept.out_of_date(project):
            yield Answer([detector], kept.result_id, out_of_date=changes)
            continue
        document = kept.document()
        others = [it.document() for it in results if it is not kept and not it.out_of_date(project)]
        elsewhere = _failures_elsewhere(document, others)
        failing = _with_status(document, "fails")
        unclear = _with_status(document, "unclear")
        sentences = [_in_brief(document, elsewhere), *(it["text"] for it in (*failing, *elsewhere, *unclear))]
        failed = {finding["change"] for finding in elsewhere}
        if working := [it["tried"] for it in _with_status(document, "holds") if it["change"] not in failed]:
            sentences.append(f"It still worked under {listed(working)}.")
        yield Answer(
            [detector],
            kept.result_id,
            sentences,
            list(_numbers(document)),
            [*document["warnings"], *_limits(document)],
            complete=bool(failing or elsewhere) or not unclear,
            concern=bool(failing or elsewhere),
            support=functools.partial(_support, kept, document),
        )


def _with_status(document: dict[str, Any], status: str) -> list[dict[str, Any]]:
    return [it for it in document["findings"] if it["class_name"] is None and it["status"] == status]


def _failures_elsewhere(document: dict[str, Any], others: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A failure in another current test of the model is not hidden by the test that is shown."""
    told = {finding["change"] for finding in _with_status(document, "fails")}
    failing = [finding for other in others for finding in _with_status(other, "fails")]
    return list({it["change"]: it for it in reversed(failing) if it["change"] not in told}.values())


def _in_brief(document: dict[str, Any], elsewhere: Sequence[dict[str, Any]]) -> str:
    failing, working, unclear = (_with_status(document, status) for status in ("fails", "holds", "unclear"))
    kinds = counted(len(failing) + len(working) + len(unclear), "kind")
    if failing:
        sentence = f"The detector failed under {len(failing)} of {kinds} of change: {_titles(failing)}."
    elif unclear:
        sentence = f"There were too few correct detections to judge the effect of {_titles(unclear)}."
    else:
        sentence = f"The detector still worked under the changes of this test: {_titles(working)}."
    if document["against"] != "labels":
        sentence += " Without labels, this shows only whether its detections stay the same."
    return f"{sentence} In another test, it failed under {_titles(elsewhere)}." if elsewhere else sentence


def _titles(findings: Sequence[dict[str, Any]]) -> str:
    return listed([finding["title"] for finding in findings])


def _change_in_words(row: dict[str, Any]) -> str:
    if row["change"] == UNCHANGED:
        return "no change"
    change = BUILT_IN.get(row["change"])
    strength = f"{row['strength']:g}"
    return ", ".join(filter(None, [change.title, change.amount(strength)] if change else [row["change"], strength]))


def _numbers(document: dict[str, Any]) -> Iterator[Number]:
    """Of all classes together. The rate that falls most comes first, with its value on the unchanged frames."""
    has_labels = document["against"] == "labels"
    before = document["unchanged"]
    lowest = {}
    for rate, count in (("recall", "labels"), ("precision", "predictions")):
        if rows := [row for row in document["results"] if row[count]]:
            lowest[rate] = min(rows, key=lambda row: row[rate])
    for rate, row in sorted(lowest.items(), key=lambda item: item[1][item[0]] - before[item[0]]):
        words = rate if has_labels else f"{rate}, against its own detections on the unchanged frames"
        yield number(f"Lowest {words} ({_change_in_words(row)})", row[rate], row["intervals"].get(rate))
        if has_labels:
            yield number(f"{rate.capitalize()} on the unchanged frames", before[rate], before["intervals"].get(rate))


def _limits(document: dict[str, Any]) -> Iterator[str]:
    frames = f"{counted(document['frames'], 'frame')} of {counted(document['groups'], document['unit'])}"
    if document["against"] != "labels":
        yield (
            "No labels were used. The numbers show whether the detector agrees with its own detections on the "
            "unchanged frames, and not whether it is right."
        )
    yield (
        f"The test used {frames}. The detector “fails” if its precision or recall falls by more than "
        f"{document['tolerance']:g} ({100 * document['tolerance']:g} percentage points), or to less than half, for all "
        f"classes together or for one class. A class with very few correct detections is not judged alone."
    )
    if document["against"] == "labels":
        yield "If question 2 used more frames, its numbers differ from those of the unchanged frames here."
    yield from (sentence for sentence in document["answer"] if "intervals do not rule out" in sentence)
    yield (
        "The changes were made by computer, one at a time. A real lab differs in several ways at once, and has other "
        "arenas and animals. Only labelled frames from that lab can show that the detector works there."
    )


def _support(kept: Kept, document: dict[str, Any], progress: Progress) -> Support:
    def plate(name: str) -> Plate:
        path = kept.folder / f"robustness_{name}.png"
        with reading(path):
            return Plate(path.read_bytes(), _TITLES[name], kept.settings["captions"][name])

    rows = [["change", "outcome", "precision", "recall"]]
    for row in (document["unchanged"], *document["results"]):
        rates = [_with_interval(row, *pair) for pair in (("precision", "predictions"), ("recall", "labels"))]
        rows.append([_change_in_words(row), _OUTCOMES.get(row["status"], ""), *rates])
    note = (
        "The numbers are for all classes together, and brackets have the 95% interval. The outcome is also “fails” if "
        "only one class fails."
    )
    details: list[Part] = [plate("examples"), Table(rows, text_columns=2), note]

    _, *rest = (it for it in sentences_of(document["methods"]) if not it.startswith("AP "))  # no AP is shown
    frames = f"{counted(document['frames'], 'frame')} of {counted(document['groups'], document['unit'])}"
    return Support([plate("curves")], details, [f"Robustness was tested on {frames}.", *rest], CITATIONS)


def _with_interval(row: dict[str, Any], rate: str, count: str) -> str:
    value = number("", row[rate], row["intervals"].get(rate), is_share=False)
    if not row[count]:
        return "–"
    return f"{value.shown} ({value.interval})" if value.interval else value.shown


def steps(inputs: Inputs) -> Iterator[Step]:
    project = inputs.project
    place = labelled_place(inputs)
    earlier = {} if inputs.new_label_options else _by_detector(project)
    strengths = sum(map(len, _CHANGES.values()))
    for model in inputs.models:
        detector = Detector.loaded(project, model)
        done = [it for it in earlier.get(detector, ()) if _covers(it, inputs, place) and not it.out_of_date(project)]
        if not (done and model.sha256):
            run = functools.partial(_measure, inputs, place, model)
            yield Step(f"Testing {detector.name} on changed frames", _FRAMES * (1 + strengths), run)


def _covers(kept: Kept, inputs: Inputs, place: dict[str, Any]) -> bool:
    """Whether it has tried at least these changes, and on labels if there are any."""
    request = kept.settings["request"]
    has_all = all(set(request["changes"].get(name, ())) >= set(strengths) for name, strengths in _CHANGES.items())
    name = "truth" if "truth" in place else "folder"  # beside a `truth` the folder is the project, which may have moved
    same_labels = request[name] == str(place[name])
    if inputs.labels is not None:
        return has_all and same_labels
    return has_all and (labels_to_use(inputs) is None or kept.document()["against"] == "labels")


def _measure(inputs: Inputs, place: dict[str, Any], model: whybox.Model, progress: Progress) -> None:
    measure_robustness(
        **place,
        **inputs.label_options,
        labels=labels_to_use(inputs) is not None,  # or it would look for some beside the videos
        model=model,
        changes=[f"{name}={','.join(map(str, strengths))}" for name, strengths in _CHANGES.items()],
        frames=_FRAMES,
        project=inputs.project.root,
        progress=progress,
    )
