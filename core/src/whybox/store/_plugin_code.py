"""Whether the code of a user's plugin has changed since a run. The plugin is not imported to find that out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from whybox._code.own_plugins import OWN_PLUGINS
from whybox._code.source_files import module_hashes

if TYPE_CHECKING:
    from whybox.registry import Registry

_OWN = ("whybox", *(f"whybox_{name}" for name in OWN_PLUGINS))
"""An upgrade of these leaves runs valid. The changelog says which need repeating."""


def plugin_code(registry: Registry, plugins: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each installed plugin that is not whybox's own, the hashes of its modules and of their helpers."""
    installed = [name for name in plugins if registry.plugins[name].package]
    hashes = {name: module_hashes(registry.top_level_modules(name), excluding=_OWN) for name in installed}
    return {name: modules for name, modules in hashes.items() if modules}


def may_be_edited(plugins: Iterable[str]) -> set[str]:
    """Those of these plugins that are not whybox's own."""
    return set(plugins) - {"builtin", *OWN_PLUGINS}


def edited_plugins(stored: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Those of a stored `plugin_code` whose files differ now. A module that is not on this machine has not changed."""
    # To look for a name with a dot would import its package.
    names = {name for modules in stored.values() for name in modules if name.isidentifier()}
    now = module_hashes(names, excluding=_OWN)
    edited = []
    for plugin, hashes in stored.items():
        if any(name in now and now[name] != before for name, before in hashes.items()):
            edited.append(plugin)
    return edited
