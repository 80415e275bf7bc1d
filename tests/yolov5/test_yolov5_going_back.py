import pytest

import whybox
from support.going_back import there_and_back
from support.shared import fly_frame
from whybox.store.records import load_recorded_model

SWITCHES = [
    {name: not field.default} for name, field in whybox.ModelOptions.model_fields.items() if field.annotation is bool
]


@pytest.mark.parametrize("options", [*SWITCHES, {"imgsz": 480, "max_det": 9, "tile": 480}], ids=str)
def test_yoru_explain_can_use_the_project_whatever_the_options(flies, tmp_path, options):
    model = whybox.load_model(flies / "models" / "yolov5n.pt", device="cpu", rgb=True, **options)
    record = there_and_back(model, fly_frame("two-flies"), tmp_path)
    assert record["options"] == {"conf_thresh": 0.25, "iou_thresh": 0.45, "rgb_input": True}
    reopened = load_recorded_model(whybox.Project.open(tmp_path / "study").models["mdl-001"], device="cpu")
    assert reopened.settings() == model.settings()
