"""An evaluation's figures as sentences and tables, for the terminal and the page."""

from __future__ import annotations

import math
import textwrap
import unicodedata
from typing import Any

from whybox.text import counted
from whybox_evaluation.intervals import TITLES
from whybox_evaluation.mistakes import KINDS, KindSummary

Table = list[list[str]]
"""Its first row is the header."""


def _number(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.4f}"


def printable(name: str) -> str:
    """A name on one line, without characters that steer a terminal."""
    return "".join(char if char.isprintable() or char == "\u3000" else ascii(char)[1:-1] for char in name)


def sections(figures: dict[str, Any]) -> list[str | Table]:
    """Paragraphs and tables, from the keys of `Evaluation.to_json`."""
    methods = f"AP: {figures['ap_method']}. IoU: {figures['iou_method']}."
    split = f" of the split {figures['split']}" if figures.get("split") else ""
    how = _model_sentence(figures) + _levels_sentence(figures)
    parts: list[str | Table] = [
        f"{figures['name']} on {figures['images']} images{split}. {methods}{how}",
        _class_table(figures),
        _rate_sentences(figures),
    ]
    if coco := figures.get("coco"):
        parts.append(_coco_table(coco))
    if any(kind["count"] for kind in figures["errors"].values()):
        parts.append(_error_table(figures["errors"]))
    if "intervals" in figures:
        parts += _intervals(figures)
    for compared in figures.get("comparisons", ()):
        parts += _comparison(compared)
    if figures.get("near_duplicates") == []:
        parts.append("No image nearly duplicates a training image.")
    return [*parts, " ".join(figures["notes"])]


def _model_sentence(figures: dict[str, Any]) -> str:
    model = figures.get("model", {})
    facts = []
    if size := model.get("input_size"):
        sides = size if isinstance(size, list | tuple) else [size]
        facts.append(f"input size {'×'.join(map(str, sides))}")
    if tile := model.get("tile"):
        facts.append(f"tiles of {tile[1]}×{tile[0]} px that overlap by {model['tile_overlap']:.0%}")
    if model.get("max_det"):
        facts.append(f"at most {counted(model['max_det'], 'detection')} in {'a tile' if tile else 'an image'}")
    facts += [f"{name}={value}" for name, value in model.get("adapter_option", {}).items() if value != ""]
    return f" Model: {', '.join(facts)}." if facts else ""


def _levels_sentence(figures: dict[str, Any]) -> str:
    spans = [f"from {black} to {white}" for black, white in figures.get("levels", ())]
    return f" Pixel values {' or '.join(spans)} were scaled to 8 bits." if spans else ""


def _class_table(figures: dict[str, Any]) -> Table:
    table = [["class", "labels", "predictions", "AP .50:.95", "AP .50", "AP .75", "precision", "recall", "F1"]]
    of_all = {**figures, "ap": figures["map"]}
    for name, row in [*figures["class_details"].items(), ("all", of_all)]:
        shares = [_number(row[key]) for key in ("ap", "ap50", "ap75", "precision", "recall", "f1")]
        table.append([name, str(row["labels"]), str(row["predictions"]), *shares])
    return table


def _rate_sentences(figures: dict[str, Any]) -> str:
    sentences = ["Precision, recall and errors are at IoU 0.5."]
    if best := figures["best_f1"]:
        lowest = math.floor(round(best["threshold"] * 1e4, 8)) / 1e4  # rounded up, it would lose a true prediction
        sentences.append(f"F1 is best, {_number(best['f1'])}, from confidence {_number(lowest)} up.")
    for k, precision in figures["precision_at"].items():
        if precision is not None:
            sentences.append(f"Precision@{k} is {_number(precision)}.")
    return " ".join(sentences)


def _coco_table(coco: dict[str, float | None]) -> Table:
    sizes = ("small", "medium", "large")
    return [
        ["COCO", *sizes, "1 per image", "10", "100"],
        ["AP", *(_number(coco[f"ap_{size}"]) for size in sizes), "", "", _number(coco["ap"])],
        ["AR", *(_number(coco[f"ar_{key}"]) for key in (*sizes, 1, 10, 100))],
    ]


def _error_table(errors: dict[str, KindSummary]) -> Table:
    table = [["error", "count", "AP .50 if mended"]]
    for kind, row in errors.items():
        if row["count"]:
            table.append([f"{kind}: {KINDS[kind]}", str(row["count"]), _number(row["ap50_cost"], "+")])
    return table


def _intervals(figures: dict[str, Any]) -> list[str | Table]:
    intervals = figures["intervals"]
    if not any(intervals[key] for key in TITLES):
        return [intervals["note"]]
    blocks = f", in {intervals['draws']} random blocks" if intervals["draws"] < intervals["groups"] else ""
    method = f"Intervals are over {intervals['groups']} {intervals['unit']}s{blocks}: {intervals['method']}."
    rows = [[title, _number(figures[key]), _interval(intervals[key])] for key, title in TITLES.items()]
    return [f"{method} {intervals['note']}".strip(), [["", "value", "95% interval"], *rows]]


def _comparison(compared: dict[str, Any]) -> list[str | Table]:
    table = [["", "this", "other", "difference", "95% interval"]]
    for key, title in TITLES.items():
        if row := compared.get(key):
            values = _number(row["this"]), _number(row["other"]), _number(row["difference"], "+")
            table.append([title, *values, _interval(row["interval"], "+")])
    if all(row[-1] == _interval(None) for row in table[1:]):
        table = [row[:-1] for row in table]
    return [f"Against {compared['other']}, on the same images. {compared['note']}".strip(), table]


def _interval(ends: list[float] | None, sign: str = "") -> str:
    return " to ".join(_number(end, sign) for end in ends) if ends else "-"


def summary(figures: dict[str, Any]) -> str:
    """The `sections` as text for a terminal."""
    return "\n\n".join(
        textwrap.fill(printable(part), 110) if isinstance(part, str) else _aligned(part) for part in sections(figures)
    )


def _aligned(table: Table) -> str:
    table = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        left_aligned = row[0] + gaps[0]
        right_aligned = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("  ".join([left_aligned, *right_aligned]))
    return "\n".join(lines)


def _width(text: str) -> int:
    """In a terminal, where a Japanese or Chinese character takes two columns."""
    return len(text) + sum(unicodedata.east_asian_width(char) in "WF" for char in text)
