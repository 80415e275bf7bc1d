"""An evaluation's figures as sentences and tables, for the terminal and the page."""

from __future__ import annotations

import math
import textwrap
import unicodedata
from typing import Any

from whybox_evaluation.intervals import TITLES
from whybox_evaluation.mistakes import KINDS

Table = list[list[str]]
"""Its first row is the header."""


def figure(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.4f}"


def printable(name: str) -> str:
    """A name on one line, without characters that steer a terminal."""
    return "".join(char if char.isprintable() or char == "\u3000" else ascii(char)[1:-1] for char in name)


def sections(facts: dict[str, Any]) -> list[str | Table]:
    """Paragraphs and tables, from the keys of `Evaluation.to_json`."""
    parts: list[str | Table] = [
        f"{facts['name']} on {facts['images']} images. AP: {facts['ap_method']}. IoU: {facts['iou_method']}."
    ]
    seen = facts["class_details"].items()
    rows = [*seen, ("all", {**facts, "ap": facts["map"]})]
    keys = ("ap", "ap50", "ap75", "precision", "recall", "f1")
    parts.append(
        [["class", "labels", "predictions", "AP .50:.95", "AP .50", "AP .75", "precision", "recall", "F1"]]
        + [[name, str(row["labels"]), str(row["predictions"]), *(figure(row[k]) for k in keys)] for name, row in rows]
    )
    rates = [f"Precision@{k} is {figure(value)}." for k, value in facts["precision_at"].items() if value is not None]
    if best := facts["best_f1"]:
        lowest = math.floor(round(best["threshold"] * 1e4, 8)) / 1e4  # rounded up, it would lose a true prediction
        rates.insert(0, f"F1 is best, {figure(best['f1'])}, from confidence {figure(lowest)} up.")
    parts.append(" ".join(["Precision, recall and errors are at IoU 0.5.", *rates]))
    if coco := facts.get("coco"):
        parts.append(
            [
                ["COCO", "small", "medium", "large", "1 per image", "10", "100"],
                [
                    "AP",
                    *(figure(coco[f"ap_{key}"]) for key in ("small", "medium", "large")),
                    "",
                    "",
                    figure(coco["ap"]),
                ],
                ["AR", *(figure(coco[f"ar_{key}"]) for key in ("small", "medium", "large", 1, 10, 100))],
            ]
        )
    if errors := [(kind, row) for kind, row in facts["errors"].items() if row["count"]]:
        parts.append(
            [["error", "count", "AP .50 if mended"]]
            + [[f"{kind}: {KINDS[kind]}", str(row["count"]), figure(row["ap50_cost"], "+")] for kind, row in errors]
        )
    if "intervals" in facts:
        parts += _intervals(facts)
    for compared in facts.get("comparisons", ()):
        parts += _comparison(compared)
    if facts.get("near_duplicates") == []:
        parts.append("No image nearly duplicates a training image.")
    return [*parts, " ".join(facts["notes"])]


def _intervals(facts: dict[str, Any]) -> list[str | Table]:
    drawn = facts["intervals"]
    if not any(drawn[key] for key in TITLES):
        return [drawn["note"]]
    blocks = f", in {drawn['draws']} random blocks" if drawn["draws"] < drawn["groups"] else ""
    method = f"Intervals are over {drawn['groups']} {drawn['unit']}s{blocks}: {drawn['method']}."
    rows = [[title, figure(facts[key]), _interval(drawn[key])] for key, title in TITLES.items()]
    return [f"{method} {drawn['note']}".strip(), [["", "value", "95% interval"], *rows]]


def _comparison(compared: dict[str, Any]) -> list[str | Table]:
    table = [["", "this", "other", "difference", "95% interval"]]
    for key, title in TITLES.items():
        if row := compared.get(key):
            values = figure(row["this"]), figure(row["other"]), figure(row["difference"], "+")
            table.append([title, *values, _interval(row["interval"], "+")])
    if all(row[-1] == _interval(None) for row in table[1:]):
        table = [row[:-1] for row in table]
    return [f"Against {compared['other']}, on the same images. {compared['note']}".strip(), table]


def _interval(ends: list[float] | None, sign: str = "") -> str:
    return " to ".join(figure(end, sign) for end in ends) if ends else "-"


def summary(facts: dict[str, Any]) -> str:
    return "\n\n".join(
        textwrap.fill(printable(part), 110) if isinstance(part, str) else _aligned(part) for part in sections(facts)
    )


def _aligned(table: Table) -> str:
    table = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        first, *gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        lines.append("  ".join([row[0] + first, *(gap + cell for gap, cell in zip(gaps, row[1:], strict=True))]))
    return "\n".join(lines)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(char) in "WF" for char in text)
