"""A study whose every number can be worked out by hand: painted animals, and detectors that count pixels."""

import numpy as np

import whybox
import whybox_study
from support import toy

NAME = "<b>=1+1"
BOX, WING, BODY, LAMP = (16, 24, 32, 40), np.s_[24:32, 16:24], np.s_[32:40, 16:32], np.s_[0:8, 88:96]
RIVAL_BOX, RIVAL = (60, 40, 76, 56), np.s_[40:56, 60:76]
BLUE, WHITE = (255, 0, 0), (255, 255, 255)


def wing_share(video, frame):
    return (8 - video % 3 - frame % 2) / 8


def scene(video, frame):
    """96×64. The floor has a faint grain, so that hiding it changes pixels."""
    picture = np.random.default_rng((video, frame)).integers(90, 110, (64, 96, 1), np.uint8).repeat(3, axis=2)
    picture[24 : 24 + round(8 * wing_share(video, frame)), 16:24] = toy.RED
    picture[BODY], picture[LAMP], picture[RIVAL] = toy.GREEN, WHITE, BLUE
    return picture


def detector(wing=0.0, body=0.25, lamp=0.0, rival=0.0):
    """The target's score is 0.25, plus each weight times the share of that thing that is seen."""

    def detect(frame):
        things = ((wing, WING, toy.RED), (body, BODY, toy.GREEN), (lamp, LAMP, WHITE), (rival, RIVAL, BLUE))
        score = 0.25 + sum(weight * (frame[place] == colour).all(axis=2).mean() for weight, place, colour in things)
        return [(*BOX, score, 0), (*RIVAL_BOX, 0.2, 1)]

    return whybox.load_model(detect, class_names=[NAME, "rival"], conf=0.1)


def project(root, model, videos=6, frames=2):
    """`root/study`, with the target on each frame of each video as an event, and the regions wing and lamp."""
    study = root / "study"
    whybox.init_project(study)
    clips = [toy.write_clip(root / f"fly{n}.avi", [scene(n, it) for it in range(frames)]) for n in range(videos)]
    whybox.add_files(study, clips)
    for n, clip in enumerate(clips):
        for frame in range(frames):
            whybox.add_detections(model, study, clip, frame, model.detect(scene(n, frame))[:1], purpose="drawn")
    whybox_study.add_region(study, "wing", kind="target", polygon=[(16, 24), (24, 24), (24, 32), (16, 32)])
    whybox_study.add_region(study, "lamp", polygon=[(88, 0), (96, 0), (96, 8), (88, 8)])
    return study


def regions(study, model, **options):
    """The target is the whole box, since these detectors report it at one place whatever they see."""
    settings = {"shapley": False, "find_animal": False, **options}
    return whybox.run(study, model=model, method="regions", previews=False, **settings)


def occlusion(study, model, region="full"):
    return whybox.run(study, model=model, patch_size=8, stride=8, region=region, context_scale=2, previews=False)
