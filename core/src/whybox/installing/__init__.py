"""The commands with which a user installs something beside whybox, for the messages that name one.

whybox is not on PyPI, so the command for one of its plugins depends on where whybox itself came from.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import importlib_metadata
import lazy_loader

__all__ = ["install_line", "lazy_names", "needing_opencv", "pip_line", "requirements"]


def pip_line(*arguments: str) -> str:
    """A pip command for the Python that runs whybox, as the user can type it.

    Args:
        arguments: What follows `pip`, such as `"install", "h5py"`.
    """
    pip = shutil.which("pip")
    if pip and Path(pip).parent in (Path(sys.executable).parent, Path(sys.prefix, "Scripts")):
        words = ["pip", *arguments]
    elif not importlib.util.find_spec("pip") and _own_file("INSTALLER").strip() == "uv":
        words = ["uv", "pip", *(word for word in arguments if word != "-y"), "--python", sys.executable]
    else:
        words = [sys.executable, "-m", "pip", *arguments]
    return " ".join(map(_quoted, words))


def install_line(plugin: str) -> str:
    """The command that installs one of whybox's own plugins, from the clone or the commit that whybox came from.

    It names the plugin's package and no extra, since an extra would install whybox and its OpenCV again.

    Args:
        plugin: Its name, such as `study`.
    """
    try:
        source = _source_of(plugin, json.loads(_own_file("direct_url.json")))
    except (ValueError, LookupError, TypeError, AttributeError):  # there is no such file, or it is damaged
        source = None
    if source:
        return pip_line("install", source)
    return pip_line("install", f"./plugins/{plugin}") + "  # in a clone of whybox"


def requirements(extra: str | None = None) -> list[str]:
    """What whybox asks pip for, such as `click>=8.2.1`.

    Args:
        extra: One of whybox's extras, for what that adds.
    """
    wanted = f"extra=={extra}" if extra else ""
    declared = (line.partition(";") for line in importlib_metadata.requires("whybox") or ())
    return [name.strip() for name, _, marker in declared if re.sub(r"[\s'\"]", "", marker) == wanted]


@contextlib.contextmanager
def needing_opencv() -> Iterator[None]:
    """If the block or the decorated function fails on a broken OpenCV, the error says how to mend that."""
    try:
        yield
    except (ImportError, AttributeError):
        from whybox.installing._opencv import require_opencv

        require_opencv()
        raise


def lazy_names(package: str, file: str) -> tuple[Callable[[str], object], list[str]]:
    """The `__getattr__` and `__all__` of a plugin whose `__init__.pyi` lists its names. Each is `needing_opencv`.

    There is no `__dir__`: pluggy finds the hooks with dir(), and would import every name that it lists.

    Args:
        package: The plugin's `__name__`.
        file: Its `__file__`.
    """
    load, _, names = lazy_loader.attach_stub(package, file)

    def get(name: str) -> object:
        if name not in names:
            return load(name)
        with needing_opencv():
            return load(name)

    return get, names


def _own_file(name: str) -> str:
    """One of the files in which the installer has described whybox. Empty if there is none."""
    try:
        return importlib_metadata.distribution("whybox").read_text(name) or ""
    except importlib_metadata.PackageNotFoundError:
        return ""


def _source_of(plugin: str, origin: dict[str, Any]) -> str | None:
    """What pip takes for the plugin, from the content of `direct_url.json`."""
    url = urlsplit(origin["url"])
    within = "/".join(filter(None, (origin.get("subdirectory"), "plugins", plugin)))
    if "dir_info" in origin:
        from urllib.request import url2pathname  # it takes long to import

        folder = Path(url2pathname(f"//{url.netloc}{url.path}" if url.netloc else url.path), within)
        return str(folder) if os.path.isdir(folder) else None  # noqa: PTH112 - never raises
    # A user name or a query may be a token. `git` is the one account that all users of a server share.
    user, _, host = url.netloc.rpartition("@")
    address = f"{url.scheme}://{'git@' if user == 'git' else ''}{host}{url.path}"
    if "vcs_info" in origin:
        address = f"{origin['vcs_info']['vcs']}+{address}@{origin['vcs_info']['commit_id']}"
    elif url.path.endswith(".whl"):
        return None
    return f"whybox-{plugin} @ {address}#subdirectory={within}"


def _quoted(word: str) -> str:
    """Double quotes work in every shell, unless a Unix shell would expand what is in them."""
    if os.name != "nt" and re.search(r'[$`"\\]|![^=]', word):
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w./\\:-]+", word) else f'"{word}"'
