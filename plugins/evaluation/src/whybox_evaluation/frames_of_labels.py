"""Labels that come without images: their frames are saved from a project's videos, beside a copy of them."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import whybox
from whybox.errors import Remedy, WhyboxError, reading, writing
from whybox.files import new_folder, patiently
from whybox.media import IMAGE_SUFFIXES
from whybox.progress import Progress, warn
from whybox.store.documents import json_bytes
from whybox.store.records import SourceRecord
from whybox.study.lookup import current_sources, folded
from whybox_evaluation.chosen_frames import RECORD as CHOSEN
from whybox_evaluation.frames import save_image
from whybox_evaluation.labelling.origins import RECORD as MODEL_LABELLED
from whybox_evaluation.readers import first_few, video_and_frame
from whybox_evaluation.readers.folder import Folder, list_files, name_key
from whybox_evaluation.readers.layouts import FRAMES_OF_PROJECT, open_whole

IMPORTED = "evaluation/imported"
_MADE_FROM = ".made-from.json"
_Frames = dict[str, dict[int, str]]
"""By a video's id and a frame's number, the name of its label file."""


def labels_without_images(path: Path) -> Folder | None:
    """The folder, if it has labels of videos' frames and no images."""
    folder = open_whole(path)
    if folder.annotations or folder.image_files():
        return None
    return folder if _label_files(folder) else None


def needs_frames(root: Path, folder: Folder) -> bool:
    """Whether a label is of one of the project's videos, and its frame is not among those grabbed there."""
    grabbed = list_files(root / FRAMES_OF_PROJECT, IMAGE_SUFFIXES)
    videos = _videos_by_name(whybox.Project.open(root))
    wanted = [name for name, (video, _) in _label_files(folder).items() if folded(video) in videos]
    return not grabbed or any(name_key(Path(name).stem) not in grabbed for name in wanted)


def import_labels(root: Path, folder: Folder, progress: Progress) -> Path:
    """The project's folder with these labels and their frames. An earlier one is used again if its labels are these."""
    project = whybox.Project.open(root) if (root / "project.json").is_file() else whybox.Project(root)
    frames = _frames_of(folder, project)
    names = [name for of_video in frames.values() for name in of_video.values()]
    names += [name for name in (CHOSEN, MODEL_LABELLED) if (folder.labels / name).is_file()]
    with reading(folder.labels):
        contents = {Path(name).name: (folder.labels / name).read_bytes() for name in names}
        if class_list := folder.class_list():
            contents["classes.txt"] = class_list.read_bytes()
        elif folder.names:
            contents["classes.txt"] = "".join(f"{name}\n" for _, name in sorted(folder.names.items())).encode()
    videos = {key: [project.sources[key].quick_id, project.sources[key].levels] for key in sorted(frames)}
    contents[_MADE_FROM] = json_bytes({"version": 1, "videos": videos})
    place = next(it for it in _places(root, folder.labels) if not it.exists() or _has(it, contents))
    if not place.exists():
        _write(place, contents, project, frames, progress)
    return place


def _label_files(folder: Folder) -> dict[str, tuple[str, int]]:
    """The video and the frame of each label file."""
    named = {name: video_and_frame(Path(name).name) for name in folder.files(folder.labels, ".txt").values()}
    return {name: found for name, found in named.items() if found}


def _videos_by_name(project: whybox.Project) -> dict[str, list[SourceRecord]]:
    videos: dict[str, list[SourceRecord]] = defaultdict(list)
    for source in current_sources(project):
        if source.kind != "image":
            stem = Path(source.name).stem
            videos[folded(stem)].append(source)
            videos[folded(f"{stem}-{source.source_id}")].append(source)
    return videos


def _frames_of(folder: Folder, project: whybox.Project) -> _Frames:
    videos = _videos_by_name(project)
    frames: _Frames = defaultdict(dict)
    strays = []
    for name, (video, number) in _label_files(folder).items():
        sources = videos.get(folded(video), [])
        if len(sources) > 1:
            raise WhyboxError(
                "invalid_config",
                f"{folder.labels / name} may be of {first_few(source.path for source in sources)}. "
                "Give the labels together with their images.",
            )
        if not sources:
            strays.append(name)
        elif frames[sources[0].source_id].setdefault(number, name) != name:
            other = frames[sources[0].source_id][number]
            raise WhyboxError("invalid_config", f"{folder.labels / other} and {name} are of one frame. Remove one.")
    if not frames:
        raise WhyboxError(
            "missing_data",
            f"{folder.labels} has no images, and no video of the project has the name of its labels "
            f"({first_few(strays)}).",
            Remedy("Add their videos with `whybox add`.", action="add_files"),
        )
    if strays:
        warn(f"These labels are left out, as no video of the project has their name: {first_few(strays)}.")
    return frames


def _places(root: Path, labels: Path) -> Iterator[Path]:
    name = labels.parent.name if labels.name == "labels" and labels.parent.name else labels.name
    # With such an ending the copy is never taken for a part of a dataset, such as `images` or `val`.
    yield root / IMPORTED / f"{name}-labels"
    yield from (root / IMPORTED / f"{name}-labels-{number}" for number in count(2))


def _has(place: Path, contents: dict[str, bytes]) -> bool:
    """Whether it has these files, and no further labels."""
    with reading(place):
        labels = {path.name for path in place.glob("*.txt")} - {"classes.txt"}
        same = all((place / name).is_file() and (place / name).read_bytes() == it for name, it in contents.items())
    return same and labels <= contents.keys()


def _write(
    place: Path, contents: dict[str, bytes], project: whybox.Project, frames: _Frames, progress: Progress
) -> None:
    """The folder appears whole or not at all. Labels from elsewhere are of the frames as the video's file has them."""
    total = sum(map(len, frames.values()))
    done = 0
    with new_folder(place.parent), writing(place), tempfile.TemporaryDirectory(".part", ".", place.parent) as drafts:
        draft = Path(drafts, place.name)
        draft.mkdir()
        for source_id, labels in frames.items():
            source = project.sources[source_id]
            if problem := source.problem(source.verify()):
                raise problem
            with source.open(project.index_folder, flipped=False) as media:
                for number, name in sorted(labels.items()):
                    try:
                        pixels = media.read(number).pixels
                    except WhyboxError as error:
                        raise WhyboxError(error.code, error.message.after(f"{name} has no frame:")) from error
                    save_image(draft / f"{Path(name).stem}.png", pixels)
                    done += 1
                    progress("frames saved", done, total)
        for name, content in contents.items():
            (draft / name).write_bytes(content)
        patiently(lambda: draft.rename(place))
