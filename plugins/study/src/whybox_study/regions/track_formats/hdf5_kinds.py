"""Which program wrote an HDF5 file, by what is in it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from whybox_study.regions.track_formats.deeplabcut_h5 import DeepLabCutH5, pandas_tables
from whybox_study.regions.track_formats.hdf5 import open_hdf5
from whybox_study.regions.track_formats.sleap_analysis import SleapAnalysis
from whybox_study.regions.track_formats.sleap_project import SleapProject


@contextlib.contextmanager
def hdf5_reader(path: Path) -> Iterator[SleapProject | SleapAnalysis | DeepLabCutH5]:
    with open_hdf5(path) as file:
        names = file.names()
        if "videos_json" in names:
            yield SleapProject(file)
        elif "node_names" in names:
            yield SleapAnalysis(file)
        elif pandas_tables(file):
            yield DeepLabCutH5(file)
        else:
            raise file.refusal(
                "has no keypoints that whybox can read. Give DeepLabCut's .h5 file of a video, or SLEAP's .slp or "
                "analysis file."
            )
