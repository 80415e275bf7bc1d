"""`add --units`, the statistics and `evaluate` take one table, and find the same animals in it."""

import json

import pytest

import whybox
from support.labels import BOX, write_folder
from support.study import cli, refusal
from support.toy_study import write_video
from whybox_evaluation import evaluate, grab
from whybox_study.statistics.sample import Sample

VIDEOS = [f"fly{n}" for n in range(6)]


def label(folder, videos):
    files = {f"{video}_{frame}.txt": f"0 {BOX}" for video in videos for frame in (1, 2)}
    return write_folder(folder, files | {name.replace(".txt", "_yolo.txt"): f"0 0.9 {BOX}" for name in files})


def make_project(root, videos):
    whybox.init_project(root / "study")
    paths = [write_video(root / f"{video}.avi", frames=3, shade=30 * n) for n, video in enumerate(videos)]
    whybox.add_files(root / "study", paths)
    return root / "study"


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path, VIDEOS)


@pytest.fixture
def frames(tmp_path):
    return label(tmp_path / "frames", VIDEOS)


def table(folder, header, row="fly{n}.avi,m{half},wt"):
    rows = [row.format(n=n, half=n // 3) for n in range(6)]
    return write_folder(folder, {"animals.csv": "\n".join([header, *rows])}) / "animals.csv"


def sample(project, units=None, tracks=(0,)):
    opened = whybox.Project.open(project)
    rows = [{"event_id": f"{key} {n}", "video_id": key, "track_id": n} for key in opened.sources for n in tracks]
    return Sample(opened, rows, "animal", units)


def animals(found):
    return {member.unit_id for member in found.members.values()}


def counted(folder, **options):
    intervals = evaluate(folder, **options).to_json()["intervals"]
    return intervals["groups"], intervals["unit"]


@pytest.mark.parametrize("header", ["video,animal_id,group", "Video,Animal,Group", "image,Unit ID,group"])
def test_six_videos_of_two_animals_are_two_animals_for_every_command(project, frames, tmp_path, header):
    units = table(tmp_path, header)
    assert animals(sample(project, units)) == {"m0", "m1"}
    assert counted(frames, groups=units) == (2, "animal")
    whybox.add_files(project, units=units)
    assert animals(sample(project)) == {"m0", "m1"}
    assert counted(frames, project=project) == (2, "animal")


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("video,fly,group", "fly{n},m{half},wt", "If fly names the animals, rename it to unit_id"),
        ("video,unit,animal", "fly{n},{n},m{half}", "both unit and animal"),
        ("video,unit_id,animal_id", "fly{n},{n},m{half}", "both unit_id and animal_id"),
        ("video,animal", "fly{n},None", "line 2: animal is 'None'"),
        ("video,animal", "fly{half},m{n}", "line 3: animal is 'm1'"),
        ("video,track,animal", "fly{n},left,m{n}", "line 2: track is 'left'"),
    ],
)
def test_a_table_that_would_be_misread_is_refused_by_every_command(project, frames, tmp_path, header, row, cause):
    units = table(tmp_path, header, row)
    with refusal("invalid_config", cause):
        sample(project, units)
    with refusal("invalid_config", cause):
        evaluate(frames, groups=units)
    with refusal("invalid_config", cause):
        whybox.add_files(project, units=units)
    assert animals(sample(project)) == set(VIDEOS)


def test_every_command_names_a_column_that_it_does_not_read(project, frames, tmp_path):
    units = table(tmp_path, "video,animal,group,sex", "fly{n},m{n},wt,male")
    evaluated = evaluate(frames, groups=units).warnings
    for said in (sample(project, units).warnings, evaluated, whybox.add_files(project, units=units).notes):
        assert "were not read: sex" in said[0]


def test_a_project_keeps_the_animals_of_tracks(project, frames, tmp_path):
    units = table(tmp_path, "video,track,animal", "fly{n},0,male{n}\nfly{n},1,female{half}")
    direct = sample(project, units, tracks=(0, 1, 2))
    whybox.add_files(project, units=units)
    stored = sample(project, tracks=(0, 1, 2))
    assert (stored.members, stored.refused) == (direct.members, direct.refused)
    assert (len(animals(stored)), len(stored.refused)) == (8, 6)
    # Each female is in three videos, which ties their labels together.
    assert counted(frames, groups=units) == counted(frames, project=project) == (2, "animal set")
    whybox.add_files(project, tmp_path / "fly0.avi", unit="pair")
    renamed = sample(project, tracks=(0, 1, 2)).members
    assert [renamed[f"src-001 {track}"].unit_id for track in range(3)] == ["pair"] * 3


def test_a_still_that_is_added_later_has_the_animal_of_its_video(project, tmp_path):
    whybox.add_files(project, units=table(tmp_path, "video,animal,group"))
    whybox.add_files(project, grab(tmp_path / "fly4.avi", tmp_path / "stills", frames=[1]).files)
    assert animals(sample(project)) == {"m0", "m1"}


def test_evaluate_finds_the_project_of_its_frames(project, frames, tmp_path):
    whybox.add_files(project, units=table(tmp_path, "video,animal,group"))
    inside = label(project / "evaluation" / "data", VIDEOS)
    for arguments in ([project], [inside], [frames, "--project", project]):
        facts = json.loads(cli("evaluate --json --compare", frames, *arguments).stdout)
        assert (facts["intervals"]["groups"], facts["comparison"]["recall"]["interval"]) == (2, None)
    assert counted(inside, groups="video") == (6, "video")
    assert counted(inside, groups={"fly0": "m2"}) == (3, "animal")
    with refusal("missing_data", "is not a project"):
        evaluate(frames, project=tmp_path / "mistyped")


def test_frames_of_videos_that_share_a_name(tmp_path):
    project = make_project(tmp_path, ["one/clip", "two/clip", "other"])
    for video, unit in (("one/clip", "m1"), ("two/clip", "m2"), ("other", "m2")):
        whybox.add_files(project, tmp_path / f"{video}.avi", unit=unit)
    assert counted(label(tmp_path / "told", ["clip", "clip-src-002", "other"]), project=project)[0] == 2
    assert counted(label(tmp_path / "untold", ["clip", "other"]), project=project)[0] == 1
