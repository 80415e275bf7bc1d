"""Keypoints as the vendors write them: by sleap-io, and by the pandas calls with which DeepLabCut ends."""

import json
import pickle
import random
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io as sio

import whybox
from support import toy
from support.regions import scene
from support.shared import SHARED, needs
from support.sleap_files import exported, saved, video
from support.study import refusal
from support.systems import OLDEST_PYAV
from whybox_study.regions.track_formats.pickled_names import column_names
from whybox_study.regions.tracks import read_tracks, videos_in

# ruff: noqa: RUF005
pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle", r"ignore:\s*your performance")

NODES = ["tail", "頭", "wing.l"]
SCORER = "DLC_resnet50_fliesJan4shuffle1_100000"
MALE = np.array([[10.0, 54], [40, 54], [20, 44]])
FEMALE = MALE + [100, 7]
MOVED = MALE + [[0, 0], [3, 4], [1, 1]]
LAYOUTS = ["frames", "sleap", "instances", "points"]


def points(places, *lacking):
    return {node: tuple(place) for node, place in zip(NODES, places.tolist(), strict=True) if node not in lacking}


def read(path, frames=range(9), **options):
    """The animals of each frame that has any, from left to right."""
    found = read_tracks(path, set(frames), **options).frames
    return {n: ordered(animal.points for animal in animals) for n, animals in found.items() if animals}


def ordered(animals):
    return sorted(animals, key=lambda animal: sorted(animal.values()))


def labels(name="D:\\flies\\a1.avi", *, tracked=True):
    """Frame 2 has an unsure and a missing point, and on frame 3 the male is corrected and his wing is hidden."""
    skeleton = sio.Skeleton(list(NODES))
    male, female = (sio.Track("m"), sio.Track("f")) if tracked else (None, None)

    def predicted(places, track, scores=(0.9, 0.9, 0.9)):
        return sio.PredictedInstance.from_numpy(places, skeleton, np.array(scores), score=0.8, track=track)

    wrong = predicted(MALE, male)
    corrected = sio.Instance.from_numpy(MOVED, skeleton, track=male, from_predicted=wrong)
    corrected.points["visible"][2] = False
    gap = FEMALE + [[np.nan, np.nan], [0, 0], [0, 0]]
    clip = video(name)
    frames = {
        2: [predicted(MALE, male, (0.9, 0.19, 0.21)), predicted(gap, female)],
        3: [wrong, predicted(FEMALE, female), corrected],
        5: [predicted(FEMALE, female)],
    }
    return sio.Labels([sio.LabeledFrame(clip, n, instances) for n, instances in frames.items()])


EXPECTED = {
    2: [points(MALE, "頭"), points(FEMALE, "tail")],
    3: [points(MOVED, "wing.l"), points(FEMALE)],
    5: [points(FEMALE)],
}


def table(individuals=("m", "f"), frames=(2, 3, 5), nodes=NODES):
    """On frame n, all has moved by n. The head is unsure on frame 2; on frame 3, DeepLabCut pads with -1."""
    places = np.stack([np.stack([MALE, FEMALE])[: len(individuals) or 1] + n for n in frames])
    values = np.concatenate([places, np.full((*places.shape[:3], 1), 0.61)], axis=3)
    values[0, 0, 1, 2] = 0.59
    values[1, -1] = -1
    values[2, 0, 0] = np.nan
    levels = {"scorer": [SCORER], "individuals": individuals, "bodyparts": nodes, "coords": ["x", "y", "likelihood"]}
    levels = {name: names for name, names in levels.items() if names}
    columns = pd.MultiIndex.from_product(levels.values(), names=levels)
    return pd.DataFrame(values.reshape(len(frames), -1), columns=columns, index=list(frames))


TWO = {
    2: [points(MALE + 2, "頭"), points(FEMALE + 2)],
    3: [points(MALE + 3)],
    5: [points(MALE + 5, "tail"), points(FEMALE + 5)],
}


@pytest.mark.parametrize("tracked", [True, False])
def test_every_sleap_layout_keeps_the_animals_apart_and_takes_the_correction(tmp_path, tracked):
    slp = saved(labels(tracked=tracked), tmp_path / "a.slp")
    files = [slp, exported(slp, "default.csv"), exported(slp, "m.h5")]
    files += [exported(slp, "s.h5", "--h5-dim-order", "standard"), exported(slp, "late.h5", "--no-empty-frames")]
    for layout in LAYOUTS:
        files.append(exported(slp, f"{layout}.csv", "--csv-format", layout))
        files.append(exported(slp, f"{layout}-short.csv", "--csv-format", layout, "--no-empty-frames"))
    for path in files:
        assert read(path) == EXPECTED, path.name
        assert read(path, [5, 10**6]) == {5: EXPECTED[5]}, path.name
        assert read(path, [2], min_likelihood=0.1)[2][0] == points(MALE), path.name
        nothing = read_tracks(path, ())
        assert (nothing.form, sorted(nothing.keypoints)) == ("SLEAP", sorted(NODES)), path.name
    for layout in LAYOUTS:
        assert read(exported(slp, "n.csv", "--csv-format", layout, "--no-scores"))[3] == EXPECTED[3], layout


