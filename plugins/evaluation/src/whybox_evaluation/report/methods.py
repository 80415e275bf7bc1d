"""What an evaluation was made from, and its methods as a paragraph for a paper."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from whybox.reports import Table
from whybox.text import counted
from whybox_evaluation.report.answer import threshold_phrase


def what_was_used(figures: dict[str, Any]) -> Table:
    """Folders go by their last two names, since the page is passed on."""
    sources = figures["sources"]
    split = f", split {figures['split']}" if figures.get("split") else ""
    rows = [["input", "what it was"]]
    if model := figures.get("model"):
        rows.append(["model", _model_facts(model)])
    else:
        rows.append(["predictions", _short(sources["predictions"])])
    rows.append(["labels", f"{_short(sources['labels'])}{split}"])
    for compared in figures.get("comparisons", ()):
        theirs = _model_facts(compared["model"]) if compared["model"] else _short(compared["other"])
        rows.append([f"compared: {compared['name']}", theirs])
    if spans := [f"from {black} to {white}" for black, white in figures.get("levels", ())]:
        rows.append(["images", f"Pixel values {' or '.join(spans)} were scaled to 8 bits."])
    rows.append(["AP", f"{figures['ap_method']}; IoU: {figures['iou_method']}"])
    return Table(rows, text_columns=2)


def _short(path: str) -> str:
    return "/".join(Path(path).parts[-2:]).lstrip("/\\")


def _model_facts(model: dict[str, Any]) -> str:
    facts = [model["name"]]
    if model["sha256"]:
        facts.append(f"SHA-256 {model['sha256'][:12]}")
    facts.append(f"threshold {model['conf_thresh']:g}")
    if model["uses_iou"]:
        facts.append(f"overlapping boxes suppressed from IoU {model['iou_thresh']:g}")
    if size := model.get("input_size"):
        sides = size if isinstance(size, list | tuple) else [size]
        facts.append(f"input size {'×'.join(map(str, sides))}")
    if tile := model.get("tile"):
        facts.append(f"tiles of {tile[1]}×{tile[0]} px that overlap by {model['tile_overlap']:.0%}")
    if model.get("max_det"):
        facts.append(f"at most {counted(model['max_det'], 'detection')} in {'a tile' if tile else 'an image'}")
    facts += [f"{name}={value}" for name, value in model.get("adapter_option", {}).items() if value != ""]
    return ", ".join(facts)


def methods_paragraph(figures: dict[str, Any]) -> str:
    kinds = "Errors were sorted into the kinds of TIDE (Bolya et al., ECCV 2020)."
    return " ".join([_opening(figures), *matching_sentences(figures), kinds, *interval_sentences(figures)])


def _opening(figures: dict[str, Any]) -> str:
    model = figures.get("model")
    weights = f" ({model['name']}, SHA-256 {model['sha256'][:12]})" if model and model["sha256"] else ""
    boxes = counted(figures["labels"], "labelled box", "labelled boxes")
    return (
        f"The detector{weights} was evaluated with whybox {version('whybox')} on "
        f"{counted(figures['images'], 'image')} with {boxes}, {threshold_phrase(figures)}."
    )


def matching_sentences(figures: dict[str, Any]) -> Iterator[str]:
    yield (
        "In the order of their scores, detections were matched one to one to labels of the same class. "
        "For precision and recall, a match needed an intersection over union (IoU) of at least 0.5."
    )
    yield (
        f"Average precision (AP) was calculated from the {figures['ap_method']}, and averaged over the classes. "
        "AP .50 is at an IoU of 0.5, and mAP .50:.95 is the mean over IoUs from 0.5 to 0.95 in steps of 0.05."
    )


def interval_sentences(figures: dict[str, Any]) -> Iterator[str]:
    intervals = figures.get("intervals", {})
    if not (intervals.get("precision") or intervals.get("recall") or intervals.get("map")):
        return
    unit = intervals["unit"]
    left_out = f"each of the {counted(intervals['groups'], unit)}"
    if intervals["draws"] < intervals["groups"]:
        left_out = f"each of {intervals['draws']:,} random blocks of the {counted(intervals['groups'], unit)}"
    yield (
        f"95% intervals were made by a bias-corrected jackknife that left out {left_out} in turn, on the logit scale, "
        f"with Student's t for Kish's effective number of {unit}s."
    )
    yield f"A figure of exactly 0 or 1 was given the Clopper–Pearson interval over the {unit}s."
    if "comparisons" in figures:
        yield f"Differences between models were paired by {unit}, and their intervals were made on the linear scale."
    if "animal_groups" in figures:
        yield (
            "For differences between groups, the jackknife was made within each group, on the linear scale, with "
            f"Welch's degrees of freedom. They were paired where the groups shared {unit}s."
        )
    if "comparisons" in figures or "animal_groups" in figures:
        yield "Where two compared figures were both exactly 0 or 1, their intervals were combined by Newcombe's method."
        yield (
            "The intervals were not adjusted for multiple comparisons. A difference was called clear only if its p "
            "value was under 0.05 after Holm's correction: for models over the differences in mAP, and for groups over "
            "those in each class's precision and recall."
        )
