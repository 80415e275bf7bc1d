"""Patches as fractions of each target's size. The sizes are worked out by hand from YORU-Explain's formulas."""

import json

import numpy as np
import pytest

import whybox
from support import toy, yoru_explain
from support.study import cli, outcomes, refusal
from whybox.study.run_settings import settings_of

PLAIN = {"region": "box", "baseline": "constant", "previews": False}


@pytest.mark.parametrize(
    ("box", "fractions", "side", "step"),
    [
        ((8, 8, 26, 16), {"patch_fraction": 0.5}, 6, 3),  # 18×8 has the size 12
        ((8, 8, 18, 18), {"patch_fraction": 0.25}, 2, 1),  # 2.5 is rounded to the even side
        ((8, 8, 22, 22), {"patch_fraction": 0.25}, 4, 2),  # and so is 3.5
        ((8, 8, 18, 18), {"patch_fraction": 0.5, "stride_fraction": 0.01}, 5, 1),
        ((20, 16, 18, 2, 0.7), {"patch_fraction": 1, "stride_fraction": 0.5}, 6, 3),  # rotated, with the size 6
    ],
)
def test_the_patches_are_those_of_the_same_sizes_in_pixels(box, fractions, side, step):
    model, frame = toy.live(toy.Paint(boxes=[box])), np.full((32, 48, 3), toy.RED, np.uint8)
    (target,) = model.detect(frame)
    relative = whybox.explain(model, frame, target, baseline="constant", **fractions).result
    in_pixels = whybox.explain(model, frame, target, baseline="constant", patch_size=side, stride=step).result
    sizes = {name: relative.arrays.pop(name).tolist() for name in ("patch_size_px", "stride_px")}
    assert sizes == {"patch_size_px": [side, side], "stride_px": [step, step]}
    np.testing.assert_equal(relative.arrays, in_pixels.arrays)
    assert f"patches of {side}×{side} px ({fractions['patch_fraction']} of the target's size)" in relative.notes[0]


@pytest.fixture
def two_sizes(study):
    """A project with targets of the sizes 8 and 4."""
    toy.write_weights(study.weights, boxes=[toy.RED_BOX, (32, 16, 36, 20)])
    return study.explain(baseline="constant")


def sides(run):
    return [int(np.diff(run.arrays(row["event_id"])["patch_xyxy"][0, ::2])[0]) for row in run.results]


def test_each_event_has_its_own_size_and_one_that_is_too_small_fails_alone(study, two_sizes):
    run = whybox.run("study", patch_fraction=0.5, **PLAIN)
    assert sides(run) == [4, 2] and [run.meta(name)["target_size_px"] for name in run.config["events"]] == [8, 4]
    small = whybox.run("study", patch_fraction=0.25, **PLAIN)
    assert outcomes(small) == ["ok", "invalid_config"] and "larger --patch-fraction" in small.results[1]["message"]


def test_the_fractions_are_stored_only_where_they_are_used(study, two_sizes):
    assert yoru_explain.open_and_save(study.project, "0.2.0") == 2
    stored = whybox.run("study", patch_fraction=0.5, **PLAIN).config["request"]["method_config"]
    assert (stored["patch_fraction"], stored["stride_fraction"]) == (0.5, 0.25) and "patch_size" not in stored
    assert yoru_explain.open_and_save(study.project, "0.3.0") == 4


def test_the_cache_tells_fractions_apart(study, two_sizes):
    first = whybox.run("study", patch_fraction=0.5, **PLAIN)
    for fractions, copied_from in (((0.5, 0.25), first.run_id), ((0.5, 0.5), None), ((1, 0.25), None)):
        run = whybox.run("study", patch_fraction=fractions[0], stride_fraction=fractions[1], **PLAIN)
        assert run.results[0]["cached_from"] == copied_from


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--patch-fraction 0.5 --patch-size 32", "both in pixels and as a fraction"),
        ("--patch-fraction 0.5 --stride 4", "both in pixels and as a fraction"),
        ("--stride-fraction 0.5", "--stride-fraction needs --patch-fraction"),
        ("--patch-fraction 0", "greater than 0"),
        ("--patch-fraction 25", "less than or equal to 10"),
    ],
)
def test_settings_that_do_not_go_together_make_no_run(study, two_sizes, options, cause):
    done = cli(f"run study {options}")
    assert done.exit_code and cause in done.stderr and len(whybox.Run.all("study")) == 1


def test_a_repeated_run_can_change_from_pixels_to_fractions_and_back(study, two_sizes):
    relative = whybox.run("study", config=two_sizes, patch_fraction=1)
    assert sides(relative) == sides(whybox.run("study", config=relative)) == [8, 4]
    assert sides(whybox.run("study", config=relative, patch_size=3)) == [3, 3]
    with refusal("invalid_config", "both in pixels and as a fraction"):
        whybox.run("study", config=relative, stride=3)
    with whybox.Revisit(relative) as visit:
        np.testing.assert_equal(visit.explain("ev-0002").result.arrays["delta_map"], relative.map("ev-0002"))
        assert "patch_size_px" not in visit.explain("ev-0002", patch_size=2).result.arrays


def test_a_request_of_yoru_explain_is_repeated(study, two_sizes):
    ours = whybox.run("study", patch_fraction=0.5, **PLAIN)
    config = toy.read_json(ours.folder / "config.json")
    config["request"]["method_config"] |= {"patch_size": [32, 32], "stride": [16, 16], "stride_fraction": None}
    (ours.folder / "config.json").write_text(json.dumps(config), "utf-8")
    said = []
    again = whybox.run("study", config=ours, cache=False, tell=said.append)
    assert sides(again) == [4, 2] and "The scores and maps of 2 events are those of" in said[-1]
    assert settings_of(whybox.Run.open(ours.folder)) == settings_of(again) != settings_of(two_sizes)
