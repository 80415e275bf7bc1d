"""How faithful occlusion's map is with each baseline, and how much of it lies on the fly.

    python benchmarks/baselines.py [--models NAME ...] [--views VIEW ...] [--detections N] [--compared N]

Every result is saved as it comes, so a second run does only what is missing. Delete the file of results after
changing a baseline.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from fly_models import BUILT, FLIES

import whybox
from saliency import Results, map_of
from support import fly_maps
from whybox.arena import floor_colour
from whybox.geometry import pixel_rect
from whybox_saliency.faithfulness import controls, measure

MODELS = ("yolov5n", "yolov8n", "yolo11n")
DEFAULT, PINK, MEAN = "occlusion", "occlusion:baseline=constant", "occlusion:baseline=image_mean"
EVERYWHERE = "the floor's colour outside the arena too"
VIEWS = {"as filmed": None, "black from 60 px": 60, "black from 8 px": 8}
"""How far beyond the arena's rim the black surround begins."""
COMPARED = {"as filmed": (PINK, MEAN), "black from 60 px": (), "black from 8 px": (MEAN, EVERYWHERE)}
NEAR = 16
"""A fly is at the rim if the surround is within so many pixels of its labelled box."""


def cases(model, beyond_rim):
    """One detection on a labelled fly for each frame, in a seeded order. Every sixth frame was kept for the design."""
    paths, generator = fly_maps.labelled_frames(), np.random.default_rng(0)
    for index in generator.permutation(len(paths)).tolist():
        if index % 6 == 5:
            continue
        frame = fly_maps.read_frame(paths[index])
        labels = fly_maps.read_boxes(paths[index].with_suffix(".txt"), frame.shape)
        if beyond_rim is not None:
            frame = fly_maps.with_black_surround(frame, beyond_rim)
        if flies := [found for found in model.detect(frame) if fly_maps.label_of(found, labels) is not None]:
            target = flies[generator.integers(len(flies))]
            yield index, frame, target, fly_maps.label_of(target, labels)


def judge(model, frame, target, label, method):
    if method == EVERYWHERE:
        colour = floor_colour(frame, target, model.detect(frame))
        method = f"{PINK}:baseline_value={','.join(map(str, colour))}"
    maps = {"faithfulness": map_of(model, frame, target, method)}
    if method == DEFAULT:
        maps["centre"] = controls(target, frame.shape)["centre"]
    curves = measure(model, frame, target, maps, ["mean"])["mean"]
    x0, y0, x1, y1 = pixel_rect(label + np.array([-NEAR, -NEAR, NEAR, NEAR]), frame.shape)
    return {
        **{name: each.faithfulness for name, each in curves.items()},
        "on_fly": fly_maps.share_on(maps["faithfulness"], label),
        "at_rim": bool((frame[y0:y1, x0:x1] == 0).all(axis=2).mean() > 0.01),
    }


def table_row(about, rows):
    shares = np.array([row["on_fly"] for row in rows])
    at_rim = [row["on_fly"] for row in rows if row["at_rim"]]
    cells = [
        len(rows),
        f"{np.mean([row['faithfulness'] for row in rows]):.2f}",
        f"{np.mean([row['centre'] for row in rows]):.2f}" if "centre" in rows[0] else "",
        f"{shares.mean():.0%}",
        int((shares < 0.7).sum()),
        f"{np.mean(at_rim):.0%} of {len(at_rim)}" if at_rim else "",
    ]
    return f"| {' | '.join(map(str, [*about, *cells]))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=VIEWS)
    parser.add_argument("--detections", type=int, default=40, help="for the default baseline; half with a surround")
    parser.add_argument("--compared", type=int, default=8, help="for the other baselines")
    parser.add_argument("--results", type=Path, default=BUILT / "baselines.jsonl")
    arguments = parser.parse_args()
    saved = Results(arguments.results, whybox.Registry.discover().all("explainers"))
    print("| Model | Frames | Method | n | Faithfulness | `centre` | On the fly | Maps under 70% | At the rim |")
    print("|---" * 9 + "|")
    for name, view in itertools.product(arguments.models, arguments.views):
        loaded = whybox.load_model(FLIES / "models" / f"{name}.pt", fp32=True)
        count = arguments.detections if VIEWS[view] is None else arguments.detections // 2
        chosen = list(itertools.islice(cases(loaded, VIEWS[view]), count))
        for each in (DEFAULT, *COMPARED[view]):
            some = chosen if each == DEFAULT else chosen[: arguments.compared]
            for number, *case in some:
                if number not in saved.of(name, each, view):
                    saved.add(name, each, view, index=number, value=judge(loaded, *case, each))
            if some:
                done = saved.of(name, each, view)
                print(table_row((name, view, each), [done[number] for number, *_ in some]), flush=True)
