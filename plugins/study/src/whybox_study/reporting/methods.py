"""The methods paragraph, and the record from which a run can be repeated."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

import whybox
from whybox.study.animals import MIN_ANIMALS
from whybox.study.inference import DRAWS, VERY_SKEWED
from whybox.study.run_settings import settings_of
from whybox.text import counted
from whybox_study.reporting import light_sentences, region_methods
from whybox_study.statistics.result import BINOMIAL, Comparison, GroupMean, Statistics
from whybox_study.statistics.run_choice import stored_model
from whybox_study.statistics.text_tables import marked_as_skewed, size

_SOFTWARE = {"python": "Python", "numpy": "NumPy", "opencv": "OpenCV", "torch": "PyTorch"}
_MODEL_KEYS = (
    *("adapter", "input_size", "conf_thresh", "iou_thresh", "max_det", "tile", "tile_overlap", "adapter_option"),
    *("channel_order", "device", "precision"),
)
_CHANGE_THE_DETECTOR = ("imgsz", "tile", "tile_overlap", "adapter_option")
"""Runs that differ in one of these options are of different detectors, even with the same weights."""
_THRESHOLDS = {"conf_thresh": "confidence threshold", "iou_thresh": "NMS IoU threshold"}
_MOST_SOURCES = 60


def model_name(run: whybox.Run) -> str:
    """The name of the weights' file, without its folder."""
    return _live_name(run) or PureWindowsPath(str(stored_model(run).get("weights") or "")).name


def _live_name(run: whybox.Run) -> str | None:
    """The name of a model that was a Python object, and had no file."""
    name: str | None = run.manifest.get("setup", {}).get("live_model")
    return name


def model_key(run: whybox.Run) -> str:
    """Equal for runs of the same weights, at the same size, on the same tiles and with the same adapter options."""
    model = stored_model(run)
    weights = _live_name(run) or model.get("sha256")
    return json.dumps([weights, *map(model.get, _CHANGE_THE_DETECTOR)], sort_keys=True)


def _hash(run: whybox.Run) -> str:
    return "a Python object, without a hash" if _live_name(run) else f"SHA-256 {stored_model(run).get('sha256')}"


def _options(run: whybox.Run) -> Iterator[str]:
    """What a reader needs besides the weights and the thresholds, to get the same detections."""
    model = stored_model(run)
    if size := model.get("input_size") or model.get("imgsz"):
        yield f"input size {_plain(size)} px"
    if cap := model.get("max_det"):
        yield f"at most {counted(cap, 'detection')} in a {'tile' if model.get('tile') else 'frame'}"
    if own := model.get("adapter_option"):
        yield f"adapter options {_pairs(own)}"


def fill(run: whybox.Run) -> str | None:
    """What replaced the hidden pixels, if any were hidden. A colour that has a name goes by that."""
    label = next((str(row["baseline"]) for row in run.results if row["baseline"]), None)
    return label and re.sub(r".*\) \((.*)\)$", r"\1", label)


def _tiles(run: whybox.Run, detector: str = "The detector") -> list[str]:
    model = run.manifest["model"]
    if not model.get("tile"):
        return []
    height, width = model["tile"]
    return [
        f"{detector} ran on tiles of {width}×{height} px with an overlap of {model['tile_overlap']:g} and on the "
        "whole frame, and the boxes were merged as in SAHI (Akyon et al. 2022)."
    ]


def _levels(run: whybox.Run) -> list[str]:
    """How the sources of more than 8 bits were scaled."""
    inputs = run.manifest.get("inputs") or []
    uses = Counter(tuple(source["levels"]) for source in inputs if source.get("levels"))
    return [
        f"In {count:,} of {counted(len(inputs), 'file')}, pixel values from {black} to {white} were scaled linearly "
        "to 8 bits, in the same way for all frames."
        for (black, white), count in sorted(uses.items())
    ]


def paragraph(results: Sequence[Statistics]) -> str:
    """The first of the `results` gave the verdict."""
    first = results[0]
    sentences = [_opening(first.run), *_levels(first.run), *_tiles(first.run), *_events(first), _score(first.run)]
    for index, result in enumerate(results):
        sentences.append(_method(result, earlier=results[:index]))
    sentences.append(
        f"The unit of analysis was the {first.unit}: values were averaged within each, and then across {first.unit}s."
    )
    sentences += _inference(first)
    sentences += light_sentences.methods(first.run)
    for other in first.compared_runs:
        facts = [_hash(other), *_options(other), f"run {other.run_id}"]
        sentences.append(f"The detector was compared with {model_name(other)} ({'; '.join(facts)}).")
        sentences += _tiles(other, "That detector")
    sentences += [
        f"Statistics were computed with whybox-study {version('whybox-study')} and SciPy {version('scipy')}.",
        "These measures show what changes the score under the chosen fill, not that a detection is correct.",
    ]
    return " ".join(sentences)


def _opening(run: whybox.Run) -> str:
    software = run.manifest.get("software", {})
    if software.get("whybox"):
        program = f"whybox {software['whybox']}"
    else:
        program = f"YORU-Explain {software.get('yoru_explain')}"
    libraries = ", ".join(f"{name} {software[key]}" for key, name in _SOFTWARE.items() if software.get(key))
    facts = [_hash(run)]
    for key, name in _THRESHOLDS.items():
        value = stored_model(run).get(key)
        if value is not None:
            facts.append(f"{name} {value:g}")
    facts += _options(run)
    return (
        f"We examined what changes the score of the detector {model_name(run)} ({'; '.join(facts)}) with "
        f"{program} ({libraries})."
    )


