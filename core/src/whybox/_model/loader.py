"""Opening a model: choosing the adapter that knows it."""

from __future__ import annotations

import os
import secrets
from typing import Any

from whybox._code.own_plugins import plugin_for
from whybox._model.foreign_files import what_it_is
from whybox._model.model import Model
from whybox._tiles.adapter import with_tiles
from whybox.adapter import Adapter, Backend, ModelSource
from whybox.errors import Remedy, WhyboxError, describe, reading
from whybox.files import full_path
from whybox.hashes import model_sha256
from whybox.installing._opencv import require_opencv
from whybox.records import ClassNames, names_by_id
from whybox.registry import Registry, installed, needs_plugin
from whybox.settings import ModelOptions

_NOT_FOR_ALL = ("imgsz", "max_det", "backend")


def load_model(
    model: Any,
    *,
    adapter: str | None = None,
    class_names: ClassNames | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Model:
    """Open a detector.

    Args:
        model: The path of a weights file, or a function from a BGR frame to boxes. It may also be a folder or a live
            object that some plugin knows.
        adapter: The name of the adapter to open it with. By default whybox chooses the one that knows the model.
        class_names: The names of the classes of a function or a live object, in the order of their ids or by id.
        registry: The plugins to use. By default they are all that are installed.
        options: Those of `ModelOptions`, such as `conf`, `iou`, `imgsz`, `max_det`, `tile`, `rgb` and `device`.
            `adapter_option` is a dict of the options that the adapter declares.

    Raises:
        WhyboxError: If the file is missing or damaged, or no installed plugin can open it.
    """
    require_opencv()
    registry = registry or installed()
    checked = ModelOptions.create("the model", options)
    if isinstance(model, str | os.PathLike):
        if class_names is not None:
            raise WhyboxError("invalid_config", f"{model} has its own class names. Leave out class_names.")
        path = full_path(model).resolve()
        with reading(model):
            source = ModelSource(path)
        name = path.name
    else:
        source = ModelSource(live=model)
        # A project knows a live model only by its name, and nothing can tell whether two of them compute the same.
        name = f"{source}@{secrets.token_hex(4)}"

    backend = registry.get("adapters", adapter) if adapter else _choose_backend(source, registry)
    checked = _options_for(backend, checked, registry)
    sha256 = model_sha256(source.path) if source.path else None
    opened = _open(backend, source, checked)
    if class_names is not None:
        _rename_classes(opened, names_by_id(class_names))
    offered = (each.for_adapter(opened) for each in registry.all("accelerators").values())
    opened.accelerator = next(filter(None, offered), None)
    opened = with_tiles(opened, checked)
    return Model(opened, backend.name, name, registry, source.path, sha256, live=source.live)


def _open(backend: Backend, source: ModelSource, options: ModelOptions) -> Adapter:
    try:
        return backend.open(source, options)
    except WhyboxError:
        raise
    except Exception as error:
        raise WhyboxError(
            "model_load_failed",
            f"{backend.name} could not load {source} ({describe(error)}).",
            Remedy("Check that the file is whole, and run `whybox doctor`."),
        ) from error


def _options_for(backend: Backend, options: ModelOptions, registry: Registry) -> ModelOptions:
    """Refuse the options that the backend would ignore, and validate its own."""
    for option in _NOT_FOR_ALL:
        if getattr(options, option) not in ("auto", "yoru") and option not in backend.takes:
            others = [name for name, other in registry.all("adapters").items() if option in other.takes]
            cause = (
                f"The adapter {backend.name} does not take the option {option}. "
                "Leave it out, or set it to auto if a project has recorded it."
            )
            # Only an adapter that is used on request could open this model in its place.
            on_request = [name for name in others if registry.get("adapters", name).accepts is None]
            remedy = Remedy("It goes with {--adapter} {others}.", others=" or ".join(on_request))
            raise WhyboxError("invalid_config", cause, remedy if others and on_request == others else None)
    own = backend.options.create(f"the adapter {backend.name}", options.adapter_option)
    return options.model_copy(update={"adapter_option": dict(own)})


def _rename_classes(adapter: Adapter, names: dict[int, str]) -> None:
    if adapter.class_names and set(names) != set(adapter.class_names):
        raise WhyboxError(
            "invalid_config",
            f"The model has {len(adapter.class_names)} classes, and class_names has the ids {list(names)}. "
            "Give one name for each class.",
        )
    adapter.class_names = names


def _choose_backend(source: ModelSource, registry: Registry) -> Backend:
    willing: dict[str, Backend] = {}
    failures = ""
    for name, offers in registry.offers("adapters").items():
        try:
            for _, backend in offers:
                if backend.accepts and backend.accepts(source):
                    willing[name] = backend
        except WhyboxError:
            raise
        except Exception as error:
            failures += f" The adapter {name} failed to look at it ({describe(error)})."
    names = [name for name, backend in willing.items() if not backend.last_resort] or list(willing)
    if not names:
        raise _unsupported(source, registry, failures)
    if len(names) > 1:
        raise WhyboxError(
            "invalid_config", f"{' and '.join(names)} can each open {source}.", Remedy("Choose one with {--adapter}.")
        )
    return registry.get("adapters", names[0])  # it refuses a name that two plugins offer


def _unsupported(source: ModelSource, registry: Registry, failures: str) -> WhyboxError:
    live_classes = {f"{base.__module__}.{base.__name__}" for base in type(source.live).__mro__}
    plugin = plugin_for(source.pickled_names | source.pickled_strings | live_classes)
    if plugin and plugin not in registry.plugins:
        return WhyboxError("model_unsupported", f"{source} {needs_plugin(plugin)}")
    if found := what_it_is(source):
        cause = f"{source} is not a detector that whybox can open. It is {found}"
        return WhyboxError("model_unsupported", f"{cause}{registry.failures()}{failures}")
    known = "; ".join(backend.description for backend in registry.all("adapters").values() if backend.accepts)
    return WhyboxError(
        "model_unsupported",
        f"{source} is not a detector that whybox can open. Give one of: {known}.{registry.failures()}{failures}",
    )
