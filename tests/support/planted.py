"""Detectors whose cue is known, each with its recordings, and a whole study of one."""

import dataclasses
from collections.abc import Callable

import cv2
import numpy as np

import whybox
import whybox_study
from support import planted_worlds as worlds
from whybox_study.figures.video import write_video
from whybox_study.tutorial.recordings import LAMP, SIZE

CLASSES = ["walking", "wing_extension"]
CLEARED = ("animal", "part")


@dataclasses.dataclass(frozen=True)
class Case:
    """`detector` is a function of a frame, or `Trained`. `right` has the codes that are true of it."""

    name: str
    world: Callable
    detector: Callable
    right: tuple = CLEARED
    stills: int = 0
    """Of each recording, so many frames are saved as images, in place of its video."""
    labelled: bool = False
    recordings: int = 8

    @property
    def honest(self):
        return self.right == CLEARED


def grey(frame):
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def level(frame):
    """The floor's brightness."""
    return np.median(grey(frame)[::5, ::5])


def bodies(frame):
    """The box, centre and mask of each dark body, the largest first. The lamp's corner is passed over."""
    dark = (grey(frame) < 0.58 * level(frame)).astype(np.uint8)
    dark[:44, :44] = 0
    solid = cv2.morphologyEx(cv2.morphologyEx(dark, cv2.MORPH_CLOSE, np.ones((3, 3))), cv2.MORPH_OPEN, np.ones((5, 5)))
    count, labels, stats, centres = cv2.connectedComponentsWithStats(solid)
    for label in sorted(range(1, count), key=lambda it: -stats[it, 4]):
        if 120 < stats[label, 4] < 2500:
            x, y = centres[label]
            yield (x - 42, y - 42, x + 42, y + 42), (x, y), labels == label


def window(frame, box):
    x0, y0, x1, y1 = np.clip(box, 0, SIZE).astype(int)
    return frame[y0:y1, x0:x1].astype(int)


def scoring(cue, weight=0.55):
    """It boxes the largest body. `cue(frame, box, centre, mask)` gives 0 to 1, and decides `weight` of the score."""

    def detect(frame):
        found = list(bodies(frame))
        score = 0.9 - weight + weight * float(np.clip(cue(frame, *found[0]), 0, 1)) if found else 0
        return [(*box, score if place == 0 else 0.6, int(place == 0)) for place, (box, *_) in enumerate(found)]

    return detect


def negative(detect):
    return lambda frame: detect(255 - frame)


def boxing(find):
    """It boxes whatever `find(frame)` marks, animal or not."""

    def detect(frame):
        rows, columns = np.nonzero(find(frame))
        return (
            [(columns.min() - 6, rows.min() - 6, columns.max() + 7, rows.max() + 7, 0.8, 1)] if len(rows) > 100 else []
        )

    return detect


def body_size(frame, box, centre, mask):
    return mask.sum() / 300


def wing_spread(frame, box, centre, mask):
    """How far dark pixels lie from the body's long axis."""
    points = np.argwhere(mask)
    across = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    dark = np.argwhere(grey(frame) < 0.5 * level(frame)) - points.mean(axis=0)
    return np.sum((np.abs(dark @ across) > 20) & (np.hypot(*dark.T) < 55)) / 25


def lamp(frame, *_):
    return frame[LAMP[1], LAMP[0], 2] > 235 and frame[LAMP[1] + 11, LAMP[0], 0] < 120


def blue(pixels):
    return pixels[..., 0].astype(int) - pixels[..., 2] > 45


def rim(frame, box, *_):
    return blue(window(frame, np.add(box, (-22, -22, 22, 22)))).sum() / 150


def crumbs(frame, box, *_):
    pixels = window(frame, box)
    return np.sum((pixels[..., 2] - pixels[..., 0] > 60) & (pixels[..., 1] > 185)) / 350


def cast_shadow(frame, box, centre, mask):
    beside = np.roll(mask, worlds.SHADOW[::-1], axis=(0, 1)) & ~cv2.dilate(mask.view(np.uint8), np.ones((9, 9))).view(
        bool
    )
    return 2 * np.mean(grey(frame)[beside] < 0.82 * level(frame)) - 0.6 if beside.any() else 0


