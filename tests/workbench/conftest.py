import contextlib
import os
import re
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

import whybox
from support.workbench import LAPTOP, PATIENCE_S, find_chromium, serving
from whybox.demo._project import DETECTOR, _encoded_clip
from whybox.demo.scene import DEMO_FRAME
from whybox_workbench.job_kinds import resume_jobs
from whybox_workbench.session import Session


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's `clip` and `detector` in a `folder`, and the `frame` with a wing extension. Do not change them."""
    folder = tmp_path_factory.mktemp("demo files")
    (folder / "flies.avi").write_bytes(_encoded_clip())
    shutil.copy(DETECTOR, folder / "detector.onnx")
    return SimpleNamespace(
        folder=folder, clip=folder / "flies.avi", detector=folder / "detector.onnx", frame=DEMO_FRAME
    )


@pytest.fixture(scope="session")
def _first_project(tmp_path_factory, demo):
    root = tmp_path_factory.mktemp("first project") / "study"
    whybox.init_project(root)
    return whybox.add_files(root, [demo.clip, demo.detector]).root


@pytest.fixture
def project(tmp_path, _first_project):
    """A project's folder with the demo's clip (src-001) and detector (mdl-001)."""
    return shutil.copytree(_first_project, tmp_path / "study")


@pytest.fixture(scope="session")
def _first_events(tmp_path_factory, _first_project):
    root = shutil.copytree(_first_project, tmp_path_factory.mktemp("first events") / "study")
    return root, whybox.pick_events(root, scan=2, frames="24:32").events


@pytest.fixture
def events(project, _first_events):
    """The project gets four events: both flies on two frames."""
    root, picked = _first_events
    shutil.copytree(root, project, dirs_exist_ok=True)
    return picked


@pytest.fixture(scope="session")
def _shared_workbench(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("no project")) as workbench:
        yield workbench


@pytest.fixture
def serve(_shared_workbench):
    """`serve(folder)` gives a workbench, with `address`, `session` and `http`, until the test ends.

    The first of a test is the one server that all tests share, with a new session. A `registry` may be given.
    """
    started = []

    def start(folder, **options):
        if started or options.keys() - {"registry"}:
            started.append(stack.enter_context(serving(folder, **options)))
            return started[-1]
        registry = options.get("registry") or usual
        if not usual.plugins.keys() <= registry.plugins.keys():  # it would have other routes
            return stack.enter_context(serving(folder, **options))
        session = stack.enter_context(contextlib.closing(Session(folder, registry)))
        _shared_workbench.session = _shared_workbench.app.state.session = session
        resume_jobs(session)
        started.append(_shared_workbench)
        return _shared_workbench

    usual = whybox.Registry.discover()
    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def browser():
    if not (chromium := find_chromium()):
        (pytest.fail if os.environ.get("WHYBOX_NEEDS_SHARED") else pytest.skip)("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def tolerated():
    """Patterns of console errors that a test expects. Chromium logs every refusal: append "status of 400"."""
    return []


@pytest.fixture
def page(browser, serve, tolerated):
    """A tab at laptop size; `page.context.new_page()` opens another. An error in any of them fails the test."""
    context, errors = browser.new_context(viewport=LAPTOP), []
    context.set_default_timeout(PATIENCE_S * 1000)
    context.on("weberror", lambda event: errors.append(event.error.stack or event.error.message))
    context.on("console", lambda line: line.type == "error" and errors.append(f"{line.text} {line.location['url']}"))
    yield context.new_page()
    context.close()  # before the servers stop, which is why this asks for `serve`
    assert [error for error in errors if not any(re.search(pattern, error) for pattern in tolerated)] == []
