import math

import cv2
import numpy as np
import pytest

from support.study import refusal
from support.toy import found
from whybox.builtin.patches import region_of, tile
from whybox.geometry import box_iou, corners, enclosing_boxes, inside_mask, iou, polygon_iou
from whybox.transform import Transform, letterbox


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_obb(rng):
    return tuple(rng.uniform([10, 10, 1, 1, -4], [30, 30, 30, 30, 4]).tolist())


def test_the_documented_tiling():
    roi = region_of((100.4, 50.2, 140.4, 90.2), (480, 640), "context", 3.0)
    patches = tile(roi, (480, 640), (32, 32), (16, 16))
    assert roi == (60, 10, 181, 131) and len(patches) == 49
    assert [patch[0] for patch in patches[:7]] == [60, 76, 92, 108, 124, 140, 149]


@pytest.mark.parametrize(
    ("region", "roi"), [("full", (0, 0, 48, 32)), ("box", (2, 20, 11, 31)), ("context", (0, 10, 19, 32))]
)
def test_regions_are_clipped_and_rounded_outwards(region, roi):
    assert region_of((2.5, 20.5, 10.5, 30.5), (32, 48), region, 3.0) == roi


def test_a_lone_patch_overhangs_the_region_but_not_the_frame():
    assert tile((40, 2, 44, 6), (32, 48), (16, 16), (8, 8)) == [(40, 2, 48, 18)]


def test_impossible_tilings_are_refused():
    with refusal("invalid_config", "covers no pixel"):
        region_of((50, 0, 60, 10), (32, 48), "box", 3.0)
    with refusal("invalid_config", "65,536 patches"):
        tile((0, 0, 256, 256), (256, 256), (1, 1), (1, 1))


def test_tiling_follows_its_definition_and_covers_the_region(rng):
    def starts(low, high, size, stride):
        fitting = [start for start in range(low, high, stride) if start + size <= high] or [low]
        return fitting + [high - size] * (fitting[-1] + size < high)

    for _ in range(300):
        (x0, x1), (y0, y1) = (sorted(rng.choice(side + 1, 2, replace=False).tolist()) for side in (60, 40))
        height, width, down, across = rng.integers(1, 25, 4).tolist()
        patches = tile((x0, y0, x1, y1), (40, 60), (height, width), (down, across))
        corners_ = [(x, y) for y in starts(y0, y1, height, down) for x in starts(x0, x1, width, across)]
        assert patches == [(x, y, min(x + width, 60), min(y + height, 40)) for x, y in corners_]
        covered = np.zeros((40, 60), bool)
        for left, top, right, bottom in patches:
            covered[top:bottom, left:right] = True
        assert covered[y0:y1, x0:x1].all() or down > height or across > width


def test_upright_iou_is_that_of_counting_pixels(rng):
    for _ in range(200):
        boxes = np.sort(rng.integers(0, 12, (2, 2, 2)), axis=1).reshape(2, 4)
        first, second = ({(x, y) for x in range(a, c) for y in range(b, d)} for a, b, c, d in boxes)
        assert box_iou(*boxes) == pytest.approx(len(first & second) / max(1, len(first | second)))


def test_angles_turn_from_x_towards_y():
    np.testing.assert_allclose(corners((10, 20, 4, 2, math.pi / 2)), [(11, 18), (11, 22), (9, 22), (9, 18)])
    np.testing.assert_allclose(enclosing_boxes((0, 0, 2, 2, math.pi / 4)), np.array([-1, -1, 1, 1]) * 2**0.5)


def test_polygon_iou_by_hand():
    square = (5, 5, 2, 2, 0)
    assert polygon_iou(square, (5, 5, 2, 2, math.pi / 4)) == pytest.approx(2**-0.5)
    assert polygon_iou(square, (5, 5, 0, 2, 1)) == polygon_iou((5, 5, 0, 0, 0), (5, 5, 0, 0, 0)) == 0
    assert iou(found((5, 5, 2, 2, math.pi / 4)), found((4, 4, 6, 6))) == pytest.approx(0.5)


