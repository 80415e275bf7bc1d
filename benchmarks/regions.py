"""Times of the regions method, of one hidden rectangle, and of reading a half-hour keypoint file."""

import itertools
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import whybox
from whybox_study.regions.tracks import read_tracks

FLIES = Path(__file__).resolve().parents[2] / "shared" / "flies"
WING = {"name": "wing", "kind": "target", "polygon": [(250, 268), (275, 272), (278, 300), (262, 316), (238, 305)]}
BODY = {"name": "body", "kind": "target", "polygon": [(230, 225), (255, 222), (312, 270), (295, 294), (232, 248)]}
HEAD = {"name": "head", "kind": "target", "circle": (245, 237, 15)}
LEGS = {"name": "legs", "kind": "target", "circle": (282, 222, 18)}
TIP = {"name": "tip", "kind": "target", "circle": (316, 285, 14)}
RIM = {"name": "rim", "ring": (328, 232, 190, 218)}


def timed(call, *arguments, **options):
    start = time.perf_counter()
    answer = call(*arguments, **options)
    return time.perf_counter() - start, answer


def explanations():
    model = whybox.load_model(FLIES / "models" / "yolov5n.pt", device="cpu")
    frame = whybox.open_media(FLIES / "frames" / "two-flies.png").read(0).pixels
    about = model, frame, model.detect(frame)[0]
    times = [timed(whybox.score_hidden, *about, (200 + n, 220, 280, 300))[0] for n in range(21)]
    print(f"score_hidden: {1000 * statistics.median(times):.0f} ms")
    whybox.explain(*about, method="regions")
    for named in ([], [WING, BODY, RIM], [HEAD, WING, LEGS, TIP, BODY, RIM]):
        options = {"method": "regions", "given": {"regions": named}}
        fast, explained = timed(whybox.explain, *about, **options)
        full, _ = timed(whybox.explain, *about, **options, engine="full")
        brief, _ = timed(whybox.explain, *about, **options, shapley=False)
        edits = explained.summary["n_perturbations"]
        print(f"{len(named) + 5} regions, {edits} edits: {fast:.1f} s; full {full:.1f} s; no Shapley {brief:.1f} s")


def runs():
    """Whole runs with their pictures and empty arenas, beside those that take the box for the animal."""
    videos = sorted((FLIES / "arenas" / "videos").glob("*.mp4"))[12:18]
    for name, count in itertools.product(("yolov5n", "yolo11n"), (1, 5)):
        with tempfile.TemporaryDirectory() as project:
            whybox.init_project(project)
            whybox.add_files(project, [*videos, FLIES / "models" / f"{name}.pt"])
            whybox.pick_events(project, count=count, per="video")
            whybox.run(project, method="regions", events="ev-0001", find_animal=False, shapley=False)  # warms up
            box, animal = (timed(whybox.run, project, method="regions", find_animal=it)[0] for it in (False, True))
            each = animal / (count * len(videos))
            print(f"{name}, {count} events a video: {each:.2f} s an event, {animal / box:.2f} times --no-find-animal")


def keypoints():
    """Two animals with 13 keypoints each, for half an hour at 30 frames a second."""
    columns = [(who, f"part{n}", axis) for who in "ab" for n in range(13) for axis in ("x", "y", "likelihood")]
    layers = zip(("individuals", "bodyparts", "coords"), zip(*columns, strict=True), strict=True)
    cells = ",".join(map(str, np.random.default_rng(0).random(len(columns))))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.csv")
        lines = [*(",".join([title, *names]) for title, names in layers), *(f"{n},{cells}" for n in range(54_000))]
        path.write_text("\n".join(lines))
        seconds, _ = timed(read_tracks, path, set(range(0, 54_000, 540)))
        print(f"keypoints, {path.stat().st_size / 1e6:.0f} MB: {seconds:.1f} s")


if __name__ == "__main__":
    explanations()
    runs()
    keypoints()
