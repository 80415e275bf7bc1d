"""Every command and public function, on a small input and on one ten times as large, as a Markdown table.

    python benchmarks/scaling.py [--keep DIR] [WORD ...]

Each job is a process of one thread. The table has its CPU seconds, those within the public function that does the work,
how these grow, and the peak memory. The model is the demo's, which is quick, so that whybox's own work shows.
WORDs choose jobs. A job needs the files of those before it, which an earlier call with the same --keep has left.
"""

import argparse
import compileall
import inspect
import os
import shutil
import tempfile
from pathlib import Path

import click
import cv2
import numpy as np
from children import cost
from scaling_jobs import JOBS

import whybox
import whybox_behaviour
import whybox_evaluation
import whybox_saliency
import whybox_study
from whybox.demo._project import DETECTOR
from whybox.demo.scene import CLASS_NAMES, FRAME_SIZE, demo_clip
from whybox.registry import installed

SHOWN = {"--cache", "--method", "regions", "kmeans", "--json", "--no-verify", "--dry-run", "--list", "--draw"}
"""The words that tell a command's jobs apart."""
PACKAGES = (whybox, whybox_behaviour, whybox_evaluation, whybox_saliency, whybox_study)
FUNCTIONS = {
    name: f"{package.__name__}.{name}"
    for package in PACKAGES
    for name in package.__all__
    if inspect.isfunction(getattr(package, name))
}
APART = {"view", "tutorial", "validate"}
"""A server, which workbench.py measures, a training of fixed size, and a command that exits with 3 without labels."""

CHILD = """
import atexit, importlib, pathlib, re, sys, time
name, job = sys.argv[1:]
spent = []
if name:
    package, _, name = name.rpartition(".")
    function = getattr(importlib.import_module(package), name)
    def timed(*arguments, **options):
        started = time.process_time()
        result = function(*arguments, **options)
        spent.append(time.process_time() - started)
        return result
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get(name) is function:
            setattr(module, name, timed)
atexit.register(lambda: pathlib.Path(f"spent-{name}.txt").write_text(str(sum(spent))))
if "(" in job:
    exec(job, {it: importlib.import_module(it) for it in re.findall(r"\\b(whybox\\w*|cv2|numpy|os)\\.", job)})
else:
    sys.argv[1:] = job.split()
    importlib.import_module("whybox.cli").main()
"""


def write_video(path, frames):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (FRAME_SIZE, FRAME_SIZE))
    for frame in frames:
        writer.write(frame)
    writer.release()


def write_labels(path, scene):
    boxes = [(fly.class_id, *np.reshape(fly.box, (2, 2)) / FRAME_SIZE) for fly in scene.flies]
    lines = [" ".join(map(str, (kind, *(low + high) / 2, *high - low))) for kind, low, high in boxes]
    path.write_text("\n".join(lines))


def write_inputs(root, n, scenes):
    for name in ("videos", "headings", "images", "marks"):
        (root / name).mkdir(parents=True)
    model = whybox.load_model(shutil.copy(DETECTOR, root / "m.onnx"))
    for video in range(5 * n):
        path, shown = root / "videos" / f"fly{video}.avi", scenes[video % 8 :: 8]
        write_video(path, (cv2.add(scene.image, (video // 8,) * 3) for scene in shown))
        whybox.detect_source(model, path, path.with_suffix(".csv"))
        rows = [f"{at},{fly.x},{fly.y},{fly.heading}" for at, scene in enumerate(shown) for fly in scene.flies]
        (root / "headings" / f"fly{video}.csv").write_text("\n".join(["frame,x,y,heading_rad", *rows]))
        for at, scene in enumerate(shown):
            write_labels(root / "marks" / f"fly{video}_{at}.txt", scene)
    for index in range(50 * n):
        scene, path = scenes[index % len(scenes)], root / "images" / f"fly{index // 20}_{index}.jpg"
        cv2.imwrite(str(path), cv2.add(scene.image, (index // len(scenes),) * 3))
        write_labels(path.with_suffix(".txt"), scene)
    (root / "images" / "classes.txt").write_text("\n".join(CLASS_NAMES))
    write_video(root / "long.avi", (scenes[index % len(scenes)].image for index in range(100 * n)))
    rows = [f"{at // 20},{at % 20 * 9},9,{at % 20 * 9 + 80},90,0.9,0,walking" for at in range(2000 * n)]
    (root / "long.csv").write_text("\n".join(["frame,x1,y1,x2,y2,confidence,class,class_name", *rows]))
    scale, scene = 2 * n**0.5, scenes[30]
    cv2.imwrite(str(root / "small.png"), scene.image)
    cv2.imwrite(str(root / "large.png"), cv2.resize(scene.image, None, fx=scale, fy=scale))
    np.save(root / "at.npy", (scene.flies[0].x * scale, scene.flies[0].y * scale))
    cv2.imwrite(str(root / "empty.png"), np.median([it.image for it in scenes], axis=0).astype(np.uint8))
    for name in ("stills", "many"):
        whybox.init_project(root / name)
    whybox.add_files(root / "many", [root / "long.avi", root / "m.onnx"])


def unmeasured():
    commands = {
        f"{name} {part}".strip()
        for name, command in installed().all("commands").items()
        for part in (command.commands if isinstance(command, click.Group) else [""])
    }
    missed = {name for name in commands - APART if not any(job.startswith(name) for job, _, _ in JOBS)}
    return sorted(missed | FUNCTIONS.keys() - {function for _, function, _ in JOBS})


def row(root, job, function, size):
    costs, within = [], []
    for n in (1, 10) if size or job.startswith("init") else (1,):
        folder, alone = root / f"x{n}", {**os.environ, "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
        costs.append(cost("-c", CHILD, FUNCTIONS.get(function, ""), job.replace("{n}", str(n)), cwd=folder, env=alone))
        within.append(float((folder / f"spent-{function}.txt").read_text()))

    def both(numbers, form):
        return " → ".join(format(number, form) for number in numbers[: 2 if size else 1])

    typed, named = job.split(), 1 + job.startswith(("events", "regions"))
    words = [*typed[:named], *(it for it in typed[named:] if it in SHOWN)]
    cells = ["" if "(" in job else f"`{' '.join(words)}`", function and f"`{function}`", size]
    cells += [both([it.cpu_seconds for it in costs], ".2f"), function and both(within, ".3f")]
    cells += [f"{within[1] / within[0]:.1f}" if size else "", both([it.mebibytes for it in costs], ".0f")]
    return f"| {' | '.join(cells)} |"


def main(root, words):
    if missed := unmeasured():
        raise SystemExit(f"JOBS lacks {', '.join(missed)}.")
    for package in PACKAGES:  # as pip does, or an editable install may compile its source in every process
        compileall.compile_dir(package.__path__[0], quiet=1)
    for n in (1, 10):
        if not (root / f"x{n}").exists():
            write_inputs(root / f"x{n}", n, list(demo_clip()))
    print("| Command | Function | Small input | CPU s | In the function | Growth | Peak MiB |\n" + "|---" * 7 + "|")
    for job in JOBS:
        if not words or any(word in " ".join(job) for word in words):
            print(row(root, *job), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.keep or Path(scratch), given.words)
