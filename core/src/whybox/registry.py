"""Finds the plugins, and keeps one that is broken from harming the rest."""

from __future__ import annotations

import contextlib
import functools
import pkgutil
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import importlib_metadata
import pluggy

from whybox import hookspecs
from whybox._code.own_plugins import plugin_offering
from whybox.errors import WhyboxError, describe

if TYPE_CHECKING:
    import click

    from whybox._items import ItemKind
    from whybox.adapter import Accelerator, Backend
    from whybox.explainer import Explainer
    from whybox.ingredients import Baseline, Score

Kind = Literal["adapters", "accelerators", "scores", "baselines", "explainers", "item_kinds", "answerers", "commands"]
_TYPES: dict[Kind, str] = {
    "adapters": "whybox:Backend",
    "accelerators": "whybox.adapter:Accelerator",
    "scores": "whybox:Score",
    "baselines": "whybox:Baseline",
    "explainers": "whybox:Explainer",
    "item_kinds": "whybox:ItemKind",
    "answerers": "whybox.questions:Answerer",
    "commands": "click:Command",
}


def chatter_to_stderr() -> contextlib.AbstractContextManager[object]:
    """Keep what a plugin or its framework prints out of the results on standard output."""
    return contextlib.redirect_stdout(sys.stderr)


@dataclass
class Plugin:
    """An installed plugin. `error` says why it, or a part of it, does not work."""

    name: str
    package: str = ""
    version: str = ""
    error: str | None = None


