"""Jobs outlive the server and are not doubled, and a page is told of every change. No browser is needed."""

import contextlib
import io
import os
import shutil
import threading
import zipfile

import pytest

import whybox
from support.study import refusal
from support.workbench import PATIENCE_S, until
from whybox.errors import Message, Remedy
from whybox.reports import Advice, Answer, Gallery, Heading, Picture, Table
from whybox_workbench import changes, replies
from whybox_workbench.job_kinds import job_kind, resume_jobs
from whybox_workbench.parts import page_parts
from whybox_workbench.replies import Json, download
from whybox_workbench.session import Session

go_on = threading.Event()


@job_kind("a test's note")
def note(session, job, *, text):
    """Waits for `go_on`, and says what it remembered when it began."""
    before = job.memo.get("begun", 0)
    job.remember(begun=before + 1)
    while not go_on.wait(0.01):
        job.stop_if_cancelled()
    return [text, before]


@job_kind("a test's reading")
def reading(session, job):
    """Is on its way to a late frame until `go_on`."""
    job.remember(begun=True)
    while not go_on.wait(0.01):
        if job._stopped.is_set():
            session._stop_if_closing(0, 1)
    return "read"


@pytest.fixture
def start(project):
    """`start()` is a session as a workbench begins it."""

    def start(folder=project):
        session = stack.enter_context(contextlib.closing(Session(folder, registry)))
        resume_jobs(session)
        return session

    go_on.clear()
    registry = whybox.Registry.discover()
    with contextlib.ExitStack() as stack:
        yield start


def results(session):
    go_on.set()
    until(lambda: all(job.over for job in session.jobs.all()))
    return [job.result or job.error for job in session.jobs.all()]


def test_jobs_go_on_in_their_order_at_the_next_start_but_for_one_that_was_cancelled(start, project):
    first = start()
    *_, unwanted, _ = [note(text=text).queue(first, "Noting") for text in "abcd"]
    first.jobs.get(unwanted.id).cancel()
    until(lambda: first.jobs.all()[0].memo)
    first.close()
    assert results(start()) == [["a", 1], ["b", 0], ["d", 0]]
    assert list((project / ".jobs").iterdir()) == start().jobs.all() == []


def test_a_job_that_is_reading_a_video_when_the_workbench_closes_goes_on_too(start):
    first = start()
    reading().queue(first, "Reading")
    until(lambda: first.jobs.all()[0].memo)
    first.close()
    assert results(start()) == ["read"]


def test_the_same_job_is_not_queued_twice_until_it_is_over(start, project):
    session = start()
    ids = [note(text=text).queue(session, "Noting").id for text in "aabba"]
    assert ids == [1, 1, 2, 2, 1] and len(list((project / ".jobs").glob("*.json"))) == 2
    results(session)
    assert note(text="a").queue(session, "Noting").id == 3


def test_neither_a_second_workbench_nor_a_copy_of_the_project_takes_a_job(start, project, tmp_path):
    first = start()
    note(text="a").queue(first, "Noting")
    assert start().jobs.all() == []
    first.close()
    assert start(shutil.copytree(project, tmp_path / "copy")).jobs.all() == []
    assert len(start().jobs.all()) == 1


def test_a_job_during_which_the_workbench_always_dies_is_given_up_and_a_damaged_one_is_passed_over(start, project):
    first = start()
    note(text="a").queue(first, "Noting")
    first.close()
    (file,) = (project / ".jobs").glob("*.json")
    file.write_text(file.read_text().replace('"open_starts":0', '"open_starts":3'))
    file.with_name("0.json").write_text("{")
    (failure,) = results(start())
    assert "ended 3 times during “Noting”" in failure["message"] and not file.exists()


def test_every_kind_of_change_raises_the_revision_and_looking_does_not(serve, project, demo, tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_LEAST_PAUSE_S", 0)
    monkeypatch.setattr(changes, "_PAUSE_FACTOR", 0)
    video = shutil.copy(demo.clip, tmp_path / "moved.avi")
    workbench = serve(project)
    labels = tmp_path / "labels"
    labels.mkdir()
    workbench.session.changes.watch(labels)
    deep = project / "runs" / "a"
    deep.mkdir(parents=True)

    def raises(act):
        before = workbench.http.get("api/pulse").json()["revision"]
        act()
        return workbench.http.get("api/pulse").json()["revision"] != before

    assert not raises(lambda: workbench.http.get("api/sources/src-001/frames/30/detections?model=mdl-001"))
    assert raises(lambda: whybox.add_files(project, video))
    assert raises(lambda: video.write_bytes(b"recorded again"))
    assert raises(video.unlink)
    assert raises((deep / "results.csv").touch)
    assert raises((labels / "frame.txt").touch)
    assert raises(lambda: workbench.http.post("api/jobs/99/cancel"))


def test_the_end_of_a_job_is_announced(project):
    with contextlib.closing(Session(project)) as session:
        announced = threading.Event()
        session.jobs._on_change = announced.set
        session.jobs.start("Nothing", lambda job: None)
        assert announced.wait(PATIENCE_S)


def test_a_folder_is_downloaded_as_a_zip_under_its_own_name(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "求愛.csv").write_bytes(b"1")
    (tmp_path / ".lock").touch()
    reply = download(tmp_path, 'a/"求')
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%2F%22%E6%B1%82.zip"
    with zipfile.ZipFile(io.BytesIO(reply.body)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {"maps/求愛.csv": b"1"}


def test_no_download_is_over_the_limit_or_follows_a_link(tmp_path, monkeypatch):
    monkeypatch.setattr(replies, "MAX_DOWNLOAD_BYTES", 3)
    for name in "ab":
        (tmp_path / name).write_bytes(b"12")
    assert download(tmp_path / "a", "a").body == b"12"
    with refusal("invalid_config", "over the limit"):
        download(tmp_path, "all")
    if os.name != "nt":
        (tmp_path / "link").symlink_to(tmp_path)
        with refusal("invalid_config", "is a link"):
            download(tmp_path / "link", "link")


def test_a_report_is_named_removed_and_brought_back_and_a_new_one_does_not_get_its_name(serve, project):
    http = serve(project).http

    def names():
        return {row["id"]: row["name"] for row in http.get("api/reports").json()}

    whybox.report(project)
    content = (project / "report.html").read_bytes()
    http.post("api/items/rename", json={"id": "report.html", "name": "最終 <b>"})
    assert names() == {"report.html": "最終 <b>"}
    first = http.post("api/items/remove", json={"ids": ["report.html"]}).json()["removal_id"]
    assert names() == {} and http.get("api/reports/download?id=report.html").status_code == 400

    whybox.report(project)
    assert names() == {"report.html": "report"}
    assert "There is a newer" in http.post("api/removals/undo", json={"id": first}).json()["message"]
    whybox.remove(project, "report.html")
    http.post("api/removals/undo", json={"id": first})
    assert names() == {"report.html": "最終 <b>"}
    assert http.get("api/reports/download?id=report.html").content == content


def test_advice_in_the_parts_of_a_report_is_worded_for_the_page():
    advice = Advice(Message("It stopped.", Remedy("{--resume} does the rest.", action="resume_run")))
    parts = [Heading("H"), "P", Answer(["A"]), Table([["a"], ["1"]]), Gallery([Picture(b"x", "T")]), advice]
    sent = page_parts(parts)
    assert [part["type"] for part in sent] == ["heading", "paragraph", "answer", "table", "gallery", "advice"]
    assert b"Resume" in Json(sent).body and b"--resume" not in Json(sent).body