def _events(result: Statistics) -> Iterator[str]:
    yield f"We analysed {size(result)}, an event being one detection on one frame."
    if not result.is_sample:
        yield "These events are not a sample, as they include some that were not drawn; the results hold for them only."
    reasons = Counter(event.excluded for event in result.event_facts.values() if event.excluded)
    if reasons:
        counts = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        yield f"We excluded {reasons.total():,} of the run's {len(result.event_facts):,} events ({counts})."
    else:
        yield "No event of the run was excluded."
    if count := result.drawn_but_not_run:
        yield f"The run did not include {counted(count, 'further event')} that had been drawn for the study."


def _score(run: whybox.Run) -> str:
    row = next(row for row in run.results if row["status"] == "ok")
    if row["identity_mode"] == "fixed_candidate":
        return f"The score was the {row['score_type']} of the same candidate before non-maximum suppression."
    return f"The score was the {row['score_type']} of the matching detection after detecting again."


def _method(result: Statistics, earlier: Sequence[Statistics]) -> str:
    run = result.run
    if result.main == "lost":
        return region_methods.hiding(result, earlier, _in_brackets(run))
    subject = f"For {size(result)} we also" if earlier else "We"
    return (
        f"{subject} computed {run.manifest['method']} maps{_patches(run)} {_in_brackets(run)}, and took the share of "
        "each map's positive values that lay in and around the animal's box."
    )


def _in_brackets(run: whybox.Run) -> str:
    facts = [f"run {run.run_id}"]
    if fill(run):
        facts.append(f"fill: {fill(run)}")
    if run.config.get("seed") is not None:
        facts.append(f"seed {run.config['seed']}")
    return f"({'; '.join(facts)})"


def _patches(run: whybox.Run) -> str:
    """Empty for a method that has no patches."""
    settings = settings_of(run)
    if side := settings.get("patch_fraction"):
        return (
            f" with patch size {side} and stride {settings.get('stride_fraction')}, both as fractions of the square "
            f"root of the area of the target's box, and region “{settings.get('region')}”"
        )
    names = {"patch_size": "patch size", "stride": "stride"}
    sizes = [f"{name} {_plain(settings[key])} px" for key, name in names.items() if settings.get(key)]
    return f" with {', '.join(sizes)} and region “{settings.get('region')}”" if sizes else ""


def _inference(result: Statistics) -> Iterator[str]:
    if all(row.low is None for row in result.groups):
        yield f"With fewer than {MIN_ANIMALS} {result.unit}s, we give means without intervals or tests."
        return
    rows: list[GroupMean | Comparison] = [*result.groups, *result.comparisons]
    yield (
        f"Intervals are 95% Student's t intervals over {result.unit}s (Welch's for unpaired differences), cut off at "
        "the limits of the possible range, and not adjusted for multiple comparisons."
    )
    if any(BINOMIAL in row.note for row in rows):
        yield f"A share of events that was the same in all {result.unit}s has a Clopper-Pearson interval over them."
    if any(map(marked_as_skewed, rows)):
        yield f"Intervals are marked as very skewed where the sample's skewness was beyond ±{VERY_SKEWED}."
    yield (
        f"P values are from two-sided permutation tests over {result.unit}s (sign flips of the mean if paired, "
        f"Welch's t if not; all permutations, or {DRAWS:,} with seed {result.seed}), adjusted by Holm's method within "
        "each family of tests."
    )
    yield from region_methods.decision(result)


def record(run: whybox.Run) -> dict[str, str]:
    """Files are named without their folders, since the report goes to other people."""
    manifest = run.manifest
    model = stored_model(run)
    software = {**manifest.get("software", {})}
    software |= software.pop("plugins", None) or {}
    return {
        "Made": str(manifest.get("created")),
        "Model": f"{model_name(run)}, {_hash(run)}",
        "Model's settings": _pairs({key: model.get(key) for key in _MODEL_KEYS}),
        "Method's settings": _pairs(_settings_in_effect(run)),
        "Software": _pairs(software),
        "System": str(manifest.get("hardware", {}).get("platform")),
    }


def _settings_in_effect(run: whybox.Run) -> dict[str, Any]:
    in_effect = {key.partition(".")[0] for key in settings_of(run)}
    return {key: value for key, value in run.config.get("method_config", {}).items() if key in in_effect}


def sources(run: whybox.Run) -> list[tuple[str, str]]:
    """Each file's name and the start of its hash, unless they are too many to print."""
    inputs = run.manifest.get("inputs") or []
    if len(inputs) > _MOST_SOURCES:
        return []
    return [(PureWindowsPath(source["path"]).name, str(source.get("quick_id") or "")[:19]) for source in inputs]


def _pairs(values: Mapping[str, Any]) -> str:
    pairs = []
    for key, value in values.items():
        if isinstance(value, dict):
            pairs.append(f"{key} ({_pairs(value)})")
        elif value is not None:
            pairs.append(f"{key} {_plain(value)}")
    return ", ".join(pairs)


def _plain(value: Any) -> str:
    if isinstance(value, list) and len(value) == 2:
        return "×".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
