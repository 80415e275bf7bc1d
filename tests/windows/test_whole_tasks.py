"""Whole tasks, each command in a process of its own, with Japanese names and the system's code page."""

import json
import locale
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import lab
from support.systems import WINE
from support.workbench import client

PROGRAM = [sys.executable, "-m", "whybox"]


@pytest.fixture(autouse=True)
def in_a_japanese_folder(tmp_path, monkeypatch):
    (tmp_path / "実験 ソ").mkdir()  # in cp932, the second byte of ソ is a backslash
    monkeypatch.chdir(tmp_path / "実験 ソ")
    for name in ("PYTHONUTF8", "PYTHONIOENCODING"):
        monkeypatch.delenv(name, raising=False)


def typed(line):
    done = subprocess.run([*PROGRAM, *line.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not WINE, reason="needs scripts/wine")
def test_wine_has_the_code_page_that_was_asked_for():
    assert locale.getpreferredencoding() == ("cp932" if os.environ.get("WHYBOX_WINE_LOCALE") == "ja_JP" else "cp1252")


def test_the_demo():
    run = json.loads(typed("demo --json"))
    (row,) = run["results"]
    assert (row["status"], row["behavior_class"], row["noop_delta"]) == ("ok", "wing_extension", 0)
    assert cv2.imdecode(np.fromfile(Path(run["folder"], row["preview_file"]), np.uint8), cv2.IMREAD_COLOR).size


def test_a_study_from_init_to_report_on_two_workers():
    Path("求愛実験").mkdir()
    shutil.copy(lab.DETECTOR, "モデル.onnx")
    for rounds, name in enumerate(["雄1", "雄2"], 1):
        lab.write_video(Path("求愛実験", f"{name}.mp4"), rounds)
    typed("detect 求愛実験 --model モデル.onnx --out 求愛実験 --frames 0:5")
    typed("init 翅")
    typed("add 翅 モデル.onnx 求愛実験")
    typed("events import 翅 --class wing_extension --count 2 --per video")
    run = json.loads(typed("run 翅 --method regions --workers 2 --json"))
    assert run["events"] == {"requested": 4, "ok": 4}
    said = typed("report 翅")
    (page,) = Path("翅").rglob("report.html")
    assert "モデル.onnx" in page.read_text("utf-8")
    # A letter that the code page lacks is written as an escape.
    assert "翅".encode(locale.getpreferredencoding(), "backslashreplace").decode(locale.getpreferredencoding()) in said


def test_the_workbench_serves_its_page_and_the_project():
    typed("init 翅")
    with subprocess.Popen([*PROGRAM, "view", "翅", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            with client(address) as http:
                assert "<title>" in http.get("").text
                assert http.get("api/project").json()["name"] == "翅"
        finally:
            server.kill()
