"""The fixture `study`, which the tests of the kernel and of the rest of the core share."""

import pytest

from support import toy
from support.study import Study
from whybox.registry import Registry, installed


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Work in a new folder, with only the built-ins and the toys installed."""
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Registry, "discover", toy.registry)
        installed.cache_clear()
        installed()
    yield Study(tmp_path.resolve())
    installed.cache_clear()
