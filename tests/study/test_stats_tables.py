"""`whybox stats` on real runs of detectors that count pixels."""

import csv
import json
import re
import shutil

import numpy as np
import pytest

import whybox
from support import toy, wings
from support.study import cli, refusal
from whybox_study import add_region, remove_region, stats
from whybox_study.reporting import methods
from whybox_study.statistics.sample import Sample

WING = [0.5 * np.mean([wings.wing_share(video, frame) for frame in (0, 1)]) for video in range(6)]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    model = wings.detector(wing=0.5)
    study = wings.project(tmp_path_factory.mktemp("wings"), model)
    runs = {"wing": wings.regions(study, model, shapley=True), "map": wings.occlusion(study, model)}
    runs["lamp"] = wings.regions(study, wings.detector(lamp=0.5), limit=11)
    return study, {name: run.run_id for name, run in runs.items()}


@pytest.fixture
def study(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "study")


def pooled(result, region, measure):
    (row,) = (row for row in result.groups if (row.group, row.region, row.measure) == ("all", region, measure))
    return row


def table(path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    return path


def test_a_regions_run_by_hand(made):
    result = stats(made[0])
    assert (result.run.run_id, result.unit, result.classes) == (made[1]["wing"], "video", [wings.NAME])
    assert result.regions == ["wing", "rest of target", "other animals", "lamp", "surround", "background"]
    assert [row.mean for row in result.animals if row[3:5] == ("wing", "lost")] == pytest.approx(WING)
    wing = pooled(result, "wing", "lost")
    assert (wing.n_animals, wing.n_events, wing.mean) == (6, 12, pytest.approx(np.mean(WING)))
    assert wing.high - wing.mean == pytest.approx(2.5705818 * np.std(WING, ddof=1) / 6**0.5)
    for region, measure, value in (
        ("wing", "control", 0),
        ("wing", "shapley", wing.mean),
        ("rest of target", "kept", 0.5),
        ("whole target", "lost", wing.mean + 0.25),
        ("lamp", "lost", 0),
    ):
        assert pooled(result, region, measure).mean == pytest.approx(value)
    assert pooled(result, "wing", "excess").p_value == 2 / 64
    assert not result.files and not (made[0] / "stats").exists()


def test_a_map_run_by_hand(made):
    result = stats(made[0], run=made[1]["map"])
    assert (result.main, pooled(result, "target", "share").mean) == ("share", 1)
    assert pooled(result, "target", "area").mean == pytest.approx(16 * 16 / (96 * 64))
    assert pooled(result, "surround", "area").mean == pytest.approx(2 * (32 * 32 - 16 * 16) / (96 * 64))
    assert pooled(result, "target", "peak").mean == pytest.approx(np.mean(WING))
    assert pooled(result, "other animals", "area").mean == pytest.approx(16 * 16 / (96 * 64))
    assert not result.exclusions


def test_two_models_are_paired(made):
    result = stats(made[0], compare=made[1]["lamp"])
    rows = {row.region: row for row in result.comparisons}
    assert {(row.between, row.design, row.n_first) for row in rows.values()} == {("runs", "paired", 6)}
    assert (rows["lamp"].difference, rows["lamp"].p_value) == (-0.5, 2 / 64)
    assert rows["lamp"].p_adjusted == 2 / 64 * len(rows)
    with refusal("invalid_config", "share no measure"):
        stats(made[0], compare=made[1]["map"])


def test_every_event_that_is_left_out_is_counted(made, study):
    run = whybox.Run.open(study, made[1]["wing"])
    rows = toy.read_rows(run.folder / "results.csv")
    rows[0].update(status="failed", error_code="frame_mismatch")
    toy.write_rows(run.folder / "results.csv", rows[:-1])
    (run.folder / rows[1]["map_file"]).write_bytes(b"torn")
    whybox.remove_events(study, [rows[2]["event_id"]])
    result = stats(study, run=run.run_id)
    assert {row.reason: row.n_events for row in result.exclusions} == {
        "its video or its frame had changed": 1,
        "its map file is missing or damaged": 1,
        "it was removed from the project": 1,
        "the run has not reached it": 1,
    }
    assert pooled(result, "wing", "lost")[4:6] == (5, 8)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("video,unit_id,group\n{}", "utf-8"),
        ("Males\n\nVideo;Animal ID;Group\n{}", "cp932"),
        ("video\tanimal\tgroup\n{}", "utf-16"),
    ],
)
def test_videos_of_one_animal_count_once(made, tmp_path, text, encoding):
    rows = "".join(f"fly{n}.avi,雄 {n // 2},野生型の群\n" for n in range(6)).replace(
        ",", next(it for it in ",;\t" if it in text)
    )
    result = stats(made[0], units=table(tmp_path / "animals.csv", text.format(rows), encoding))
    assert {row[:2] for row in result.animals} == {(f"雄 {n}", "野生型の群") for n in range(3)}
    assert (result.unit, pooled(result, "wing", "lost").low) == ("animal", None)
    assert any("Too few animals" in text for text in result.warnings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video,unit_id\nfly9,a\n", "line 2: The project has no video or image fly9"),
        ("video,unit_id\nfly0,a\nfly0,b\n", "line 3: unit_id is 'b'"),
        ("video,unit_id\nfly0,#N/A\n", "line 2: unit_id is '#N/A'"),
        ("video,track,unit_id\nfly0,left,a\n", "line 2: track is 'left'"),
        ("video,genotype\nfly0,wt\n", "it has video, genotype"),
        ("video,group\nfly0,all\nfly1,wt\n", "A group is called all"),
    ],
)
def test_a_doubtful_table_is_refused(made, tmp_path, text, cause):
    with refusal("invalid_config", cause):
        stats(made[0], units=table(tmp_path / "animals.csv", text))