def floor_brightness(frame, *_):
    return (level(frame) - 150) / 80


def floor_colour(frame, *_):
    return (np.median(frame[::5, ::5, 2]) - np.median(frame[::5, ::5, 0])) / 40


def upper_place(frame, box, centre, mask):
    return centre[1] < worlds.MIDDLE


def near_the_wall(frame, box, centre, mask):
    return np.hypot(*np.subtract(centre, worlds.MIDDLE)) > 45


def company(frame, *_):
    return len(list(bodies(frame))) > 1


def stain(frame):
    found = np.zeros(frame.shape[:2], bool)
    found[218:240, 100:156] = frame[218:240, 100:156].mean(axis=2) < 0.76 * level(frame)
    return found


def dead_fly(frame):
    found = np.zeros(frame.shape[:2], bool)
    found[200:, :56] = frame[200:, :56].mean(axis=2) < 0.5 * level(frame)
    return found


def class_by_floor(frame):
    return [(*box, 0.85, int(level(frame) > 185)) for box, *_ in list(bodies(frame))[:1]]


@dataclasses.dataclass(frozen=True)
class Trained:
    """The tutorial's network, trained on 16 other recordings of `world`."""

    world: Callable

    def __call__(self, root):
        from whybox_study.tutorial.training import train

        rng = np.random.default_rng(99)
        clips = [self.world(rng) for _ in range(16)]
        frames, poses = ([it for clip in clips for it in getattr(clip, name)] for name in ("frames", "poses"))
        (root / "trained.onnx").write_bytes(train(frames, poses, 0, lambda *_: None))
        return whybox.load_model(root / "trained.onnx")


def many_floors(rng):
    """Nothing but the wing goes with the class."""
    return worlds.walking(rng, worlds.floor(rng, contrast=rng.uniform(0, 1), level=rng.uniform(170, 235)))


def class_only_by_floor(rng):
    """The labels go with the floor, and the wings are out at random. So only the floor can be learnt."""
    clip = worlds.two_labs(rng)
    ground = worlds.floor(rng, level=225 if clip.song[0] else 150)
    shown = [dataclasses.replace(pose, wing_deg=5) for pose in clip.poses]
    return worlds.Clip(worlds.walking(rng, ground, shown).frames, clip.poses)


by_size = scoring(body_size)
HONEST = [
    Case("the body", worlds.walking, by_size),
    Case("the wing, beside a lamp", worlds.with_lamp, scoring(wing_spread)),
    Case("a light animal on a dark floor", worlds.inverted(worlds.walking), negative(by_size)),
    Case("one of two animals", worlds.pair, by_size),
    Case("an animal with a shadow", worlds.side_lit, by_size),
    Case("an animal among crumbs", worlds.with_food, by_size),
    Case("an animal that rests for 70% of the time", worlds.resting(0.7), by_size),
    Case("an animal that never moves", worlds.resting(1), by_size),
    Case("an animal that never moves, with labels", worlds.resting(1), by_size, labelled=True),
    Case("an animal on a yellow floor", worlds.on_agar, by_size),
    Case("an animal that follows the wall", worlds.along_the_wall, by_size),
    Case("an animal that passes a fixed mark", worlds.marked, by_size),
    Case("flickering light", worlds.flickering, by_size),
    Case("a hand-held camera", worlds.hand_held, by_size),
    Case("one still of each arena", worlds.walking, by_size, stills=1),
    Case("six stills of each arena, light animal", worlds.inverted(worlds.walking), negative(by_size), stills=6),
]
GUILTY = [
    Case("a lamp", worlds.with_lamp, scoring(lamp), ("arena",)),
    Case(
        "a lamp, in stills of a light animal", worlds.inverted(worlds.with_lamp), negative(scoring(lamp)), ("arena",), 1
    ),
    Case("the rim", worlds.ringed, scoring(rim), ("arena", "surround")),
    Case("a shadow under the rim", worlds.stained, boxing(stain), ("no_animal",)),
    Case("the animal's shadow", worlds.side_lit, scoring(cast_shadow), ("arena",)),
    Case("the floor inside the box", worlds.with_food, scoring(crumbs), ("arena",)),
    Case("the floor's brightness", worlds.walking, scoring(floor_brightness), ("arena",)),
    Case("the floor's colour", worlds.on_agar, scoring(floor_colour), ("arena",)),
    Case("a class for each floor", worlds.two_labs, class_by_floor, ("arena",), recordings=16),
    Case("the place", worlds.upper_half, scoring(upper_place), ("arena",)),
    Case("nearness to the wall", worlds.along_the_wall, scoring(near_the_wall), ("arena",)),
    Case("the other animal", worlds.pair, scoring(company), ("other_animals",)),
    Case("a fixed mark", worlds.marked, boxing(blue), ("no_animal",)),
    Case("a fixed mark, in stills", worlds.marked, boxing(blue), ("no_animal",), stills=6),
    Case("a fixed mark like the animal", worlds.with_dead_fly, boxing(dead_fly), ("no_animal",)),
]
TRAINED = [
    Case("a network trained on many floors", worlds.walking, Trained(many_floors)),
    Case("a network trained on light animals", worlds.inverted(worlds.walking), Trained(worlds.inverted(many_floors))),
    Case("a network trained with a lamp", worlds.tutorial, Trained(worlds.tutorial), ("arena",)),
    Case(
        "a network trained on two floors", class_only_by_floor, Trained(class_only_by_floor), ("arena",), recordings=16
    ),
]


