import functools

import pytest

import whybox
from support.ultralytics_models import CASES, write_checkpoint


@pytest.fixture(scope="session")
def checkpoint(flies, tmp_path_factory):
    """From a family to its checkpoint. Those that are built are all called best.pt."""

    @functools.cache
    def path_of(family):
        if family.startswith("yolo11n"):
            return flies / "models" / f"{family}.pt"
        return write_checkpoint(family, tmp_path_factory.mktemp(family) / "best.pt", 160 if "rtdetr" in family else 256)

    return path_of


@pytest.fixture(scope="session")
def model_of(checkpoint):
    """From a name in `CASES` to whybox's model."""

    @functools.cache
    def load(case):
        family, end_to_end = CASES[case]
        adapter = "ultralytics-end-to-end" if end_to_end else None
        return whybox.load_model(checkpoint(family), adapter=adapter, device="cpu")

    return load