def test_tracks_count_apart_only_when_asked(made, tmp_path):
    project = whybox.Project.open(made[0])
    rows = [{"event_id": f"{track}", "video_id": "src-001", "track_id": track} for track in (1, 2, 3, None)]

    def units(sample):
        return [member.unit_id for member in sample.members.values()]

    assert units(Sample(project, rows, "animal", None)) == ["fly0"] * 4
    apart = Sample(project, rows, "track", None)
    assert (len(set(units(apart))), apart.refused) == (3, {"None": "it has no track"})
    assert "share an arena" in apart.warnings[0]
    mended = Sample(project, rows, "animal", table(tmp_path / "a.csv", "video,track,animal\nfly0,1,m\nfly0,3,m\n"))
    assert (units(mended), list(mended.refused)) == (["m", "m"], ["2", "None"])


def test_stills_of_one_recording_and_copies_of_a_video_count_once(tmp_path):
    names = ["a_001", "a_002", "b_7", "b_9", "clip_5", "left", "right", "lone_3"]
    files = [toy.write_image(tmp_path / "stills" / f"{it}.png", wings.scene(0, n)) for n, it in enumerate(names)]
    clip = toy.write_clip(tmp_path / "clip.avi", [wings.scene(0, 0)] * 2)
    whybox.init_project(tmp_path / "study")
    whybox.add_files(tmp_path / "study", [*files, clip, shutil.copy(clip, tmp_path / "copy.avi")])
    project = whybox.Project.open(tmp_path / "study")
    rows = [{"event_id": it.name, "video_id": name, "track_id": None} for name, it in project.sources.items()]
    sample = Sample(project, rows, "animal", None)
    found = [sample.members[name].unit_id for name in (*(path.name for path in files), "clip.avi", "copy.avi")]
    assert found == ["a", "a", "b", "b", "clip", *["images in stills"] * 3, "clip", "clip"]
    assert "Still images were put together" in sample.warnings[0]
    named = Sample(project, rows, "animal", table(tmp_path / "a.csv", "video,unit_id\na,m1\nclip,m1\nleft.png,m1\n"))
    ours = {name for name, member in named.members.items() if member.unit_id == "m1"}
    assert ours == {"a_001.png", "a_002.png", "clip.avi", "copy.avi", "clip_5.png", "left.png"}


def test_the_files_keep_names_as_text(made, study, tmp_path):
    groups = table(tmp_path / "a.csv", "video,group\n" + "".join(f"fly{n},=1+1\n" for n in range(6)))
    done = cli("stats --json --semicolons --patches --units", groups, "--run", made[1]["map"], study)
    answer, folder = json.loads(done.stdout), study / "stats" / made[1]["map"]
    rows = toy.read_rows(folder / "per_group.csv")
    assert {(row["group"], row["class_name"]) for row in rows} == {("all", wings.NAME), ("'=1+1", wings.NAME)}
    assert [float(row["mean"]) for row in rows] == [row["mean"] for row in answer["groups"]]
    copy = (folder / "excel" / "per_group.csv").read_text("utf-8")
    assert copy[0] == "\ufeff"
    assert [row["mean"] for row in csv.DictReader(copy.splitlines(), delimiter=";")] == [
        row["mean"].replace(".", ",") for row in rows
    ]
    patches = toy.read_rows(folder / "per_patch.csv")
    (wing,) = (row for row in patches if (row["event_id"], row["box_x"], row["box_y"]) == ("ev-0001", "0.25", "0.25"))
    assert (wing["unit_id"], wing["delta_score"]) == ("fly0", "0.5")
    assert [row["delta_score"] for row in toy.read_rows(folder / "event_list.csv")][:2] == ["0.5", "0.4375"]


