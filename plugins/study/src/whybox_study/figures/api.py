"""Every figure that a run allows: in memory for the report, or as files."""

from __future__ import annotations

import contextlib
import functools
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import whybox
from whybox.errors import Message, Remedy, writing
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox.reports.figures import Drawing, undrawable
from whybox.store.output import Output
from whybox_study.figures import effects, export, gallery, maps, track_video, tracks
from whybox_study.figures.canvas import Unavailable, stamp
from whybox_study.figures.kinds import DRAWN, FORMATS, KINDS, USUAL
from whybox_study.figures.options import Options
from whybox_study.figures.result import Figures
from whybox_study.figures.run_data import MOST_CLASSES, RunData
from whybox_study.statistics.api import stats
from whybox_study.statistics.names import first_few
from whybox_study.statistics.result import Statistics
from whybox_study.statistics.run_choice import PathLike, RunNames, choose_run, other_runs, project_folder

_EARLIER = "earlier"
"""The folder for files that are out of date."""
_PATTERNS = [f"{folder}{files}" for folder in ("", f"{_EARLIER}/") for files in ("*", "crops/*", "overlays/*")]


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
    """Write a run's figures, their captions and the numbers behind them, as `whybox figure` does.

    Args:
        project: The folder of a project, or of one of its runs.
        run: A run or its id. By default, the one that `stats` takes.
        compare: One or several runs whose region effects go beside this run's. Each is an id, a run's folder, or
            another project's folder.
        all_events: Also count the events that were not drawn. The figures are then marked as not a sample.
        only: Which to make, of `regions`, `region_details`, `region_key`, `mean_maps`, `arena_maps`, `gallery`,
            `tracks`, `video` and `events`. By default all that the run allows, except `events`.
        formats: Any of `pdf`, `svg` and `png`. By default all three.
        dpi: The resolution of the PNG files, from 50 to 1200.
        out: The folder for the files. By default `figures/RUN_ID` in the project.
        force: Also replace files that whybox did not write, or that were changed.
        unit: What counts once: `animal`, `video`, `track` or `image`.
        units: A CSV file with the animal and the group of each video, as for `stats`.
        orientations: A CSV file with the columns `event_id`, `cx`, `cy`, `angle_deg`, `length` and `directed`.
        progress: Called as events and maps are read, and as figures are written.
        options: Any of these.
            `class_`: one class to show, or several. By default the 8 commonest.
            `width`: the greatest width in mm, from 80 to 400. By default 180.
            `align`: how animals are turned: `auto` (the default), `heading`, `axis` or `box`.
            `colour_max`: the end of the colour scale. By default, what holds 95% of the maps.
            `examples`: the number of events in each class's gallery. By default 6.
            `video`, `track`: the video's name and the track's id to follow. By default the longest track.
            `sample`, `seed`: draw the maps from a random sample of so many events. By default all are used.

    Returns:
        The drawings and their `files`. Its `skipped` says why each other kind of figure was not made.

    Raises:
        WhyboxError: `invalid_config` for a wrong option, `missing_data` if no event can be used, and `output_failed`
            if a file cannot be written.
    """
    kinds = _chosen(only, KINDS, default=USUAL)
    suffixes = _chosen(formats, FORMATS, default=FORMATS)
    if not 50 <= dpi <= 1200:
        raise whybox.WhyboxError("invalid_config", "The resolution is from 50 to 1200 dpi.")
    settings = Options.create(orientations=full_path(orientations) if orientations else None, **options)
    chosen = choose_run(project, run)
    folder = full_path(out) if out else project_folder(chosen) / "figures" / chosen.run_id
    output = Output(folder, "figures", _PATTERNS, force)

    summarise = functools.partial(stats, project, all_events=all_events, unit=unit, units=units, progress=progress)
    compared = other_runs(chosen, compare)
    statistics = summarise(run=chosen, compare=compared)
    others = [summarise(run=other) for other in compared]
    data = RunData(statistics, settings, progress)
    with data.revisit, output:
        figures = _draw_kinds(data, others, kinds)
        figures.warnings = [*statistics.warnings, *figures.warnings]
        _write_drawings(figures, data, output, suffixes, dpi)
        _write_video_and_events(figures, data, output, kinds)
        _add_warnings_and_scale(figures, data)
        figures.folder = folder
        figures.files = output.files
        if figures.files:
            _set_aside(figures, output)
            output.publish(figures.record())
    return figures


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

    `only` and `options` are as for `figure`, but there is no `video` and no `events`.
    """
    kinds = _chosen(only, DRAWN, default=DRAWN)
    settings = Options.create(**options)
    data = RunData(statistics or stats(run.folder, run=run, progress=progress), settings, progress)
    with data.revisit:
        figures = _draw_kinds(data, others, kinds)
    _add_warnings_and_scale(figures, data)
    return figures


def _draw_kinds(data: RunData, others: Sequence[Statistics], kinds: Collection[str]) -> Figures:
    makers: dict[str, Callable[[RunData], Iterable[Drawing]]] = {
        "regions": functools.partial(effects.region_effects, others=others),
        "region_details": functools.partial(effects.region_details, others=others),
        "region_key": gallery.region_key,
        "mean_maps": maps.mean_maps,
        "arena_maps": maps.arena_maps,
        "gallery": gallery.galleries,
        "tracks": tracks.track_figure,
    }
    figures = Figures(data.run.run_id, data.statistics, warnings=[*_class_warnings(data), *_font_warnings(data)])
    for kind, make in makers.items():
        if kind not in kinds:
            continue
        shown = [data.statistics]
        if kind in ("regions", "region_details"):
            shown += others
        with _skipping_on_failure(figures, kind):
            figures.drawings += [_with_origin(drawing, shown) for drawing in make(data)]
    return figures


@contextlib.contextmanager
def _skipping_on_failure(figures: Figures, kind: str) -> Iterator[None]:
    """What one figure lacks does not stop the others. Wrong options and a full disk do."""
    try:
        yield
    except Unavailable as unavailable:
        figures.skipped[kind] = unavailable.message
    except whybox.WhyboxError as error:
        if error.code in ("invalid_config", "output_failed"):
            raise
        figures.skipped[kind] = Message(f"{error.message.cause} [{error.code}]", error.remedy)
        figures.failed.append(kind)


def _with_origin(drawing: Drawing, shown: Sequence[Statistics]) -> Drawing:
    marks = dict.fromkeys(mark for statistics in shown for mark in statistics.marks)
    if marks:
        stamp(drawing.figure, ", ".join(marks).capitalize())
    return replace(drawing, caption=f"{drawing.caption} {_origin(shown)}")


def _origin(shown: Sequence[Statistics]) -> str:
    """The end of a caption."""
    sentences = []
    for statistics in shown:
        sentences.append(f"Model: {statistics.model}.")
        if not statistics.is_sample:
            sentences.append("Its events are not a sample, as they include some that were not drawn.")
        if statistics.out_of_date:
            sentences.append("Its run is out of date, as something that it was made from has changed.")
    return " ".join(sentences)


def _add_warnings_and_scale(figures: Figures, data: RunData) -> None:
    """These are known only after the drawing, since `data` reads each part when it is first needed."""
    figures.warnings += data.warnings
    if data.has_colours:
        figures.alignment = data.alignment
        figures.limit = data.colours.limit


def _write_drawings(figures: Figures, data: RunData, output: Output, suffixes: Collection[str], dpi: int) -> None:
    for done, drawing in enumerate(figures.drawings, 1):
        for suffix in suffixes:
            output.write(f"{drawing.name}.{suffix}", drawing.render(suffix, dpi=dpi))
        output.write(f"{drawing.name}.txt", _caption_file(drawing.title, drawing.caption))
        data.progress("figures", done, len(figures.drawings))
    if any(drawing.name in ("mean_maps", "arena_maps") for drawing in figures.drawings):
        export.mean_arrays(data, output)


def _write_video_and_events(figures: Figures, data: RunData, output: Output, kinds: Collection[str]) -> None:
    if "video" in kinds:
        with _skipping_on_failure(figures, "video"):
            with output.making("overlay.mp4") as path:
                caption = track_video.write_overlay(data, path)
            caption += f" {_origin([figures.statistics])}"
            output.write("overlay.txt", _caption_file("One track as a video", caption))
    if "events" in kinds:
        with _skipping_on_failure(figures, "events"):
            export.event_files(data, output)


def _set_aside(figures: Figures, output: Output) -> None:
    """Files of an earlier call would pass for new, if they stayed beside those that are made from something else."""
    out_of_date = output.out_of_date(figures.statistics.made_from)
    names = [name for name in out_of_date if not name.startswith(f"{_EARLIER}/")]
    if not names:
        return
    for name in names:
        with output.making(f"{_EARLIER}/{name}") as draft, writing(draft):
            shutil.copy2(output.folder / name, draft)
    output.remove(names)
    verb = "were" if len(names) > 1 else "was"
    figures.warnings.append(f"{first_few(names)} may be out of date, and {verb} moved into the folder `{_EARLIER}`.")


def _caption_file(title: str, caption: str) -> bytes:
    return f"{title}\n\n{caption}\n".encode("utf-8", "backslashreplace")


def _class_warnings(data: RunData) -> Iterator[str]:
    count = len(data.statistics.classes)
    if not data.options.classes and count > MOST_CLASSES:
        cause = f"The figures show the {MOST_CLASSES} commonest of {count} classes."
        yield Message(cause, Remedy("{--class} picks others.", action="draw_other_classes"))


def _font_warnings(data: RunData) -> Iterator[str]:
    groups = {member.group for member in data.members.values()}
    names = {*data.classes, *data.statistics.regions, *groups}
    with contextlib.suppress(Unavailable):
        names.add(tracks.Track.longest(data).name)
    if lacking := [name for name in names if undrawable(name)]:
        yield (
            f"No installed font has all the letters of {first_few(lacking)}, so the figures show codes such as "
            "\\u6c42. For Japanese, install Noto Sans CJK JP, and delete matplotlib's fontlist file so that it finds "
            "the font."
        )


def _chosen(asked: Collection[str], known: Collection[str], default: Collection[str]) -> Collection[str]:
    names = [asked] if isinstance(asked, str) else list(dict.fromkeys(asked))
    if unknown := [name for name in names if name not in known]:
        raise whybox.WhyboxError("invalid_config", f"{unknown[0]!r} is not one of {', '.join(known)}.")
    return names or default
