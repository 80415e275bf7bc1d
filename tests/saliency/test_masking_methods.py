import tracemalloc

import numpy as np
import pytest

import whybox
from support import marks, toy
from support.shared import fly_frame
from support.study import cli
from whybox.demo._project import DETECTOR
from whybox.demo.scene import random_scene
from whybox.geometry import inside_mask
from whybox_saliency.faithfulness import controls, measure, top_pixels
from whybox_saliency.masking.drise import Drise
from whybox_saliency.masking.search import Search

both_kinds = pytest.mark.parametrize("black_box", [False, True], ids=["held", "black box"])
both_animals = pytest.mark.parametrize("animal", marks.SHADES)
both_methods = pytest.mark.parametrize("method", [Drise(), Search()], ids=lambda method: method.name)


def explain(rule, method, frame=None, *, black_box=False, **settings):
    model, frame = marks.load(rule, black_box=black_box), marks.scene() if frame is None else frame
    return whybox.explain(model, frame, model.detect(frame)[0], method=method, **settings)


def share_on(values, truth):
    """Of as many of the map's best pixels as the truth has."""
    return truth.ravel()[top_pixels(values, truth.sum())].mean()


@both_kinds
@both_animals
@pytest.mark.parametrize(
    ("combine", "names"),
    [(min, ["head"]), (min, ["head", "tail"]), (max, ["head", "tail", "wing"]), (min, ["tail", "lamp"])],
    ids=["one", "both needed", "any of three", "far from the box"],
)
def test_the_core_is_the_evidence(combine, names, animal, black_box):
    score, frame = marks.rule(combine, names, animal), marks.scene(animal)
    why = explain(score, Search(), frame, black_box=black_box)
    core, truth = why.map > 0.5, marks.mask(*names)
    assert share_on(why.map, truth) == 1
    assert core[truth].all() and core.sum() <= truth.sum() + 64
    grey = np.uint8(marks.SHADES[animal][0])
    assert why.result.meta["core_alone_score"] == pytest.approx(score(np.where(core[..., None], frame, grey)))
    left = score(np.where(core[..., None], grey, frame))
    assert why.result.meta["core_hidden_score"] == pytest.approx(0 if black_box else left)


def test_occlusion_misses_the_redundant_evidence_that_search_finds():
    score = marks.rule(max, ["head", "tail"])
    assert np.nanmax(np.abs(explain(score, "occlusion", baseline="image_mean", patch_size=16, stride=8).map)) == 0
    assert share_on(explain(score, Search()).map, marks.mask("head", "tail")) == 1


@pytest.mark.parametrize(("shape", "cell"), [((73, 81), 5), ((120, 156), 200), ((72, 80), 1)])
def test_search_ranks_every_pixel_whatever_the_grid(shape, cell):
    frame = marks.scene()[: shape[0], : shape[1]]
    why = explain(marks.rule(min, ["head"]), Search(), frame, cell_size=cell, pace=0.5)
    assert why.map.shape == shape and (why.map > 0).all()
    assert why.map[marks.window(marks.MARKS["head"])].max() == 1
    assert why.result.meta["core_pixels"] in why.arrays["curve_pixels"]


def test_search_says_when_its_baseline_hides_nothing():
    why = explain(marks.rule(min, ["head"]), Search(), baseline="constant", baseline_value=0)
    assert "try another baseline" in why.result.notes[-1]


def test_search_says_when_no_small_part_decides():
    original = marks.scene()
    original[:, ::2] += 9
    why = explain(lambda frame: 0.9 * (frame == original).mean(), Search(), original)
    assert "means little" in why.result.notes[-1]


def test_search_reports_progress_that_only_rises():
    seen = []
    explain(marks.rule(max, ["head", "tail"]), Search(), progress=lambda what, done, total: seen.append(done / total))
    assert len(seen) > 3 and seen == sorted(seen) and seen[-1] == 1


@both_kinds
@both_animals
def test_drise_finds_the_evidence(animal, black_box):
    score = marks.rule(min, ["head", "lamp"], animal)
    why = explain(score, Drise(), marks.scene(animal), black_box=black_box, masks=400)
    assert share_on(why.map, marks.mask("head", "lamp")) > 0.7


def test_fading_to_black_finds_a_bright_animal_but_not_a_dark_one():
    settings = {"baseline": "constant", "baseline_value": 0, "masks": 200}
    for animal, share in (("bright", pytest.approx(1, abs=0.3)), ("dark", 0)):
        why = explain(marks.rule(min, ["head"], animal), Drise(), marks.scene(animal), **settings)
        assert share_on(why.map, marks.mask("head")) == share