def make_study(case, root, seed=0, every=1):
    """The project and its model. Each recording gives the best detection on two frames, with song if it has any.

    `every` keeps only each second frame of a recording, or each third, and so on.
    """
    rng, project = np.random.default_rng(seed), root / "study"
    trained = isinstance(case.detector, Trained)
    model = case.detector(root) if trained else whybox.load_model(case.detector, class_names=CLASSES)
    whybox.init_project(project)
    for number in range(case.recordings):
        whole = case.world(rng)
        clip = worlds.Clip(whole.frames[::every], whole.poses[::every])
        noisy = worlds.Clip([_with_noise(frame, rng) for frame in clip.frames], clip.poses)
        singing = np.flatnonzero(clip.song)
        chosen = rng.choice(singing if len(singing) else len(clip.frames), 2, replace=False).tolist()
        for path, index, frame_number in _save(case, root, f"arena{number}", noisy, chosen, project):
            with whybox.open_media(path) as media:
                best = sorted(model.detect(media.read(index).pixels), key=lambda it: (-it.class_id, -it.score))[:1]
            whybox.add_detections(model, project, path, index, best, purpose="drawn")
            if case.labelled:
                _label(root / "labels" / f"arena{number}_{frame_number}.txt", clip.poses[frame_number])
    if case.labelled:
        whybox_study.attach_labels(project, root / "labels")
    return project, model


def _with_noise(frame, rng):
    noise = np.floor(rng.normal(0, 2, frame.shape[:2])).astype(np.int16)
    return cv2.add(frame, cv2.merge([noise] * 3), dtype=cv2.CV_8U)


def _save(case, root, name, clip, chosen, project):
    """For each event: its file, its frame in the file, and its frame in the recording."""
    if not case.stills:
        write_video(root / f"{name}.mp4", clip.frames, 6)
        whybox.add_files(project, [root / f"{name}.mp4"])
        return [(root / f"{name}.mp4", index, index) for index in chosen]
    spread = [int(it) for it in np.linspace(0, len(clip.frames) - 1, case.stills) if it not in chosen]
    numbers = [*chosen, *spread][: case.stills]
    (root / name).mkdir()
    paths = [root / name / f"{name}_{number}.png" for number in numbers]
    for path, number in zip(paths, numbers, strict=True):
        cv2.imwrite(str(path), clip.frames[number])
    whybox.add_files(project, paths)
    return [(path, 0, number) for path, number in zip(paths, numbers, strict=True)][:2]


def _label(path, pose):
    x1, y1, x2, y2 = np.divide(pose.box, SIZE)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"1 {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}\n")


def verdict_of(project, model):
    """Of `wing_extension`, after a regions run with the default settings."""
    from whybox_study.reporting.verdicts import judge

    run = whybox.run(project, model=model, method="regions", previews=False)
    assert run.ok, [row["message"] for row in run.results if row["status"] != "ok"]
    result = whybox_study.stats(project, run=run)
    return next(it for it in judge(result) if it.class_name == CLASSES[1]), result
