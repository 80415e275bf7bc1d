"""Who is answered, what is served, and how the process ends. Every request goes to a server that the test started."""

import json
import mimetypes
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import whybox
from support.study import cli
from support.workbench import PATIENCE_S, client, serving, until
from whybox_workbench.replies import Router
from whybox_workbench.routes import frames

TESTS = Path(__file__).parents[1]


def test_every_route_answers_only_the_printed_address_and_the_workbenchs_own_page(serve, project):
    workbench = serve(project)
    http = workbench.http
    site, port, token = re.fullmatch(r"(http://127\.0\.0\.1:(\d+))/([\w-]{32})/", workbench.address).groups()
    assert workbench._socket.getsockname()[0] == "127.0.0.1"
    foreign = [
        {"Host": f"127.0.0.1.site.test:{port}"},
        {"Host": f"site.test:{port}", "Origin": f"http://site.test:{port}"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{int(port) + 1}"},
    ]
    routes = [(method, re.sub("{.*?}", "1", route.path)) for route in workbench.app.routes for method in route.methods]
    assert {("GET", "/"), ("POST", "/api/explore/keep"), ("GET", "/api/regions/file")} <= set(routes)
    for method, path in routes:
        replies = [http.request(method, site + wrong + path) for wrong in ("", f"/{token[:-1]}")]
        replies += [http.request(method, f"{site}/{token}{path}", headers=headers) for headers in foreign]
        assert {reply.status_code for reply in replies} == {403}, (method, path)
    for wrong in (f"/{token}x", "/求愛"):
        assert http.get(f"{site}{wrong}/api/project").status_code == 403
    assert workbench.session.jobs.all() == []
    for headers in ({}, {"Origin": site}, {"Host": f"localhost:{port}"}):
        assert http.get("api/project", headers=headers).json()["name"] == "study"


def test_every_route_has_a_typed_reply_and_one_without_is_found(monkeypatch):
    page_types = runpy.run_path(str(TESTS.parent / "scripts" / "write_page_types.py"))["page_types"]
    assert page_types()[1] == []
    monkeypatch.setattr(frames, "router", Router())

    @frames.router.get("/api/vague")
    def vague() -> dict[str, list[Any]]: ...

    (problem,) = page_types()[1]
    assert "api/vague" in problem


@pytest.mark.skipif(os.name == "nt", reason="it needs the permissions of POSIX")
def test_a_user_who_cannot_write_the_project_can_look_and_is_told_why_nothing_is_saved(project, demo):
    with tempfile.TemporaryDirectory() as scratch:  # only its owner may enter pytest's folder
        root = Path(scratch, "study")
        whybox.init_project(root)
        whybox.add_files(root, [shutil.copy(path, scratch) for path in (demo.clip, demo.detector)])
        for path in (Path(scratch), *Path(scratch).rglob("*")):
            path.chmod(0o555)
        before = sorted(root.rglob("*"))
        command = [sys.executable, "-m", "workbench.as_user", project, root]
        done = subprocess.run(command, cwd=TESTS, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        assert sorted(root.rglob("*")) == before
    answers = json.loads(done.stdout)
    assert answers["user"] != 0 and set(answers["reads"]) == {200} and answers["click"] == "done"
    for refusal in answers["writes"]:
        assert refusal["code"] == "output_failed" and f"Cannot write {root}" in refusal["message"]


def test_two_workbenches_work_in_one_browser(page, serve, project, tmp_path):
    page.goto(serve(project).address)
    second = page.context.new_page()
    second.goto(serve(tmp_path / "other").address)
    expect(second).to_have_title("other · whybox")
    page.reload()
    expect(page).to_have_title("study · whybox")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_only_the_projects_own_files_are_served(serve, project, tmp_path):
    secret = tmp_path / "secret.json"
    secret.write_text("{}")
    (project / "figures").mkdir()
    (project / "figures" / "link.json").symlink_to(secret)
    (project / "checks").symlink_to(tmp_path)
    (project / "report.html").write_text("<script>alert(1)</script>")
    http = serve(project).http
    names = ["figures/link.json", "checks/secret.json", "figures%2F..%2F..%2Fsecret.json", str(secret), "project.json"]
    for name in (*names, "figures/%00.png", "figures/..%5C..%5Csecret.json", "figures"):
        assert http.get(f"api/files/{name}").status_code == 404, name
    for name in ("..%2Fapp.py", str(secret), "..%2F" * 12 + str(secret)[1:]):
        assert http.get(f"static/{name}").status_code == 404, name
    assert http.get("api/sources/src-009/frames/0").json()["code"] == "missing_data"
    assert http.get("api/runs/%2E%2E/events").status_code == 400
    policy = http.get("api/files/report.html").headers["Content-Security-Policy"]
    assert policy.startswith("sandbox") and "script" not in policy


def test_scripts_keep_their_type_whatever_the_system_says(serve, tmp_path, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert serve(tmp_path).http.get("static/main.js").headers["Content-Type"].startswith("text/javascript")


def test_a_project_has_its_own_port_again_or_else_any(project):
    with serving(project) as first, serving(project) as second:
        assert urlsplit(second.address).port != urlsplit(first.address).port
    with serving(project) as again:
        assert urlsplit(again.address).port == urlsplit(first.address).port and again.address != first.address


def test_a_port_in_use_and_a_file_for_a_folder_are_refused(serve, project):
    port = serve(project)._socket.getsockname()[1]
    for arguments, cause in (([project, "--port", port], f"port {port}"), ([project / "project.json"], "is a file")):
        done = cli("view --no-browser", *arguments)
        assert done.exit_code != 0 and cause in done.stderr and not done.stdout


HOLDING_A_RUN = """
import runpy, signal
from whybox_workbench.jobs import Job

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would inherit that it is ignored

def progress(job, what, done, total, usual=Job.progress):
    if what == "events" and done:
        job._stopped.wait()
    usual(job, what, done, total)

Job.progress = progress
runpy.run_module("whybox", run_name="__main__")
"""
"""The command, in which a run waits after its first event. So it cannot be over before the signal comes."""


@pytest.mark.skipif(os.name == "nt", reason="it sends signals")
@pytest.mark.parametrize(("name", "status", "left"), [("SIGINT", 130, "cancelled"), ("SIGKILL", -9, "running")])
def test_a_run_that_goes_and_one_that_waits_are_finished_at_the_next_start(serve, project, name, status, left):
    count = len(whybox.pick_events(project, scan=1).events)
    command = [sys.executable, "-c", HOLDING_A_RUN, "view", project, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with client(process.stdout.readline().strip()) as http:
                run = {"method": "occlusion", "model": "mdl-001", "settings": {"region": "box", "previews": False}}
                for limit in (None, 1):
                    http.post("api/runs", json={**run, "limit": limit})
            until(lambda: any(run.results for run in whybox.Run.all(project)))
            process.send_signal(getattr(signal, name))
            more, complaints = process.communicate(timeout=PATIENCE_S)
        finally:
            process.kill()
    assert (process.returncode, more, "Traceback" in complaints) == (status, "", False)
    (stopped,) = whybox.Run.all(project)
    assert stopped.manifest["status"] == left

    jobs = serve(project).session.jobs.all()
    until(lambda: all(job.over for job in jobs))
    assert [job.error for job in jobs] == [None, None]
    runs = {run.run_id: run for run in whybox.Run.all(project)}
    assert sorted((run.ok, len(run.results)) for run in runs.values()) == [(True, 1), (True, count)]
    assert runs[stopped.run_id].manifest["sittings"][1]["events_kept"] == 1 < count
