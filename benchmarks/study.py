"""`stats` and `report`: their time and memory, and how often their intervals and tests are right.

    python benchmarks/study.py speed [--events 3000] [--keep DIR]   at a tenth of the events, and at all
    python benchmarks/study.py simulation [--studies 2000]

`speed` explains one 640×480 frame of each of 30 videos with the demo's detector, at default settings, and repeats
its rows and map file for the video's other frames. Memory is measured on Linux only.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from children import cost

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
import whybox_study
from support import simulation as trials
from support import toy
from whybox.demo.scene import Fly, draw_arena, draw_scene
from whybox.study import inference

VIDEOS, SIZE = 30, (640, 480)
DETECTOR = Path(whybox.__file__).parent / "demo" / "detector.onnx"


def explained(root, frames):
    """A project whose videos each repeat one picture, with a run of each method on their first frames."""
    study, model, rng = root / "study", whybox.load_model(DETECTOR), np.random.default_rng(0)
    whybox.init_project(study)
    for video in range(VIDEOS):
        flies = [
            Fly(
                x=x + rng.uniform(-40, 40), y=rng.uniform(170, 310), heading=rng.uniform(0, 6), length=80, wing_deg=wing
            )
            for x, wing in ((200, 85 * (video % 2)), (440, 0))
        ]
        picture, path = draw_scene(cv2.resize(draw_arena(rng), SIZE), flies).image, root / f"fly{video}.avi"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, SIZE)
        for _ in range(frames):
            writer.write(picture)
        writer.release()
        whybox.add_files(study, path, group=("wt", "mutant", "rescue")[video % 3])
        with whybox.open_media(path) as media:
            found = min(model.detect(media.read(0).pixels), key=lambda it: it.box[0])
        whybox.add_detections(model, study, path, 0, [found], purpose="drawn")
    whybox_study.add_region(study, "rim", ring=(320, 240, 215, 240))
    whybox_study.add_region(study, "corner", circle=(40, 40, 30))
    for method in ("regions", "occlusion"):
        assert whybox.run(study, method=method, previews=False).ok
    return study


def repeated(study, to, frames):
    """A copy of the project with each event on so many frames."""

    def rows(path):
        return [
            {**row, "event_id": f"{row['event_id']}-{frame}", "frame_index": frame}
            for row in toy.read_rows(path)
            for frame in range(frames)
        ]

    to.mkdir()
    (to / "project.json").hardlink_to(study / "project.json")
    toy.write_rows(to / "events.csv", rows(study / "events.csv"))
    for run in whybox.Run.all(study):
        folder, results = to / "runs" / run.run_id, rows(run.folder / "results.csv")
        (folder / "maps").mkdir(parents=True)
        for row in results:
            original, row["map_file"] = run.folder / row["map_file"], f"maps/{row['event_id']}.npz"
            (folder / row["map_file"]).hardlink_to(original)
        toy.write_rows(folder / "results.csv", results)
        (folder / "config.json").write_text(json.dumps({**run.config, "events": [it["event_id"] for it in results]}))
        counts = dict.fromkeys(("requested", "ok"), len(results))
        (folder / "manifest.json").write_text(json.dumps({**run.manifest, "events": counts}))


def measured(*arguments):
    """Seconds and MiB of a command, with its start-up."""
    spent = cost("-m", "whybox", *arguments)
    return f"{spent.seconds:.1f} s, {spent.mebibytes:.0f} MiB"


def speed(root, events):
    for count in (events // 10, events):
        project = root / f"events{count}"
        if not (root / "study").exists():
            explained(root, events // VIDEOS)
        if not project.exists():
            repeated(root / "study", project, count // VIDEOS)
        for run in whybox.Run.all(project):
            for command in ("stats", "report"):
                print(
                    count, run.manifest["method"], command, measured(command, project, "--run", run.run_id), flush=True
                )
        print(count, "both runs, report", measured("report", project), flush=True)


def simulation(studies):
    inference.DRAWS = trials.DRAWS
    rows = {
        "the interval covers the truth": (trials.covers, 1),
        "the sample is marked as very skewed": (trials.marked_as_skewed, 4),
        "an interval over frames would": (trials.covers_by_frames, 4),
        "false alarm, against the control": (trials.excess_found, 2),
        "false alarm, paired classes": (trials.classes_differ, 2),
        "false alarm, two groups": (trials.groups_differ, 2),
        "false alarm, two groups, one with twice the spread": (trials.groups_differ, 2, 2.0),
        "false alarm, any video stands out": (trials.stands_out, 4),
        "a video whose rim costs 0.3 more stands out": (trials.stands_out, 10, 0.3),
    }
    cases = [(shape, count) for shape in trials.SHAPES for count in (5, 10, 30)]
    print("| | studies |", " | ".join(f"{shape}: {count}" for shape, count in cases), "|")
    for name, (trial, fewer, *more) in rows.items():
        rates = (trials.rate(trial, studies // fewer, *case, *more) for case in cases)
        print(f"| {name} | {studies // fewer} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=("speed", "simulation"))
    parser.add_argument("--events", type=int, default=3000)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="a folder in which the projects are kept, and found again")
    given = parser.parse_args()
    if given.job == "simulation":
        simulation(given.studies)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            speed(given.keep or Path(scratch), given.events)
