"""Imports ultralytics without its side effects. Every use of the package goes through `load`."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import PIL.Image
import torch

# It reads these once, on import. Offline, it looks up no host and sends neither usage events nor crash reports.
_SWITCHES = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
# Its `Image.open` runs pip on meeting a file that it cannot identify.
_PATCHED = ((torch, "save"), (cv2, "imread"), (cv2, "imwrite"), (cv2, "imshow"), (PIL.Image, "open"))
_LOCK = threading.RLock()


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Afterwards, put back what ultralytics changes for the whole process, above all the numbers of threads."""
    with _LOCK, contextlib.ExitStack() as undo, np.printoptions(), warnings.catch_warnings():
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(cv2.setNumThreads, cv2.getNumThreads())
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_printoptions, **vars(torch._tensor_str.PRINT_OPTS))
        for owner, name in _PATCHED:
            undo.callback(setattr, owner, name, getattr(owner, name))
        yield


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before.items() - os.environ.items())


def load(module: str) -> Any:
    """The module `ultralytics.<module>`. If the caller has imported ultralytics already, it stays as they set it up."""
    with undisturbed():
        if "ultralytics" not in sys.modules:
            # On import it writes a settings file, and rewrites one that another version has left.
            folder = tempfile.mkdtemp(prefix="whybox-ultralytics-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            os.environ.update(_SWITCHES, YOLO_CONFIG_DIR=folder)
        return importlib.import_module(f"ultralytics.{module}")


def version() -> str:
    return str(load("utils").__version__)
