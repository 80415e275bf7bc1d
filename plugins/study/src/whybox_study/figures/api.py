"""Every figure that a run allows: in memory for the report, or as files."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import whybox
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_study.figures import effects, export, gallery, maps, tracks
from whybox_study.figures.drawing import Drawing, Unavailable, undrawable
from whybox_study.figures.kinds import DRAWN, FORMATS, KINDS, USUAL
from whybox_study.figures.material import MOST_CLASSES, Material, Options
from whybox_study.output import VERSION, Output
from whybox_study.statistics.api import PathLike, choose_run, other_run, stats
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.sample import some


@dataclass
class Figures:
    run_id: str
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
        return {"kind": "whybox_figures", "version": VERSION, **facts, "figures": figures}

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
    other: Statistics | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Figures:
    """The figures of a run, in memory, from its `statistics`. `other` puts a second run beside the region effects.

    `only` picks among `regions`, `region_details`, `region_key`, `mean_maps`, `arena_maps`, `gallery` and `tracks`.
    `options` are the fields of `Options`. With `sample`, the maps are those of a seeded sample of so many events,
    and the captions say so.
    """
    kinds, settings = _chosen(only, DRAWN, DRAWN), Options.create(**options)
    material = Material(statistics or stats(run.folder, run=run, progress=progress), settings, progress)
    with material.revisit:
        return _drawn(material, other, kinds)


def figure(
    project: PathLike,
    *,
    run: str | whybox.Run | None = None,
    compare: PathLike | None = None,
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
    output = Output(
        full_path(out) if out else chosen.folder.parent.parent / "figures" / chosen.run_id, "figures", force
    )
    runs = [chosen] if compare is None else [chosen, other_run(chosen, compare)]
    ours, *theirs = (stats(project, run=it, unit=unit, units=units, progress=progress) for it in runs)
    material = Material(ours, settings, progress)
    with material.revisit:
        made = _drawn(material, next(iter(theirs), None), kinds)
        made.warnings[:0] = ours.warnings
        try:
            _write(made, material, output, kinds, suffixes, dpi)
        finally:
            _note_maps(made, material)
            output.close(made.to_json())
    made.folder, made.files = output.folder, output.files
    return made


def _drawn(material: Material, other: Statistics | None, kinds: Collection[str]) -> Figures:
    makers: dict[str, Callable[[Material], Iterable[Drawing]]] = {
        "regions": lambda it: effects.region_effects(it, other),
        "region_details": lambda it: effects.region_details(it, other),
        "region_key": gallery.region_key,
        "mean_maps": maps.mean_maps,
        "arena_maps": maps.arena_maps,
        "gallery": gallery.galleries,
        "tracks": tracks.track_figure,
    }
    made = Figures(material.run.run_id, warnings=_warnings(material))
    for kind in filter(kinds.__contains__, makers):
        with made._trying(kind):
            made.drawings += makers[kind](material)
    made.warnings += material.warnings
    _note_maps(made, material)
    return made


def _note_maps(made: Figures, material: Material) -> None:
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
            output.write("overlay.txt", _caption_file("One track as a video", caption))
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
