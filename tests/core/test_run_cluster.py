"""Runs on real Dask clusters of this machine. A worker's death is in test_run_resume.py."""

import contextlib
import json
import logging
import os
import select
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.config
import distributed
import psutil
import pytest

import whybox
from support import toy
from support.runs import assert_same, content, make_study
from support.study import cli, outcomes, refusal
from support.toy import Paint
from whybox._runner import cluster
from whybox._runner.tls import Security
from whybox.media._video import VideoMedia


@pytest.fixture
def expected(study):
    make_study(study.root, whybox.load_model(study.weights))
    found = content(study.again().folder)
    shutil.rmtree(study.project / "runs")
    return found


@pytest.fixture
def threads(study):
    """A scheduler whose worker is a thread of this process, so that a test can make it misbehave."""
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    place["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **place) as local:
        yield local


def on_workers(monkeypatch, change):
    """Alter the model that workers load."""
    load = cluster.load_recorded_model
    monkeypatch.setattr(cluster, "load_recorded_model", lambda *given, **options: change(load, *given, **options))


def test_local_workers(study, expected, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", toy.environment(study.root / "site")["PYTHONPATH"])
    monkeypatch.syspath_prepend(study.root / "site")
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    monkeypatch.delenv("OPENCV_FOR_THREADS_NUM", raising=False)
    before, opened, seen = psutil.Process().children(), [], {}
    real = VideoMedia.__init__
    monkeypatch.setattr(VideoMedia, "__init__", lambda self, path, **o: opened.append(path) or real(self, path, **o))

    def look(what, done, total):
        if done == 1:
            children = [each for each in psutil.Process().children() if "spawn_main" in " ".join(each.cmdline())]
            seen["workers"] = workers = [each for each in children if each not in before]
            seen["threads"] = [worker.environ()["OMP_NUM_THREADS"] for worker in workers]
            sockets = [each for process in (psutil.Process(), *workers) for each in process.net_connections()]
            seen["hosts"] = {address.ip for each in sockets for address in (each.laddr, each.raddr) if address}

    run = study.again(workers=2, progress=look)
    assert (seen["threads"], seen["hosts"]) == (["2", "2"], {"127.0.0.1"})
    assert not any(worker.is_running() for worker in seen["workers"])
    assert [os.environ.get(name) for name in ("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")] == ["5", None]
    assert len(opened) == len(set(opened)) == 3
    for address, proof in run.manifest["sittings"][0]["workers"].items():
        assert address.startswith("tls://127.0.0.1:") and proof["identity_check"]["n_adapter"] == 2
        assert proof["model_sha256"] == run.manifest["model_record_sha256"]
        assert f"{address}: Identity check" in (run.folder / "logs/run.log").read_text("utf-8")
    found = content(run.folder)
    # Here the toys are a registered module, and on the workers an installed package, which is a part of every key.
    assert found["perturbations.csv"] == expected["perturbations.csv"] and found.keys() == expected.keys()


def test_a_connection_that_is_reset_leaves_the_others_working():
    security = Security.temporary()

    def connected():
        ours, theirs = socket.socketpair()
        with ThreadPoolExecutor(1) as pool:
            client = pool.submit(security.get_connection_args("worker")["ssl_context"].wrap_socket, theirs)
            ours = security.get_listen_args("scheduler")["ssl_context"].wrap_socket(ours, server_side=True)
            return ours, client.result()

    (broken, gone), (idle, other) = connected(), connected()
    with broken, idle, other:
        broken.send(b"never read")
        select.select([gone], [], [], 10)
        gone.close()
        with contextlib.suppress(ConnectionResetError):
            broken.recv(1)
        idle.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            idle.recv(1)


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_ctrl_c_reaches_the_workers_too(study, expected):
    line = [sys.executable, "-m", "whybox", "run", "study", "--workers", "2", "--stride", "1", "--patch-size", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([*line, "--json"], env=toy.environment(study.root / "site"), **pipes, **heed) as process:
        next(text for text in process.stderr if "The rest will take" in text)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert process.returncode == 130 and json.loads(out)["status"] == "cancelled" and "Traceback" not in err, err
    assert set(outcomes(whybox.Run.open(study.project))) == {"ok", "cancelled"}


def test_a_scheduler_gives_the_same_files_and_is_left_running(study, expected, threads):
    assert_same(study.again(scheduler=threads.scheduler_address), expected)
    done = cli(
        "run study --json --config", whybox.Run.open(study.project).folder, "--scheduler", threads.scheduler_address
    )
    assert json.loads(done.stdout)["events"] == {"requested": 12, "ok": 12, "cached": 12}


def test_a_worker_with_other_weights_is_refused(study, expected, threads):
    model = whybox.load_model(study.weights)
    toy.write_weights(study.weights, lamp=None)
    with refusal("missing_data", r"The worker tcp://.* has changed"):
        study.again(model=model, scheduler=threads.scheduler_address)
    assert not whybox.Run.all(study.project)


def test_a_worker_that_fails_the_identity_check(study, expected, threads, monkeypatch):
    def spoil(load, *given, **options):
        model = load(*given, **options)
        model.adapter.reference = lambda: whybox.Reference("the original", lambda frame: [])
        return model

    on_workers(monkeypatch, spoil)
    run = study.again(scheduler=threads.scheduler_address)
    assert outcomes(run) == ["identity_check_failed"] * 12 and run.manifest["status"] == "failed"
    assert whybox.run(study.project, resume=True).manifest["identity_check"]["status"] == "not_applicable"


def test_a_detector_that_raises_on_a_worker_fails_its_event_and_is_quoted(study, expected, threads, monkeypatch):
    def predict(self, frames, hold=None):
        if any(tuple(frame[15, 15]) != toy.RED for frame in frames if frame.shape == (32, 48, 3)):
            raise ZeroDivisionError("the corner is covered")
        return sound(self, frames, hold)

    sound = Paint.predict
    monkeypatch.setattr(Paint, "predict", predict)
    run = study.again(scheduler=threads.scheduler_address)
    assert outcomes(run) == ["internal_error", "ok"] * 6 and not run.ok
    assert "ZeroDivisionError: the corner is covered" in run.results[0]["message"]
    assert "in predict" in (run.folder / "logs/run.log").read_text("utf-8")


def test_a_later_worker_that_would_compute_otherwise_stops_the_run(study, expected, threads, monkeypatch):
    def replace(what, done, total):
        if done == 1:
            patch.setattr(Paint, "precision", "fp16")
            cluster._worker.cache_clear()

    with monkeypatch.context() as patch, refusal("identity_check_failed", "precision is fp16, not fp64"):
        study.again(scheduler=threads.scheduler_address, progress=replace)
    assert_same(whybox.run(study.project, resume=True), expected)


def test_a_local_cluster_that_has_lost_every_worker(study, expected, threads, monkeypatch):
    monkeypatch.setattr(cluster, "_local_cluster", lambda workers: threads)
    with refusal("internal_error", "All workers have stopped"):
        study.again(workers=2, progress=lambda what, done, _: done == 1 and threads.sync(threads.workers[0].close))
    assert_same(whybox.run(study.project, resume=True), expected)


def test_a_scheduler_that_goes_away(study, expected, threads):
    with dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}), refusal("internal_error", "cluster failed"):
        study.again(scheduler=threads.scheduler_address, progress=lambda what, done, _: done == 1 and threads.close())
    assert_same(whybox.run(study.project, resume=True), expected)


def test_what_keeps_workers_from_starting(study, expected, monkeypatch):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with refusal("missing_data", "Cannot reach the Dask scheduler"):
            study.again(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    with refusal("invalid_config", "from its file"):
        study.again(model=toy.live(), workers=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "distributed>=" in cli("run study --workers 2").stderr and not whybox.Run.all(study.project)
    assert study.again(workers=1).ok


def test_a_warning_of_several_workers_is_said_once(study, expected, threads, monkeypatch):
    monkeypatch.setattr(Paint, "max_det", 1)
    threads.scale(2)
    threads.wait_for_workers(2)
    told = []
    study.again(scheduler=threads.scheduler_address, tell=told.append)
    (warning,) = [sentence for sentence in told if "More may be missing" in sentence]
    assert warning.startswith("Warning: A frame has")
