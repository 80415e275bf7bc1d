"""What the methods say of the first question, and the record from which a run can be repeated."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import Any

import whybox
from whybox.questions import Detector
from whybox.study.animals import MIN_ANIMALS
from whybox.study.inference import DRAWS, VERY_SKEWED
from whybox.study.run_settings import settings_of
from whybox.text import counted, listed
from whybox_study.reporting import region_methods
from whybox_study.statistics.result import BINOMIAL, Comparison, GroupMean, Statistics
from whybox_study.statistics.run_choice import stored_model
from whybox_study.statistics.text_tables import marked_as_skewed, size

_SOFTWARE = {"python": "Python", "numpy": "NumPy", "opencv": "OpenCV", "torch": "PyTorch"}
_MODEL_KEYS = (
    *("adapter", "input_size", "conf_thresh", "iou_thresh", "max_det", "tile", "tile_overlap", "adapter_option"),
    *("channel_order", "device", "precision"),
)
_MOST_SOURCES = 60
_BASELINES = {"floor colour": "filled with the colour of the floor"}
_SCORES = {"confidence": "detector's confidence"}


def detector_of(run: whybox.Run, project: whybox.Project) -> Detector:
    model = stored_model(run)
    return Detector.recorded(project, model_name(run), None if _live_name(run) else model.get("sha256"), model)


def model_name(run: whybox.Run) -> str:
    """The name of the weights' file, without its folder."""
    return _live_name(run) or PureWindowsPath(str(stored_model(run).get("weights") or "")).name


def _live_name(run: whybox.Run) -> str | None:
    """The name of a model that was a Python object, and had no file."""
    name: str | None = run.manifest.get("setup", {}).get("live_model")
    return name


def _hash(run: whybox.Run) -> str:
    return "a Python object, without a hash" if _live_name(run) else f"SHA-256 {stored_model(run).get('sha256')}"


def baseline(run: whybox.Run) -> str | None:
    """What replaced the hidden pixels, if any were hidden. A colour that has a name goes by that."""
    label = next((str(row["baseline"]) for row in run.results if row["baseline"]), None)
    return label and re.sub(r".*\) \((.*)\)$", r"\1", label)


def title_of(run: whybox.Run) -> str:
    """Such as `regions run (baseline: floor)`."""
    title = f"{run.manifest['method']} run"
    return f"{title} (baseline: {baseline(run)})" if baseline(run) else title


def _levels(run: whybox.Run) -> list[str]:
    """How the sources of more than 8 bits were scaled."""
    inputs = run.manifest.get("inputs") or []
    uses = Counter(tuple(source["levels"]) for source in inputs if source.get("levels"))
    return [
        f"In {count:,} of {counted(len(inputs), 'file')}, pixel values from {black} to {white} were scaled linearly "
        "to 8 bits, in the same way for all frames."
        for (black, white), count in sorted(uses.items())
    ]


def sentences(results: Sequence[Statistics]) -> list[str]:
    """The first of the `results` gave the verdict."""
    first = results[0]
    said = [*_events(first), *_levels(first.run), _score(first.run)]
    for index, result in enumerate(results):
        said += _method(result, earlier=results[:index])
    said.append(f"Values were averaged within each {first.unit}, and then across {first.unit}s.")
    said += _inference(first)
    for other in first.compared_runs:
        detector = detector_of(other, whybox.Standing(other).project)
        said.append(f"These results were compared with those of {detector.described()}.")
    return [*said, _software(first.run)]


def _software(run: whybox.Run) -> str:
    software = run.manifest.get("software", {})
    names = {"whybox": "whybox"} if software.get("whybox") else {"yoru_explain": "YORU-Explain"}
    used = [f"{name} {software[key]}" for key, name in (names | _SOFTWARE).items() if software.get(key)]
    return f"These tests used {listed([*used, 'SciPy ' + version('scipy')])}."


def _events(result: Statistics) -> Iterator[str]:
    yield f"To test what the score depends on, we analysed {size(result)}, an event being one detection on one frame."
    if result.is_sample:
        yield "The events were drawn from the detections, and not chosen by hand."
    else:
        yield "These events are not a sample, as some were not drawn at random, so the results apply only to them."
    reasons = Counter(event.excluded for event in result.event_facts.values() if event.excluded)
    if reasons:
        counts = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        yield f"We excluded {reasons.total():,} of {len(result.event_facts):,} events ({counts})."
    if count := result.drawn_but_not_run:
        yield f"The analysis did not include {counted(count, 'further event')} that had been drawn for the study."


def _score(run: whybox.Run) -> str:
    row = next(row for row in run.results if row["status"] == "ok")
    score = _SCORES.get(row["score_type"], row["score_type"])
    if row["identity_mode"] == "fixed_candidate":
        return f"The score was the {score} for the same candidate box, before any non-maximum suppression."
    return f"The score was the {score} for the matching detection, after detecting again."


def _method(result: Statistics, earlier: Sequence[Statistics]) -> Iterator[str]:
    run = result.run
    if result.main == "lost":
        yield from region_methods.hiding(result, earlier, _filling(run))
        return
    subject = f"For {size(result)} we also" if earlier else "We"
    yield f"{subject} computed {run.manifest['method']} maps{_patches(run)}{_filling(run)}."
    yield "We took the share of each map's positive values that lay in the detection's box, and around it."


def _filling(run: whybox.Run) -> str:
    """To follow the words on what was hidden."""
    name = baseline(run)
    facts = [_BASELINES.get(name, f"baseline: {name}")] if name else []
    if run.config.get("seed") is not None:
        facts.append(f"seed {run.config['seed']}")
    return f" ({'; '.join(facts)})" if facts else ""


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
    is_unpaired = any(row.design == "unpaired" for row in result.comparisons)
    welch = " (Welch's for unpaired differences)" if is_unpaired else ""
    yield (
        f"Intervals are 95% Student's t intervals over {result.unit}s{welch}, cut off at the limits of the possible "
        "range, and not adjusted for multiple comparisons."
    )
    if any(BINOMIAL in row.note for row in rows):
        yield f"A share of events that was the same in all {result.unit}s has a Clopper-Pearson interval over them."
    if any(map(marked_as_skewed, rows)):
        yield f"Intervals are marked as very skewed where the skewness of the values was beyond ±{VERY_SKEWED}."
    if any(row.p_value is not None for row in rows):
        statistic = "sign flips of the mean" + (" if paired, Welch's t if not" if is_unpaired else "")
        yield (
            f"P values are from two-sided permutation tests over {result.unit}s ({statistic}; all permutations, or "
            f"{DRAWS:,} with seed {result.seed}), adjusted by Holm's method within each family of tests."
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
    in_effect = settings_of(run)
    settings = {}
    for key, value in run.config.get("method_config", {}).items():
        if isinstance(value, dict):
            inner = {name.split(".")[1] for name in in_effect if name.startswith(f"{key}.")}
            if inner:
                settings[key] = {name: each for name, each in value.items() if name in inner}
        elif key in in_effect:
            settings[key] = value
    return settings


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
