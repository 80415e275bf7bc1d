"""How faithful each method's maps are, how much they stray to another animal, and how long they take.

    python benchmarks/saliency.py [--models NAME ...] [--methods NAME[:SETTING=VALUE ...] ...] [--steps STEP ...]

Every result is saved as it comes, under its method's version and settings, so a second run does only what is missing.
Time on an idle machine. Delete the file of results after changing a method without raising its version.
"""

import argparse
import itertools
import json
import statistics
import time
from pathlib import Path

import cv2
import numpy as np
from fly_models import BUILT, FLIES, load
from peers import apart, seconds, vendors_detector
from scipy import stats

import whybox
from whybox.demo._project import DETECTOR
from whybox.demo.scene import random_scene
from whybox.geometry import inside_mask
from whybox_saliency.faithfulness import FILLS, box_area, controls, measure, top_pixels

MODELS = ("yolov5n", "yolo11n", "demo")
CONTROLS = ("centre", "random")
LEADER = "search:baseline=image_mean"
VARIANTS = (
    "occlusion:baseline=constant",
    "occlusion:baseline=image_mean",
    LEADER,
    "drise:baseline=image_mean",
    "integrated-gradients:path_from=mean",
)
NEEDS_INPUT = ("regions",)
DETECTIONS, DRISE_DETECTIONS, TIMED = 50, 10, 3
DISTANT = 40
"""Pixels between the boxes of two animals."""
PLAIN, PLAIN_MASKS, PLAIN_SAMPLE = "plain D-RISE loop", 5000, 200


def cases(name, model, tuning=False):
    """Detections in a seeded order, each with its frame and the distant others of its class.

    Every sixth frame is kept for tuning methods on, and is not in the benchmark.
    """
    if name == "demo":
        pictures = [random_scene(np.random.default_rng(seed)).image for seed in range(60)]
    else:
        pictures = [cv2.imread(str(path)) for path in sorted((FLIES / "labelled").glob("*.jpg"))]
    generator = np.random.default_rng(0)
    for index in generator.permutation(len(pictures)).tolist():
        if (index % 6 == 5) == tuning and (found := model.detect(pictures[index])):
            target = found[generator.integers(len(found))]
            others = [each for each in found if each.class_id == target.class_id and gap(each, target) >= DISTANT]
            yield index, pictures[index], target, others


def gap(one, other):
    return max(max(a.box[axis] - b.box[axis + 2] for axis in (0, 1)) for a, b in ((one, other), (other, one)))


def parse(method):
    name, *pairs = method.split(":")
    return name, dict(pair.split("=") for pair in pairs)


class Results:
    """Rows of a JSON-lines file, by model, method, step and frame."""

    def __init__(self, path, explainers):
        self.path, self.explainers = path, explainers
        path.parent.mkdir(exist_ok=True)
        rows = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
        self.rows = {tuple(key): value for key, value in rows}

    def key(self, model, method, step):
        name, values = parse(method)
        if explainer := self.explainers.get(name):
            method = f"{name} {explainer.version} {explainer.settings(**values).model_dump_json()}"
        return model, method, step

    def of(self, *about):
        wanted = self.key(*about)
        return {key[-1]: value for key, value in self.rows.items() if key[:-1] == wanted}

    def add(self, *about, index, value):
        key = (*self.key(*about), index)
        self.rows[key] = value
        with self.path.open("a") as file:
            print(json.dumps([key, value]), file=file)


class ScoresOnly:
    """A subject whose scorer does not find out whether NMS keeps the target. The maps are the same, and come sooner."""

    def __init__(self, subject):
        self.subject = subject

    def __getattr__(self, name):
        return self.subject.scorer_on() if name == "scorer" else getattr(self.subject, name)


def map_of(model, frame, target, method):
    if method in CONTROLS:
        return controls(target, frame.shape)[method]
    name, values = parse(method)

    class Quick(type(model.registry.get("explainers", name))):
        def explain(self, subject, settings):
            return super().explain(ScoresOnly(subject), settings)

    return whybox.explain(model, frame, target, method=Quick() if name == "occlusion" else name, **values).map


def judge(name, model, methods, results, count):
    for place, (index, frame, target, others) in enumerate(itertools.islice(cases(name, model), count)):
        due = [each for each in methods if index not in results.of(name, each, "faithfulness")]
        due = [each for each in due if place < DRISE_DETECTIONS or name == "demo" or parse(each)[0] != "drise"]
        if not (maps := {method: map_of(model, frame, target, method) for method in due}):
            continue
        curves = measure(model, frame, target, maps)
        for method, values in maps.items():
            row = {fill: curves[fill][method].faithfulness for fill in FILLS}
            if others:
                theirs = np.any([inside_mask(other, frame.shape) for other in others], axis=0)
                row["other"] = float(theirs.ravel()[top_pixels(values, box_area(target))].mean())
            results.add(name, method, "faithfulness", index=index, value=row)


