"""`stats`: from a run to its tables."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
from collections.abc import Iterable
from typing import Any, TypeVar

import whybox
from whybox.animals import MIN_ANIMALS
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_study.regions.api import list_regions
from whybox_study.regions.results import FRAME, METHOD
from whybox_study.statistics import comparing, summaries
from whybox_study.statistics.files import write_tables
from whybox_study.statistics.gathering import Gathered
from whybox_study.statistics.measuring import measures_change
from whybox_study.statistics.ranges import Ranges
from whybox_study.statistics.result import ALL, RELEVANT_SHARE, AnimalMean, Exclusion, GroupMean, Statistics
from whybox_study.statistics.sample import some

PathLike = str | os.PathLike[str]
_Row = TypeVar("_Row")
_FEW = 10


def stats(
    project: PathLike,
    *,
    run: str | whybox.Run | None = None,
    compare: PathLike | None = None,
    unit: str = "animal",
    units: PathLike | None = None,
    measure: str | None = None,
    relevant: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    patches: bool = False,
    excel: bool = False,
    semicolons: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Statistics:
    """Summarise a run over animals. The options are those of `whybox stats`; files are written only with `out`."""
    if seed < 0 or (relevant is not None and not 0 < relevant < math.inf):
        raise WhyboxError("invalid_config", "The seed is 0 or more, and the relevant change is above 0.")
    chosen = run if isinstance(run, whybox.Run) else choose_run(project, run)
    other = None if compare is None else other_run(chosen, compare)
    table = None if units is None else full_path(units)
    ours = Gathered(chosen, unit, table, progress)
    if not ours.events:
        reasons = "; ".join(f"{it.reason}: {it.n_events}" for it in ours.exclusions[:5]) or "it has none"
        raise WhyboxError("missing_data", f"No event of the run {chosen.run_id} can be used ({reasons}).")
    main, word = ours.measurer.main, ours.sample.word
    present = {row.measure for row in ours.events}
    measures = {name: label for name, label in ours.measurer.measures.items() if name in {main, *present}}
    if (measure := measure or main) not in measures:
        raise WhyboxError("invalid_config", f"This run has no measure {measure}. Choose from {', '.join(measures)}.")
    is_logit = any("logit" in (row["score_type"] or "") for row in chosen.results)
    relevant = relevant or (0.5 if is_logit else 0.1)
    faint = [name for name, score in summaries.mean_scores(ours.events).items() if score < relevant and not is_logit]

    def ordered(rows: Iterable[_Row], first: str) -> list[_Row]:
        regions, kinds = [*ours.kinds, FRAME], list(measures)

        def place(row: Any) -> tuple[Any, ...]:
            name = getattr(row, first)
            return name != ALL, name, row.class_name, regions.index(row.region), kinds.index(row.measure)

        return sorted(rows, key=place)

    animals = ordered(summaries.animal_means(ours.events), "unit_id")
    ranges = Ranges.of([chosen], ours.measurer.ranges, ours.events)
    groups = ordered(summaries.group_means(animals, "excess", word, seed, ranges), "group")
    warnings = [*ours.sample.warnings, *_size_warnings(groups, word), *ours.measurer.warnings, *_new_regions(ours)]
    if faint and measures_change(chosen):
        warnings.append(
            f"The mean score of {some(faint)} is under {relevant:g}, so no region can cost as much. "
            "Lower --relevant, or run with --score cls_logit."
        )
    if chosen.manifest.get("status") != "completed":
        warnings.insert(0, "The run is not finished, so late videos may be missing. `whybox run DIR --resume` goes on.")
    warnings[:0] = _larger_runs(chosen)
    exclusions, runs = list(ours.exclusions), dict[str, list[AnimalMean]]()
    if other:
        runs = _both_runs(ours, Gathered(other, unit, table, progress), exclusions, warnings)
    comparisons = comparing.compare(animals, [runs], measure, word, seed, ranges)
    videos = summaries.video_means(ours.events, main, relevant if main == "lost" else RELEVANT_SHARE)
    result = Statistics(
        run=chosen,
        compared=other,
        unit=word,
        sample=ours.sample.description,
        seed=seed,
        main=main,
        measures=measures,
        regions=ours.regions,
        wholes=ours.wholes,
        kinds=ours.kinds,
        relevant=relevant,
        classes=ours.classes,
        faint=faint,
        events=ours.events,
        animals=animals,
        videos=ordered(videos, "video"),
        groups=groups,
        comparisons=sorted(ordered(comparisons, "between"), key=lambda row: row[:3]),
        exclusions=exclusions,
        warnings=warnings,
        event_facts=ours.facts,
    )
    if out is None:
        return result
    files = write_tables(result, full_path(out), patches=patches, excel=excel, semicolons=semicolons, force=force)
    return dataclasses.replace(result, files=files)


def usable_runs(project: PathLike) -> list[whybox.Run]:
    """The runs that explained something, best first: of regions, finished, with the most events, the newest."""

    def merit(run: whybox.Run) -> tuple[bool, bool, int]:
        return run.manifest.get("method") == METHOD, run.manifest.get("status") == "completed", _explained(run)

    merits = {run: merit(run) for run in reversed(whybox.Run.all(project))}
    return [run for run in sorted(merits, key=merits.__getitem__, reverse=True) if merits[run][2]]


def _explained(run: whybox.Run) -> int:
    counts = run.manifest.get("events") or {"ok": sum(row["status"] == "ok" for row in run.results)}
    return int(counts.get("ok", 0))


def _larger_runs(chosen: whybox.Run) -> list[str]:
    """A finished trial of one event must not pass for the night's run that was cut short."""
    return [
        f"The run {run.run_id} has more events, but is not finished. `whybox run DIR --resume` goes on."
        for run in whybox.Run.all(chosen.folder.parent.parent)
        if run.manifest.get("status") != "completed"
        and run.manifest.get("method") == chosen.manifest["method"]
        and _explained(run) > _explained(chosen)
    ][-1:]


