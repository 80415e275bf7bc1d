import errno
import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import whybox
from support.labels import BOX, write_folder
from support.study import cli, refusal
from whybox.demo._project import DETECTOR
from whybox_evaluation import evaluate, predict
from whybox_evaluation.readers import yolo

NAMES = "abc"
EARLIER = b"0 0.9 0.1 0.1 0.1 0.1\n"
LATER = f"0 0.5 {BOX}\n".encode()
KILLED_AT_A_MOVE = """
import itertools, os, pathlib, sys, whybox, whybox_evaluation
moves = itertools.count()
pathlib.Path.replace = lambda *paths: os._exit(9) if next(moves) == int(sys.argv[2]) else os.replace(*paths)
whybox_evaluation.predict(sys.argv[1], whybox.load_model(lambda frame: [(80, 40, 120, 60, 0.5)]))
"""


def model(box=(80, 40, 120, 60)):
    return whybox.load_model(lambda frame: [(*box, 0.5)])


@pytest.fixture
def folder(tmp_path):
    files = {f"{name}.txt": f"0 {BOX}" for name in NAMES} | {f"{name}_yolo.txt": EARLIER for name in NAMES}
    return write_folder(tmp_path / "data", files, [f"{name}.png" for name in NAMES])


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_scoring_a_model_writes_nothing_into_the_folder(folder):
    before = everything(folder), folder.stat().st_mtime_ns
    assert evaluate(folder, model=model()).map == 1
    assert cli("evaluate", folder, "--model", DETECTOR).exit_code == 0
    assert (everything(folder), folder.stat().st_mtime_ns) == before


def test_two_models_at_once_each_get_their_own_figures(folder):
    in_step = threading.Barrier(2, timeout=30)

    def scored(box):
        return evaluate(folder, model=model(box), progress=lambda *_: in_step.wait()).map

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(scored, [(80, 40, 120, 60), (80, 40, 109, 60)])) == [1, 0.5]


@pytest.mark.parametrize("ap", ["all-point", "coco"])
def test_the_figures_in_memory_are_those_of_the_files(folder, tmp_path, ap):
    detector = whybox.load_model(lambda frame: [(80.1, 40.7, 113.3, 61.9, 1 / 3), (1, 2, 30, 40, 0.7)])
    predict(folder, detector, out=tmp_path / "found")
    held = evaluate(folder, model=detector, ap=ap)
    read = evaluate(folder, model=detector, ap=ap, predictions=tmp_path / "found", predicted=True)
    assert 0 < held.map < 1
    assert (held.to_json() | {"sources": None}, held.errors) == (read.to_json() | {"sources": None}, read.errors)


def test_predict_says_what_it_replaces_and_leaves_nothing_else(folder):
    before = everything(folder)
    assert "They replace 3 earlier files" in cli("predict", folder, "--model", DETECTOR).stderr
    assert everything(folder).keys() == before.keys()


def failing_once(monkeypatch, owner, name, at, error):
    calls = itertools.count()
    real = getattr(owner, name)

    def call(*arguments):
        if next(calls) == at:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, call)


@pytest.mark.parametrize("at", range(3))
def test_a_full_disk_changes_nothing(folder, monkeypatch, at):
    before = everything(folder)
    failing_once(monkeypatch, os, "fsync", at, OSError(errno.ENOSPC, "No space left on device"))
    with refusal("output_failed", "No space left"):
        predict(folder, model())
    assert everything(folder) == before


@pytest.mark.parametrize("at", range(6))
@pytest.mark.parametrize("error", [OSError(errno.EBUSY, "Busy"), KeyboardInterrupt()], ids=["busy", "ctrl-c"])
def test_a_move_that_fails_is_taken_back_with_all_before_it(folder, monkeypatch, at, error):
    before = everything(folder)
    failing_once(monkeypatch, type(folder), "replace", at, error)
    with pytest.raises((whybox.WhyboxError, KeyboardInterrupt)):
        predict(folder, model())
    assert everything(folder) == before


@pytest.mark.parametrize("at", [1, 4])
def test_a_kill_loses_nothing_and_leaves_no_mix(folder, at):
    before = everything(folder)
    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_MOVE, folder, str(at)], check=False).returncode == 9
    assert len({path.read_bytes() for path in folder.glob("*_yolo.txt")}) == 1
    assert list(everything(folder).values()).count(EARLIER) == 3
    with refusal("missing_data", "has not finished replacing"):
        evaluate(folder)
    predict(folder, model())
    assert [path.read_bytes() for path in folder.glob("*_yolo.txt")] == [LATER] * 3
    assert everything(folder).keys() == before.keys()


def test_predictions_that_are_replaced_while_they_are_read_are_not_scored(folder, monkeypatch):
    read = yolo.read_content

    def read_meanwhile(path):
        if path.endswith("b_yolo.txt"):
            predict(folder, model())
        return read(path)

    monkeypatch.setattr(yolo, "read_content", read_meanwhile)
    with refusal("missing_data", "changed while they were read"):
        evaluate(folder)


def test_a_detector_that_fails_on_one_image_gives_no_figure(folder):
    calls = itertools.count()

    def detector(frame):
        if next(calls) == 2:
            raise RuntimeError("out of order")
        return [(80, 40, 120, 60, 0.5)]

    with pytest.raises(RuntimeError, match="out of order"):
        evaluate(folder, model=whybox.load_model(detector))
