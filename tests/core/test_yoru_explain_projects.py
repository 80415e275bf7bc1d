"""Projects that go to YORU-Explain, and those that come from it. Each family's own tests have its real models."""

import json

import pytest

import whybox
from support import toy, yoru_explain
from support.going_back import there_and_back
from support.study import cli, refusal
from whybox.demo._project import DETECTOR
from whybox.demo.scene import demo_clip

ODD_LOCATOR = {"row": 1, "box": [0.1, 2.5], "scale": 0.75, "a=b 翅": {"x": "y=z"}, "rank": None, "first": True}


class Located(toy.Paint):
    def locate(self, index, transform):
        return ODD_LOCATOR

    def stored_options(self):
        return {**super().stored_options(), "rgb_input": True, "of_a_plugin": 3}


def test_any_locator_and_any_option_come_back_whole(tmp_path):
    record = there_and_back(toy.live(Located()), toy.scene(), tmp_path)
    assert record["whybox_options"] == {"rgb_input": True, "of_a_plugin": 3}
    assert whybox.list_events(tmp_path / "study")[0].detection.candidate.locator["first"] is True


@pytest.mark.parametrize("options", [{}, {"tile": 300, "max_det": 7}])
def test_an_onnx_model(tmp_path, options):
    record = there_and_back(whybox.load_model(DETECTOR, **options), next(iter(demo_clip())).image, tmp_path)
    assert record.get("whybox_options", {}).keys() >= options.keys()
    assert ("whybox_options" in record) == bool(options)


def test_a_project_of_an_earlier_release_means_the_same_and_is_mended_when_it_is_saved(study):
    first = study.explain(whybox.load_model(study.weights, tile=(32, 48)), detection=0, baseline="constant")
    locator = {"tile": 1, "tile_xyxy": [0, 0, 48, 32], "row": 0}
    options = {"conf_thresh": 0.25, "iou_thresh": 0.45, "tile": [32, 48], "tile_overlap": 0.2}
    study.edit_events(candidate_locator=json.dumps(locator))
    with study.editing_json() as document:
        document["models"][0].pop("whybox_options")
        document["models"][0]["options"] = options
    with pytest.raises(AssertionError):
        yoru_explain.open_and_save(study.project)

    def meaning():
        project = whybox.Project.open(study.project)
        return project.models["mdl-001"].options, project.events["ev-0001"].detection.candidate.locator

    assert meaning() == (options, locator)
    assert cli("init study").exit_code == 0
    assert yoru_explain.open_and_save(study.project) == 1
    assert meaning() == (options, locator)
    assert study.again(baseline="constant").results[0]["cached_from"] == first.run_id
    assert list(whybox.Project.open(study.project).models) == ["mdl-001"]


def test_our_keys_are_refused_by_name_if_they_are_damaged(study):
    study.explain()
    study.edit_events(candidate_locator='{"whybox:box=[1, 2": 0}')
    with refusal("invalid_config", "candidate_locator"):
        whybox.Project.open(study.project)
    with study.editing_json() as document:
        document["models"][0]["whybox_options"] = ["tile"]
    with refusal("invalid_config", "models.0.whybox_options is wrong"):
        whybox.Project.open(study.project)
