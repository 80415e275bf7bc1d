"""Marks for tests that not every system can run."""

import ctypes
import os
from importlib.metadata import version

import pytest

WINDOWS = os.name == "nt"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")

only_on_windows = pytest.mark.skipif(not WINDOWS, reason="needs Windows, or scripts/wine")
needs_links = pytest.mark.skipif(WINDOWS, reason="symbolic links need a privilege on Windows, and Wine makes none")

OLDEST_PYAV = version("av").startswith("14.")
