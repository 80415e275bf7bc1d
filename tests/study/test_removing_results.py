"""Regions, statistics and figures go with what they belong to, and come back with it."""

import pytest

import whybox
from support import toy
from support.study import Study, cli, refusal
from support.toy_study import start
from whybox.registry import installed
from whybox_study import add_region, list_regions, remove_region


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The toys, beside the installed plugins."""
    monkeypatch.chdir(tmp_path)
    installed.cache_clear()
    installed().register(toy.toy_plugin, "toy")
    yield Study(tmp_path.resolve())
    installed.cache_clear()


@pytest.fixture
def run(study):
    start(study, "a.avi", "b.avi")
    whybox.pick_events("study", class_=0, count=2, per="video", scan=4)
    add_region("study", "lamp", circle=(4, 4, 3))
    add_region("study", "food", circle=(9, 9, 3), video="a.avi")
    add_region("study", "wing", circle=(9, 9, 3), event="ev-0003", kind="target")
    return study.again()


def names():
    return sorted(region.name for region in list_regions("study"))


def test_regions_go_with_their_video_or_event_and_come_back(run):
    assert whybox.remove("study", "a.avi").summary == "the video a.avi, with 2 events and 1 region"
    whybox.remove_events("study", "ev-0003")
    remove_region("study", "lamp")
    assert names() == []
    add_region("study", "lamp", circle=(5, 5, 3))
    with refusal("invalid_config", "newer region lamp for all videos"):
        whybox.undo_removal("study")
    remove_region("study", "lamp")
    for removal_id in ("rm-001", "rm-002", "rm-003"):
        whybox.undo_removal("study", removal_id)
    assert names() == ["food", "lamp", "wing"]
    assert list_regions("study", video="b.avi")[0].circle == (4, 4, 3)


def test_the_entries_of_a_video_that_was_left_out_wait_in_the_file(study, run):
    with study.editing_json() as document:
        document["sources"][0]["left_out"] = True
    add_region("study", "door", circle=(20, 20, 3))
    assert names() == ["door", "lamp", "wing"]
    whybox.undo_removal("study")
    assert "food" in names()


def test_statistics_count_no_removed_video_and_go_with_their_run(study, run):
    assert cli("stats study").exit_code == 0
    record = study.project / "stats" / run.run_id / "stats.json"
    assert [item.kind for item in whybox.plan_removal("study", "a.avi").affected] == ["run", "statistics folder"]
    whybox.remove("study", "a.avi")
    assert whybox.Standing(run).changes_since(toy.read_json(record)["made_from"])
    assert cli("stats study").exit_code == 0
    assert whybox.Standing(run).changes_since(toy.read_json(record)["made_from"]) == []
    assert {row["event_id"] for row in toy.read_rows(record.with_name("per_event.csv"))} == {"ev-0003", "ev-0004"}
    whybox.remove("study", run.run_id)
    assert not record.exists()
    whybox.undo_removal("study")
    assert record.exists()
