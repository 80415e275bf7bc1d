import pytest

import whybox
from support.going_back import there_and_back
from support.shared import fly_frame
from support.torchvision_models import small_detector


def test_yoru_explain_can_use_the_project(model, tmp_path):
    assert there_and_back(model, fly_frame("two-flies"), tmp_path)["adapter"] == "yoru-torchvision"


def test_a_held_proposal_gives_its_score_afterwards(tmp_path):
    model, frame = whybox.load_model(small_detector("fasterrcnn"), device="cpu"), fly_frame("two-flies")
    there_and_back(model, frame, tmp_path)
    stored = whybox.list_events(tmp_path / "study")[0].detection
    assert any(side % 1 for side in stored.candidate.locator["proposal_box"])
    assert model.adapter.predict([frame], stored)[0].held.score == pytest.approx(stored.score, abs=1e-5)
