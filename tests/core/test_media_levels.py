"""Frames of more than 8 bits get one scaling for the whole recording."""

import random

import cv2
import numpy as np
import pytest
import tifffile

import whybox
import whybox_evaluation
from support import toy
from support.deep import deepened, encode, fading
from support.formats import thaw
from support.study import QUICK, cli, outcomes, refusal
from support.toy_study import answer
from whybox.media import open_media
from whybox.media._levels import parse_levels
from whybox.progress import listening

SCENE = toy.scene()


def read(path, **options):
    with open_media(path, **options) as media:
        return np.array([frame.pixels for frame in media.frames()])


def write_stack(path, frames):
    tifffile.imwrite(path, np.array(frames)[..., ::-1], photometric="rgb")
    return path


def write_clip(path, frames):
    return encode(path, [frame[..., ::-1] for frame in frames], "gbrp16le", given="rgb48le")


def test_a_12_bit_tiff_gives_the_detections_of_its_twin(tmp_path, flies, yolov5n):
    twin = cv2.imread(str(flies / "frames" / "two-flies.png"))
    tifffile.imwrite(tmp_path / "deep.tif", deepened(twin)[..., ::-1])
    found = yolov5n.detect(tmp_path / "deep.tif")
    assert found
    assert [(it.box, it.score) for it in found] == [(it.box, it.score) for it in yolov5n.detect(twin)]


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.ppm"])
def test_a_still_gives_its_twin_and_says_how(tmp_path, name, bits):
    heard = []
    with listening(heard.append):
        assert np.array_equal(read(toy.write_image(tmp_path / name, deepened(SCENE, bits))), [SCENE])
    assert f"read as {bits}-bit: 0 is black and {2**bits - 1} is white" in heard[0]


@pytest.mark.parametrize("write, name", [(write_stack, "a.tif"), (write_clip, "a.mkv")])
def test_dark_frames_keep_the_scaling_of_their_recording(tmp_path, write, name):
    twins = fading()[::-1]
    path = write(tmp_path / name, [deepened(frame) for frame in twins])
    assert np.array_equal(read(path), twins)
    assert np.array_equal(read(path, v_flip=True, levels="12bit"), np.array(twins)[:, ::-1])


def test_seeks_in_a_deep_video_are_proved_for_its_levels(tmp_path):
    twins = [np.full((16, 16), 100 + n, np.uint8) for n in range(150)]
    path = encode(tmp_path / "a.mkv", [deepened(frame) for frame in twins], "gray16le")
    for levels, expected in ((None, 240), ("13bit", 120)):
        for access in ("sequential", "seek_verified"):
            with open_media(path, levels=levels, index_folder=tmp_path / "index") as media:
                frame = media.read(140)
            assert (frame.access, frame.timestamp_ms, set(frame.pixels.flat)) == (access, 5600, {expected})


@pytest.mark.parametrize("bits", [10, 12])
def test_a_video_that_states_its_depth_has_the_pixels_of_opencv(tmp_path, bits):
    dark = SCENE[..., 2] // 8
    path = encode(tmp_path / "a.mkv", [dark.astype(np.uint16) << (bits - 8)] * 2, f"gray{bits}le")
    assert open_media(path).levels == (0, 2**bits - 1)
    assert np.array_equal(read(path), read(path, levels="opencv"))
    assert np.array_equal(read(path, levels=bits - 3 if bits > 10 else "0:127")[0, ..., 0], dark * 8)


def test_hot_pixels_and_a_hot_column_do_not_darken_a_recording(tmp_path):
    values = deepened(SCENE)
    values[0, :6] = values[20, 20] = values[:, 45] = 65535
    expected = np.where(values == 65535, 255, SCENE)
    assert np.array_equal(read(toy.write_image(tmp_path / "a.png", values)), [expected])


@pytest.mark.parametrize("pages", [1, 5])
@pytest.mark.parametrize(
    "statement",
    [
        {"extratags": [(281, "H", 1, 4095)]},
        {"ome": True, "metadata": {"axes": "TYX", "SignificantBits": 12}},
        {"imagej": True, "metadata": {"axes": "TYX", "Info": '{"BitDepth": 12}'}},
    ],
)
def test_a_dark_recording_has_the_depth_that_its_file_states(tmp_path, statement, pages):
    dark = SCENE[..., 2] // 8
    tifffile.imwrite(tmp_path / "a.tif", np.array([deepened(dark)] * pages), **statement)
    assert np.array_equal(read(tmp_path / "a.tif")[..., 0], [dark] * pages)


