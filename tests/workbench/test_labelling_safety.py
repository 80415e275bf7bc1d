"""No label is lost to a closed tab, a killed server or two open tabs."""

import contextlib
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.labelling import lines, saved, shown
from support.labels import BOX, write_folder
from support.workbench import drag, press, until
from whybox.files import locked
from whybox_evaluation import LabelFolder


@pytest.fixture
def data(tmp_path):
    """The project's own folder of images, with one box in the middle of one image."""
    return write_folder(tmp_path / "evaluation" / "data", {"a.txt": f"0 {BOX}\n", "classes.txt": "fly\n"}, ["a.png"])


def label(page, address):
    page.goto(f"{address}#/evaluate?step=label")
    return shown(page, "a.png")


def centres(data):
    return sorted(round(label.box[0]) for label in LabelFolder(data).read("a.png").labels)


@contextlib.contextmanager
def killed_afterwards(folder):
    command = [sys.executable, "-m", "whybox", "view", str(folder), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_tab_that_closes_while_saving(page, serve, tmp_path, data):
    address, other = serve(tmp_path).address, page.context.new_page()
    stage = label(page, address)
    with locked(data / ".labels.lock", "busy"):  # as slow as a network drive can be
        drag(stage, (10, 10), (30, 30))
        drag(stage, (20, 20), (50, 20))
        drag(stage, (150, 10), (190, 30))
        expect(page.locator(".saved")).to_have_text("Saving…")
        page.close(run_before_unload=True)
        until(lambda: other.wait_for_timeout(20) or page.is_closed())
    until(lambda: centres(data) == [50, 100, 170])
    label(other, address)  # it sends them again, as no answer came
    saved(other)
    assert centres(data) == [50, 100, 170]
    expect(other.locator(".toast.bad")).to_have_count(0)


def test_a_killed_server_and_then_a_closed_tab(page, serve, tmp_path, data, tolerated):
    tolerated.append("ERR_CONNECTION")
    with killed_afterwards(tmp_path) as address:
        stage = label(page, address)
        drag(stage, (10, 10), (30, 30))
        saved(page)
    drag(stage, (150, 10), (190, 30))
    port = urlsplit(address).port
    expect(page.locator(".saved")).to_have_text("1 change not saved")
    expect(page.locator(".unsaved")).to_contain_text(f"--port {port}")
    with page.expect_download() as download:
        press(page, "Download them")
    download.value.save_as(tmp_path / "unsaved.json")
    tab = page.context.new_page()
    page.close()
    assert centres(data) == [20, 100]
    copy = shutil.copytree(data, tmp_path / "copy" / "evaluation" / "data")

    label(tab, serve(tmp_path, port=port).address)
    saved(tab)
    assert centres(data) == [20, 100, 170]

    label(tab, serve(tmp_path / "copy").address)  # the download needs neither that port nor that browser
    tab.locator("input[type=file]").set_input_files(tmp_path / "unsaved.json")
    expect(tab.locator(".shape.label")).to_have_count(3)
    assert centres(copy) == [20, 100, 170]


def test_two_tabs_on_one_image(page, browser, serve, tmp_path, data):
    address, twin = serve(tmp_path).address, page.context.new_page()
    with browser.new_context() as elsewhere:  # this tab hears nothing of the others
        apart = elsewhere.new_page()
        here, _, there = (label(tab, address) for tab in (page, twin, apart))
        held = []
        apart.route("**/api/pulse", lambda route: held.append(route))
        until(lambda: apart.wait_for_timeout(10) or held)  # Playwright calls a handler only while it is called itself
        drag(here, (10, 10), (30, 30))
        drag(here, (100, 50), (60, 50))
        saved(page)
        expect(twin.locator(".shape.label")).to_have_count(2)
        drag(there, (100, 50), (140, 50))
        expect(apart.locator(".toast")).to_contain_text("also changed or deleted in another tab")
        expect(apart.locator(".shape.label")).to_have_count(3)
    drag(here, (170, 10), (190, 30))
    saved(page)
    assert centres(data) == [20, 60, 140, 180]


def test_a_change_waits_while_its_file_cannot_be_read(page, serve, tmp_path, data, tolerated):
    tolerated.append("status of 400")
    stage = label(page, serve(tmp_path).address)
    (data / "a.txt").write_text("half a li")
    drag(stage, (10, 10), (30, 30))
    expect(page.locator(".unsaved")).to_contain_text("a.txt, line 1")
    assert lines(data / "a.txt") == ["half a li"]
    (data / "a.txt").write_text(f"0 {BOX}\n")
    saved(page)
    assert centres(data) == [20, 100]