def plain_drise(name, frame):
    """Seconds for 5,000 masks by the vendor's own code, one pass each, from a sample. Matching boxes is left out."""
    detect, generator, (height, width) = vendors_detector(name), np.random.default_rng(0), frame.shape[:2]

    def loop(count):
        total = np.zeros((height, width), np.float32)
        for _ in range(count):
            grid = (generator.random((16, 16)) < 0.5).astype(np.float32)
            mask = cv2.resize(grid, (width * 17 // 16, height * 17 // 16))[:height, :width]
            detect((frame * mask[..., None]).astype(np.uint8))
            total += mask

    loop(2)
    return seconds(lambda: loop(PLAIN_SAMPLE)) * PLAIN_MASKS / PLAIN_SAMPLE


def clock(name, model, methods, results, count):
    """The whole of `whybox.explain`, once the model has been traced and checked."""
    for place, (index, frame, target, _) in enumerate(itertools.islice(cases(name, model), min(count, TIMED))):
        whybox.explain(model, frame, target, region="box", stride=64)
        for method in methods:
            if method in CONTROLS or index in results.of(name, method, "seconds"):
                continue
            if method != PLAIN:
                started, (explainer, values) = time.perf_counter(), parse(method)
                whybox.explain(model, frame, target, method=explainer, **values)
                results.add(name, method, "seconds", index=index, value=time.perf_counter() - started)
            elif name != "demo" and place == 0:
                with apart(plain_drise, name) as loop:  # the yolov5 package's stubs would hide ultralytics
                    results.add(name, method, "seconds", index=index, value=loop(frame))


def lead(ours, theirs, fill):
    """The mean difference on the same detections, with its 95% t interval."""
    gaps = [ours[index][fill] - theirs[index][fill] for index in ours.keys() & theirs.keys()]
    if len(gaps) < 2 or not any(gaps):
        return ""
    return f"{np.mean(gaps):.2f} ± {stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1):.2f}"


def report(name, methods, results, count):
    print(f"\n{name}\n")
    print("| Method | n | Mean fill | Blur fill | `search` leads, mean | blur | On the other animal | Seconds |")
    print("|---" * 8 + "|")
    found = {each: dict(itertools.islice(results.of(name, each, "faithfulness").items(), count)) for each in methods}
    means = {m: [np.mean([row[f] for row in rows.values()]) for f in FILLS] for m, rows in found.items() if rows}
    for method in sorted(methods, key=lambda method: -sum(means.get(method, [-2]))):
        rows, times = found[method], results.of(name, method, "seconds").values()
        strays = [row["other"] for row in rows.values() if "other" in row]
        cells = [
            *([len(rows), *(f"{mean:.2f}" for mean in means[method])] if rows else [""] * 3),
            *(lead(results.of(name, LEADER, "faithfulness"), rows, fill) for fill in FILLS),
            f"{np.mean(strays):.0%} of {len(strays)}" if strays else "",
            f"{statistics.median(times):.3g}" if times else "",
        ]
        if rows or times:
            print("|", " | ".join(map(str, [method, *cells])), "|", flush=True)


if __name__ == "__main__":
    installed = whybox.Registry.discover().all("explainers")
    everything = [*(name for name in installed if name not in NEEDS_INPUT), *VARIANTS, *CONTROLS, PLAIN]
    steps = {"faithfulness": judge, "seconds": clock}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--methods", nargs="+", default=everything)
    parser.add_argument("--steps", nargs="*", choices=steps, default=steps, help="none prints the tables alone")
    parser.add_argument("--detections", type=int, default=DETECTIONS)
    parser.add_argument("--results", type=Path, default=BUILT / "saliency.jsonl")
    arguments = parser.parse_args()
    saved = Results(arguments.results, installed)
    for each in arguments.models:
        for step in arguments.steps:
            loaded = whybox.load_model(DETECTOR) if each == "demo" else load(each)
            usable = [
                method
                for method in arguments.methods
                if not (loaded.adapter.no_gradients and getattr(installed.get(parse(method)[0]), "needs_gradients", 0))
                and (method != PLAIN or step == "seconds")
            ]
            steps[step](each, loaded, usable, saved, arguments.detections)
        report(each, arguments.methods, saved, arguments.detections)
