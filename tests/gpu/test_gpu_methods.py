"""Every method, on a GPU and on the CPU."""

import numpy as np
import pytest

import whybox
from support.shared import fly_frame

FEW = {
    "occlusion": {"stride": 96},
    "integrated-gradients": {"passes": 2},
    "smoothgrad": {"passes": 2},
    "drise": {"masks": 12},
    "search": {"cell_size": 96},
}


@pytest.mark.parametrize("method", whybox.Registry.discover().all("explainers"))
def test_a_gpu_gives_the_cpus_map(weights, method, request):
    frame = fly_frame("two-flies")[:320, 192:].copy()

    def explained(device):
        model = whybox.load_model(weights, device=device, imgsz=448)
        why = whybox.explain(model, frame, model.detect(frame)[0], method=method, **FEW.get(method, {}))
        assert "reason" not in why.engine
        return why.map

    expected = explained("cpu")
    request.getfixturevalue("gpu")
    np.testing.assert_allclose(explained("cuda"), expected, rtol=0, atol=0.005 * np.nanmax(np.abs(expected)))
