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
    """Two animals with 8 keypoints each, for an hour at 30 frames a second, as the vendors' libraries write them."""
    import pandas as pd
    import sleap_io as sio

    frames = 108_000
    nodes = [f"part{n}" for n in range(8)]
    values = np.random.default_rng(0).random((frames, 2, 8, 3))
    levels = {"scorer": ["DLC"], "individuals": ["m", "f"], "bodyparts": nodes, "coords": ["x", "y", "likelihood"]}
    table = pd.DataFrame(values.reshape(frames, -1), columns=pd.MultiIndex.from_product(levels.values(), names=levels))
    video = sio.Video("a.mp4", open_backend=False)
    tracks = [sio.Track("m"), sio.Track("f")]
    labels = sio.Labels.from_numpy(values, [video], sio.Skeleton(nodes), tracks, return_confidence=True)
    writers = {
        "DLC.csv": table.to_csv,
        "DLC.h5": lambda path: table.to_hdf(path, key="tracks", format="table"),
        "a.slp": lambda path: sio.save_slp(labels, path),
        "a.analysis.h5": lambda path: sio.save_analysis_h5(labels, path),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers.items():
            path = Path(folder, name)
            write(str(path))
            seconds, _ = timed(read_tracks, path, set(range(0, frames, 540)))
            print(f"keypoints of 200 frames from {name}, {path.stat().st_size / 1e6:.0f} MB: {seconds:.1f} s")


if __name__ == "__main__":
    explanations()
    runs()
    keypoints()
