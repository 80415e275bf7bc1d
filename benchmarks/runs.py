"""What a run costs besides its explanations.

    python benchmarks/runs.py cache [--events 50]     YOLOv5n at default settings, and the same run again
    python benchmarks/runs.py scale [--events 3000]   time per event and memory, at a tenth of that and at all
    python benchmarks/runs.py workers [--events 50]   YOLOv5n in one process and in two

`cache` and `workers` need `../shared`. Memory is measured on Linux only.
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
from support import runs, toy
from support.shared import FLIES

VIDEOS = 5


def fly_study(root, events):
    """MPEG-4 videos of real frames, with one event on every tenth frame."""
    pictures = [cv2.imread(str(path)) for path in sorted((FLIES / "labelled").glob("*.jpg"))]
    model, each = whybox.load_model(FLIES / "models" / "yolov5n.pt"), events // VIDEOS
    for video in range(VIDEOS):
        path = root / f"flies{video}.mp4"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
        for frame in range(10 * each):
            writer.write(pictures[(video + frame // 10 * VIDEOS) % len(pictures)])
        writer.release()
        with whybox.open_media(path) as media:
            for frame in range(9, 10 * each, 10):
                whybox.add_detections(model, root / "study", path, frame, model.detect(media.read(frame).pixels)[:1])


def timed(project, **options):
    """A whole call of whybox.run, which loads and probes the model afresh."""
    started = time.perf_counter()
    run = whybox.run(project, **options)
    seconds, counts = time.perf_counter() - started, run.manifest["events"]
    assert run.ok, run.manifest["error_codes"]
    return seconds, counts["ok"], counts.get("cached", 0)


def cache(root, events):
    fly_study(root, events or 50)
    first, count, _ = timed(root / "study")
    again, _, cached = timed(root / "study")
    assert cached == count
    copying = sorted(row["elapsed_s"] for row in whybox.Run.open(root / "study").results)
    print(f"{count} events: {first:.1f} s, and {again:.2f} s from the cache, which is {again / first:.1%}")
    print(f"Of that, the one event that is checked in full took {copying[-1]:.2f} s")


def workers(root, events):
    fly_study(root, events or 50)
    for number in (1, 2):
        seconds, count, _ = timed(root / "study", workers=number, cache=False)
        print(f"{count} events with --workers {number}: {seconds:.1f} s")


def _measured(project):
    seconds, count, cached = timed(project, patch_size=4, stride=4, region="box", previews=False)
    status = Path("/proc/self/status").read_text()
    return seconds, count, cached, int(status.partition("VmHWM:")[2].split()[0]) / 1024


def scale(root, events):
    os.environ.update(toy.environment(root / "site"))
    sys.path.append(str(root / "site"))
    weights, events = toy.write_weights(root / "paint.toy"), events or 3000
    for count in (events // 10, events):
        shutil.rmtree(root / "study", ignore_errors=True)
        clips = [toy.write_clip(root / f"{n}.avi", runs.scenes(count // 60, n)) for n in range(30)]
        whybox.init_project(root / "study")
        whybox.add_files(root / "study", [*clips, weights])
        whybox.pick_events(root / "study", scan=count // 60)
        for _ in range(2):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                seconds, done, cached, megabytes = fresh.submit(_measured, root / "study").result()
            print(f"{done} events, {cached} cached: {1000 * seconds / done:.1f} ms each, at most {megabytes:.0f} MiB")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (cache, scale, workers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--events", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs[arguments.job](Path(scratch), arguments.events)
