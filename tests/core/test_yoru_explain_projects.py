"""Projects that go to YORU-Explain, and those that come from it. Each family's own tests have its real models."""

import json
import os

import pytest

import whybox
from support import toy, yoru_explain
from support.going_back import there_and_back
from support.study import cli, outcomes, refusal
from support.toy_study import start
from whybox.demo._project import DETECTOR
from whybox.demo.scene import demo_clip
from whybox.study._current_run import current_run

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


@pytest.fixture
def two_of_each(study):
    """ev-0001 is of src-001 and mdl-001, and ev-0002 of src-002 and mdl-002. Gives a run of both with mdl-001."""
    start(study, "a.avi", "b.avi")
    for video, conf in (("a.avi", 0.25), ("b.avi", 0.5)):
        whybox.pick_events("study", video=video, conf=conf, class_=0, count=1, scan=1)
    return study.again(model="mdl-001")


def remove(study, kind, place):
    with study.editing_json() as document:
        document["removed"] = {"sources": [], "models": [], kind: [document[kind].pop(place)]}


def test_the_events_of_a_removed_video_are_out_of_the_study(study, two_of_each):
    remove(study, "sources", 1)
    assert "project.json lacks" not in cli("doctor study").output
    assert list(whybox.Standing(two_of_each).left_out()) == ["ev-0002"]
    said = []
    run = study.again(tell=said.append)
    assert run.ok and run.config["events"] == ["ev-0001"] and not whybox.Standing(run).shortfalls()
    assert "1 event whose video or image was removed" in said[0]
    named = study.again(events="ev-0002")
    assert outcomes(named) == ["missing_data"] and "src-002, which was removed" in named.results[0]["message"]
    assert [it.source_id for it in whybox.add_files("study", "b.avi").sources] == ["src-003"]
    assert [it.event_id for it in whybox.remove_events("study", video="src-002")] == ["ev-0002"]


def test_the_events_of_a_removed_model_are_explained_only_with_a_given_one(study, two_of_each):
    remove(study, "models", 0)
    assert "project.json lacks" not in cli("doctor study").output
    said = []
    assert study.again(tell=said.append).config["events"] == ["ev-0002"]
    assert any("1 event whose model was removed" in sentence for sentence in said)
    for asked in ({"detected_by": "mdl-001"}, {"config": two_of_each}):
        with refusal("missing_data", "mdl-001 was removed from the project, which now has mdl-002"):
            study.again(**asked)
    assert outcomes(study.again(detected_by="mdl-001", model="mdl-002")) == ["ok"]
    assert whybox.Run.open(two_of_each.folder).map("ev-0001") is not None
    assert [it.model_id for it in whybox.add_files("study", study.weights, conf=0.25).models] == ["mdl-003"]


def test_the_two_runs_of_one_action_have_the_same_time(study):
    runs = [study.explain(), study.explain(method="gradcam")]
    for run in runs:
        manifest = {**run.manifest, "created": runs[0].manifest["created"]}
        (run.folder / "manifest.json").write_text(json.dumps(manifest), "utf-8")
        os.utime(run.folder / "config.json", (1e9, 1e9))
    assert len(whybox.Run.all("study")) == 2
    for run in runs:
        assert current_run("study", prefer=run.config["method"]).run_id == run.run_id