def test_only_untouched_tables_are_replaced(made, study):
    folder = study / "stats" / made[1]["wing"]
    assert "wing" in cli("stats --excel", study).stdout
    (folder / "excel" / "per_video.csv").write_text("mine")
    assert "in place of the earlier ones" in cli("stats", study).stdout
    assert [path.name for path in (folder / "excel").iterdir()] == ["per_video.csv"]
    (folder / "per_animal.csv").write_text("my notes")
    refused = cli("stats", study)
    assert (refused.exit_code, (folder / "per_animal.csv").read_text()) == (1, "my notes")
    assert "per_animal.csv was changed" in refused.stderr
    assert cli("stats --force", study).exit_code == 0
    assert len(toy.read_rows(folder / "per_animal.csv")) > 6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("video,group\nfly0,wt\nfly1,\uff37\uff34.\n", "look alike"),
        ("video,animal\nfly0,m1\nfly1,M 01\n", "look alike, and are kept apart: M 01, m1"),
        ("video,Fly no,group\nfly0,1,wt\n", "were not read: Fly no"),
        ("video,animal\nfly0,fly1\n", "No animal is named for fly1, fly2, fly3 and 2 more"),
        ("video,animal,group\nfly0,1,wt\nfly1,1,mutant\n", "In several groups"),
    ],
)
def test_a_likely_slip_in_the_table_draws_a_warning(made, tmp_path, text, words):
    assert words in " ".join(stats(made[0], units=table(tmp_path / "animals.csv", text)).warnings)


def test_patches_that_are_a_fraction_of_the_target_give_the_surround_and_the_sentence_their_size(tmp_path):
    model = wings.detector(wing=0.5)
    study = wings.project(tmp_path, model, videos=1, frames=1)
    run = whybox.run(study, model=model, patch_fraction=0.5, stride_fraction=0.5, region="full", previews=False)
    result = stats(study, run=run)
    assert pooled(result, "surround", "area").mean == pytest.approx(2 * (32 * 32 - 16 * 16) / (96 * 64))
    assert "patch size 0.5 and stride 0.5, both as fractions of" in " ".join(methods.sentences([result]))
    run.config["method_config"]["patch_size"] = [32, 32]  # as YORU-Explain may list it
    assert "patch_size" not in methods.record(run)["Method's settings"]


def test_a_map_knows_another_animal_that_is_no_event(tmp_path):
    model = wings.detector(rival=0.5, body=0)
    study = wings.project(tmp_path, model, videos=1, frames=1)
    result = stats(study, run=wings.occlusion(study, model))
    # Patches of 8 px start at x = 56 and 72, so each holds 4 px of the rival and spills as much: 1/4 of the map.
    shares = [pooled(result, region, "share").mean for region in ("other animals", "surround", "background")]
    assert shares == pytest.approx([0.75, 0.25, 0])
    assert not any("other animals" in text for text in result.warnings)


def test_regions_that_have_changed_draw_a_warning(made, study):
    model = wings.detector(wing=0.5)
    told = stats(study, compare=made[1]["lamp"]).warnings
    assert not any(re.search(r"(?<!--method )\bregion", text) for text in told)
    first = wings.regions(study, model, limit=1)
    add_region(study, "lamp", circle=(90, 4, 3), replace=True)
    moved = wings.regions(study, model, limit=1)
    assert "were changed between the runs, for ev-0001" in stats(study, run=moved, compare=first.run_id).warnings[-1]
    remove_region(study, "lamp")
    add_region(study, "rim", circle=(90, 4, 3))
    renamed = wings.regions(study, model, limit=1)
    assert "has the region lamp, rim" in stats(study, run=renamed, compare=first.run_id).warnings[-1]
    assert "region rim is not in this run" in stats(study).warnings[-1]


def test_names_that_look_like_decimals_stay_as_they_are_for_excel(study, tmp_path):
    units = table(tmp_path / "a.csv", "video,unit_id,group\n" + "".join(f"fly{n},1.{n},0.5\n" for n in range(6)))
    stats(study, units=units, out=tmp_path / "out", semicolons=True)
    assert "\n1.3;0.5;" in (tmp_path / "out" / "excel" / "per_animal.csv").read_text("utf-8")


def test_a_finished_trial_does_not_pass_for_a_run_that_was_cut_short(made, study):
    trial = wings.occlusion(study, wings.detector(wing=0.5), region="box")
    assert not any("more events" in text for text in stats(trial).warnings)
    toy.write_rows(trial.folder / "results.csv", toy.read_rows(trial.folder / "results.csv")[:1])
    for run, change in (
        (trial, {"events": {"ok": 1}}),
        (whybox.Run.open(study, made[1]["map"]), {"status": "running"}),
    ):
        (run.folder / "manifest.json").write_text(json.dumps(run.manifest | change))
    assert f"{made[1]['map']} has more events, but is not finished" in stats(trial).warnings[0]
