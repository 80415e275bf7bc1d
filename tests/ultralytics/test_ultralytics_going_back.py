import pytest

from support.going_back import there_and_back
from support.shared import fly_frame


@pytest.mark.parametrize("case", ["yolo11n", "yolo11n-obb", "yolo26n end to end", "rtdetr"])
def test_yoru_explain_can_use_the_project(case, model_of, tmp_path):
    record = there_and_back(model_of(case), fly_frame("two-flies"), tmp_path)
    assert record["options"] == {"conf_thresh": 0.25, "iou_thresh": 0.45}