def test_polygon_iou_agrees_with_opencv_and_has_its_symmetries(rng):
    for _ in range(300):
        first, second = random_obb(rng), random_obb(rng)
        shared, _ = cv2.intersectConvexConvex(*(corners(obb).astype(np.float32) for obb in (first, second)))
        expected = shared / (first[2] * first[3] + second[2] * second[3] - shared)
        assert iou(found(first), found(second)) == pytest.approx(expected, abs=1e-4)
        cx, cy, width, height, angle = first
        assert polygon_iou(first, (cx, cy, width, height, angle + math.pi)) == pytest.approx(1)
        assert polygon_iou(first, (cx, cy, height, width, angle + math.pi / 2)) == pytest.approx(1)


def test_masks_by_hand():
    assert np.argwhere(inside_mask(found((0.9, -3, 2.1, 1)), (4, 4))).tolist() == [[0, 0], [0, 1], [0, 2]]
    diamond = inside_mask(found((1.5, 1.5, 2**0.5, 2**0.5, math.pi / 4)), (3, 3))
    assert diamond.astype(int).tolist() == [[0, 1, 0], [1, 1, 1], [0, 1, 0]]


def test_a_rotated_mask_holds_the_pixel_centres_inside(rng):
    for _ in range(20):
        obb = random_obb(rng)
        outline = corners(obb).astype(np.float32)
        depth = np.array(
            [[cv2.pointPolygonTest(outline, (x + 0.5, y + 0.5), True) for x in range(36)] for y in range(28)]
        )
        clear = np.abs(depth) > 1e-3
        assert np.array_equal(inside_mask(found(obb), (28, 36))[clear], depth[clear] > 0)


def test_a_letterbox_by_hand():
    wide = letterbox("kind", (1080, 1920), (384, 640))
    assert (wide.resized_shape, wide.padding) == ((360, 640), (12, 12, 0, 0))
    np.testing.assert_allclose(wide.boxes_to_frame(np.array([[10.0, 0, 700, 112]])), [[30, 0, 1920, 300]])
    np.testing.assert_allclose(wide.obbs_to_frame(np.array([[10.0, 2, 4, 5, 0.3]])), [[30, -30, 12, 15, 0.3]])


def test_letterboxes_follow_their_definition(rng):
    for _ in range(100):
        shape, size = tuple(rng.integers(20, 200, 2).tolist()), tuple((rng.integers(2, 6, 2) * 32).tolist())
        made, ratio = letterbox("kind", shape, size), min(size[0] / shape[0], size[1] / shape[1])
        spare = [full - round(side * ratio) for full, side in zip(size, shape, strict=True)]
        assert made.padding == tuple(round(d / 2 + nudge) for d in spare for nudge in (-0.1, 0.1))
        image = made.apply(np.zeros((*shape, 3), np.uint8))
        rows, columns = np.nonzero(image[..., 0] == 0)
        assert image.shape == (*size, 3) and set(np.unique(image)) <= {0, 114}
        picture = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
        np.testing.assert_allclose(made.boxes_to_frame(picture), [[0, 0, *shape[::-1]]], atol=1.01 / ratio)
        # A grid that holds its cells' x gives each frame pixel its x in the input.
        grid = np.tile((np.arange(size[1] // 8, dtype=np.float32) + 0.5) * 8, (size[0] // 8, 1))
        x = made.pad_left + (shape[1] // 2 + 0.5) * made.resized_shape[1] / shape[1]
        assert made.grid_to_frame(grid, 8)[0, shape[1] // 2] == pytest.approx(x, abs=0.01)


def test_a_grid_may_overhang_the_input():
    shapes = dict.fromkeys(("frame_shape", "input_shape", "resized_shape"), (300, 300))
    grid = np.tile(np.arange(38, dtype=np.float32), (38, 1))
    assert Transform(kind="ssd", box_scale=(1, 1), **shapes).grid_to_frame(grid, 8)[0, 299] == 299.5 / 8 - 0.5
