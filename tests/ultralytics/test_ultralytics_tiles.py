"""Trained models on a frame of nine real arenas, against the `sahi` package with Ultralytics' own predictor."""

import numpy as np
import pytest

import whybox
from support.arenas import nine_arenas, rows, sahi_of_weights, sahi_rows
from support.ultralytics_models import undisturbed
from whybox._identity.detector import check_detector

pytest.importorskip("sahi")


@pytest.mark.parametrize("family", ["yolo11n", "yolo11n-obb"])
def test_the_boxes_are_those_of_sahi(family, checkpoint):
    frame, _ = nine_arenas()
    model = whybox.load_model(checkpoint(family), tile=640, iou=0.7, device="cpu")
    ours = rows(model.detect(frame))
    with undisturbed():
        theirs = sahi_rows(sahi_of_weights(checkpoint(family)), frame, (640, 640))
    assert len(ours) == len(theirs) >= 12
    np.testing.assert_allclose(ours[:, :4].clip(0, (1920, 1440) * 2), theirs[:, :4], rtol=0, atol=1e-3)
    np.testing.assert_allclose(ours[:, 4:], theirs[:, 4:], rtol=0, atol=1e-5)


def test_the_identity_check_passes_on_tiles(checkpoint):
    frame = nine_arenas()[0][:480, :1100]
    model = whybox.load_model(checkpoint("yolo11n"), tile=640, device="cpu")
    check = check_detector(model.adapter, frame, model.detect(frame))
    assert (check.status, check.n_reference >= 2) == ("passed", True)
