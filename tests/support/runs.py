"""A study of several videos, a run's content apart from ids and times, and a disk that fails."""

import errno
import json
import os
import re
import zipfile
from pathlib import Path

import numpy as np

import whybox
from support import toy

_RUN_ID = re.compile(rb"\d{8}-\d{6}_\w+?_[0-9a-f]{6}")
# The journal's hashes cover the run's id, and its keys the times of the videos' files.
_TIMES = {"created", "finished", "elapsed_s", "sittings", "project", "hashes", "event_key", "crc32"}


def scenes(count, salt=0):
    """The toy scene, with another red share and other pixels in every frame."""
    frames = [toy.scene() for _ in range(count)]
    for number, frame in enumerate(frames):
        frame[8, 8 : 8 + number % 8] = toy.GREY
        frame[0, 0] = salt, number // 256, number % 256
    return frames


def make_study(root, model, videos=3, frames=2):
    """A project with the two events of each frame of some videos, and no run."""
    clips = [toy.write_clip(root / f"clip{number}.avi", scenes(frames, number)) for number in range(videos)]
    for number, clip in enumerate(clips):
        for index, frame in enumerate(scenes(frames, number)):
            whybox.add_detections(model, root / "study", clip, index, model.detect(frame))
    return clips


def _timeless(document):
    return {
        key: _timeless(value) if isinstance(value, dict) else value
        for key, value in document.items()
        if key not in _TIMES
    }


def content(folder):
    """Every file of a run but its log and its lock, without ids and times."""
    found = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_dir() or name in (".lock", "logs/run.log"):
            continue
        raw = _RUN_ID.sub(b"RUN", path.read_bytes())
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as stored:
                arrays = {member: archive.read(member) for member in archive.namelist() if member != "meta_json.npy"}
                found[name] = arrays, _RUN_ID.sub(b"RUN", stored["meta_json"].item().encode())
        elif path.suffix in (".json", ".jsonl"):
            found[name] = [
                _timeless(json.loads(text)) for text in ([raw] if path.suffix == ".json" else raw.splitlines())
            ]
        elif name == "results.csv":
            found[name] = [line.rpartition(b",")[0] for line in raw.split(b"\r\n")]  # elapsed_s comes last
        else:
            found[name] = raw
    return found


def assert_same(run, expected):
    """`run` has one row for each event, and the `content` that is expected. Its project has no drafts."""
    rows = toy.read_rows(run.folder / "results.csv")
    assert [row["event_id"] for row in rows] == run.config["events"]
    found = content(run.folder)
    assert found.keys() == expected.keys(), found.keys() ^ expected.keys()
    for name in expected:
        assert found[name] == expected[name], f"{name}: {found[name]!r:.3000} != {expected[name]!r:.3000}"
    assert not list(run.folder.parents[1].rglob("*.part"))


class FaultyDisk:
    """Fails the `at`-th writing operation, or all from then on. A failing write gets half of its bytes out."""

    def __init__(self, patch, at, lasting, error):
        self.at, self.lasting, self.error, self.count = at, lasting, error, 0
        real_open, disk = Path.open, self

        def opened(path, mode="r", *arguments, **options):
            file = real_open(path, mode, *arguments, **options)
            if mode in ("xb", "ab", "wb"):
                write = file.write
                file.write = lambda data: write(data[: len(data) // 2]) + disk.step(write)(data[len(data) // 2 :])
            return file

        patch.setattr(Path, "open", opened)
        for name in ("mkdir", "replace"):
            patch.setattr(Path, name, self.step(getattr(Path, name)))
        patch.setattr(os, "fsync", self.step(lambda descriptor: None))

    def step(self, operation):
        def attempt(*arguments, **options):
            self.count += 1
            if self.count == self.at or (self.lasting and self.count > self.at):
                raise self.error()
            return operation(*arguments, **options)

        return attempt


def full():
    return OSError(errno.ENOSPC, "No space left on device")
