"""Frames, their labels, predictions, AP and the errors behind it.

`__init__.pyi` lists the public names. Each is imported when it is first used.
"""

import lazy_loader

from whybox_evaluation.hooks import WHYBOX_API as WHYBOX_API
from whybox_evaluation.hooks import whybox_commands as whybox_commands

# Its `__dir__` is not taken: pluggy finds the hooks with dir(), and would import every name that it lists.
_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        return _load(name)
    from whybox.installing import needing_opencv

    with needing_opencv():
        return _load(name)
