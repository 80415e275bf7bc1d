"""Time and peak memory of `whybox events import` on a table of a million rows.

    python benchmarks/import_table.py [--rows N]

The table has YORU's analysis layout with tracking, at full precision. The command draws 300 events and runs as a
process of its own, start-up included. It has --no-verify, since decoding and detecting take the same time whatever
the table's length. Peak memory needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import csv
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import whybox

FRAMES, WIDTH, HEIGHT = 54_000, 64, 48
HEADER = "frame,x1,y1,x2,y2,x_center,y_center,w,h,angle,confidence,class,class_name,tracking_id"
DRAW = "--no-verify --count 150 --per class --bands 3 --min-gap 1 --json"
LIMIT_S, LIMIT_MB = 5, 500


def write_video(path: Path) -> None:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (WIDTH, HEIGHT))
    for _ in range(FRAMES):
        writer.write(np.zeros((HEIGHT, WIDTH, 3), np.uint8))
    writer.release()


def write_table(path: Path, rows: int, *, excel: bool) -> None:
    """With `excel`: cp932, semicolons and decimal commas, and one row in a thousand is spoilt."""
    rng = np.random.default_rng(0)
    with path.open("w", encoding="cp932" if excel else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=";" if excel else ",")
        writer.writerow(HEADER.split(","))
        for start in range(0, rows, 10_000):
            numbers = rng.uniform([0, 0, 4, 4, 0.3], [40, 24, 24, 24, 1], (min(10_000, rows - start), 5))
            for row, (x, y, w, h, score) in enumerate(numbers.astype(np.float32).tolist(), start):
                cells = [x, y, x + w, y + h, x + w / 2, y + h / 2, w, h, 0.0, score]
                if excel:
                    cells = [f"{cell:.10g}".replace(".", ",") for cell in cells]
                    cells[-1] = cells[-1] if row % 1000 else "#VALUE!"
                writer.writerow([row * FRAMES // rows, *cells, row % 2, ("求愛", "solo")[row % 2], row % 19])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows, slowest = parser.parse_args().rows, 0.0
    with tempfile.TemporaryDirectory() as scratch:
        project, video, table = (Path(scratch, name) for name in ("study", "flies.mp4", "flies.csv"))
        write_video(video)
        whybox.init_project(project)
        whybox.add_files(project, video)
        for name, excel in (("as YORU writes it", False), ("saved by Excel", True)):
            write_table(table, rows, excel=excel)
            times = []
            for _ in range(3):
                command = [sys.executable, "-m", "whybox", "events", "import", project, table, *DRAW.split()]
                start = time.perf_counter()
                done = subprocess.run(command, check=True, capture_output=True)
                times.append(time.perf_counter() - start)
                whybox.remove_events(project, everything=True)
            result = json.loads(done.stdout)
            slowest = max(slowest, statistics.median(times))
            print(
                f"{name}: {table.stat().st_size / 1e6:.0f} MB, {len(result['events'])} events of "
                f"{result['eligible']:,} in {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
            )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"peak memory: {peak:.0f} MB; the limits are {LIMIT_S} s and {LIMIT_MB} MB")
    return int(slowest >= LIMIT_S or peak >= LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
