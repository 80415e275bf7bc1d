"""Explains why an object detector scored one detection as it did.

`__init__.pyi` lists the public names. Each is imported when it is first used, so that the command line starts at once.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        return _load(name)
    except Exception:
        if name in __all__:
            from whybox.installing._opencv import require_opencv

            require_opencv()
        raise
