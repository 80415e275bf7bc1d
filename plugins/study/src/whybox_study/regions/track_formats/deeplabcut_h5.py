"""DeepLabCut's .h5 files, in both forms in which pandas stores a table. pandas itself would run code from them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from whybox.arrays import Array
from whybox_study.regions.track_formats.deeplabcut import Coordinate, KeypointColumns, by_individual, labelled_frame
from whybox_study.regions.track_formats.hdf5 import Hdf5, text_of
from whybox_study.regions.track_formats.pickled_names import column_names
from whybox_study.regions.track_formats.poses import DEEPLABCUT, Instance, Point, Poses, key_of


def pandas_tables(file: Hdf5) -> list[str]:
    """DeepLabCut calls its table df_with_missing or tracks."""
    return [name for name in file.names() if "pandas_type" in file.group(name).attrs]


class DeepLabCutH5:
    """A file with one table. pandas keeps the columns of each type of number together, in a block."""

    def __init__(self, file: Hdf5) -> None:
        self._file = file
        self._key, *others = pandas_tables(file)
        if others:
            raise file.refusal(f"has {len(others) + 1} tables. Save the one with the keypoints in a file of its own.")
        self._is_fixed = text_of(file.attribute(self._key, "pandas_type")) == "frame"
        self._labelled = self._labelled_frames()

    def videos(self) -> dict[str, bool]:
        return {video: True for video, _ in self._labelled or ()}

    def read(self, frames: Collection[int], video: str | None) -> Poses:
        animals = self._animals()
        frame_of_row = self._frame_of_row(frames, video)
        found: dict[int, list[Instance]] = defaultdict(list)
        for frame, blocks in zip(frame_of_row.values(), self._rows(list(frame_of_row)), strict=True):
            values = np.concatenate([np.ravel(block) for block in blocks]).astype(float).tolist()
            found[frame] += [self._instance(values, columns) for columns in animals]
        keypoints = dict.fromkeys(name for columns in animals for name in columns)
        return Poses(DEEPLABCUT, list(keypoints), dict(found))

    def _instance(self, values: list[float], columns: KeypointColumns) -> Instance:
        points = {}
        for keypoint, axes in columns.items():
            likelihood = values[axes["likelihood"]] if "likelihood" in axes else None
            if self._labelled and likelihood is not None and math.isnan(likelihood):
                likelihood = None
            points[keypoint] = Point(values[axes["x"]], values[axes["y"]], likelihood)
        return Instance(points)

    def _animals(self) -> list[KeypointColumns]:
        coordinates = []
        for column in self._columns():
            if len(column) in (3, 4):
                individual = column[1] if len(column) == 4 else ""
                coordinates.append(Coordinate(key_of(individual), key_of(column[-2]), key_of(column[-1])))
            else:
                coordinates.append(Coordinate("", "", ""))
        animals = list(by_individual(self._file.path, enumerate(coordinates)).values())
        if not any(animals):
            raise self._file.refusal("has no x and y of an animal's body parts. Give the file of a video's analysis.")
        return animals

    def _columns(self) -> list[tuple[str, ...]]:
        """Block after block."""
        if self._is_fixed:
            return [column for block in self._blocks() for column in self._labels(f"{block}_items")]
        table = f"{self._key}/table"
        pickles = [self._file.attribute(table, f"{block}_kind") for block in self._blocks()]
        return [column for pickled in pickles for column in column_names(bytes(pickled))]

    def _blocks(self) -> list[str]:
        if self._is_fixed:
            names = self._file.names(self._key)
            return [name.removesuffix("_values") for name in names if name.endswith("_values")]
        return [name for name in self._file.dataset(f"{self._key}/table").dtype.names if name != "index"]

    def _rows(self, numbers: Sequence[int]) -> Iterator[Iterable[Array]]:
        """Each row's blocks."""
        blocks = self._blocks()
        if not self._is_fixed:
            rows = self._file.rows(self._file.dataset(f"{self._key}/table"), numbers)
            return ([row[block] for block in blocks] for row in rows)
        datasets = [self._file.dataset(f"{self._key}/{block}_values") for block in blocks]
        if any(dataset.dtype.kind not in "fiu" for dataset in datasets):
            raise self._file.refusal("has columns that are not stored as numbers. Export it as CSV.")
        return zip(*(self._file.rows(dataset, numbers) for dataset in datasets), strict=True)

    def _labels(self, axis: str) -> list[tuple[str, ...]]:
        """The names along an axis of the fixed form. Each level has its different names, and a code for each place."""
        count = self._file.attribute(self._key, f"{axis}_nlevels")
        if count is None:
            return [(name,) for name in self._names(axis)]
        levels = []
        for level in range(count):
            names = self._names(f"{axis}_level{level}")
            levels.append([names[code] for code in self._file.whole(f"{self._key}/{axis}_label{level}")])
        return list(zip(*levels, strict=True))

    def _names(self, dataset: str) -> list[str]:
        names = self._file.whole(f"{self._key}/{dataset}")
        if names.dtype.kind == "O":
            raise self._file.refusal("has names that are stored as Python objects. Export it as CSV.")
        return [text_of(name) for name in names]

    def _index(self) -> Iterator[tuple[int, Array]]:
        """The names of the rows, some at a time."""
        if self._is_fixed:
            return self._file.blocks(self._file.dataset(f"{self._key}/axis1"))
        blocks = self._file.blocks(self._file.dataset(f"{self._key}/table"))
        return ((start, block["index"]) for start, block in blocks)

    def _labelled_frames(self) -> list[tuple[str, int]] | None:
        """Each row's video and frame, or None if the rows are numbered."""
        if self._is_fixed and self._file.attribute(self._key, "axis1_nlevels") is not None:
            names: Iterable[str] = map("/".join, self._labels("axis1"))
        else:
            first = next(self._index(), None)
            if first is None:
                raise self._file.refusal("has no rows. Analyse the video again.")
            if first[1].dtype.kind in "iu":
                return None
            names = (text_of(name) for _, block in self._index() for name in block)
        labelled = []
        for name in names:
            frame = labelled_frame(name)
            if frame is None:
                raise self._file.refusal(
                    f"has {name[:60]!r} for a frame. Give a video's results, with frames counted from 0."
                )
            labelled.append(frame)
        return labelled

    def _frame_of_row(self, frames: Collection[int], video: str | None) -> dict[int, int]:
        if self._labelled is not None:
            return {row: frame for row, (name, frame) in enumerate(self._labelled) if name == video and frame in frames}
        wanted = np.array(list(frames), np.int64)
        frame_of_row = {}
        for start, numbers in self._index():
            for row in np.flatnonzero(np.isin(numbers, wanted)).tolist():
                frame_of_row[start + row] = int(numbers[row])
            if len(frame_of_row) > len(set(frame_of_row.values())):
                raise self._file.refusal("has a frame twice, as joined files do. Give the file of one video.")
        return frame_of_row
