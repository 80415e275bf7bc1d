import os

import pytest
from filelock import FileLock

from support.yolov5_models import run_package


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The folder of checkpoints and expected outputs that the `yolov5` package wrote, once for all test processes."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "yolov5"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            run_package("variants", tmp_path_factory.mktemp("writing")).rename(folder)
    return folder