def test_the_files_of_a_bug_report():
    folder = needs(SHARED / "files" / "sleap")
    male = {"head": (230, 240), "thorax": (280, 270)}
    female = {"head": (180, 130), "thorax": (210, 190)}
    assert read(folder / "sio_frames.csv") == {0: [female, male], 1: [female, male]}
    assert read(folder / "sio_sleap.csv") == {0: [female, male], 1: [female, male]}


def test_sleaps_export_in_deeplabcuts_layout_has_no_scores_and_names_its_frames(tmp_path):
    path = exported(saved(labels("/v/a1.2.avi"), tmp_path / "a.slp"), "a.csv", "--csv-format", "dlc")
    assert read(path) == {**EXPECTED, 2: [points(MALE), points(FEMALE, "tail")]}
    assert videos_in(path) == ["a1.2.*"]


def test_an_animal_that_a_person_has_added_replaces_no_prediction(tmp_path):
    content = labels(tracked=False)
    content[2].instances.append(sio.Instance.from_numpy(FEMALE + [12, 0], content.skeleton))
    slp = saved(content, tmp_path / "a.slp")
    for path in (slp, exported(slp, "a.csv")):
        assert read(path)[5] == [points(FEMALE), points(FEMALE + [12, 0])]


def test_a_correction_far_from_its_prediction_wins_by_the_link_or_the_track(tmp_path):
    for tracked in (False, True):
        content = labels(tracked=tracked)
        content[1].instances[2].points["xy"] += 50
        slp = saved(content, tmp_path / "a.slp")
        assert read(exported(slp, "a.csv") if tracked else slp)[3] == [points(MOVED + 50, "wing.l"), points(FEMALE)]


def test_older_sleap_files(tmp_path):
    slp = saved(labels(), tmp_path / "a.slp")
    analysis = exported(slp, "a.h5", "--no-h5-metadata")
    with h5py.File(analysis, "a") as file:
        del file["tracks"].attrs["dims"]
    assert read(analysis) == EXPECTED
    with h5py.File(slp, "a") as file:
        file["metadata"].attrs["format_id"] = 1.1
        metadata = json.loads(file["metadata"].attrs["json"])
        metadata["nodes"].reverse()
        graph = metadata["skeletons"][0]
        graph["nodes"] = [{"id": 2 - node["id"]} for node in graph["nodes"]]
        file["metadata"].attrs["json"] = json.dumps(metadata)
    assert read(slp) == EXPECTED
    with h5py.File(slp, "a") as file:
        file["metadata"].attrs["format_id"] = 1.0
    assert read(slp)[5] == [points(FEMALE - 0.5)]
    late = exported(saved(labels(), tmp_path / "b.slp"), "b.h5", "--no-empty-frames")
    with h5py.File(late, "a") as file:
        file.attrs["sleap_io_version"] = "0.6.5"
    with refusal("invalid_config", "does not say with which it begins"):
        read(late)


@pytest.mark.skipif(OLDEST_PYAV, reason="imageio, with which sleap-io reads a video, needs a newer PyAV")
def test_embedded_frames_and_crops_are_of_the_video_that_they_came_from(tmp_path):
    clip = toy.write_clip(tmp_path / "a1.avi", [scene()] * 9)
    with h5py.File(tmp_path / "a1.h5", "w") as file:
        file["frames"] = np.zeros((9, 96, 128, 1), np.uint8)
    content = labels()
    whole = sio.load_video(str(tmp_path / "a1.h5"), dataset="frames")
    content.replace_videos([content.video], [whole])
    package = saved(content, tmp_path / "a.pkg.slp", embed="all", verbose=False)
    assert (videos_in(package), read(package)) == ([(tmp_path / "a1.h5").as_posix()], EXPECTED)
    content = labels()
    crop = sio.load_video(str(clip)).crop((8, 4, 120, 90))
    content.replace_videos([content.video], [crop])
    slp = saved(content, tmp_path / "crop.slp")
    for path in (slp, exported(slp, "crop.h5")):
        assert read(path)[5] == [points(crop.to_source_coords(FEMALE))] == [points(FEMALE + [8, 4])]


