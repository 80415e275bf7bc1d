"""The numbers behind the mean maps, and each event's aligned map and pictures, for figures of one's own."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping, Sequence
from typing import BinaryIO

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.files import replacing
from whybox.store.output import Output
from whybox_study.figures.alignment import GRID, SPAN
from whybox_study.figures.mean_maps import Place
from whybox_study.figures.run_data import RunData

_MEAN_FILES: dict[Place, str] = {"body": "mean_maps.npz", "arena": "arena_maps.npz"}


def mean_arrays(data: RunData, output: Output) -> None:
    """`mean_maps.npz` and `arena_maps.npz`, with a map for each class and group."""
    for place, name in _MEAN_FILES.items():
        means = dict(sorted(data.means.of_place(place).items()))
        if not means:
            continue
        arrays = {
            "mean": np.array([mean.values for mean in means.values()], np.float32),
            "n_animals_at": np.array([mean.count for mean in means.values()], np.int32),
            "class_name": np.array([class_name for class_name, _ in means]),
            "group": np.array([group for _, group in means]),
            "n_animals": np.array([mean.members for mean in means.values()]),
            "n_events": np.array([mean.events for mean in means.values()]),
        }
        with output.making(name) as path, replacing(path) as file, _archive(file) as archive:
            _add_with_meta(archive, arrays, data)


def event_files(data: RunData, output: Output) -> None:
    """`box_maps.npz`, and two pictures of each event."""
    event_ids = data.readable
    _write_box_maps(data, output, event_ids)
    for done, event_id in enumerate(event_ids, 1):
        close = data.view(event_id).close
        output.write(f"crops/{event_id}.png", png_bytes(close.picture))
        output.write(f"overlays/{event_id}.png", png_bytes(data.colours.overlay(close.values, close.picture)))
        data.progress("crops", done, len(event_ids))


def png_bytes(picture: Image) -> bytes:
    """The content of a PNG file of a BGR picture."""
    return cv2.imencode(".png", picture)[1].tobytes()


def _write_box_maps(data: RunData, output: Output, event_ids: Sequence[str]) -> None:
    """One map is in memory at a time."""
    poses = [data.pose(event_id) for event_id in event_ids]
    members = [data.members[event_id] for event_id in event_ids]
    arrays = {
        "event_id": np.array(event_ids),
        "class_name": np.array([member.class_name for member in members]),
        "unit_id": np.array([member.unit_id for member in members]),
        "group": np.array([member.group for member in members]),
        "alignment": np.array([data.alignment if data.is_aligned(event_id) else "box" for event_id in event_ids]),
        "pose": np.array([(pose.x, pose.y, pose.length, pose.angle) for pose in poses]),
    }
    with output.making("box_maps.npz") as path, replacing(path) as file, _archive(file) as archive:
        _add_with_meta(archive, arrays, data)
        with archive.open("maps.npy", "w", force_zip64=True) as entry:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(event_ids), GRID, GRID)}
            np.lib.format.write_array_header_1_0(entry, header)
            for event_id, pose in zip(event_ids, poses, strict=True):
                entry.write(pose.cut(data.map(event_id)).astype("<f4").tobytes())


def _archive(file: BinaryIO) -> zipfile.ZipFile:
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def _add_with_meta(archive: zipfile.ZipFile, arrays: Mapping[str, Array], data: RunData) -> None:
    meta = {
        "run_id": data.run.run_id,
        **data.statistics.origin,
        "alignment": data.alignment,
        "span": SPAN,
        "unit": data.colours.label,
    }
    for name, array in {**arrays, "meta_json": np.array(json.dumps(meta))}.items():
        with archive.open(f"{name}.npy", "w") as member:
            np.save(member, array, allow_pickle=False)
