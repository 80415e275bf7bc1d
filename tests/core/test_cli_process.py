"""What only a real process shows."""

import contextlib
import json
import os
import subprocess
import sys

import pytest

from support import toy

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and limits")
EXPLAIN = "explain scene.png --model paint.toy --project study --no-previews --json"
SMALL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


@pytest.fixture
def whybox_after(study):
    """Run the program after a line of Python."""
    environment = toy.environment(study.root / "site")

    def run(prelude, line, stderr=subprocess.PIPE, **variables):
        command = [sys.executable, "-B", "-c", f"{prelude}\nfrom whybox.cli import main; main()", *line.split()]
        return subprocess.run(command, env=environment | variables, stdout=subprocess.PIPE, stderr=stderr, text=True)

    return run


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "whybox", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "explain" in done.stdout and "click" in imported
    assert not imported & {"torch", "numpy", "cv2", "pydantic", "onnxruntime"}


def test_a_run_needs_no_torch_and_survives_a_narrow_encoding(study, whybox_after):
    toy.write_weights(study.weights, names=["求愛", "緑"])
    line = EXPLAIN.removesuffix("--json")
    done = whybox_after("import sys; sys.modules['torch'] = None", line, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and "2 of 2 explained" in done.stdout
    assert "%|" not in done.stderr


def test_ctrl_c(study, whybox_after):
    prelude = "import signal, whybox; whybox.Subject.hide = lambda *_: signal.raise_signal(signal.SIGINT)"
    done = whybox_after(f"{prelude}; signal.signal(signal.SIGINT, signal.default_int_handler)", EXPLAIN)
    assert done.returncode == 130 and "Traceback" not in done.stderr
    assert json.loads(done.stdout)["status"] == "cancelled"
    (table,) = study.project.glob("runs/*/results.csv")
    assert [row["error_code"] for row in toy.read_rows(table)] == ["cancelled"] * 2


@posix
def test_a_terminal_shows_progress_with_the_time_left(whybox_after):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80)) if hasattr(termios, "tcsetwinsize") else pytest.skip("needs Python 3.11")
    done = whybox_after("", EXPLAIN, terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while more := file.read(4096):
            shown += more
    assert json.loads(done.stdout)["events"]["ok"] == 2
    assert all(word in shown for word in (b"events", b"patches", b"%|", b"left]"))


@posix
def test_a_disk_too_small_for_the_rows(study, whybox_after):
    done = whybox_after(SMALL_DISK.format(20_000), f"{EXPLAIN} --patch-size 2 --stride 1")
    assert done.returncode == 1 and "perturbations.csv" in done.stderr and "Traceback" not in done.stderr
    assert [row["error_code"] for row in json.loads(done.stdout)["results"]] == ["output_failed"] * 2
    (folder,) = study.project.glob("runs/*")
    assert not list(folder.glob("maps/*")) and (folder / "perturbations.csv").read_bytes().count(b"\n") == 1


@posix
def test_a_disk_too_small_for_the_demo(study, whybox_after):
    done = whybox_after(SMALL_DISK.format(20_000), "demo --json")
    answer = json.loads(done.stdout)
    assert answer["error_code"] == "output_failed" and "the clip" in answer["message"]
    assert not (study.root / "whybox-demo").exists()