@pytest.mark.parametrize("weighting", ["score", "published"])
def test_drise_by_hand(weighting):
    """On a white frame that fades to black, the detector sees each mask itself. Its box shrinks with the score."""
    seen = []

    def detect(frame):
        seen.append(frame[..., 0] / 255)
        return [(0, 0, 6 + 4 * seen[-1][2, 3], 10, 0.3 + 0.6 * seen[-1][2, 3])]

    model, white = whybox.load_model(detect), np.full((20, 30, 3), 255, np.uint8)
    settings = {"baseline": "constant", "baseline_value": 0, "masks": 37, "mask_cell": (4, 6), "shown": 0.4}
    why = whybox.explain(model, white, model.detect(white)[0], method="drise", weighting=weighting, **settings)
    masks = np.array(seen[-37:])
    overlaps, scores = 0.6 + 0.4 * masks[:, 2, 3], 0.3 + 0.6 * masks[:, 2, 3]
    if weighting == "published":
        expected = np.tensordot(overlaps, masks, 1) / (37 * 0.4)
    else:
        expected = np.tensordot(overlaps * scores, masks, 1) / masks.sum(axis=0) - (overlaps * scores).mean()
    assert masks.mean() == pytest.approx(0.4, abs=0.05)
    np.testing.assert_allclose(why.map, expected, atol=2e-3)


def test_the_published_weight_is_blind_to_the_class_score_but_not_to_objectness():
    model, frame = toy.live(toy.Paint(lamp=(8, 27, 16, 28))), toy.scene()
    target = next(found for found in model.detect(frame) if found.class_name == "green")
    settings = {"weighting": "published", "masks": 400, "mask_cell": 4, "shown": 0.8}
    values = whybox.explain(model, frame, target, method=Drise(), **settings).map
    assert values[27, 8:16].mean() > 1.05 * values[16:22, 32:40].mean()


def test_drises_memory_does_not_grow_with_its_masks():
    def peak(count):
        tracemalloc.start()
        try:
            explain(marks.rule(min, ["head"]), Drise(), marks.scene()[:48, :64], masks=count)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    assert peak(640) < 1.1 * peak(64)


@pytest.mark.parametrize(("method", "settings"), [(Drise(), {"masks": 40}), (Search(), {"baseline": "noise"})])
def test_one_seed_gives_one_map(method, settings):
    def run(**more):
        return explain(marks.rule(min, ["head"]), method, **settings, **more).map

    np.testing.assert_array_equal(run(seed=1), run(seed=1))
    np.testing.assert_allclose(run(seed=1), run(seed=1, batch_size=5), atol=1e-6)
    assert not np.array_equal(run(seed=1), run(seed=2))


@both_methods
def test_a_failure_of_the_detector_is_an_error_and_not_a_score(method):
    def fragile(frame):
        if not np.array_equal(frame, marks.scene()):
            raise RuntimeError("broken")
        return 0.9

    with pytest.raises(whybox.WhyboxError) as raised:
        explain(fragile, method, black_box=True)
    assert raised.value.code == "internal_error"


@both_methods
def test_a_score_under_zero_is_refused(method):
    with pytest.raises(whybox.WhyboxError, match="needs a score above 0"):
        explain(lambda frame: 0.3, method, score="cls_logit")


@pytest.mark.parametrize("options", [["drise", "--masks", "20", "--mask-cell", "20,30"], ["search", "--pace", "0.5"]])
def test_an_onnx_model_gives_an_ordinary_run_that_is_cached(tmp_path, options):
    image = toy.write_image(tmp_path / "flies.png", random_scene(np.random.default_rng(0)).image)
    paths = image, "--model", DETECTOR, "--project", tmp_path / "study"
    for _ in range(2):
        result = cli("explain --detection 0 --method", *options, *paths)
        assert result.exit_code == 0, result.output
    runs = [whybox.Run(path.parent) for path in tmp_path.glob("study/**/results.csv")]
    first, second = sorted(runs, key=lambda run: bool(run.results[0]["cached_from"]))
    assert second.results[0]["cached_from"] == first.run_id
    assert first.results[0]["method"] == options[0] and first.results[0]["baseline"] == "floor colour"
    assert (second.folder / second.results[0]["preview_file"]).read_bytes().startswith(b"\x89PNG")
    (old, _), (new, _) = toy.read_map(first), toy.read_map(second)
    name = {"drise": "saliency", "search": "priority"}[options[0]]
    assert old[name].shape == (320, 320) and np.array_equal(old[name], new[name], equal_nan=True)


def test_on_real_flies_search_runs_on_the_engine_and_beats_the_centre(yolov5n):
    frame = fly_frame("two-flies")
    target, other = yolov5n.detect(frame)[:2]
    why = whybox.explain(yolov5n, frame, target, method="search", pace=0.25)
    assert (why.engine["used"], why.engine["audit"]) == ("incremental", "passed")
    core = why.map > 0.5
    assert core[inside_mask(target, frame.shape)].sum() > 0.8 * core.sum()
    assert core[inside_mask(other, frame.shape)].sum() < 0.1 * core.sum()
    maps = {"search": why.map, "centre": controls(target, frame.shape)["centre"]}
    found = measure(yolov5n, frame, target, maps, ["mean"])["mean"]
    assert found["search"].faithfulness > found["centre"].faithfulness
