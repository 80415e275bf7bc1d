"""Projects as released versions wrote them. For a new release, `freeze` one more; never change an old one."""

import os
import platform
import shutil
from pathlib import Path
from unittest import mock

import whybox
import whybox_behaviour
import whybox_evaluation
import whybox_saliency
import whybox_study
from support import spots, toy, toy_study
from support.study import QUICK
from whybox.questions import Support

FROZEN = Path(__file__).parents[1] / "formats"


def thaw(folder, version="0.1.0"):
    """A copy of a frozen study, whose project knows where its files are now."""
    shutil.copytree(FROZEN / version, folder)
    assert {state.status for state in whybox.relink(folder / "study")} == {"moved"}
    return folder


def registry():
    made = toy.registry()
    made.register(whybox_study, "study")
    made.register(whybox_saliency, "saliency")
    made.register(whybox_evaluation, "evaluation")
    made.register(whybox_behaviour, "behaviour")
    return made


def _validated_study(folder):
    """A second study, with all five answers. Its labels lack the blue animal on each video's first frame."""
    spots.write_videos(folder / "videos", folder / "labels", frames=4)
    for path in folder.glob("labels/*_0.txt"):
        path.write_text(path.read_text().splitlines()[0])
    model = whybox.load_model(spots.brittle, class_names=["red", "青"])
    model.sha256 = "0" * 64
    study = folder / "study"
    with (
        mock.patch("whybox.study.lookup._EVENTS_OF_A_CLASS", 6),
        mock.patch("whybox_evaluation.answers.robustness._CHANGES", {"brightness": (0.5, 0.8)}),
        mock.patch("whybox.questions._report._support", lambda *arguments: Support()),  # a megabyte of pictures
    ):
        whybox.validate(study, folder / "videos", model=model, labels=folder / "labels", random_labels=True)
    whybox_evaluation.grab(min(folder.glob("videos/*")), folder / "chosen", count=1, model=model)
    sample = whybox_behaviour.draw_sample(whybox_behaviour.load_detections(study, model=model), "red", 20)
    sample.mark(1, True)
    sample.mark(2, False)
    whybox.rename(study, "mdl-001", "最初の")
    whybox_study.answer(study, ["ev-0001"], True)
    whybox.remove(study, ["ev-0002"])


def freeze(folder):
    """Write a study with every kind of record. Its paths are stored, so give a new `folder` with a neutral name."""
    folder.mkdir(parents=True)
    os.chdir(folder)
    toy_study.write_video(Path("clip.avi"), frames=3, v_flip=True)
    toy.write_image(Path("ハエ.png"), toy.scene())
    toy.write_weights(Path("paint.toy"), names=toy_study.NAMES)
    toy_study.write_table("clip.csv", toy_study.true_rows(3))
    live = [[8, 8, 16, 16, 0.875, 0, toy_study.NAMES[0], 0.04, 12, 12, 8, 8, 0]]
    toy_study.write_table("clip_detect.csv", live, toy_study.REALTIME)
    toy_study.write_table("clip_log.csv", [[n, n * 0.04] for n in range(3)], "frame,total_time")
    toy_study.write_table("animals.csv", [["clip", "m1", "wt"]], "video,unit_id,group")
    toy_study.write_table("headings.csv", [[2, 90, 11.5, 19.5]], "frame,heading_deg,x,y")
    with (
        mock.patch.object(whybox.Registry, "discover", registry),
        mock.patch.object(platform, "platform", lambda: "Linux"),
    ):
        whybox.init_project("study")
        whybox.add_files("study", [".", "paint.toy"], units="animals.csv")
        whybox.import_events("study", "clip.csv", frames=2, note="=1+1")
        whybox.remove_events("study", "ev-0002")
        model = whybox.load_model("paint.toy")
        miss = model.candidate_at(toy.scene(), toy.FAINT_BOX, 0)
        whybox.add_detections(model, "study", "ハエ.png", 0, [miss])
        whybox.run("study", **QUICK)
        whybox_study.add_region("study", "翅", kind="target", polygon=[(8, 12), (16, 12), (16, 16), (8, 16)])
        whybox_study.add_region("study", "rim", ring=(24, 16, 20, 23), video="clip.avi")
        whybox_study.add_region("study", "head", circle=(6, 0, 2), follows="heading", event="ev-0001")
        whybox_study.attach_tracks("study", "headings.csv", video="clip.avi")
        whybox_study.attach_background("study", "ハエ.png", video="ハエ.png")
        regions = whybox.run("study", method="regions", previews=False, shapley=False)
        whybox_study.stats("study", out=f"study/stats/{regions.run_id}")
        whybox_study.figure("study", only=["regions"], formats=["pdf"])
        gradcam = whybox.run("study", method="gradcam", previews=False, limit=1)
        whybox_saliency.check("study", gradcam.run_id)
        _validated_study(Path("validated"))
    made_again = shutil.ignore_patterns("index", "previews", "*.lock")
    shutil.copytree(folder, FROZEN / whybox.Run.open("study").manifest["software"]["whybox"], ignore=made_again)
