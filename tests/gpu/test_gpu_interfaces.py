"""The commands, the workbench, workers and tiles on a GPU."""

import shutil

import numpy as np
import pytest

import whybox
from support import toy
from support.pretend_gpu import path_for_workers
from support.study import cli
from support.workbench import finished, serving

FEW = {"region": "box", "stride": 96, "previews": False, "cache": False}


@pytest.fixture
def project(flies, weights, tmp_path):
    """Two flies in two images, found on the CPU."""
    model = whybox.load_model(weights, device="cpu")
    for name in ("two-flies", "copulation"):
        image = shutil.copy(flies / "frames" / f"{name}.png", tmp_path)
        whybox.explain_source(model, image, tmp_path / "study", detection=0, **FEW)
    return tmp_path / "study"


def deltas(run):
    return np.concatenate([np.load(run.folder / row["map_file"])["patch_delta"] for row in run.results])


def test_the_commands_use_the_gpu_in_either_precision(flies, weights, gpu, tmp_path):
    image = flies / "frames" / "two-flies.png"
    scores = []
    for option, precision in [("", "fp32"), ("--fp16", "fp16")]:
        table = tmp_path / f"{precision}.csv"
        done = cli(f"detect {option}", image, "--model", weights, "--out", table)
        assert f"cuda:0 {precision}" in done.output
        scores.append([float(row["confidence"]) for row in toy.read_rows(table)])
    assert 0 < np.abs(np.subtract(*scores)).max() < 5e-3


def test_workers_on_a_gpu_give_the_cpus_numbers(project, monkeypatch, tmp_path, request):
    expected = whybox.run(project, device="cpu", **FEW)
    request.getfixturevalue("gpu")
    monkeypatch.setenv("PYTHONPATH", path_for_workers(tmp_path))
    run = whybox.run(project, workers=2, device="cuda", **FEW)
    assert run.ok
    assert all(worker["gpus"] for worker in run.manifest["sittings"][0]["workers"].values())
    assert run.config["method_config"]["batch_size"] == 8
    np.testing.assert_allclose(deltas(run), deltas(expected), rtol=0, atol=1e-4)


def test_a_click_in_the_workbench_is_explained_on_the_gpu(project, gpu):
    with serving(project) as workbench:
        click = {"source": "src-001", "model": "mdl-001", "frame": 0, "detection": 0}
        job = finished(workbench.http, workbench.http.post("api/explore/explain", json=click))
        assert job["state"] == "done", job
        shown = workbench.http.get("api/maps/{run}/{event}".format(**job["result"])).json()
        assert workbench.session.model("mdl-001").adapter.device == "cuda:0"
    assert (shown["title"], shown["method"]) == ("solo 0.774", "occlusion")  # as on the CPU
    assert "largest drop 0.726" in shown["notes"][0]


def test_tiles_on_a_gpu_give_the_cpus_numbers(flies, weights, request):
    image = flies / "frames" / "two-flies.png"

    def explained(device):
        model = whybox.load_model(weights, device=device, tile=480, imgsz=480)
        return whybox.explain(model, image, model.detect(image)[0], region="box", stride=96).arrays["patch_score"]

    expected = explained("cpu")
    request.getfixturevalue("gpu")
    np.testing.assert_allclose(explained("cuda"), expected, rtol=0, atol=1e-4)
