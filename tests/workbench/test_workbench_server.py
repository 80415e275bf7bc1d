"""Who is answered, what is served, and how the process ends. Every request goes to a server that the test started."""

import mimetypes
import os
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import whybox
from support.study import cli
from support.workbench import PATIENCE_S, client, serving, until


def test_only_the_printed_address_and_the_workbenchs_own_page_are_answered(serve, project, tmp_path):
    workbench, other = serve(project), serve(tmp_path / "other")
    site, token = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/([\w-]{32})/", workbench.address).groups()
    other_site, other_token = other.address.rstrip("/").rsplit("/", 1)
    http, port = workbench.http, site.rpartition(":")[2]
    assert workbench._socket.getsockname()[0] == "127.0.0.1"
    for wrong in ("", f"/{token[:-1]}", f"/{token}x", f"/{other_token}", "/求愛"):
        for path in ("/", "/api/project", "/static/main.js"):
            assert http.get(site + wrong + path).status_code == 403
    foreign = [
        *({"Host": host} for host in ("site.test", f"site.test:{port}", f"127.0.0.1.site.test:{port}")),
        *({"Origin": origin} for origin in ("http://site.test", "null", other_site)),
        {"Host": f"site.test:{port}", "Origin": f"http://site.test:{port}"},
    ]
    for headers in foreign:
        assert http.get("api/project", headers=headers).status_code == 403
        assert http.post("api/events/pick", json={}, headers=headers).status_code == 403
    assert workbench.session.jobs.all() == []
    for headers in ({}, {"Origin": site}, {"Host": f"localhost:{port}"}):
        assert http.get("api/project", headers=headers).json()["name"] == "study"


def test_two_workbenches_work_in_one_browser(page, serve, project, tmp_path):
    page.goto(serve(project).address)
    second = page.context.new_page()
    second.goto(serve(tmp_path / "other").address)
    expect(second.locator("h1")).to_have_text("other")
    page.reload()
    expect(page.locator("h1")).to_have_text("study")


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


def test_a_project_has_its_own_port_again_or_else_any(serve, project):
    with serving(project) as first:
        assert urlsplit(serve(project).address).port != urlsplit(first.address).port
    again = serve(project).address
    assert urlsplit(again).port == urlsplit(first.address).port and again != first.address


def test_a_port_in_use_and_a_file_for_a_folder_are_refused(serve, project):
    port = serve(project)._socket.getsockname()[1]
    for arguments, cause in (([project, "--port", port], f"port {port}"), ([project / "project.json"], "is a file")):
        done = cli("view --no-browser", *arguments)
        assert done.exit_code != 0 and cause in done.stderr and not done.stdout


@pytest.mark.skipif(os.name == "nt", reason="it sends signals")
@pytest.mark.parametrize(("name", "status", "left"), [("SIGINT", 130, "cancelled"), ("SIGKILL", -9, "running")])
def test_quitting_during_a_job_leaves_a_run_that_resumes(project, name, status, left):
    count = len(whybox.pick_events(project, scan=16).events)
    command = [sys.executable, "-m", "whybox", "view", project, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with client(process.stdout.readline().strip()) as http:
                settings = {"region": "box", "previews": False}
                http.post("api/runs", json={"method": "occlusion", "model": "mdl-001", "settings": settings})
            until(lambda: any(run.results for run in whybox.Run.all(project)))
            process.send_signal(getattr(signal, name))
            more, complaints = process.communicate(timeout=PATIENCE_S)
        finally:
            process.kill()
    assert (process.returncode, more, "Traceback" in complaints) == (status, "", False)
    stopped = whybox.Run.open(project)
    assert stopped.manifest["status"] == left
    resumed = whybox.run(project, resume=True)
    assert (resumed.run_id, resumed.ok, len(resumed.results)) == (stopped.run_id, True, count)
    assert 0 < resumed.manifest["sittings"][1]["events_kept"] < count
