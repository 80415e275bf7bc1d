"""How long the workbench takes to answer, measured in Chromium from the key or the click to the next painted picture.

    python benchmarks/workbench.py prepare   make the two projects, once, in the temporary folder
    python benchmarks/workbench.py explore   YOLOv5n on a 640×480 video: the next frame, hiding, a click's three maps
    python benchmarks/workbench.py gallery   a run of 3,000 events, in a server that has not read it yet

It needs `../shared`, and Chromium on the PATH.
"""

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
from support import toy
from support.shared import FLIES
from support.workbench import LAPTOP, find_chromium, on_screen

ROOT = Path(tempfile.gettempdir(), "whybox-benchmark-workbench")
EVENTS, EXPLAINED, CLICKS = 3000, 30, 8
LOOK_MS = 1000
"""From the first boxes to the very first click. The model warms up meanwhile, and the click waits for the rest."""

STOPWATCH = """([type, conditions]) => {
    let began;
    addEventListener(type, (event) => (began = event.timeStamp), { capture: true, once: true });
    window.times = Promise.all(conditions.map((selector) => new Promise((done) => {
        const painted = () => setTimeout(() => done(performance.now() - began));
        const watch = new MutationObserver(() => {
            if (began && document.querySelector(selector)) watch.disconnect(), requestAnimationFrame(painted);
        });
        watch.observe(document.body, { subtree: true, childList: true, attributes: true });
    })));
}"""
THUMBNAILS = """async () => {
    const all = [...document.querySelectorAll(".tile img")];
    const seen = all.filter((it) => it.getBoundingClientRect().top < innerHeight);
    await Promise.all(seen.map((it) => it.decode()));
    return [seen.length, performance.now() - window.clicked];
}"""


def prepare():
    """Each frame is another real picture. The gallery's first events are explained, and the rest repeat their rows."""
    shutil.rmtree(ROOT, ignore_errors=True)
    ROOT.mkdir()
    writer = cv2.VideoWriter(str(ROOT / "flies.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for path in sorted((FLIES / "labelled").glob("*.jpg")):
        writer.write(cv2.imread(str(path)))
    writer.release()
    for name in ("explore", "gallery"):
        whybox.init_project(ROOT / name)
        whybox.add_files(ROOT / name, [ROOT / "flies.mp4", FLIES / "models" / "yolov5n.pt"])
    whybox.pick_events(ROOT / "gallery", scan=EXPLAINED, count=EXPLAINED)
    run = whybox.run(ROOT / "gallery", stride=32, region="box", previews=False)
    ids = [f"ev-{number:04}" for number in range(1, EVENTS + 1)]
    for path in (ROOT / "gallery" / "events.csv", run.folder / "results.csv"):
        rows = toy.read_rows(path)
        toy.write_rows(path, [{**rows[place % len(rows)], "event_id": name} for place, name in enumerate(ids)])
    engine = dict.fromkeys(ids, run.manifest["engine"]["events"][ids[0]])
    totals = {"events": {"requested": EVENTS, "ok": EVENTS}, "engine": {"requested": "auto", "events": engine}}
    (run.folder / "manifest.json").write_text(json.dumps({**run.manifest, **totals}))
    (run.folder / "config.json").write_text(json.dumps({**run.config, "events": ids}))


@contextlib.contextmanager
def viewing(project):
    """A page, and the address of `whybox view` on a copy of the project."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        command = [sys.executable, "-m", "whybox", "view", shutil.copytree(project, f"{scratch}/study"), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
                yield browser.new_page(viewport=LAPTOP), server.stdout.readline().strip()
            finally:
                server.terminate()


def timed(page, act, event, *selectors):
    """The milliseconds from the `event` that `act` causes until each selector matches and is painted."""
    page.evaluate(STOPWATCH, [event, selectors])
    act()
    return page.evaluate("window.times")


def show(what, times, target):
    figures = f"median {statistics.median(times):5.0f} ms, first {times[0]:5.0f}, slowest {max(times):5.0f}"
    print(f"{what:34}{figures} of {len(times):2}   target {target} ms", flush=True)


def click(page):
    """The milliseconds until each of a click's maps is painted. One that a finer has overtaken counts as that one."""
    stages = ("first", "quick", "full")
    painted = [f'[data-stage="{stage}"] .viewer[data-method][aria-busy="false"] .shape' for stage in stages]
    or_finer = [", ".join(painted[place:]) for place in range(len(stages))]
    return timed(page, page.locator(".found .item").first.click, "pointerup", *or_finer)


def explore():
    with viewing(ROOT / "explore") as (page, address):
        page.goto(f"{address}#/explore")
        page.wait_for_selector(".detections .shape")
        page.wait_for_timeout(LOOK_MS)
        first_click = click(page)
        page.keyboard.press("Escape")

        def step(frame, key="ArrowRight", pause_ms=0):
            page.wait_for_timeout(pause_ms)
            return timed(page, lambda: page.keyboard.press(key), "keydown", f'.found[data-frame="{frame}"]')[0]

        show("next frame, with no pause", [step(frame) for frame in range(1, 31)], 100)
        show("next frame, five a second", [step(frame, pause_ms=200) for frame in range(31, 41)], 100)
        show("previous frame, detected before", [step(frame, "ArrowLeft") for frame in range(39, -1, -1)], 100)

        stage, hidden = page.locator(".main > .stage"), []
        page.mouse.move(*on_screen(stage, 200, 150))
        page.mouse.down()
        for x in range(240, 440, 10):
            to, answer = on_screen(stage, x, 300), f'.hidden-score[data-rect="200,150,{x},300"]'
            hidden += timed(page, lambda to=to: page.mouse.move(*to), "pointermove", answer)
        page.mouse.up()
        show("a hidden rectangle's score", hidden, 150)

        maps = []
        for frame in range(10, 10 * CLICKS + 1, 10):
            page.keyboard.press("Escape")
            step(frame, "Shift+ArrowRight")
            maps.append(click(page))
        first, quick, full = zip(*maps, strict=True)
        show("a click's first map, by ODAM", first, 500)
        show("its occlusion map, no overlap", quick, 1000)
        show("its occlusion map, as in a run", full, 1000)
        show("the very first click: no overlap", first_click[1:2], 2000)
        show("the very first click: as in a run", first_click[2:], 2000)


def gallery():
    cards, pictures = [], []
    for _ in range(3):
        with viewing(ROOT / "gallery") as (page, address):
            page.goto(f"{address}#/project")
            page.wait_for_selector("td")
            page.evaluate("addEventListener('click', (event) => (window.clicked = event.timeStamp))")
            link = page.get_by_role("link", name="Results", exact=True)
            link.evaluate("link => (link.href = '#/results?view=gallery')")
            cards += timed(page, link.click, "click", ".tile")
            count, loaded = page.evaluate(THUMBNAILS)
            pictures.append(loaded)
            assert f"{EVENTS:,} results" in page.inner_text("main")
    show(f"a gallery of {EVENTS:,} events", cards, 1000)
    show(f"with the {count} thumbnails in view", pictures, 1000)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (prepare, explore, gallery)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
