"""Tiles lie where the `sahi` package puts them, and their boxes are merged as it merges them."""

import numpy as np
import pytest

import whybox
from support import toy
from support.arenas import rows, sahi_of_function, sahi_rows
from whybox._tiles.layout import MAX_TILES, tiles_of
from whybox._tiles.merging import merged

slicing = pytest.importorskip("sahi.slicing")
combine = pytest.importorskip("sahi.postprocess.combine")
prediction = pytest.importorskip("sahi.prediction")

FRAME = (40, 60)


def test_positions():
    random = np.random.default_rng(0)
    counts = set()
    for _ in range(1500):
        frame = random.integers(1, 90, 2).tolist()
        size = random.integers(3, 70, 2).tolist()
        overlap = float(random.choice([0, 0.1, 0.2, 0.25, 0.5, 0.7, random.random()]))
        theirs = slicing.get_slice_bboxes(*frame, *size, False, overlap, overlap)
        counts.add(len(theirs))
        if len(theirs) > MAX_TILES:
            with pytest.raises(whybox.WhyboxError, match=f"into {len(theirs):,} tiles"):
                tiles_of(frame, size, overlap)
            continue
        whole = [[0, 0, frame[1], frame[0]]] if len(theirs) > 1 else []
        assert [list(tile.rect) for tile in tiles_of(frame, size, overlap)] == [*theirs, *whole]
    assert min(counts) == 1
    assert max(counts) > MAX_TILES


def crowd(random, *, whole_numbers):
    """Boxes that overlap in chains. With whole numbers, scores tie and overlaps are often exactly a half."""
    count = random.integers(2, 30)
    corners = random.uniform(0, 20, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(1, 16, (count, 2))])
    scores = random.uniform(0.3, 1, count)
    if whole_numbers:
        boxes = boxes.round()
        scores = scores.round(1)
    classes = random.integers(0, 2, count).tolist()
    return [toy.found(*each) for each in zip(boxes.tolist(), scores.tolist(), classes, strict=True)]


@pytest.mark.parametrize("whole_numbers", [False, True])
@pytest.mark.parametrize(
    ("conf", "kind", "metric"), [(0.1, "GreedyNMMPostprocess", "IOS"), (0.099, "NMSPostprocess", "IOU")]
)
def test_merging(whole_numbers, conf, kind, metric):
    random = np.random.default_rng(1)
    postprocess = getattr(combine, kind)(0.5, metric, class_agnostic=False)
    removed = 0
    for _ in range(150):
        found = crowd(random, whole_numbers=whole_numbers)
        given = [prediction.ObjectPrediction(list(it.box), it.class_id, score=it.score) for it in found]
        theirs = [toy.found(it.bbox.to_xyxy(), it.score.value, it.category.id) for it in postprocess(given)]
        ours = merged(found, FRAME, conf)
        assert rows(ours).tolist() == rows(theirs).tolist()
        assert [it.score for it in ours] == sorted((it.score for it in theirs), reverse=True)
        removed += len(found) - len(ours)
    assert removed > 50


def wild_boxes(image):
    """They depend on the pixels. Some reach past the image, and some have no area."""
    random = np.random.default_rng(image.sum(dtype=int))
    corners = random.uniform(-8, image.shape[1::-1], (6, 2))
    boxes = np.hstack([corners, corners + random.uniform(-2, 25, (6, 2)).clip(0)])
    return np.column_stack([boxes, random.uniform(0.3, 1, 6), random.integers(0, 2, 6)])


@pytest.mark.parametrize("conf", [0.25, 0.05])
def test_a_black_box_from_frame_to_detections(conf):
    pytest.importorskip("ultralytics")
    random = np.random.default_rng(2)
    plain = whybox.load_model(wild_boxes, conf=conf, registry=toy.registry())
    theirs = sahi_of_function(plain.detect, conf)
    for tile, overlap in [((24, 24), 0.2), ((16, 32), 0.5), ((50, 20), 0), ((64, 64), 0.2)]:
        frame = random.integers(0, 256, (*FRAME, 3), np.uint8)
        model = whybox.load_model(wild_boxes, conf=conf, tile=tile, tile_overlap=overlap, registry=plain.registry)
        np.testing.assert_array_equal(rows(model.detect(frame)), sahi_rows(theirs, frame, tile, overlap))
