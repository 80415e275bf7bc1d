"""Which video a file of keypoints belongs to, and attaching it to a project."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sleap_io as sio

import whybox
from support import toy
from support.regions import arena, body, box_at, deeplabcut, scene  # noqa: F401
from support.sleap_files import exported, saved, video
from support.study import cli, refusal
from whybox.progress import listening
from whybox_study import add_region, attach_tracks
from whybox_study.regions.video_names import sources_named_in, stored_name_of

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle", r"ignore:\s*your performance")

SCORER = "DLC_resnet50_fliesJan4shuffle1_100000"


def source(path):
    return SimpleNamespace(name=path.rpartition("/")[2], path=path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("EPM_15DeepCut_resnet50_epmMay17shuffle1_1030000.csv", "EPM_15.mp4"),
        ("EPM_1DeepCut_resnet50.csv", "EPM_1.mp4"),
        (f"epm_15{SCORER}_el_filtered.h5", "EPM_15.mp4"),
        ("EPM_1DLC_Resnet50_epmMay17shuffle1_snapshot_200.h5", "EPM_1.mp4"),
        ("EPM_15_superanimal_topviewmouse_hrnet_w32_fasterrcnn.h5", "EPM_15.mp4"),
        (f"dlc_1{SCORER}.csv", "dlc_1.mp4"),
        ("b.avi.predictions.slp", "b.avi"),
        ("b.mp4.240101_120000.predictions.slp", "b.mp4"),
        ("EPM_15.v001.000_EPM_1.analysis.h5", "EPM_1.mp4"),
        ("EPM_15.mp4.predictions.000_EPM_15.analysis.csv", "EPM_15.mp4"),
        ("EPM_15 headings.csv", "EPM_15.mp4"),
        (f"EPM_15_2{SCORER}.csv", None),
        (f"EPM_16{SCORER}.csv", None),
        ("labels.v001.000_day2_EPM_1.analysis.csv", None),
        ("EPM_1_b.mp4.predictions.slp", None),
    ],
)
def test_a_file_is_named_after_its_video(tmp_path, name, expected):
    names = ["EPM_1.mp4", "EPM_15.mp4", "dlc_1.mp4", "b.avi", "b.mp4", "100000.mp4", "200.mp4"]
    found = sources_named_in(tmp_path / name, [source(f"/v/{it}") for it in names])
    assert [it.name for it in found] == ([expected] if expected else [])


def test_videos_of_one_name_are_told_apart_by_their_folders(tmp_path):
    sources = [source(f"/lab/day{n}/a.mp4") for n in (1, 2, 3)]
    stored = ["D:\\Day2\\a.mp4", "D:\\Day1\\a.mp4"]
    assert [stored_name_of(it, sources, tmp_path, stored) for it in sources[:2]] == stored[::-1]
    for names in (stored, [stored[0], "b.mp4"]):
        with refusal("invalid_config", "do not show which is a.mp4"):
            stored_name_of(sources[2], sources, tmp_path, names)


def flies(*names):
    """Labels whose animal is in the box of the video a1, and far from it in the others."""
    skeleton = sio.Skeleton(["tail", "head", "wing"])
    frames = []
    for name in names:
        clip = video(name, 11)
        for n in range(11):
            values = np.array(list(body(n).values()))
            places = values[:, :2] - (0, 0 if name.endswith("a1.avi") else 40)
            frames.append(sio.LabeledFrame(clip, n, [sio.PredictedInstance.from_numpy(places, skeleton, values[:, 2])]))
    return sio.Labels(frames)


def test_a_file_of_several_videos_gives_each_its_own(arena):
    study = arena()
    with whybox.Project.editing(study.project) as project:
        clip = toy.write_clip(study.root / "b.avi", [scene(box_at(n), mark=False) for n in range(11)])
        with whybox.open_media(clip) as media:
            project.add_source(media)
    whybox.add_detections(study.model, study.project, clip, 2, study.model.detect(scene(box_at(2), mark=False)))
    content = flies("C:\\v\\b.avi", "C:\\v\\a1.avi", "C:\\v\\c.avi")
    slp = saved(content, study.root / "labels.v001.slp")
    sio.save_csv(content, str(study.root / "all.csv"), format="instances")
    exported(slp, "out.h5", "-v", "all")
    exported(slp, "out.csv", "-v", "all")
    for files in (["all.csv"], ["out.video0.h5", "out.video1.h5"], ["out.video0.csv", "out.video1.csv"], [slp]):
        attached = attach_tracks(study.project, files)
        assert {it.video: (it.matched, it.events) for it in attached} == {"b.avi": (0, 1), "a1.avi": (2, 2)}
    add_region(study.project, "wing", keypoints=["wing"], radius=2.2)
    assert study.found()["wing"].area_px == 13
    assert "also has 1 video that the project lacks" in cli("regions tracks project labels.v001.slp").stderr
    with refusal("invalid_config", "is named after a1.avi, but was made from"):
        attach_tracks(study.project, saved(flies("b.avi"), study.root / "a1.slp"))
    with refusal("invalid_config", "the project has no video of that name"):
        attach_tracks(study.project, saved(flies("a1_2.avi"), study.root / "a1_2.slp"))
    content = flies("a1.avi")
    content.videos.insert(0, video("b.avi"))
    assert [(it.video, it.matched) for it in attach_tracks(study.project, saved(content, slp))] == [("a1.avi", 2)]
    with refusal("invalid_config", "has no frame of b.avi"):
        attach_tracks(study.project, slp, video="b")
    with refusal("invalid_config", "do not show which is a1.avi"):
        attach_tracks(study.project, saved(flies("c.avi", "d.avi"), slp), video="a1")


def test_regions_that_were_stored_with_the_column_names_of_one_animal_keep_their_places(arena):
    study = arena()
    table = exported(saved(flies("a1.avi"), study.root / "a1.slp"), "a1.csv")
    stored = {
        "version": 1,
        "regions": [{"name": "wing", "kind": "target", "keypoints": ["inst0.wing"], "radius": 2.2}],
        "tracks": [{"video": "src-001", "file": str(table), "heading": ["inst0.tail", "inst0.head"]}],
    }
    (study.project / "regions.json").write_text(json.dumps(stored))
    found = study.found()
    assert (found["wing"].area_px, found.heading) == (13, 0)


def test_a_folder_as_deeplabcut_leaves_it(arena):
    study = arena()
    folder = study.root / "videos"
    folder.mkdir()
    csv = folder / "a1DeepCut_resnet50_fliesJan4shuffle1_100000.csv"
    csv.write_text(deeplabcut([{"a": body(n)} for n in range(11)]))
    pd.read_csv(csv, header=[0, 1, 2], index_col=0).to_hdf(csv.with_suffix(".h5"), key="df", format="table")
    for name in (f"{csv.stem}_meta.pickle", f"{csv.stem}_skeleton.csv", "best_model.h5"):
        (folder / name).write_bytes(b"other")
    said = []
    with listening(said.append):
        (attached,) = attach_tracks(study.project, folder)
    assert (attached.file, attached.matched) == (csv.as_posix(), 2)
    for name in ("_meta.pickle", "_skeleton.csv", "best_model.h5", f"{csv.stem}.h5"):
        assert name in " ".join(map(str, said))
    csv.unlink()
    (attached,) = attach_tracks(study.project, folder)
    assert (attached.file, attached.matched) == (csv.with_suffix(".h5").as_posix(), 2)
    (folder / f"{csv.stem}_filtered.h5").write_bytes(csv.with_suffix(".h5").read_bytes())
    with refusal("invalid_config", "are of one video"):
        attach_tracks(study.project, folder)
    assert attach_tracks(study.project, folder / "*_filtered.h5")[0].matched == 2
