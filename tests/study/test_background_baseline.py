import shutil

import cv2
import numpy as np
import pytest

import whybox
from support import toy
from support.deep import encode
from support.regions import arena, box_at, detector, scene  # noqa: F401
from support.study import outcomes, refusal
from whybox.demo._project import DETECTOR
from whybox.demo.scene import demo_clip
from whybox.progress import listening, silent
from whybox_study import add_region, attach_background, frame_samples, region_results, stats
from whybox_study.median_frame import median_frame
from whybox_study.regions.api import origin_of
from whybox_study.regions.marks import given_picture

# ruff: noqa: F811


def hidden(frame, empty, rect=(0, 0, 128, 96)):
    model = whybox.load_model(detector(0), conf=0.05)
    return whybox.score_hidden(
        model, frame, model.detect(frame)[0], rect, baseline="background", given={"background": empty}
    )


@pytest.mark.parametrize("stated", [7, 0, 500])
def test_the_median_is_numpys_whatever_count_the_video_states(tmp_path, monkeypatch, stated):
    monkeypatch.setattr(frame_samples, "_BYTES_AT_ONCE", 5000)
    frames = np.random.default_rng(0).integers(0, 256, (7, 32, 48, 3), np.uint8)
    with whybox.open_media(toy.write_clip(tmp_path / "a.avi", list(frames))) as media:
        media.frame_count = stated
        assert np.array_equal(median_frame(media, silent), np.median(frames, axis=0))


def test_it_is_made_once_with_the_flips_and_serves_occlusion(arena):
    study, counted = arena(v_flip=True), []
    keys = {"method": "occlusion", "baseline": "background", "patch_size": 4, "stride": 4, "region": "box"}
    for damage in (False, False, True):
        for path in study.project.glob("index/background-*") if damage else ():
            path.write_bytes(path.read_bytes()[:-500])
        run = study.run(**keys, cache=False, progress=lambda what, done, total: counted.append(what))
        assert run.results[0]["delta_score"] == 1 / 8
    assert counted.count("background") == 2 * 11
    with whybox.Revisit(run) as revisit:
        assert np.array_equal(revisit.given("ev-0001", "occlusion", baseline="background")["background"], scene())


def test_a_mark_that_is_in_the_median_too_is_still_found(arena):
    found = arena().found(baseline="background")
    assert (found["background"].lost, found["target"].lost) == (0.5, 1)


def test_an_animal_that_sits_in_the_median_is_hidden_all_the_same(arena):
    study = arena([scene(box_at(2 if n < 8 else n)) for n in range(11)])
    run = study.run(baseline="background")
    assert region_results(run, "ev-0001")["target"].changed_px == 128
    assert "seems to sit" in run.meta("ev-0001")["whybox"]["notes"][-1]
    # Nor does it appear where the floor is hidden.
    assert np.array_equal(hidden(scene(box_at(9)), scene(box_at(2))).edit.pixels, scene())


def test_a_moved_camera_is_refused_and_a_change_of_light_is_not():
    floor = np.random.default_rng(0).integers(40, 160, (96, 128, 3), np.uint8)
    frame = floor.copy()
    frame[50:58, 10:26] = toy.RED
    assert np.array_equal(hidden(frame, floor + 40).edit.pixels, floor + 40)
    with refusal("invalid_config", "camera"):
        hidden(frame, np.roll(floor, 3, axis=1))
    with refusal("invalid_config", "128×96"):
        hidden(frame, floor[1:])


@pytest.mark.parametrize("contrast", [0, 3])
def test_a_move_is_seen_on_a_faint_floor_and_noise_is_none(contrast):
    rng = np.random.default_rng(0)
    grain = cv2.GaussianBlur(rng.normal(size=(96, 128)), (0, 0), 2)
    floor = 100 + contrast * grain / grain.std()

    def filmed(view):
        return (view + rng.normal(0, 2, view.shape)).round().astype(np.uint8)[..., None].repeat(3, axis=2)

    frame = filmed(floor)
    frame[50:58, 10:26] = toy.RED
    for _ in range(5):
        assert np.array_equal(hidden(frame, empty := filmed(floor)).edit.pixels, empty)
    if contrast:
        with refusal("invalid_config", "pattern lies 5 pixels"):
            hidden(frame, filmed(np.roll(floor, (3, 4), axis=(0, 1))))


def test_a_still_image_needs_a_picture_of_the_arena(arena):
    study = arena()
    image = toy.write_image(study.root / "still.png", scene(box_at(1)))
    run = whybox.explain_source(study.model, image, study.project, method="regions", baseline="background")
    assert outcomes(run) == ["missing_data"]
    assert "still image" in run.results[0]["message"]
    attach_background(study.project, toy.write_image(study.root / "empty.png", scene()), video="still.png")
    assert outcomes(whybox.run(study.project, resume=True)) == ["ok"]


def test_dask_workers_get_the_regions_and_the_empty_arena(tmp_path):
    pytest.importorskip("distributed")
    clip = toy.write_clip(tmp_path / "a.avi", [each.image for each in demo_clip()][::6])
    model, project, keys = whybox.load_model(DETECTOR), tmp_path / "p", {"method": "regions", "baseline": "background"}
    with whybox.open_media(clip) as media:
        (event,) = whybox.add_detections(model, project, clip, 5, model.detect(media.read(5).pixels)[:1])
    add_region(project, "corner", circle=(20, 20, 15))
    here, there = (region_results(whybox.run(project, **keys, cache=False, workers=n), event) for n in (1, 2))
    assert there["corner"].present
    assert [it.shapley for it in there.regions] == pytest.approx([it.shapley for it in here.regions], abs=1e-5)


def test_a_run_whose_video_and_median_are_gone_is_not_called_out_of_date(arena):
    study = arena()
    run = study.run(baseline="background", find_animal=False)
    assert not any("cannot tell" in text for text in stats(run).caveats)
    study.video.unlink()
    shutil.rmtree(study.project / "index")
    result = stats(run)
    assert result.out_of_date == []
    assert "The videos of ev-0001, ev-0002 cannot be read" in result.caveats[-1]


@pytest.mark.parametrize(
    ("source", "factor"),
    [("a.png", 16), ("a.png", 1), ("a.mkv", 16), ("a.mkv", 256), ("8-bit.png", 256), ("8-bit.png", 16)],
)
def test_a_picture_of_any_depth_is_as_bright_as_the_frames(tmp_path, source, factor):
    frame = scene(box_at(1))
    deep = frame.astype(np.uint16) * 16
    if source == "a.mkv":
        encode(tmp_path / source, [deep[..., 0]] * 2, "gray12le")
    else:
        toy.write_image(tmp_path / source, deep if source == "a.png" else frame)
    model = whybox.load_model(lambda frame: [(1, 1, 9, 9, 0.9, 0)])
    project = tmp_path / "p"
    levels = None if source == "8-bit.png" else "12bit"
    (event,) = whybox.add_detections(model, project, tmp_path / source, 0, model.detect(frame), levels=levels)
    picture = scene().astype(np.uint16) * factor if factor > 1 else scene()
    attach_background(project, toy.write_image(tmp_path / "empty.png", picture))
    origin = origin_of(whybox.Project.open(project), event)
    if (source, factor) == ("8-bit.png", 16):
        with refusal("invalid_config", "nearly black"):
            given_picture(origin)
        return
    said = []
    with listening(said.append):
        assert np.array_equal(given_picture(origin), scene())
    assert said == []
