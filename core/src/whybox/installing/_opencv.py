"""Why OpenCV does not work, and the commands that mend it. Nothing here needs OpenCV.

Four packages put it into the same folder, `cv2`. The last one installed counts, and removing one breaks the others.
whybox depends on opencv-python, as YORU and Ultralytics do: the headless package would take away YORU's windows.
"""

from __future__ import annotations

import contextlib
import importlib
import re
import subprocess
import sys
from typing import Any

import importlib_metadata

from whybox.errors import WhyboxError, describe
from whybox.installing import pip_line, requirements

_USUAL = "opencv-python"
_PACKAGES = (_USUAL, "opencv-python-headless", "opencv-contrib-python", "opencv-contrib-python-headless")
_OF_DESKTOP = re.compile(r"\blib(GL|EGL|glib|gthread|xcb|X11|Xext|SM|ICE)[\w.-]*\.so")
_TRY_IMPORT = "import sys; sys.path[:] = sys.argv[1:]; import cv2"


def require_opencv() -> None:
    """Raise the error that says how to mend OpenCV, if it does not work."""
    if error := opencv_error():
        raise error from None


def opencv_error() -> WhyboxError | None:
    """Import OpenCV. None if it works."""
    # After one failure, OpenCV's loader would report only that it has run before.
    vars(sys).pop("OpenCV_LOADER", None)
    try:
        module = importlib.import_module("cv2")
    except Exception as error:
        if _OF_DESKTOP.search(str(error)):
            return _error(
                f"OpenCV needs libraries of a desktop, which this machine lacks ({describe(error)}). "
                f"Use its package for servers: {_reinstalling(headless=True)}. "
                "Or have an administrator add the libraries, on Debian or Ubuntu with "
                "`apt install libgl1 libglib2.0-0 libxcb1`."
            )
        return _damaged(f"cannot be imported ({describe(error)})")
    if not (hasattr(module, "__version__") and hasattr(module, "imread")):
        return _damaged("is incomplete, as happens when one of two OpenCV packages is removed")
    return None


def crash_error() -> WhyboxError | None:
    """Import OpenCV in another process, since a damaged library can kill the one that loads it."""
    if "cv2" in sys.modules:
        return None
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        trial = subprocess.run([sys.executable, "-c", _TRY_IMPORT, *sys.path], capture_output=True, timeout=120)
        if trial.returncode not in (0, 1):
            return _damaged(f"crashes Python when it is imported (exit status {trial.returncode})")
    return None


def was_imported() -> bool:
    """Whether this process has imported OpenCV, or has got as far as its loader."""
    return "cv2" in sys.modules or hasattr(sys, "OpenCV_LOADER")


def several_packages() -> str | None:
    """What to tell a user who has more than one OpenCV."""
    packages = _installed()
    # conda's one OpenCV goes by two of the names.
    if len({"conda" if _is_of_conda(found) else name for name, found in packages.items()}) < 2:
        return None
    listed = " and ".join(f"{name} {found.version}" for name, found in packages.items())
    return (
        f"Several OpenCVs are installed: {listed}. They share one folder, so removing or updating only one of them "
        "can break OpenCV."
    )


def replacement() -> str:
    """How to get a version of OpenCV that whybox allows, as the end of a sentence."""
    return _reinstalling(headless=not _wants_windows())


def _error(message: str) -> WhyboxError:
    return WhyboxError("missing_data", message)


def _damaged(how: str) -> WhyboxError:
    return _error(f"OpenCV {how}. To install it again, {replacement()}.")


def _installed() -> dict[str, importlib_metadata.Distribution]:
    packages: dict[str, Any] = {}
    for name in _PACKAGES:
        with contextlib.suppress(importlib_metadata.PackageNotFoundError):
            packages[name] = importlib_metadata.distribution(name)
    return packages


def _is_of_conda(package: importlib_metadata.Distribution) -> bool:
    return (package.read_text("INSTALLER") or "").strip() == "conda"


def _wants_windows() -> bool:
    """Whether the package with windows would load here, and the user has not kept only a headless one."""
    import ctypes

    packages = _installed()
    if packages and all(name.endswith("-headless") for name in packages):
        return False
    try:
        return sys.platform != "linux" or bool(ctypes.CDLL("libGL.so.1"))
    except OSError:
        return False


def _reinstalling(*, headless: bool) -> str:
    """All packages must go first: pip takes one that has lost its files for installed."""
    packages = _installed()
    name = "opencv-contrib-python" if any("contrib" in package for package in packages) else _USUAL
    versions = next((wanted.removeprefix(_USUAL) for wanted in requirements() if wanted.startswith(_USUAL)), "")
    install = pip_line("install", f"{name}{'-headless' if headless else ''}{versions}")
    if not packages:
        return f"run `{install}`"
    return f"run `{pip_line('uninstall', '-y', *packages)}`, and then `{install}`"
