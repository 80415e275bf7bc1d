"""The advice of `stats`, `figure` and `report` reaches a front end as data."""

import pytest

from support import toy, wings
from whybox.errors import Message, Remedy
from whybox_study import add_region, figure, report, stats


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A regions run that is out of date, and maps that do not reach the arena."""
    model = wings.detector(wing=0.5)
    study = wings.project(tmp_path_factory.mktemp("remedies"), model, frames=1)
    made = wings.regions(study, model), wings.occlusion(study, model, "box")
    add_region(study, "lamp", circle=(50, 10, 4), replace=True)
    return made


def actions(sentences):
    return [text.remedy.action for text in sentences if isinstance(text, Message) and text.remedy]


def test_a_warning_about_a_further_run_keeps_its_remedy(runs):
    regions, maps = runs
    assert "run_method" in actions(stats(regions).to_json()["warnings"])
    document = report(maps.folder.parent.parent, run=[maps.run_id, regions.run_id]).to_json()
    assert "run_method" in actions(text for text in document["warnings"] if text.startswith("About the regions run"))
    assert document["verdicts"][0]["text"].remedy.settings == ["method", "region"]


def test_the_record_of_figures_keeps_each_remedy(runs):
    made = figure(runs[0], only=["regions", "tracks"], formats="svg")
    record = toy.read_json(made.folder / "figures.json")
    stored = {row["message"]: Message(row["cause"], Remedy.from_json(row["remedy"])) for row in record["remedies"]}
    assert all(whole == rebuilt for whole, rebuilt in stored.items())
    assert actions([stored[record["out_of_date"][0]], stored[record["skipped"]["tracks"]]]) == [
        "run_method",
        "pick_frames",
    ]
