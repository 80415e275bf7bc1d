"""Every figure that a run allows: in memory for the report, or as files."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import writing
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_study.figures import effects, export, gallery, maps, tracks
from whybox_study.figures.canvas import Drawing, Unavailable, stamp, undrawable
from whybox_study.figures.kinds import DRAWN, FORMATS, KINDS, USUAL
from whybox_study.figures.run_data import MOST_CLASSES, Material, Options
from whybox_study.output import VERSION, Output
from whybox_study.statistics.api import stats
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import PathLike, RunNames, choose_run, other_runs
from whybox_study.statistics.sample import some

_EARLIER = "earlier"
"""The folder for files that are out of date."""
_PATTERNS = [f"{folder}{files}" for folder in ("", f"{_EARLIER}/") for files in ("*", "crops/*", "overlays/*")]


@dataclass
class Figures:
    run_id: str
    statistics: Statistics = field(repr=False)
    drawings: list[Drawing] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """For each kind of figure that was not made, a sentence that says why."""
    failed: list[str] = field(default_factory=list)
    """Those of the `skipped` that the run allows, and that a fault prevented."""
    warnings: list[str] = field(default_factory=list)
    alignment: str | None = None
    limit: float | None = None
    """The end of the colour scale. It and the `alignment` are None if no map was drawn."""
    folder: Path | None = None
    files: list[Path] = field(default_factory=list)

    def __getitem__(self, name: str) -> Drawing:
        return {drawing.name: drawing for drawing in self.drawings}[name]

    def to_json(self) -> dict[str, Any]:
        figures = [{"name": it.name, "title": it.title, "caption": it.caption} for it in self.drawings]
        facts = {
            name: getattr(self, name) for name in ("run_id", "alignment", "limit", "skipped", "failed", "warnings")
        }
        return {"kind": "whybox_figures", "version": VERSION, **facts, **self.statistics.origin, "figures": figures}

    @contextlib.contextmanager
    def _trying(self, kind: str) -> Iterator[None]:
        """What one figure lacks does not stop the others. Wrong options and a full disk do."""
        try:
            yield
        except Unavailable as why:
            self.skipped[kind] = str(why)
        except whybox.WhyboxError as error:
            if error.code in ("invalid_config", "output_failed"):
                raise
            self.skipped[kind] = str(error)
            self.failed.append(kind)


def draw(
    run: whybox.Run,
    statistics: Statistics | None = None,
    *,
    only: Collection[str] = (),
    others: Sequence[Statistics] = (),
    progress: Progress = silent,
    **options: Any,
) -> Figures:
    """The figures of a run, in memory, from its `statistics`. The `others` go beside the region effects.

    `only` picks among `regions`, `region_details`, `region_key`, `mean_maps`, `arena_maps`, `gallery` and `tracks`.
    `options` are the fields of `Options`. With `sample`, the maps are those of a seeded sample of so many events,
    and the captions say so.
    """
    kinds, settings = _chosen(only, DRAWN, DRAWN), Options.create(**options)
    material = Material(statistics or stats(run.folder, run=run, progress=progress), settings, progress)
    with material.revisit:
        made = _drawn(material, others, kinds)
    _note_material(made, material)
    return made


def figure(
    project: PathLike,
    *,
    run: str | whybox.Run | None = None,
    compare: RunNames = None,
    all_events: bool = False,
    only: Collection[str] = (),
    formats: Collection[str] = (),
    dpi: int = 300,
    out: PathLike | None = None,
    force: bool = False,
    unit: str = "animal",
    units: PathLike | None = None,
    orientations: PathLike | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Figures:
    """Write a run's figures, their captions and the numbers behind them. The options are those of `whybox figure`."""
    kinds, suffixes = _chosen(only, KINDS, USUAL), _chosen(formats, FORMATS, FORMATS)
    if not 50 <= dpi <= 1200:
        raise whybox.WhyboxError("invalid_config", "The resolution is from 50 to 1200 dpi.")
    settings = Options.create(orientations=full_path(orientations) if orientations else None, **options)
    chosen = choose_run(project, run)
    folder = full_path(out) if out else chosen.folder.parent.parent / "figures" / chosen.run_id
    output = Output(folder, "figures", _PATTERNS, force)
    sample: dict[str, Any] = {"all_events": all_events, "unit": unit, "units": units, "progress": progress}
    compared = other_runs(chosen, compare)
    ours = stats(project, run=chosen, compare=compared, **sample)
    theirs = [stats(project, run=other, **sample) for other in compared]
    material = Material(ours, settings, progress)
    with material.revisit, output:
        made = _drawn(material, theirs, kinds)
        made.warnings[:0] = ours.warnings
        _write(made, material, output, kinds, suffixes, dpi)
        _note_material(made, material)
        made.folder = folder
        made.files = output.files
        if made.files:
            _set_aside(made, output)
            output.publish(made.to_json())
    return made


