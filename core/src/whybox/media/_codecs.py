"""The two large libraries that only some recordings need. The extra `codecs` installs them."""

from __future__ import annotations

import importlib.util
from pathlib import Path

from whybox.errors import Remedy, WhyboxError
from whybox.installing import pip_line, requirements


def require_codec(module: str, path: Path) -> None:
    """Refuse the file at `path`, with the line that installs them, if `module` is missing."""
    if importlib.util.find_spec(module) is None:
        line = pip_line("install", *requirements("codecs"))
        cause = f"To read {path}, whybox needs the library {module}."
        raise WhyboxError("missing_data", cause, Remedy("Install it with `{line}`.", line=line))
