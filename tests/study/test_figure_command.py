"""`whybox figure` on a real occlusion run of a detector that counts the red pixels of a spot on the animal."""

import json
import math
import shutil
from xml.etree import ElementTree

import av
import cv2
import matplotlib
import numpy as np
import pytest

import whybox
import whybox_study
from support import toy
from support.study import cli, refusal
from whybox_study.figures.api import draw

NAME = "<b>=1+1 $x^$"
VIDEOS, FRAMES, LENGTH = 6, 4, 24
SPOT = (6, 3)
"""Pixels ahead of the animal's centre, and to its right."""
CELL = np.array([32 - SPOT[0] * 64 / 60, 32 + SPOT[1] * 64 / 60])
"""Its row and column in a mean map, whose 64 cells span 2.5 lengths."""


def pose(number):
    return 40 + number % 5, 36 - number % 3, number * 2.4 % (2 * math.pi)


def scene(number):
    x, y, angle = pose(number)
    x, y = np.add((x, y), np.array(SPOT) @ [(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
    frame = np.full((72, 88, 3), 200, np.uint8)
    rows, columns = np.indices((72, 88)) + 0.5
    frame[np.hypot(columns - x, rows - y) < 2], frame[0, 0] = toy.RED, number
    return frame


def detect(frame):
    x, y, angle = pose(int(frame[0, 0, 0]))
    box = {"cx": x, "cy": y, "w": LENGTH, "h": 12, "angle": angle % math.pi}
    return [{**box, "conf": 0.3 + np.count_nonzero(frame[1:, :, 0] == 0) / 25, "class_id": 0}]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("figures")
    project, model = root / "study", whybox.load_model(detect, class_names=[NAME])
    whybox.init_project(project)
    for video in range(VIDEOS):
        clip = toy.write_clip(root / f"fly{video}.avi", [scene(video * FRAMES + it) for it in range(FRAMES)])
        whybox.add_files(project, clip, group=("wt", "$mut$")[video % 2])
    whybox.pick_events(project, model=model)
    assert whybox.run(project, model=model, patch_size=4, stride=4, context_scale=1.3, previews=False).ok
    return project


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "研究")


@pytest.fixture(scope="module")
def everything(original, tmp_path_factory):
    """What the command says and writes with no options but for the formats."""
    folder = tmp_path_factory.mktemp("図")
    result = cli("figure --json --format svg --out", folder, original)
    assert result.exit_code == 0, result.output
    return folder, json.loads(result.stdout)


def spot_in(folder, half=slice(None)):
    with np.load(folder / "mean_maps.npz") as stored:
        values = np.nan_to_num(stored["mean"][list(stored["group"]).index("all")])[half]
    return ((np.indices(values.shape) + 0.5) * values).sum(axis=(1, 2)) / values.sum(), values


def texts(path):
    return [it.text for it in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_it_makes_what_the_run_allows_and_says_why_not_the_rest(everything):
    folder, answer = everything
    names = ["region_effects", "mean_maps", "arena_maps", "gallery_1", "track"]
    assert [it["name"] for it in answer["figures"]] == names
    assert all("--method regions" in why for why in answer["skipped"].values())
    assert (set(answer["skipped"]), answer["failed"]) == ({"region_details", "region_key"}, [])
    assert sorted(map(str, folder.iterdir())) == sorted([*answer["files"], str(folder / "figures.json")])
    for figure in answer["figures"][1:]:
        assert f"up to {answer['limit']:g}" in figure["caption"]


def test_users_text_stays_text(everything):
    for name in ("region_effects", "mean_maps", "gallery_1", "track"):
        assert NAME in texts(everything[0] / f"{name}.svg")
    assert "$mut$" in texts(everything[0] / "region_effects.svg")


def test_a_rotated_box_puts_the_spot_at_both_ends_and_says_so(everything):
    folder, answer = everything
    assert answer["alignment"] == "axis"
    assert "head and tail cannot be told apart" in (folder / "mean_maps.txt").read_text("utf-8")
    values = spot_in(folder)[1]
    np.testing.assert_allclose(values, values[::-1, ::-1], atol=1e-6)
    assert spot_in(folder, slice(32))[0] == pytest.approx(CELL, abs=0.7)


@pytest.mark.parametrize("source", ["orientations", "tracks"])
def test_headings_put_the_spot_in_one_place(project, tmp_path, source):
    options, lines = {}, ["event_id,cx,cy,angle_deg,length,directed"]
    for number, event_id in enumerate(whybox.Project.open(project).events):
        x, y, angle = pose(number)
        lines.append(f"{event_id},{x},{y},{math.degrees(angle)},{LENGTH},true")
    if source == "orientations":
        options["orientations"] = tmp_path / "orientations.csv"
        options["orientations"].write_text("\n".join(lines))
    else:
        for video in range(VIDEOS):
            rows = [f"{it},{math.degrees(pose(video * FRAMES + it)[2])}" for it in range(FRAMES)]
            (tmp_path / f"fly{video}.csv").write_text("\n".join(["frame,heading_deg", *rows]))
        whybox_study.attach_tracks(project, sorted(tmp_path.glob("*.csv")))
    made = whybox_study.figure(project, only="mean_maps", formats="png", dpi=50, **options)
    centre, values = spot_in(made.folder)
    assert made.alignment == "heading"
    assert centre == pytest.approx(CELL, abs=0.7)
    assert values[20:32, 29:41].sum() > 0.98 * values.sum()


def test_the_dots_and_intervals_are_those_of_stats(original):
    statistics = whybox_study.stats(original)
    axes = draw(statistics.run, statistics, only=["regions"])["region_effects"].figure.axes[0]
    line = [it.get_text() for it in axes.get_yticklabels()].index("strip around box")
    drawn = [list(it.get_xdata()) for it in axes.lines if np.abs(np.subtract(it.get_ydata(), line)).max() < 0.5]
    for measure in ("share", "area"):
        key = (NAME, "surround", measure)
        (pooled,) = (row for row in statistics.groups if row[:4] == ("all", *key))
        assert [row.mean for row in statistics.animals if row[2:5] == key] in drawn
        assert [pooled.low, pooled.high] in drawn


def test_the_video_shows_each_explained_frame(everything):
    with av.open(everything[0] / "overlay.mp4") as container:
        frames = [it.to_ndarray(format="bgr24").astype(int) for it in container.decode(video=0)]
    assert len(frames) == FRAMES
    for number, frame in enumerate(frames):
        whole = frame[44 : 44 + 589, 6 : 6 + 720]
        red = np.argwhere(whole[..., 2] - whole[..., 0] > 25).mean(axis=0) * 88 / 720
        assert red == pytest.approx(np.argwhere(scene(number)[..., 2] == 255).mean(axis=0) + 0.5, abs=2.5)


def test_a_sample_keeps_every_animal_and_is_stated(original):
    made = draw(whybox.Run.open(original), only=["mean_maps"], sample=6, seed=3)["mean_maps"]
    assert "random choice of 6 of the 24 events (seed 3)" in made.caption
    assert f"{NAME}\n6 videos, 6 events" in [axes.get_title() for axes in made.figure.axes]


def test_a_pdf_has_the_width_and_real_fonts_and_no_setting_changes(original):
    before = {key: matplotlib.rcParams[key] for key in ("pdf.fonttype", "svg.fonttype", "font.size", "font.family")}
    pdf = draw(whybox.Run.open(original), only=["regions"], width=85)["region_effects"].render("pdf")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"/MediaBox [ 0 0 240.9" in pdf  # 85 mm in points
    assert before == {key: matplotlib.rcParams[key] for key in before}


def test_each_events_map_and_pictures(project):
    made = whybox_study.figure(project, only="events", align="box")
    run = whybox.Run.open(project)
    with np.load(made.folder / "box_maps.npz") as stored:
        assert stored["maps"].shape == (VIDEOS * FRAMES, 64, 64)
        for event_id, values in zip(stored["event_id"], stored["maps"], strict=True):
            assert np.nanmax(values) == np.nanmax(run.map(event_id))
    crop = cv2.imdecode(np.fromfile(made.folder / "crops" / "ev-0001.png", np.uint8), cv2.IMREAD_COLOR)
    assert tuple(crop[120 + 4 * SPOT[1], 120 + 4 * SPOT[0]]) == toy.RED


def test_missing_videos_and_maps_cost_only_what_needs_them(project):
    record = project / "project.json"
    record.write_text(record.read_text("utf-8").replace(".avi", ".gone.avi"), "utf-8")
    next(project.glob("runs/*/maps/ev-0001*")).write_bytes(b"damaged")
    result = cli("figure --json --format svg --only mean_maps --only gallery --only video", project)
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["failed"]) == (1, ["gallery", "video"])
    assert "Left out: 1 event " in answer["figures"][0]["caption"]
    assert not list(project.rglob("*.mp4"))


def test_an_edited_figure_is_kept(project):
    options = {"only": "regions", "formats": "svg"}
    path = whybox_study.figure(project, **options).files[0]
    whybox_study.figure(project, width=85, **options)
    path.write_text("edited")
    with refusal("output_failed", "was changed"):
        whybox_study.figure(project, **options)
    assert path.read_text() == "edited"


def test_letters_without_a_font_draw_a_warning(project):
    whybox.add_files(project, whybox.Project.open(project).sources["src-001"].path, group="\u0378")
    assert "No installed font" in draw(whybox.Run.open(project), only=["region_key"]).warnings[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--class song", "no class song"),
        ("--width nan", "width"),
        ("--colour-max 0", "colour scale"),
        ("--align heading --only mean_maps", "No event has a known heading"),
        ("--video nothing --only tracks", "nothing"),
    ],
)
def test_wrong_options_write_nothing(original, tmp_path, options, cause):
    result = cli(f"figure {options} --out", tmp_path / "new", original)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not (tmp_path / "new").exists()


def test_an_unknown_option_is_refused_by_name(original):
    with refusal("invalid_config", "no option limit"):
        whybox_study.figure(original, limit=1)