def choose_run(project: PathLike, run_id: str | whybox.Run | None = None) -> whybox.Run:
    """The run that is named, whose folder is given, or else the project's best."""
    return next(iter(usable_runs(project) if run_id is None else ()), None) or whybox.Run.open(project, run_id)


def other_run(run: whybox.Run, name: PathLike) -> whybox.Run:
    """By its id in the same project, or by its own folder or its project's."""
    root = run.folder.parent.parent
    is_folder = os.path.isdir(full_path(name))  # noqa: PTH112 - never raises
    other = choose_run(name) if is_folder else whybox.Run.open(root, os.fspath(name))
    if other.folder == run.folder:
        raise WhyboxError("invalid_config", f"{run.run_id} would be compared with itself. Name the other with --run.")
    if (other.manifest["method"] == METHOD) != (run.manifest["method"] == METHOD):
        raise WhyboxError(
            "invalid_config",
            f"Only one of {run.run_id} and {other.run_id} is a regions run, so they share no measure. "
            "Compare runs of one method.",
        )
    return other


def _both_runs(
    ours: Gathered, theirs: Gathered, exclusions: list[Exclusion], warnings: list[str]
) -> dict[str, list[AnimalMean]]:
    """Runs that were asked for the same events are compared on those that both explained."""
    sides = {it.run.run_id if it is ours or it.run.run_id != ours.run.run_id else "other": it for it in (ours, theirs)}
    kept = [{row.event_id for row in it.events} for it in (ours, theirs)]
    if ours.project.root == theirs.project.root and ours.facts.keys() == theirs.facts.keys():
        if only := len(kept[0] ^ kept[1]):
            warnings.append(f"The comparison of the runs leaves out the events that only one explained: {only}.")
        kept = [kept[0] & kept[1]] * 2
    exclusions += theirs.exclusions
    first, second = (
        it.run.config.get("method_config", {}) | {"method": it.run.config["method"]} for it in sides.values()
    )
    if different := [key for key in first | second if first.get(key) != second.get(key) and key != "batch_size"]:
        warnings.append(f"The two runs differ in their settings ({some(different)}), which may explain a difference.")
    edited = [name for name, it in ours.measurer.given.items() if theirs.measurer.given.get(name, it) != it]
    if lone := set(ours.regions) ^ set(theirs.regions):
        warnings.append(f"Only one of the runs has the region {some(lone)}, so the others may not be the same pixels.")
    elif edited and not different and ours.project.root == theirs.project.root:
        warnings.append(f"The regions, keypoints or empty arena were changed between the runs, for {some(edited)}.")
    if lone := set(ours.classes) ^ set(theirs.classes):
        warnings.append(f"Only one of the runs has {some(lone)}, so they are not compared in that.")
    return {
        name: summaries.animal_means(row for row in it.events if row.event_id in ids)
        for (name, it), ids in zip(sides.items(), kept, strict=True)
    }


def _new_regions(ours: Gathered) -> list[str]:
    """The largest run is the default, and may be older than a region."""
    with contextlib.suppress(WhyboxError):  # a run does not depend on what has become of regions.json
        named = {region.name for region in list_regions(ours.project.root)} if ours.measurer.main == "lost" else set()
        if new := named - set(ours.regions):
            return [f"The project's region {some(new)} is not in this run. Run again, or choose another with --run."]
    return []


def _size_warnings(groups: Iterable[GroupMean], word: str) -> list[str]:
    classes = summaries.split((row for row in groups if row.group == ALL), lambda row: row.class_name)
    sizes = {name: max(row.n_animals for row in rows) for name, rows in classes.items()}
    texts = {
        f"Too few {word}s for an interval or a test, which take {MIN_ANIMALS}: {{}}.": range(MIN_ANIMALS),
        f"With fewer than {_FEW} {word}s, intervals are rough and tests are weak: {{}}.": range(MIN_ANIMALS, _FEW),
    }
    found = {text: [f"{name} has {n}" for name, n in sizes.items() if n in span] for text, span in texts.items()}
    return [text.format(some(names)) for text, names in found.items() if names]
