"""Named regions, statistics over animals, figures and a report.

`__init__.pyi` lists the public names. Each is imported when it is first used.
"""

from whybox.installing import lazy_names
from whybox_study.hooks import WHYBOX_API as WHYBOX_API
from whybox_study.hooks import whybox_answerers as whybox_answerers
from whybox_study.hooks import whybox_baselines as whybox_baselines
from whybox_study.hooks import whybox_commands as whybox_commands
from whybox_study.hooks import whybox_explainers as whybox_explainers
from whybox_study.hooks import whybox_item_kinds as whybox_item_kinds

__getattr__, __all__ = lazy_names(__name__, __file__)