def test_a_bright_frame_outside_the_sample_is_reported(tmp_path):
    values = np.full((400, 8, 8), 900, np.uint16)
    values[2] = 3000
    tifffile.imwrite(tmp_path / "a.tif", values)
    heard = []
    with listening(heard.append):
        read(tmp_path / "a.tif")
    assert "values over 1023" in heard[-1]
    assert "--levels 12bit" in heard[-1]


def test_given_levels_are_linear_and_clip(tmp_path):
    path = toy.write_image(tmp_path / "a.png", np.array([[0, 100, 102, 356, 611, 9000]], np.uint16))
    assert read(path, levels="100:611")[0, 0, :, 0].tolist() == [0, 0, 1, 128, 255, 255]


def test_negative_values_need_levels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((5, 8, 8), -100, np.int16))
    with refusal("invalid_config", "negative pixel values in a.tif"):
        open_media(tmp_path / "a.tif")
    assert set(read(tmp_path / "a.tif", levels=(-200, 55)).flat) == {100}


def test_any_text_is_levels_or_a_clear_refusal():
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices(["0", "12", "4095", "99999", ":", "-", " ", "bit", "\uff11", ".", "\n"], k=3))
        try:
            levels = parse_levels(text)
        except whybox.WhyboxError as error:
            assert "--levels" in error.message
        else:
            assert levels.black < levels.white <= 65535
            assert parse_levels(str(levels)) == parse_levels(list(levels)) == levels


def test_a_numbered_series_shares_its_levels_but_a_stranger_does_not(tmp_path):
    for n, twin in enumerate(fading()):
        toy.write_image(tmp_path / f"t{n:04}.tif", deepened(twin))
    toy.write_image(tmp_path / "other.tif", deepened(SCENE, 14))
    assert np.array_equal(read(tmp_path / "t0003.tif"), fading()[3:])
    assert np.array_equal(read(tmp_path / "other.tif"), [SCENE])


@pytest.fixture
def stills(study):
    for name, twin in zip(("bright", "dark"), fading(), strict=False):
        toy.write_image(study.root / "stills" / f"{name}.tif", deepened(twin))
    # At the 10 bits that it would get alone, this box is pure red.
    toy.write_image(study.root / "stills" / "dim.tif", deepened(SCENE, 10) & 1020)
    return study.root / "stills"


@pytest.mark.parametrize(("write", "ending"), [(write_stack, "tif"), (write_clip, "mkv")])
def test_a_dark_recording_has_the_depth_of_the_others_of_its_size_in_its_folder(study, write, ending):
    folder = study.root / "deep"
    folder.mkdir()
    write(folder / f"bright.{ending}", [deepened(SCENE)] * 2)
    write(folder / f"dim.{ending}", [deepened(SCENE, 10)] * 2)
    write(folder / f"other camera.{ending}", [deepened(np.vstack([SCENE, SCENE]), 10)] * 2)
    expected = [[0, 4095], [0, 4095], [0, 1023]]
    whybox.init_project(study.project)
    assert [source.levels for source in whybox.add_files(study.project, folder).sources] == expected
    assert list(map(list, whybox_evaluation.grab(folder, study.root / "frames", count=1).levels.values())) == expected
    tables = whybox.detect_folder(whybox.load_model("paint.toy"), folder, study.root / "tables").tables
    assert [list(*table.levels) for table in tables] == expected


def test_a_folder_of_stills_is_one_recording(study, stills):
    table = answer("detect stills --model paint.toy --out a.csv")
    assert table["levels"] == [[0, 4095]]
    assert {row["file_name"] for row in toy.read_rows(study.root / "a.csv")} == {"bright"}
    assert answer("detect stills --model paint.toy --out b.csv --levels 10bit")["levels"] == [[0, 1023]]
    assert "dim" in {row["file_name"] for row in toy.read_rows(study.root / "b.csv")}
    whybox.init_project(study.project)
    assert [source.levels for source in whybox.add_files(study.project, stills).sources] == [[0, 4095]] * 3


