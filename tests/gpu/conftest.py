import pytest

from support.pretend_gpu import any_gpu


@pytest.fixture(autouse=True)
def without_yorus_variables(monkeypatch):
    monkeypatch.delenv("YORU_DEVICE", raising=False)
    monkeypatch.delenv("YORU_YOLOV5_RGB", raising=False)


@pytest.fixture
def gpu():
    """The real CUDA device if there is one, and else the pretend one."""
    with any_gpu():
        yield


@pytest.fixture(scope="session")
def weights(flies):
    return flies / "models" / "yolov5n.pt"
