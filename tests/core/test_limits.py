"""Input past each limit is refused, by a process with little memory and time, in the figures of the manual."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import whybox
from support.shared import ROOT
from support.study import refusal

LIMITS = {
    **{"frame": "64 megapixels", "image": "1,024 MiB", "patches": "65,535", "labels": "16 MiB"},
    **{"weights": "4,096 MiB", "unpacked": "4,096 MiB", "structure": "16 MiB", "map": "2,048 MiB"},
    **{"table": "4,096 MiB", "lines": "25,000,000 lines", "line": "131,072 characters", "columns": "1,000 columns"},
    **{"classes": "2,000", "draw": "100,000", "note": "32,767 characters", "events": "1,048,576 lines"},
    **{"project": "256 MiB", "nesting": "64 levels", "endless nesting": "64 levels", "path": "4,096 characters"},
    **{"config": "0.25 MiB", "config's nesting": "64 levels"},
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs Linux's limit on memory")
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    environment, folder = {**os.environ, **threads, "PYTHONPATH": str(ROOT / "tests")}, tmp_path_factory.mktemp("past")
    command = [sys.executable, "-m", "support.past_limits"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    shutil.rmtree(folder)
    assert (done.returncode, done.stderr) == (0, "")
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("case", LIMITS)
def test_input_past_a_limit(refusals, case):
    assert LIMITS[case] in refusals[case]
    assert LIMITS[case] in (ROOT / "docs" / "limits.md").read_text("utf-8")


def test_small_files_that_could_take_for_ever(refusals):
    assert "which is no path" in refusals["aliases"] and "line 2: x1 is '111" in refusals["digits"]


def test_a_project_is_never_made_too_large_to_open(study, monkeypatch):
    study.explain(detection=0)
    before = study.files()
    monkeypatch.setattr("whybox.store._project.MAX_TEXT_BYTES", len(before[study.project / "events.csv"]))
    with refusal("invalid_config", r"events\.csv would be over the limit"):
        study.explain()
    assert study.files() == before and len(whybox.list_events(study.project)) == 1