def _set_aside(made: Figures, output: Output) -> None:
    """Files of an earlier call would pass for new, if they stayed beside those that are made from something else."""
    names = [name for name in output.out_of_date(made.statistics.made_from) if not name.startswith(f"{_EARLIER}/")]
    for name in names:
        with output.making(f"{_EARLIER}/{name}") as draft, writing(draft):
            shutil.copy2(output.folder / name, draft)
    output.remove(names)
    if names:
        made.warnings.append(
            f"{some(names)} may be out of date, and {'were' if len(names) > 1 else 'was'} moved into the folder "
            f"`{_EARLIER}`."
        )


def _drawn(material: Material, others: Sequence[Statistics], kinds: Collection[str]) -> Figures:
    makers: dict[str, Callable[[Material], Iterable[Drawing]]] = {
        "regions": lambda it: effects.region_effects(it, others),
        "region_details": lambda it: effects.region_details(it, others),
        "region_key": gallery.region_key,
        "mean_maps": maps.mean_maps,
        "arena_maps": maps.arena_maps,
        "gallery": gallery.galleries,
        "tracks": tracks.track_figure,
    }
    made = Figures(material.run.run_id, material.statistics, warnings=_warnings(material))
    for kind in filter(kinds.__contains__, makers):
        shown = [material.statistics, *(others if kind in ("regions", "region_details") else ())]
        with made._trying(kind):
            made.drawings += [_with_origin(drawing, shown) for drawing in makers[kind](material)]
    return made


def _with_origin(drawing: Drawing, shown: Sequence[Statistics]) -> Drawing:
    if marks := dict.fromkeys(mark for it in shown for mark in it.marks):
        stamp(drawing.figure, ", ".join(marks).capitalize())
    return replace(drawing, caption=f"{drawing.caption} {_origin(shown)}")


def _origin(shown: Sequence[Statistics]) -> str:
    """The end of a caption."""
    sentences = []
    for it in shown:
        sentences.append(f"Model: {it.model}.")
        if not it.is_sample:
            sentences.append("Its events are not a sample, as they include some that were not drawn.")
        if it.out_of_date:
            sentences.append("Its run is out of date, as something that it was made from has changed.")
    return " ".join(sentences)


def _note_material(made: Figures, material: Material) -> None:
    made.warnings += material.warnings
    if "colours" in vars(material):
        made.alignment, made.limit = material.alignment, material.colours.limit


def _write(
    made: Figures, material: Material, output: Output, kinds: Collection[str], suffixes: Collection[str], dpi: int
) -> None:
    for done, drawing in enumerate(made.drawings, 1):
        for suffix in suffixes:
            output.write(f"{drawing.name}.{suffix}", drawing.render(suffix, dpi=dpi))
        output.write(f"{drawing.name}.txt", _caption_file(drawing.title, drawing.caption))
        material.progress("figures", done, len(made.drawings))
    if any(drawing.name in ("mean_maps", "arena_maps") for drawing in made.drawings):
        export.mean_arrays(material, output)
    if "video" in kinds:
        with made._trying("video"):
            with output.making("overlay.mp4") as path:
                caption = tracks.overlay_video(material, path)
            output.write(
                "overlay.txt", _caption_file("One track as a video", f"{caption} {_origin([made.statistics])}")
            )
    if "events" in kinds:
        with made._trying("events"):
            export.event_files(material, output)


def _caption_file(title: str, caption: str) -> bytes:
    return f"{title}\n\n{caption}\n".encode("utf-8", "backslashreplace")


def _warnings(material: Material) -> list[str]:
    statistics, warnings = material.statistics, []
    if not material.options.classes and len(statistics.classes) > MOST_CLASSES:
        warnings.append(
            f"The figures show the {MOST_CLASSES} commonest of {len(statistics.classes)} classes. --class picks others."
        )
    names = {*material.classes, *statistics.regions, *(whose.group for whose in material.whose.values())}
    with contextlib.suppress(Unavailable):
        names.add(tracks.Series.longest(material).name)
    if lacking := [name for name in names if undrawable(name)]:
        warnings.append(
            f"No installed font has all the letters of {some(lacking)}, so the figures show codes such as \\u6c42. For "
            "Japanese, install Noto Sans CJK JP, and delete matplotlib's fontlist file so that it finds the font."
        )
    return warnings


def _chosen(asked: Collection[str], known: Collection[str], default: Collection[str]) -> Collection[str]:
    names = [asked] if isinstance(asked, str) else list(dict.fromkeys(asked))
    if unknown := [name for name in names if name not in known]:
        raise whybox.WhyboxError("invalid_config", f"{unknown[0]!r} is not one of {', '.join(known)}.")
    return names or default
