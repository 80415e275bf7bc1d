"""Which runs count as made in the same way."""

import json

import pytest

import whybox
from support import wings
from whybox.study.run_settings import first_of_each, settings_of
from whybox_study import stats


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two equal regions runs, of which the first is stored as it was before some of its settings existed."""
    model = wings.detector(wing=0.5)
    study = wings.project(tmp_path_factory.mktemp("settings"), model, videos=2, frames=1)
    older = wings.regions(study, model)
    newer = wings.regions(study, model, batch_size=2)
    path = older.folder / "config.json"
    config = json.loads(path.read_text("utf-8"))
    for stored in (config["method_config"], config["request"]["method_config"]):
        del stored["find_animal"], stored["lost_as_zero"]
    path.write_text(json.dumps(config), "utf-8")
    return whybox.Run.open(study, older.run_id), newer, wings.regions(study, model, baseline="image_mean")


def test_a_setting_that_an_older_run_lacks_has_the_value_that_its_absence_stands_for(runs):
    older, newer, other_fill = runs
    assert settings_of(older)["find_animal"] is False  # not today's default
    assert settings_of(older)["lost_as_zero"] is True
    assert settings_of(older) == settings_of(newer)
    assert first_of_each(runs) == [older, other_fill]


def test_a_comparison_warns_only_of_settings_that_differ(runs):
    older, newer, other_fill = runs
    assert "differ in their settings" not in " ".join(stats(newer, compare=older.run_id).warnings)
    assert "differ in their settings (baseline)" in " ".join(stats(other_fill, compare=older.run_id).warnings)


def test_a_method_that_is_not_installed_keeps_its_stored_settings(runs):
    run = whybox.Run.open(runs[0].folder)
    run.config["method"] = "removed"
    assert "find_animal" not in settings_of(run)
    assert settings_of(run)["baseline.kind"] == "floor"