def test_random_labels_are_read_as_sleap_io_reads_them(tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(4):
        values = rng.random((300, rng.integers(1, 4), 3, 3)) * [500, 500, 1]
        values[rng.random(values.shape[:3]) < 0.2] = np.nan
        tracks = [sio.Track(f"t{n}") for n in range(values.shape[1])]
        content = sio.Labels.from_numpy(
            values, [video("a.avi", 300)], sio.Skeleton(list(NODES)), tracks, return_confidence=True
        )
        slp = saved(content, tmp_path / "a.slp")
        frames = rng.choice(300, 280, replace=False).tolist()
        expected = {}
        for n, animals in enumerate(sio.load_slp(str(slp), open_videos=False).numpy(return_confidence=True)):
            sure = [
                {node: (x, y) for node, (x, y, p) in zip(NODES, it, strict=True) if p >= 0.2 and not np.isnan(x)}
                for it in animals
            ]
            if n in frames and any(sure):
                expected[n] = ordered(filter(None, sure))
        for path in (slp, exported(slp, "a.h5"), exported(slp, "a.csv", "--csv-format", str(rng.choice(LAYOUTS)))):
            found = read(path, frames)
            assert found.keys() == expected.keys()
            for n, animals in expected.items():
                assert found[n] == [{node: pytest.approx(it) for node, it in animal.items()} for animal in animals]


@pytest.mark.parametrize(("key", "form"), [("df_with_missing", "table"), ("tracks", "table"), ("df", "fixed")])
def test_deeplabcuts_h5_files_equal_its_csv_files(tmp_path, key, form):
    landmark = table(["single"], nodes=["corner", "food", "lamp"]).astype("float32")
    mixed = table(nodes=list(map(np.str_, NODES))).join(landmark, how="outer")
    mixed[mixed.columns[1]] = mixed[mixed.columns[1]].astype("float32")
    single = {2: [points(MALE + 2, "頭")], 5: [points(MALE + 5, "tail")]}
    for content, expected in [(table(), TWO), (mixed, TWO), (table().reindex(range(6)), TWO), (table(()), single)]:
        content.to_hdf(tmp_path / "a.h5", key=key, format=form, mode="w")
        content.to_csv(tmp_path / "a.csv")
        for path in (tmp_path / "a.h5", tmp_path / "a.csv"):
            assert read(path) == expected
            nothing = read_tracks(path, ())
            assert (nothing.form, sorted(nothing.keypoints)) == ("DeepLabCut", sorted(NODES))


def test_deeplabcuts_labelled_frames(tmp_path):
    content = table().drop(columns="likelihood", level="coords")
    names = [("labeled-data", "a1", f"img{n:03}.png") for n in content.index]
    for index in (pd.MultiIndex.from_tuples(names), ["\\".join(name) for name in names]):
        content.index = index
        content.to_hdf(tmp_path / "a.h5", key="df_with_missing", mode="w")
        content.to_csv(tmp_path / "a.csv")
        for path in (tmp_path / "a.h5", tmp_path / "a.csv"):
            assert (videos_in(path), read(path, [5])) == (["a1.*"], {5: TWO[5]})


def test_names_that_were_numpy_strings():
    assert column_names(pickle.dumps([("a", np.str_("頭\\n"), "x"), ("a", 1, "y")], 0)) == [
        ("a", "頭\\n", "x"),
        ("a", "1", "y"),
    ]


def test_files_that_would_be_misread_are_refused(tmp_path):
    h5, csv = tmp_path / "a.h5", tmp_path / "a.csv"
    solid = table().rename(columns={"likelihood": "z"})
    solid.to_csv(csv)
    with refusal("invalid_config", "3D"):
        read(csv)
    for content, cause in [
        (solid, "3D"),
        (pd.concat([table(), table()]), "a frame twice"),
        (table().set_axis(["a.png", "b.png", "c.png"]), "'a.png' for a frame"),
        (table(nodes=["tail", 1, "wing"]), "stored as Python objects"),
        (pd.DataFrame({"length": [1.0]}), "no x and y"),
    ]:
        content.to_hdf(h5, key="df", mode="w")
        with refusal("invalid_config", cause):
            read(h5)
    slp = saved(labels(tracked=False), tmp_path / "a.slp")
    rows = pd.read_csv(exported(slp, "a.csv", "--csv-format", "points"))
    rows.sort_values("node").to_csv(csv, index=False)
    with refusal("invalid_config", "do not sort it"):
        read(csv)
    rows.assign(node="").to_csv(csv, index=False)
    with refusal("invalid_config", "node is empty"):
        read(csv)
    rows = pd.read_csv(exported(saved(labels(), slp), "a.csv", "--csv-format", "sleap"))
    rows.sort_values("track").to_csv(csv, index=False)
    assert read(csv) == EXPECTED
    pd.concat([rows, rows]).to_csv(csv, index=False)
    with refusal("invalid_config", "several videos are in one table"):
        read(csv)
    with h5py.File(h5, "w") as file:
        file["model_weights"] = [1.0]
    with refusal("invalid_config", "has no keypoints"):
        read(h5)
    with refusal("invalid_config", "is a pickle"):
        read(tmp_path / "a_full.pickle")
    with refusal("missing_data", "Cannot read"):
        read(tmp_path / "absent.h5")


def test_a_file_runs_no_code_and_opens_no_other_file(tmp_path):
    path, other, trace = tmp_path / "a.h5", tmp_path / "other.h5", tmp_path / "trace"
    makes_a_folder = np.bytes_(f"cos\nmkdir\n(V{trace.as_posix()}\ntR.")
    for target in (path, other):
        table().to_hdf(target, key="df", format="table")
    with h5py.File(path, "a") as file:
        file["df"].attrs["info"] = file["df"].attrs["non_index_axes"] = makes_a_folder
    assert read(path) == TWO
    for content, cause in [(makes_a_folder, "would run os.mkdir"), (np.bytes_("(lp999999999\n."), "not plain text")]:
        with h5py.File(path, "a") as file:
            file["df/table"].attrs["values_block_0_kind"] = content
        with refusal("invalid_config", cause):
            read(path)
    assert not trace.exists()

    analysis = exported(saved(labels(), tmp_path / "a.slp"), "analysis.h5")
    with h5py.File(analysis) as file:
        shape = file["tracks"].shape
    layout = h5py.VirtualLayout(shape, float)
    layout[:] = h5py.VirtualSource(str(analysis), "tracks", shape)
    for replace, cause in [
        (lambda file: file.update(tracks=h5py.ExternalLink(str(analysis), "tracks")), "follows none"),
        (lambda file: file.create_virtual_dataset("tracks", layout), "follows none"),
        (lambda file: file.create_dataset("tracks", shape, float, external=str(other)), "follows none"),
        (lambda file: file.create_dataset("tracks", (2, 2, 3, 10**9), float, chunks=shape), "100,000,000 rows"),
        (lambda file: file.create_dataset("tracks", (10**7, 2, 3, 9), float, chunks=shape), "256 MiB"),
    ]:
        path.write_bytes(analysis.read_bytes())
        with h5py.File(path, "a") as file:
            del file["tracks"], file["point_scores"]
            replace(file)
        with refusal("invalid_config", cause):
            read(path)


def test_cut_files_and_damaged_names_give_a_clear_error(tmp_path):
    rng = random.Random(0)
    path = saved(labels(), tmp_path / "a.slp")
    content = path.read_bytes()
    for length in (0, 7, *rng.sample(range(len(content)), 10)):
        path.write_bytes(content[:length])
        with refusal("invalid_config", "is damaged"):
            read(path)
    table().to_hdf(path, key="df", format="table", mode="w")
    names = pickle.dumps(list(table().columns), 0)
    refused = 0
    for _ in range(100):
        damaged = bytearray(names)
        damaged[rng.randrange(len(names))] = rng.choice(b"(.0ILNSVlatgpcRbd\n9")
        with h5py.File(path, "a") as file:
            file["df/table"].attrs["values_block_0_kind"] = np.bytes_(bytes(damaged))
        try:
            read(path)
        except whybox.WhyboxError:
            refused += 1
    assert refused > 50


def test_sleaps_tables_as_spreadsheets_save_them(tmp_path):
    slp = saved(labels(), tmp_path / "a.slp")
    for layout in LAYOUTS:
        path = exported(slp, "ハエ.csv", "--csv-format", layout)
        rows = pd.read_csv(path)
        for content, options in [
            (rows, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n\r\n"}),
            (rows.rename(columns=str.upper), {"sep": "\t", "encoding": "utf-16", "na_rep": "#N/A"}),
            (rows[rows.columns[::-1]], {"quoting": 1}),
        ]:
            content.to_csv(path, index=False, **options)
            assert read(path) == EXPECTED, (layout, options)


def test_only_an_hdf5_file_loads_h5py_and_none_loads_the_vendors_libraries(tmp_path):
    table().to_csv(tmp_path / "a.csv")
    table().to_hdf(tmp_path / "a.h5", key="df", format="table")
    code = (
        "import sys, pathlib, whybox_study.regions.attachments, whybox_study.regions.tracks as tracks\n"
        "for name in ('a.csv', 'a.h5'):\n"
        "    tracks.read_tracks(pathlib.Path(name), {2})\n"
        "    print(sorted({'h5py', 'pandas', 'tables', 'sleap_io'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[]", "['h5py']"]
