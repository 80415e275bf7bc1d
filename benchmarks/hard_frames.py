"""How many of a model's errors the frames of `grab --model` hold, against frames that are drawn at random.

    python benchmarks/hard_frames.py

An error is a false positive or a miss against the labels of the real arenas. The weights of the doubt were chosen on
other frames, those of `labelled`.
"""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from fly_models import FLIES, labelled_arenas, load

from whybox_evaluation import evaluate, grab

CASES = (["yolov5n"], ["yolov8n"], ["yolo11n"], ["yolov5n", "yolo11n"])


def compare(names, folder, scratch):
    models = [load(name) for name in names]
    errors = Counter(error.image for error in evaluate(folder, model=models[0]).errors)
    by_video = defaultdict(list)
    for image in folder.glob("*.png"):
        by_video[image.stem.rpartition("_")[0]].append(errors[image.name])
    for count in (1, 2, 3):
        files = grab(FLIES / "arenas" / "videos", tempfile.mkdtemp(dir=scratch), model=models, count=count).files
        held = sum(errors[file.name] for file in files)
        by_chance = sum(count * np.mean(counts) for counts in by_video.values())
        at_most = sum(sum(sorted(counts)[-count:]) for counts in by_video.values())
        cells = [" with ".join(names), count, held, f"{by_chance:.1f}", f"{held / by_chance:.1f}×", at_most]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    print("| Model | Frames of each video | Errors in them | In random frames | Ratio | At most |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = labelled_arenas(Path(scratch, "frames"))
        for names in CASES:
            compare(names, folder, scratch)