@pytest.mark.parametrize(
    "levels, recorded, missed", [(None, [0, 4095], "dim.tif"), ("0:1020", [0, 1020], "bright.tif")]
)
def test_an_evaluation_and_its_errors_use_the_same_levels(study, stills, levels, recorded, missed):
    (stills / "dark.tif").unlink()
    for name in ("bright", "dim"):
        (stills / f"{name}.txt").write_text("0 0.25 0.375 0.166667 0.25\n1 0.75 0.625 0.166667 0.25\n")
    if levels:  # the low bits of the red box's blue would be clipped to nothing otherwise
        toy.write_image(stills / "bright.tif", np.full(SCENE.shape, 4000, np.uint16))
    result = whybox_evaluation.evaluate(stills, model=study.weights, levels=levels)
    assert result.to_json()["levels"] == [recorded]
    assert {error.image for error in result.errors} == {missed}
    result.explain_errors(study.project)
    assert [source.levels for source in whybox.Project.open(study.project).sources.values()] == [recorded]
    assert set(outcomes(study.again())) == {"ok"}


def test_a_project_keeps_the_levels_of_its_events(study):
    write_stack(study.root / "a.tif", [deepened(SCENE, 10)] * 2)
    assert cli("init study").exit_code == 0
    assert "0:4095" in cli("add study a.tif --levels 12bit").stdout
    assert answer("add study a.tif --unit m1")["sources"][0]["levels"] == [0, 4095]
    assert "detects nothing" in cli("explain a.tif --model paint.toy --project study").stderr
    assert (
        "has a.tif with the levels 0:4095" in cli("explain a.tif --model paint.toy --project study --levels 10").stderr
    )
    assert answer("add study a.tif --levels auto")["sources"][0]["levels"] == [0, 1023]
    assert outcomes(study.explain(source="a.tif", frame=1)) == ["ok", "ok"]
    assert outcomes(study.again(cache=False)) == ["ok", "ok"]
    with refusal("invalid_config", "has events that were made with the levels 0:1023"):
        whybox.add_files(study.project, "a.tif", levels=12)


def test_explain_records_given_levels(study):
    toy.write_image(study.root / "a.png", SCENE.astype(np.uint16) * 3 + 500)
    assert outcomes(study.explain(source="a.png", levels="500:1265")) == ["ok", "ok"]
    assert outcomes(study.again(cache=False)) == ["ok", "ok"]
    model = whybox.load_model(study.weights)
    assert (len(model.detect("a.png")), len(model.detect("a.png", levels="500:1265"))) == (0, 2)


def test_sources_that_were_recorded_without_levels_keep_their_pixels(study):
    """Version 0.1.0 made this project of 12-bit values in 16-bit files, and stored the hashes of its dark frames."""
    folder = thaw(study.root / "old", "16-bit/0.1.0")
    assert outcomes(whybox.run(folder / "study", **QUICK)) == ["ok"] * 3
    again = cli("add old/study old/still.tif old/still.png old/clip.mkv")
    assert "has clip.mkv without levels" in again.stderr
    assert [source.levels for source in whybox.Project.open(folder / "study").sources.values()] == [None] * 3
    assert outcomes(whybox.run(folder / "study", **QUICK, cache=False)) == ["ok"] * 3
    with refusal("invalid_config", "has events that were made with OpenCV's own scaling"):
        whybox.add_files(folder / "study", folder / "clip.mkv", levels="auto")


def test_given_levels_serve_a_whole_evaluation_without_a_needless_word(study):
    stills = study.root / "stills"
    train = study.root / "train"
    stills.mkdir()
    train.mkdir()
    toy.write_image(stills / "a.tif", SCENE.astype(np.uint16) * 2 + 500)
    toy.write_image(train / "a.png", SCENE)
    (stills / "a.txt").write_text("")
    said = []
    with listening(said.append):
        result = whybox_evaluation.evaluate(stills, model=study.weights, levels="500:1011", train=train)
        assert len(result.explain_errors(study.project).events) == 2
    assert said == []
    assert [pair["difference"] for pair in result.to_json()["near_duplicates"]] == [0]
    assert "from 500 to 1011 were scaled" in " ".join(repr(result).split())
    with refusal("invalid_config", "Give --levels 500:1011"):
        whybox_evaluation.evaluate(stills, model=study.weights, levels="500:1010").explain_errors(study.project)
