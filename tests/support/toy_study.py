"""A project of toy videos, and detection tables for them."""

import csv
import json
from pathlib import Path

import whybox
from support import toy
from support.study import cli

ANALYSIS = "frame,x1,y1,x2,y2,x_center,y_center,w,h,angle,confidence,class,class_name,tracking_id"
REALTIME = "x1,y1,x2,y2,confidence,class,class_name,total_time,cx,cy,w,h,angle"
NAMES = ("求愛", "green")


def write_video(path, frames=16, shade=0, v_flip=False, h_flip=False):
    """With its flips, frame n shows toy.RED_BOX at (8 - n % 6) / 8 and toy.GREEN_BOX at 3/4."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scenes = [toy.scene() for _ in range(frames)]
    for n, scene in enumerate(scenes):
        scene[8 : 8 + n % 6, 8:16], scene[0, 0] = toy.GREY, (shade, n, 9)
    return toy.write_clip(path, [it[:: -1 if v_flip else 1, :: -1 if h_flip else 1].copy() for it in scenes])


def true_rows(frames=16):
    rows = []
    for n in range(frames):
        rows.append([n, *map(float, toy.RED_BOX), 12.0, 12.0, 8.0, 8.0, 0.0, (8 - n % 6) / 8, 0, NAMES[0], 0])
        rows.append([n, *map(float, toy.GREEN_BOX), 36.0, 20.0, 8.0, 8.0, 0.0, 0.75, 1, NAMES[1], 1])
    return rows


def write_table(path, rows, header=ANALYSIS, encoding="utf-8", separator=","):
    """Semicolons bring decimal commas."""
    if separator == ";":
        rows = [[str(it).replace(".", ",") if isinstance(it, float) else it for it in row] for row in rows]
    with Path(path).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header.split(","), *rows])
    return path


def start(study, *videos, **options):
    """The project `study`, with the toy model and these videos."""
    whybox.init_project(study.project)
    files = [write_video(study.root / name, shade=place, **options) for place, name in enumerate(videos)]
    return whybox.add_files(study.project, [toy.write_weights(study.weights, names=NAMES), *files])


def answer(line, *more):
    done = cli(f"{line} --json", *more)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)
