"""Workbenches on free loopback ports, and the browser that looks at them."""

import contextlib
import shutil
import threading
import time

import httpx
import numpy as np

import whybox
from whybox_workbench.server import Workbench

LAPTOP = {"width": 1366, "height": 768}
PATIENCE_S = 90


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextlib.contextmanager
def serving(folder, **options):
    """A workbench in a thread of this process. Its `http` is a client whose paths start after the token."""
    workbench = Workbench(folder, **options)
    thread = threading.Thread(target=workbench.serve)
    thread.start()
    try:
        with client(workbench.address) as workbench.http:
            yield workbench
    finally:
        workbench.stop()
        thread.join()


def client(address):
    return httpx.Client(base_url=address, timeout=PATIENCE_S, trust_env=False, verify=False)


def until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def finished(http, reply):
    """The job that a request started, once it is over."""
    assert reply.status_code == 200, reply.text

    def over():
        job = http.get(f"api/jobs/{reply.json()['id']}").json()
        return job["state"] in ("done", "failed", "cancelled") and job

    return until(over)


def on_screen(stage, x, y):
    """Where a frame's point is on the page, for `page.mouse`. `stage` is the locator of a `.stage`."""
    script = """(sheet, [x, y]) => {
        const point = new DOMPoint(x, y).matrixTransform(sheet.getScreenCTM());
        return [point.x, point.y];
    }"""
    return stage.locator("> svg").evaluate(script, [x, y])


def drag(stage, start, end):
    """Drag with the left button between two points of the frame."""
    mouse = stage.page.mouse
    mouse.move(*on_screen(stage, *start))
    mouse.down()
    mouse.move(*on_screen(stage, *end), steps=3)
    mouse.up()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_link(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def registry_with(*plugins):
    registry = whybox.Registry.discover()
    for number, plugin in enumerate(plugins):
        registry.register(plugin, f"guest{number}")
    return registry


class Gate:
    """A plugin with the baseline `gated`, which holds an explanation at a patch until the gate is `opened`.

    `free` explanations pass first. A first map has too few patches to be held.
    """

    WHYBOX_API = 1

    def __init__(self, free=0):
        self.free, self.reached, self.opened = free, threading.Event(), threading.Event()

    @whybox.hookimpl
    def whybox_baselines(self):
        def fill(rect, patch_id):
            if patch_id == 12:
                self.free -= 1
                if self.free < 0:
                    self.reached.set()
                    assert self.opened.wait(PATIENCE_S)
            return np.zeros(3, np.uint8)

        return [whybox.Baseline(name="gated", description="black, in time", prepare=lambda frame, settings: fill)]
