import pytest

from support.shared import FLIES, needs


@pytest.fixture(scope="session")
def flies():
    """The folder of real frames, models and reference outputs."""
    return needs(FLIES)


@pytest.fixture(scope="session")
def yolov5n(flies):
    import whybox

    return whybox.load_model(flies / "models" / "yolov5n.pt", device="cpu")
