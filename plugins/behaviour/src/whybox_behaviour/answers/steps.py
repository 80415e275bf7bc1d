"""The step to the answer on times: the read-outs of each model, with whatever the user has given to check them."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path

import whybox
from whybox.errors import WhyboxError
from whybox.progress import Progress
from whybox.questions import Detector, Inputs, Step
from whybox.study.kept import Kept
from whybox.study.lookup import sources_to_draw_from
from whybox_behaviour.answers.times import by_detector
from whybox_behaviour.api import behaviour


def steps(inputs: Inputs) -> Iterator[Step]:
    project = inputs.project
    videos = [source for source in sources_to_draw_from(project) if source.kind == "video"]
    if not videos:
        return
    earlier = by_detector(project)
    for model in inputs.models:
        detector = Detector.loaded(project, model)
        results = earlier.get(detector, [])
        done = [it for it in results if _covers(it, inputs, len(videos)) and not it.out_of_date(project)]
        if not (done and model.sha256):
            frames = sum(video.get("frame_count") or 0 for video in videos)
            run = functools.partial(_measure, inputs, model)
            yield Step(f"Measuring the times in all videos with {detector.name}", int(frames), run)


def _random_labels(inputs: Inputs) -> Path | None:
    """Only on the user's word do labels count as a random sample."""
    if not (inputs.labels and inputs.random_labels):
        return None
    within = inputs.labels / "labels"
    return within if within.is_dir() else inputs.labels


def _covers(kept: Kept, inputs: Inputs, videos: int) -> bool:
    """Whether it is of all videos, and has used all that is given now."""
    request = kept.settings["request"]
    labels = _random_labels(inputs)
    has_labels = labels is None or request["labels"] == str(labels)
    has_scoring = not inputs.scoring or set(request["scoring"]) == set(map(str, inputs.scoring))
    return kept.settings["videos"] == videos and has_labels and has_scoring


def _measure(inputs: Inputs, model: whybox.Model, progress: Progress) -> None:
    labels = _random_labels(inputs)
    if labels and inputs.labels and not (labels / "classes.txt").is_file():
        has_list = "classes" in inputs.label_options or any(inputs.labels.glob("*.y*ml"))
        if has_list:  # it may number the classes in another way than the model, and the read-outs would not know
            raise WhyboxError(
                "invalid_config",
                f"To correct the times, {labels} needs a file classes.txt. Write one class name on each line, in the "
                "order of the labels' numbers.",
            )
    behaviour(
        inputs.project.root,
        model=model,
        labels=labels,
        random_labels=labels is not None,
        scoring=inputs.scoring,
        keep=True,
        progress=progress,
    )
