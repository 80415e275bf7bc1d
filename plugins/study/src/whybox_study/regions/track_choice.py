"""From the files and folders that a user gives, one file of tracks for each video."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from whybox import Project, WhyboxError
from whybox.errors import Remedy, reading
from whybox.progress import say, warn
from whybox.store.records import SourceRecord
from whybox.study.lookup import current_sources
from whybox.text import counted
from whybox_study.regions.tracks import HDF5_SUFFIXES, videos_in
from whybox_study.regions.video_names import listed, sources_at, sources_named_in

_GIVE_ALONE = Remedy("Give it alone, with {--video}.")


def files_by_video(project: Project, given: Sequence[Path], video: str | None) -> dict[str, Path]:
    """By each source's id, or by `video` if the user has named it.

    Both programs save the same points in several forms. So a folder's .h5 and .slp files are used only for the videos
    that have no other file.
    """
    files, spares = _listing(given)
    if video is not None:
        paths = files or spares
        if len(paths) != 1:
            remedy = Remedy("{--video} goes with one file, and there are {count}.", count=len(paths))
            raise WhyboxError("invalid_config", "", remedy)
        _say_unused([path for path in spares if path not in paths])
        return {video: paths[0]}
    sources = current_sources(project)
    first: dict[str, Path] = {}
    for path in files:
        for source in _sources_of(path, sources):
            _put(first, source, path)
    second: dict[str, Path] = {}
    unused = []
    problems = []
    for path in spares:
        try:
            of_file = _sources_of(path, sources)
        except WhyboxError as error:
            of_file = sources_named_in(path, sources, exactly=True)
            if any(source.source_id not in first for source in of_file):
                raise
            problems.append(error)
            continue
        lacking = [source for source in of_file if source.source_id not in first]
        for source in lacking:
            _put(second, source, path)
        if not lacking:
            unused.append(path)
    if problems and not first and not second:
        raise problems[0]
    for problem in problems:
        warn(f"One file is not attached. {problem.message}")
    _say_unused(unused)
    return first | second


def _listing(given: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The files that were named and the folders' CSV files; and the folders' .h5 and .slp files."""
    files = []
    spares = []
    for path in given:
        with reading(path):
            if not path.is_dir():
                files.append(path)
                continue
            visible = sorted(file for file in path.iterdir() if not file.name.startswith("."))
        # DeepLabCut's _skeleton files have the lengths and angles of bones, and no points.
        usable = [file for file in visible if not file.stem.lower().endswith("_skeleton")]
        tables = [file for file in usable if file.suffix.lower() == ".csv"]
        binaries = [file for file in usable if file.suffix.lower() in HDF5_SUFFIXES]
        if not tables and not binaries:
            raise WhyboxError("missing_data", f"{path} has no .csv, .h5 or .slp file. Give the folder that has them.")
        taken = {*tables, *binaries}
        if others := [file.name for file in visible if file not in taken]:
            say(f"In {path.name}, these are not files of keypoints or headings: {listed(others)}.")
        files += tables
        spares += binaries
    return files, spares


def _say_unused(paths: Sequence[Path]) -> None:
    if paths:
        names = listed([path.name for path in paths])
        warn(f"Not used, because the video has a CSV file too: {names}. To use such a file, give it by name.")


def _put(by_video: dict[str, Path], source: SourceRecord, path: Path) -> None:
    earlier = by_video.setdefault(source.source_id, path)
    if earlier != path:
        raise WhyboxError(
            "invalid_config",
            f"{earlier} and {path} are of one video. Give one, or a pattern such as *_filtered{path.suffix}.",
        )


def _sources_of(path: Path, sources: Sequence[SourceRecord]) -> list[SourceRecord]:
    stored = videos_in(path)
    if len(stored) > 1:
        return _sources_of_several(path, stored, sources)
    within = sources_at(stored[0], sources) if stored else []
    named = sources_named_in(path, sources, exactly=bool(stored))
    fitting = [source for source in within if source in named] if within and named else within or named
    if len(fitting) == 1:
        return fitting
    if within and not fitting:
        cause = f"{path.name} is named after {named[0].name}, but was made from {listed(stored)}."
    elif stored and not fitting:
        cause = f"{path.name} was made from {listed(stored)}, and the project has no video of that name."
    else:
        cause = f"The name {path.name} does not say which video it is of."
    raise WhyboxError("invalid_config", cause, _GIVE_ALONE)


def _sources_of_several(path: Path, stored: Sequence[str], sources: Sequence[SourceRecord]) -> list[SourceRecord]:
    found = {}
    absent = []
    for name in stored:
        fitting = sources_at(name, sources)
        if len(fitting) > 1:
            cause = f"{path.name} has {listed([name])}, and the project has {len(fitting)} videos of that name."
            raise WhyboxError("invalid_config", cause, _GIVE_ALONE)
        if fitting:
            found[fitting[0].source_id] = fitting[0]
        else:
            absent.append(name)
    if not found:
        raise WhyboxError(
            "invalid_config",
            f"{path.name} has {len(stored)} videos, and the project has none of them: {listed(stored)}. "
            "If a video was renamed, export it alone, as with `sio export -v NUMBER`, and attach the new file.",
        )
    if absent:
        say(f"{path.name} also has {counted(len(absent), 'video')} that the project lacks: {listed(absent)}.")
    return list(found.values())
