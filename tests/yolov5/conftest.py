import pytest

from support.yolov5_models import run_package


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The folder of checkpoints and expected outputs that the `yolov5` package wrote."""
    return run_package("variants", tmp_path_factory.mktemp("yolov5"))
