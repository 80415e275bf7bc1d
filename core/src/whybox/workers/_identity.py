"""When two models give the same detections."""

from __future__ import annotations

from whybox._model.model import Model
from whybox.hashes import json_sha256
from whybox.store._plugin_code import plugin_code
from whybox.store.documents import plain


def detector_id(model: Model) -> str | None:
    """A hash of the weights of `model`, its settings and the code of a user's adapter. None for a live object.

    The device is no part of it, since that changes only the last digits.
    """
    if model.sha256 is None:
        return None
    settings = {name: value for name, value in model.settings().items() if name != "device"}
    plugins = [plugin for plugin, _ in model.registry.offers("adapters").get(model.backend, ())]
    code = plugin_code(model.registry, plugins)
    return json_sha256(plain([model.sha256, model.backend, model.adapter.version, settings, code]))
