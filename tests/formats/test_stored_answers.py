"""The validated study of 0.2.0 opens whole. It has 6 videos of 4 frames, each with a red and a blue animal.

The labels lack the blue one on each video's first frame, and the detector finds all 48.
"""

import shutil

import pytest

import whybox
import whybox_study
from support.formats import FROZEN
from whybox.study.kept import kept_results
from whybox_behaviour import Sample
from whybox_evaluation import labelled_folders, open_evaluation


@pytest.fixture
def study(tmp_path):
    folder = shutil.copytree(FROZEN / "0.2.0" / "validated", tmp_path / "moved") / "study"
    whybox.relink(folder)
    return folder


def test_the_evaluation_gives_its_errors_without_the_model(study):
    (kept,) = kept_results(study, "evaluation")
    evaluation = open_evaluation(kept)
    for figures in (kept.document(), evaluation.to_json()):
        assert (figures["images"], figures["labels"], figures["correct"]) == (24, 42, 42)
    assert len(evaluation.errors) == 6
    assert (24, 24) in [folder.counts() for folder in labelled_folders(study)]


def test_the_robustness_test_and_the_read_outs(study):
    (robustness,) = kept_results(study, "robustness")
    (dark,) = (row for row in robustness.document()["results"] if row["strength"] == 0.5)
    assert dark["precision"] == pytest.approx(42 / (48 + 3 * 24))
    (read_outs,) = kept_results(study, "behaviour")
    overall = read_outs.document()["classes"]["青"]["overall"]
    assert (overall["detector"], overall["corrected"]) == pytest.approx((1, 3 / 4))


def test_the_marks_the_answers_and_the_names(study):
    sample = Sample(study / "behaviour" / "sample-red")
    assert [frame.answer for frame in sample.frames] == [True, False, *[None] * 18]
    assert whybox_study.list_answers(study) == {"ev-0001": True}
    assert whybox.Project.open(study).shown_name("mdl-001") == "最初の"


def test_a_removal_can_still_be_undone(study):
    assert "ev-0002" not in whybox.Project.open(study).events
    whybox.undo_removal(study)
    assert "ev-0002" in whybox.Project.open(study).events


def test_the_report_is_known_as_whyboxs_own(study):
    (report,) = whybox.list_reports(study)
    assert report.fingerprint
    assert "failed" not in [question.state for question in whybox.five_questions(study).questions]
