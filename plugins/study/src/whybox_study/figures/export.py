"""The numbers behind the mean maps, and each event's aligned map and pictures, for figures of one's own."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from typing import BinaryIO

import cv2
import numpy as np

from whybox.arrays import Array
from whybox.files import replacing
from whybox_study.figures.alignment import GRID, SPAN
from whybox_study.figures.run_data import Material
from whybox_study.output import Output


def mean_arrays(material: Material, output: Output) -> None:
    for place, name in (("body", "mean_maps.npz"), ("arena", "arena_maps.npz")):
        means = {key[1:]: mean for key, mean in sorted(material.means.maps.items()) if key[0] == place}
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
            _add(archive, arrays, material)


def event_files(material: Material, output: Output) -> None:
    """`box_maps.npz`, and two pictures of each event. One map is in memory at a time."""
    names, colours = material.readable, material.colours
    poses = [material.pose(name) for name in names]
    arrays = {
        "event_id": np.array(names),
        **{
            key: np.array([getattr(material.whose[it], key) for it in names])
            for key in ("class_name", "unit_id", "group")
        },
        "alignment": np.array(
            [material.alignment if material.alignment in material.poses[it] else "box" for it in names]
        ),
        "pose": np.array([(pose.x, pose.y, pose.length, pose.angle) for pose in poses]),
    }
    with output.making("box_maps.npz") as path, replacing(path) as file, _archive(file) as archive:
        _add(archive, arrays, material)
        with archive.open("maps.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(names), GRID, GRID)}
            np.lib.format.write_array_header_1_0(member, header)
            for name, pose in zip(names, poses, strict=True):
                member.write(pose.cut(material.map(name)).astype("<f4").tobytes())
    for done, name in enumerate(names, 1):
        close = material.view(name).close
        for folder, picture in (("crops", close.picture), ("overlays", colours.overlay(close.values, close.picture))):
            output.write(f"{folder}/{name}.png", cv2.imencode(".png", picture)[1].tobytes())
        material.progress("crops", done, len(names))


def _archive(file: BinaryIO) -> zipfile.ZipFile:
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def _add(archive: zipfile.ZipFile, arrays: Mapping[str, Array], material: Material) -> None:
    meta = {
        "run_id": material.run.run_id,
        **material.statistics.origin,
        "alignment": material.alignment,
        "span": SPAN,
        "unit": material.colours.label,
    }
    for name, array in {**arrays, "meta_json": np.array(json.dumps(meta))}.items():
        with archive.open(f"{name}.npy", "w") as member:
            np.save(member, array, allow_pickle=False)
