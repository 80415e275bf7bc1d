"""Named regions, statistics over animals, figures and a report. Each name is imported when it is first used."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

import whybox

if TYPE_CHECKING:
    import click

    from whybox_study.figures.api import figure as figure
    from whybox_study.presence.api import answer as answer
    from whybox_study.presence.api import attach_labels as attach_labels
    from whybox_study.presence.api import find_animals as find_animals
    from whybox_study.regions.api import add_region as add_region
    from whybox_study.regions.api import list_regions as list_regions
    from whybox_study.regions.api import remove_region as remove_region
    from whybox_study.regions.attaching import attach_background as attach_background
    from whybox_study.regions.attaching import attach_tracks as attach_tracks
    from whybox_study.regions.definitions import Region as Region
    from whybox_study.regions.results import region_results as region_results
    from whybox_study.regions.showing import show_regions as show_regions
    from whybox_study.reporting.api import report as report
    from whybox_study.statistics.api import stats as stats

WHYBOX_API = 1

_NAMES = {
    "figures.api": ("figure",),
    "presence.api": ("answer", "attach_labels", "find_animals"),
    "regions.api": ("add_region", "list_regions", "remove_region"),
    "regions.attaching": ("attach_background", "attach_tracks"),
    "regions.definitions": ("Region",),
    "regions.results": ("region_results",),
    "regions.showing": ("show_regions",),
    "reporting.api": ("report",),
    "statistics.api": ("stats",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)

_COMMANDS = {
    "regions": "regions",
    "statistics": "stats",
    "figures": "figure",
    "reporting": "report",
    "tutorial": "tutorial",
}


@whybox.hookimpl
def whybox_commands() -> list[click.Command]:
    return [pkgutil.resolve_name(f"{__name__}.{package}.commands:{name}") for package, name in _COMMANDS.items()]


@whybox.hookimpl
def whybox_explainers() -> list[whybox.Explainer[Any]]:
    from whybox_study.regions.explainer import Regions

    return [Regions()]


@whybox.hookimpl
def whybox_baselines() -> list[whybox.Baseline]:
    from whybox_study.background import BACKGROUND

    return [BACKGROUND]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
