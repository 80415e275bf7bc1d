"""Windows refuses a file that another program has open."""

import contextlib
import shutil
import subprocess
import sys
import threading

import pytest

import whybox
from support.runs import assert_same, content, make_study
from support.study import outcomes, refusal
from support.systems import only_on_windows
from whybox import files

pytestmark = only_on_windows

NOTHING, READING = 0, 1
"""What a program lets others do with its file. A virus scanner may allow nothing, and Excel allows reading."""

HOLD_THE_LOCK = """
import pathlib, sys
from whybox.files import locked
with locked(pathlib.Path(sys.argv[1]), "busy"):
    print("locked", flush=True)
    sys.stdin.read()
"""


@contextlib.contextmanager
def held(paths, allowing):
    import _winapi

    with contextlib.ExitStack() as stack:
        for path in paths:
            handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, allowing, 0, _winapi.OPEN_EXISTING, 0, 0)
            stack.callback(_winapi.CloseHandle, handle)
        yield


def hold_for_a_moment(paths, allowing):
    assert paths
    stack = contextlib.ExitStack()
    stack.enter_context(held(paths, allowing))
    threading.Timer(0.4, stack.close).start()


@pytest.fixture
def expected(study):
    make_study(study.root, whybox.load_model(study.weights), videos=1)
    found = content(study.again().folder)
    shutil.rmtree(study.project / "runs")
    return found


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(files, "_PAUSES_S", (0.01,))


@pytest.mark.parametrize("allowing", [NOTHING, READING])
@pytest.mark.parametrize("name", ["project.json", "events.csv"])
def test_a_virus_scanner_holds_a_file_of_the_project(study, name, allowing):
    study.explain()
    hold_for_a_moment([study.project / name], allowing)
    assert outcomes(study.explain(source=shutil.copy(study.image, "other.png"))) == ["ok", "ok"]
    assert len(whybox.Project.open(study.project).events) == 4


@pytest.mark.parametrize("name", ["results.csv", "perturbations.csv", "journal.jsonl", "manifest.json", "logs/run.log"])
def test_a_virus_scanner_holds_a_file_of_a_run(study, expected, name):
    def scan(what, done, total):
        if (what, done) == ("events", 2):
            hold_for_a_moment(list(study.project.glob(f"runs/*/{name}")), NOTHING)

    run = study.again(progress=scan)
    assert run.ok
    assert_same(run, expected)


@pytest.mark.parametrize("name", ["results.csv", "journal.jsonl", "manifest.json", "maps/*"])
def test_a_virus_scanner_holds_a_file_of_a_run_that_is_read(study, name):
    first = study.explain()
    hold_for_a_moment(list(first.folder.glob(name)), NOTHING)
    assert whybox.Run.open(study.project).results == first.results
    assert [row["cached_from"] for row in study.again().results] == [first.run_id] * 2


def test_a_file_that_stays_open_is_left_as_it_was(study, impatient):
    before = study.files()
    with held([study.weights], READING), refusal("output_failed", "paint.toy.*close any program"):
        files.write_atomically({study.weights: b"new"})
    assert study.files() == before


def test_a_table_that_is_open_in_excel_stops_the_run_until_it_is_closed(study, expected, impatient):
    def open_in_excel(what, done, total):
        if (what, done) == ("events", 2):
            excel.enter_context(held(study.project.glob("runs/*/results.csv"), READING))

    with contextlib.ExitStack() as excel, refusal("output_failed", "results.csv.*close any program"):
        study.again(progress=open_in_excel)
    assert_same(whybox.run(study.project, resume=True), expected)


def test_a_run_leaves_no_file_open(study, expected):
    run = study.again(previews=True)
    everything = [path for path in study.root.rglob("*") if path.is_file()]
    assert {study.root / "clip0.avi", run.folder / "logs" / "run.log"} <= set(everything)
    for path in everything:
        path.unlink()


def test_a_lock_shuts_out_another_process_until_its_holder_is_killed(tmp_path):
    lock = tmp_path / ".lock"
    command = [sys.executable, "-c", HOLD_THE_LOCK, lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "locked\n"
        with refusal("output_failed", "busy"), files.locked(lock, "busy"):
            pass
        holder.kill()
    with files.locked(lock, "busy", wait_s=30):
        pass