class Registry:
    """What the plugins offer. A hook is called when its kind is first needed."""

    def __init__(self) -> None:
        self.plugins: dict[str, Plugin] = {}
        self._distributions: dict[str, importlib_metadata.Distribution | None] = {}
        self._manager = pluggy.PluginManager("whybox")
        self._manager.add_hookspecs(hookspecs)
        self._offers: dict[Kind, dict[str, list[tuple[str, Any]]]] = {}

    @classmethod
    def discover(cls) -> Registry:
        """A new registry of everything in the entry-point group `whybox`."""
        registry = cls()
        for entry in sorted(importlib_metadata.entry_points(group="whybox"), key=lambda entry: entry.name):
            package = entry.dist.name if entry.dist else ""
            name = f"{package}:{entry.name}" if entry.name in registry.plugins else entry.name
            try:
                with chatter_to_stderr():
                    registry.register(entry.load(), name)
            except (Exception, SystemExit) as error:
                registry.plugins[name] = Plugin(name, error=describe(error))
            registry.plugins[name].package = package
            registry.plugins[name].version = entry.dist.version if entry.dist else ""
            registry._distributions[name] = entry.dist
        return registry

    def register(self, plugin: object, name: str) -> None:
        """Add a module or object with hook implementations, as an entry point would.

        Args:
            plugin: It has `WHYBOX_API`, and functions that are marked with `whybox.hookimpl`.
            name: What messages and `whybox plugins` call it.
        """
        needs = getattr(plugin, "WHYBOX_API", None)
        if needs != hookspecs.PLUGIN_API:
            raise pluggy.PluginValidationError(
                plugin,
                f"its WHYBOX_API is {needs!r}, and this whybox has plugin API {hookspecs.PLUGIN_API}; "
                "install both from the same checkout",
            )
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(plugin)
            raise
        self.plugins[name] = Plugin(name)
        self._offers.clear()

    def top_level_modules(self, name: str) -> set[str]:
        """The modules and packages of a plugin: that of its hooks, and all that were installed with it."""
        distribution = self._distributions.get(name)
        paths = (distribution and distribution.files) or ()
        # An editable install leaves a module of pip's own, which holds only paths.
        files = [path.parts[0] for path in paths if path.suffix == ".py" and "_editable_" not in path.name]
        tops = {file.removesuffix(".py") for file in files} | {_top_level(self._manager.get_plugin(name))}
        return set(filter(str.isidentifier, tops))

    def offers(self, kind: Kind) -> dict[str, list[tuple[str, Any]]]:
        """For each name, the plugins that offer it and what they offer. More than one is a clash."""
        if kind not in self._offers:
            found = defaultdict(list)
            for hook in getattr(self._manager.hook, f"whybox_{kind}").get_hookimpls():
                try:
                    with chatter_to_stderr():
                        named = [_named(item, kind) for item in hook.function()]
                except (Exception, SystemExit) as error:
                    self.plugins[hook.plugin_name].error = f"whybox_{kind}: {describe(error)}"
                    continue
                for name, item in named:
                    found[name].append((hook.plugin_name, item))
            self._offers[kind] = dict(found)
            if kind != "commands":  # the hooks have just imported the code that a run's numbers depend on
                from whybox._code.source_files import remember_loaded  # --help starts sooner without it

                plugins = (plugin for _, plugin in self._manager.list_name_plugin() if plugin is not None)
                remember_loaded({"whybox", *map(_top_level, plugins)})
        return self._offers[kind]

    @overload
    def all(self, kind: Literal["adapters"]) -> dict[str, Backend]: ...
    @overload
    def all(self, kind: Literal["accelerators"]) -> dict[str, Accelerator]: ...
    @overload
    def all(self, kind: Literal["scores"]) -> dict[str, Score]: ...
    @overload
    def all(self, kind: Literal["baselines"]) -> dict[str, Baseline]: ...
    @overload
    def all(self, kind: Literal["explainers"]) -> dict[str, Explainer[Any]]: ...
    @overload
    def all(self, kind: Literal["item_kinds"]) -> dict[str, ItemKind]: ...
    @overload
    def all(self, kind: Literal["answerers"]) -> dict[str, Any]: ...
    @overload
    def all(self, kind: Literal["commands"]) -> dict[str, click.Command]: ...
    def all(self, kind: Kind) -> dict[str, Any]:
        """Everything of a kind that can be used, by name."""
        return {name: offers[0][1] for name, offers in self.offers(kind).items() if len(offers) == 1}

    @overload
    def get(self, kind: Literal["adapters"], name: str) -> Backend: ...
    @overload
    def get(self, kind: Literal["scores"], name: str) -> Score: ...
    @overload
    def get(self, kind: Literal["baselines"], name: str) -> Baseline: ...
    @overload
    def get(self, kind: Literal["explainers"], name: str) -> Explainer[Any]: ...
    @overload
    def get(self, kind: Literal["commands"], name: str) -> click.Command: ...
    def get(self, kind: Kind, name: str) -> Any:
        """The part of that kind and name. It is an error if no plugin offers it, or several do."""
        offers = self.offers(kind).get(name, [])
        if len(offers) == 1:
            return offers[0][1]
        if offers:
            raise WhyboxError("invalid_config", self._clash(kind, name))
        plugin = plugin_offering(kind, name)
        if plugin and plugin not in self.plugins:
            raise WhyboxError("invalid_config", f"The {_word(kind)} {name!r} {needs_plugin(plugin)}")
        known = ", ".join(self.all(kind))
        raise WhyboxError("invalid_config", f"No {_word(kind)} {name!r}; installed: {known}.{self.failures()}")

    def clashes(self, kind: Kind) -> list[str]:
        """A message for each name that several plugins offer."""
        return [self._clash(kind, name) for name, offers in self.offers(kind).items() if len(offers) > 1]

    def _clash(self, kind: Kind, name: str) -> str:
        plugins = " and ".join(plugin for plugin, _ in self.offers(kind)[name])
        return f"The plugins {plugins} both offer the {_word(kind)} {name!r}. Uninstall one of them."

    def failures(self) -> str:
        """A sentence for each broken plugin, to add to a message about something that is missing."""
        return "".join(
            f" The plugin {plugin.name} failed to load ({plugin.error})."
            for plugin in self.plugins.values()
            if plugin.error
        )


def needs_plugin(plugin: str) -> str:
    """The rest of a message about something that one of whybox's own plugins would bring."""
    from whybox.installing import install_line

    return f"needs the {plugin} plugin. Install it with `{install_line(plugin)}`."


def _top_level(plugin: object) -> str:
    """The top-level module or package of a module or an object."""
    return str(getattr(plugin, "__name__", type(plugin).__module__)).partition(".")[0]


def _word(kind: Kind) -> str:
    """What a user calls one."""
    return "method" if kind == "explainers" else kind[:-1]


def _named(item: Any, kind: Kind) -> tuple[str, Any]:
    if not isinstance(item, pkgutil.resolve_name(_TYPES[kind])):
        raise TypeError(f"{item!r} is not an instance of {_TYPES[kind].replace(':', '.')}")
    if kind == "explainers" and not hasattr(getattr(item, "settings", None), "to_config"):
        raise TypeError(f"the settings of {item.name} are not a subclass of whybox.MethodSettings")
    return item.name, item


@functools.cache
def installed() -> Registry:
    """The registry that is used where none is given."""
    return Registry.discover()
