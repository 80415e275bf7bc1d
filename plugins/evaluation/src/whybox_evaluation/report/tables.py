"""The tables of an evaluation, from the keys of `Evaluation.to_json`. All count at IoU 0.5, with one matching."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from whybox.reports import Table
from whybox_evaluation.intervals import TITLES
from whybox_evaluation.mistakes import KINDS, Mistake
from whybox_evaluation.report.numbers import Digits, threshold_text

if TYPE_CHECKING:
    from whybox_evaluation.scores import Scoring
    from whybox_evaluation.suspects import Suspect

Figures = dict[str, Any]
MAIN = ("precision", "recall", "ap50", "map")
"""The figures that are shown with their intervals."""
ALL = "all classes"
_MAIN_TITLES = [TITLES[key] for key in MAIN]


def class_rows(figures: Figures) -> Iterator[tuple[str, Figures, Figures]]:
    """The name, the figures and the intervals of each class, and then of all. A share of nothing is None."""
    intervals = figures.get("intervals", {})
    of_classes = [
        (name, {**row, "map": row["ap"]}, intervals.get("classes", {}).get(name, {}))
        for name, row in figures["class_details"].items()
    ]
    for name, row, its_intervals in [*of_classes, (ALL, figures, intervals)]:
        missing = {key: None for key, count in (("precision", "predictions"), ("recall", "labels")) if not row[count]}
        yield name, {**row, **missing}, its_intervals


def classes(figures: Figures, digits: Digits) -> Table:
    rows = [["class", "labels", "detections", *_MAIN_TITLES]]
    for name, row, intervals in class_rows(figures):
        shares = [digits.with_interval(row[key], intervals.get(key)) for key in MAIN]
        rows.append([name, f"{row['labels']:,}", f"{row['predictions']:,}", *shares])
    return Table(rows)


def further_figures(figures: Figures, digits: Digits) -> Table:
    ranks = [k for k, precision in figures["precision_at"].items() if precision is not None]
    rows = [["class", "AP .75", "F1", *(f"precision of the first {k}" for k in ranks)]]
    for name, row, intervals in class_rows(figures):
        ap75 = digits.with_interval(row["ap75"], intervals.get("ap75"))
        rows.append([name, ap75, digits.share(row["f1"]), *(digits.share(row["precision_at"][k]) for k in ranks)])
    return Table(rows)


def best_thresholds(figures: Figures, scoring: Scoring, digits: Digits) -> Table:
    slots = [*(scoring.names.index(name) for name in figures["class_details"]), None]
    rows = [["class", "best threshold", "precision", "recall", "F1"]]
    for slot, (name, row, _) in zip(slots, class_rows(figures), strict=True):
        if best := row["best_f1"]:
            threshold = threshold_text(best["threshold"], scoring.score_below(best["threshold"], slot))
            rows.append([name, threshold, *(digits.share(best[key]) for key in ("precision", "recall", "f1"))])
    return Table(rows)


def coco(numbers: dict[str, float | None], digits: Digits) -> Table:
    sizes = ("small", "medium", "large")
    return Table(
        [
            ["COCO", *sizes, "1 per image", "10", "100"],
            ["AP", *(digits.share(numbers[f"ap_{size}"]) for size in sizes), "", "", digits.share(numbers["ap"])],
            ["AR", *(digits.share(numbers[f"ar_{key}"]) for key in (*sizes, 1, 10, 100))],
        ]
    )


def _subjects(row: Figures, by_class: bool = True) -> list[tuple[str, Figures]]:
    """The figures of all classes, and then those of each, if they are wanted and there are several."""
    return [(ALL, row), *(row["classes"].items() if by_class and len(row["classes"]) > 1 else ())]


def models(figures: Figures, digits: Digits, *, by_class: bool) -> Table:
    rows = [["model", "class", *_MAIN_TITLES]]
    for model in figures["models"]:
        for name, found in _subjects(model, by_class):
            rows.append([model["name"], name, *(digits.figure(found.get(key)) for key in MAIN)])
    return _by_class_if_several(rows)


def model_differences(figures: Figures, digits: Digits, *, by_class: bool) -> Table:
    rows = [[f"{figures['models'][0]['name']} minus", "class", *_MAIN_TITLES]]
    for compared in figures["comparisons"]:
        for name, found in _subjects(compared, by_class):
            rows.append([compared["name"], name, *(digits.difference(found.get(key)) for key in MAIN)])
    return _by_class_if_several(rows)


def error_changes(figures: Figures) -> Table:
    ours = figures["models"][0]["name"]
    rows = [[f"{ours} against", "false detections fixed", "added", "misses fixed", "added"]]
    for compared in figures["comparisons"]:
        counts = [compared[change][type_] for type_ in ("false_positives", "misses") for change in ("mended", "added")]
        rows.append([compared["name"], *(f"{count:,}" for count in counts)])
    return Table(rows)


def groups(figures: Figures, digits: Digits) -> Table:
    rows = [["group", "class", f"{figures['intervals']['unit']}s", *_MAIN_TITLES[:3]]]
    for group, of_group in figures["animal_groups"]["groups"].items():
        for name, found in _subjects(of_group):
            animals = f"{of_group['animals']:,}" if found is of_group else ""
            rows.append([group, name, animals, *(digits.figure(found.get(key)) for key in MAIN[:3])])
    return _by_class_if_several(rows)


def group_differences(figures: Figures, digits: Digits) -> Table:
    rows = [["difference", "class", *_MAIN_TITLES[:3]]]
    for pair in figures["animal_groups"]["differences"]:
        for name, found in _subjects(pair):
            title = f"{pair['group']} minus {pair['other']}"
            rows.append([title, name, *(digits.difference(found.get(key)) for key in MAIN[:3])])
    return _by_class_if_several(rows)


def _by_class_if_several(rows: list[list[str]]) -> Table:
    """Without the second column, if it says `ALL` throughout."""
    if all(row[1] == ALL for row in rows[1:]):
        return Table([[row[0], *row[2:]] for row in rows])
    return Table(rows, text_columns=2)


def errors_by_kind(figures: Figures, digits: Digits) -> Table:
    rows = [["kind of error", "false detections", "misses", "AP .50 if fixed"]]
    kinds = {kind: row for kind, row in figures["errors"].items() if row["count"]}
    for kind, row in kinds.items():
        counts = [f"{row['false_positives']:,}", f"{row['misses']:,}"]
        rows.append([f"{kind}: {KINDS[kind]}", *counts, digits.share(row["ap50_cost"], "+")])
    totals = [sum(row[key] for row in kinds.values()) for key in ("false_positives", "misses")]
    return Table([*rows, ["all", *(f"{total:,}" for total in totals), ""]])


def errors_by_score(figures: Figures) -> Table:
    rows = [["score", "detections", "false detections"]]
    for band in figures["errors_by"]["score"]:
        counts = [f"{band[key]:,}" for key in ("predictions", "false_positives")]
        rows.append([f"{band['from']:.1f} to {band['to']:.1f}", *counts])
    return Table(rows)


def errors_by(counts: Sequence[Figures], key: str, most: int) -> Table:
    """By `video` or by `place`. Those without an error, or beyond the first `most`, share the last row."""
    columns = ("labels", "false_positives", "misses")
    ranked = sorted(counts, key=lambda row: -(row["false_positives"] + row["misses"]))
    shown = [row for row in ranked[:most] if row["false_positives"] or row["misses"]]
    rest = ranked[len(shown) :]
    if len(rest) > 1:
        rest = [{key: f"the other {len(rest):,}", **{name: sum(row[name] for row in rest) for name in columns}}]
    rows = [[row[key], *(f"{row[name]:,}" for name in columns)] for row in [*shown, *rest]]
    return Table([[key, "labels", "false detections", "misses"], *rows])


def confused_classes(errors: Sequence[Mistake], most: int) -> Table:
    false = [error for error in errors if error.type == "false_positive" and error.kind == "classification"]
    pairs = Counter((str(error.other_class), error.class_name) for error in false)
    rows = [[*pair, f"{count:,}"] for pair, count in pairs.most_common(most)]
    return Table([["labelled as", "detected as", "false detections"], *rows], text_columns=2)


def suspect_labels(suspects: Sequence[Suspect]) -> Table:
    rows = [["image", "suspected", "label", "detection", "suspicion"]]
    for suspect in suspects:
        label = f"{suspect.label_class}, line {suspect.line}" if suspect.line else "none"
        prediction = f"{suspect.predicted_class} {suspect.score:.2f}"
        rows.append([suspect.image, suspect.kind.replace("_", " "), label, prediction, f"{suspect.suspicion:.2f}"])
    return Table(rows, text_columns=4)
