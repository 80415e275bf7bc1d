import gc
import os

import pytest

from support.shared import FLIES, needs

if workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0)):
    # The test processes share the cores, and a thread that spins while it waits would hold up the other's.
    for variable in ("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, str(max(1, (os.cpu_count() or 1) // workers)))
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# With torch and all tests loaded, a full search for garbage takes a second. So it is made seldom, and of new objects.
gc.set_threshold(50_000, 20, 20)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def flies():
    """The folder of real frames, models and reference outputs."""
    return needs(FLIES)


@pytest.fixture(scope="session")
def yolov5n(flies):
    import whybox

    return whybox.load_model(flies / "models" / "yolov5n.pt", device="cpu")
