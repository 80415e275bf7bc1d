"""Named regions, statistics over animals, figures and a report.

`__init__.pyi` lists the public names. Each is imported when it is first used.
"""

import lazy_loader

from whybox_study.hooks import WHYBOX_API as WHYBOX_API
from whybox_study.hooks import whybox_baselines as whybox_baselines
from whybox_study.hooks import whybox_commands as whybox_commands
from whybox_study.hooks import whybox_explainers as whybox_explainers

# Its `__dir__` is not taken: pluggy finds the hooks with dir(), and would import every name that it lists.
_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        return _load(name)
    from whybox.installing import needing_opencv

    with needing_opencv():
        return _load(name)
