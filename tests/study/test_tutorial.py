"""The tutorial's files. tests/docs types in the tutorial itself."""

import importlib.util

import numpy as np
import pytest

import whybox
from support.study import cli
from whybox_study.tutorial import api, tables, training
from whybox_study.tutorial.recordings import FPS, FRAMES, LAMP, record


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The files of another seed, from few videos and a very short training."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_GROUPS", ["mutant"])
        patch.setattr(api, "_TRAINING_VIDEOS", 2)
        patch.setattr(training, "_STEPS", 3)
        return api.tutorial(tmp_path_factory.mktemp("tutorial"), seed=1)


def test_another_seed_trains_two_new_detectors(trained):
    files = [trained["a.onnx"], trained["b.onnx"], *api.SHIPPED.iterdir()]
    assert len({path.read_bytes() for path in files}) == 4
    assert list(whybox.load_model(trained["a.onnx"]).class_names.values()) == ["walking", "wing_extension"]


def test_the_training_videos_differ_in_the_lamp_alone(trained):
    def read(name):
        with whybox.open_media(trained["training"] / f"{name}.mp4") as media:
            return np.array([media.read(index).pixels[..., 1] for index in range(2 * FRAMES)], float)

    a, b = read("a"), read("b")
    assert np.abs(a - b)[:, 48:, 48:].mean(axis=(1, 2)).max() < 2  # what compression leaves
    lit_a, lit_b = a[:, LAMP[1], LAMP[0]] > 128, b[:, LAMP[1], LAMP[0]] > 128
    assert lit_a.sum() == lit_b.sum() == 36
    assert 0.3 < (lit_a == lit_b).mean() < 0.75


def test_the_scoring_has_the_frames_on_which_the_male_sings():
    song = record(np.random.default_rng(3), bout_frames=5).song
    _, *rows = tables.scoring_table({"a.mp4": song}).decode().splitlines()
    middles = (np.arange(FRAMES) + 0.5) / FPS
    bouts = [map(float, row.split(",")[2:]) for row in rows]
    scored = sum((start < middles) & (middles < stop) for start, stop in bouts)
    assert song.sum() == 10
    assert scored.tolist() == song.tolist()


def test_a_folder_with_files_is_left_alone(tmp_path):
    (tmp_path / "a.onnx").write_text("mine")
    result = cli("tutorial --out", tmp_path)
    assert result.exit_code == 1
    assert "not an empty folder" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_training_without_torch_says_what_to_install(tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *more: None if name == "torch" else find(name, *more))
    result = cli("tutorial --seed 1 --out", tmp_path / "new")
    assert result.exit_code == 1
    assert "pip install torch" in result.stderr
    assert not (tmp_path / "new").exists()
