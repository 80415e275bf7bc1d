"""The tutorial's page, run as it is written: two trained detectors with the same AP get opposite verdicts."""

import importlib.util
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import whybox
from support.shared import ROOT
from support.study import cli

PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """The folder, and the JSON that each line of the page prints."""
    answers = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("チュートリアル"))
        for line in "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.S | re.M)).splitlines():
            program, *words = shlex.split(line)
            if program == "cd":
                patch.chdir(*words)
                continue
            result = cli("", *words, "--json")
            assert (program, result.exit_code) == ("whybox", 0), f"{line}\n{result.output}"
            answers[line] = json.loads(result.stdout)
        return Path.cwd(), answers


def test_the_detectors_have_about_the_same_ap(done):
    a, b = (done[1][f"whybox evaluate labelled --model {name}.onnx"] for name in "ab")
    assert min(a["ap50"], b["ap50"]) > 0.95
    assert abs(a["map"] - b["map"]) < 0.12


@pytest.mark.parametrize(
    ("name", "code", "cue", "idle"), [("a", "part", "wing", "lamp"), ("b", "arena", "lamp", "wing")]
)
def test_the_reports_give_opposite_verdicts(done, name, code, cue, idle):
    from whybox_study import stats

    folder, answers = done
    (verdict,) = answers[f"whybox report study-{name}"]["verdicts"]
    assert (verdict["class_name"], verdict["code"], verdict["rests_on"]) == ("wing_extension", code, [cue])
    assert verdict["arena"] == {"a": "ruled_out", "b": "matters"}[name]
    assert "data:image/png" in (folder / f"study-{name}" / "report.html").read_text("utf-8")
    lost = {row.region: row for row in stats(folder / f"study-{name}").groups if row.measure == "lost"}
    assert lost[cue].n_animals == 12
    assert lost[cue].low > 0.5
    assert lost[idle].high < 0.25


def test_the_training_videos_differ_in_the_lamp_alone(done):
    def read(name):
        with whybox.open_media(done[0] / "training" / f"{name}.mp4") as media:
            return np.array([media.read(index).pixels[..., 1] for index in range(96)], float)

    a, b = read("a"), read("b")
    assert np.abs(a - b)[:, 48:, 48:].mean(axis=(1, 2)).max() < 2  # what compression leaves
    lit_a, lit_b = a[:, 24, 24] > 128, b[:, 24, 24] > 128
    assert lit_a.sum() == lit_b.sum() == 36
    assert 0.3 < (lit_a == lit_b).mean() < 0.75


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "a.onnx").write_text("mine")
    result = cli("tutorial --out", tmp_path)
    assert result.exit_code == 1
    assert "not an empty folder" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_without_torch_it_says_what_to_install(tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *more: None if name == "torch" else find(name, *more))
    result = cli("tutorial --out", tmp_path / "new")
    assert result.exit_code == 1
    assert "pip install torch" in result.stderr
    assert not (tmp_path / "new").exists()
