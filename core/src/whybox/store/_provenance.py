"""`config.json` and `manifest.json`: what a run was asked, and what it ran with."""

from __future__ import annotations

import platform
from collections.abc import Mapping
from typing import Any

import cv2
import importlib_metadata
import numpy as np

from whybox._code.code_hash import code_hash, core_hash
from whybox._explain.capabilities import capabilities
from whybox._model.model import Model
from whybox._tiles.adapter import without_tiles
from whybox.registry import Kind
from whybox.request import Request
from whybox.store._plugin_code import plugin_code
from whybox.store._project import NO_FILE, ModelRecord
from whybox.store._schema import COORDINATES, SCHEMA_VERSION
from whybox.store.documents import plain

FILES = {
    "config.json": "what was asked",
    "manifest.json": "what the run ran with, and how it ended",
    "results.csv": "one row per event",
    "perturbations.csv": "one row per edited input",
    "maps/": "the arrays of each explanation, with their definitions in meta_json",
    "previews/": "pictures for viewing; the numbers are in the maps and tables",
    "journal.jsonl": "the hashes of what was written for each event, for resuming and the cache",
    "logs/run.log": "all that was logged, tracebacks included",
}


def version_of(package: str) -> str | None:
    try:
        return importlib_metadata.version(package)
    except importlib_metadata.PackageNotFoundError:
        return None


def _accelerator_in_use(request: Request, model: Model) -> str | None:
    accelerator = without_tiles(model.adapter).accelerator
    return accelerator.name if accelerator and request.options.engine == "auto" else None


def _plugins_in_use(request: Request, model: Model) -> list[str]:
    used: dict[Kind, str | None] = {
        "adapters": model.backend,
        "accelerators": _accelerator_in_use(request, model),
        "explainers": request.explainer.name,
        "scores": request.settings.score,
        "baselines": request.baseline.name if request.baseline else None,
    }
    plugins: set[str] = set()
    for kind, name in used.items():
        offers = model.registry.offers(kind).get(name or "", ())
        plugins.update(plugin for plugin, _ in offers)
    return sorted(plugins)


def setup(request: Request, model: Model) -> dict[str, Any]:
    """All that can change a number, apart from the frame and the target. Numbers of two setups are never mixed."""
    plugins = {name: model.registry.plugins[name].version for name in _plugins_in_use(request, model)}
    parts: dict[str, Any] = plain(
        {
            "schema_version": SCHEMA_VERSION,
            "adapter": model.backend,
            "adapter_version": model.adapter.version,
            "model_sha256": model.sha256,
            **({} if model.sha256 else {"live_model": model.name}),
            "settings": model.settings(),
            "method": request.method_config(),
            "engine": request.options.engine,
            "software": {
                "whybox": version_of("whybox"),
                "numpy": np.__version__,
                "opencv": cv2.__version__,
                "plugins": plugins,
                "code": _code(request, model),
            },
        }
    )
    return parts


def _code(request: Request, model: Model) -> dict[str, str]:
    """A hash of the code of each part in use, since an author who edits it seldom raises its version."""
    registry = model.registry

    def hashed(kind: Kind, name: str, *parts: object, live: object = None) -> str:
        offers = registry.offers(kind).get(name, [])
        packages = {module for owner, _ in offers for module in registry.top_level_modules(owner)}
        return code_hash([*parts, *(part for _, part in offers)], packages, live=live)

    hashes = {
        "whybox": core_hash(),
        "adapter": hashed("adapters", model.backend, type(without_tiles(model.adapter)), live=model.live),
        "method": hashed("explainers", request.explainer.name, request.explainer),
        "score": hashed("scores", request.settings.score),
    }
    if request.baseline:
        hashes["baseline"] = hashed("baselines", request.baseline.name)
    if accelerator := _accelerator_in_use(request, model):
        hashes["engine"] = hashed("accelerators", accelerator)
    return hashes


def differences(then: Any, now: Any, name: str = "") -> list[str]:
    """In words, where two nested dictionaries differ."""
    if name == "code" and isinstance(now, Mapping) and "whybox" in now:
        # A stored run may have no hashes of code.
        edited = [part for part, hashed in (then or {}).items() if now.get(part, hashed) != hashed]
        parts = [part if part == "whybox" else f"the {part}" for part in edited]
        return [f"the code of {part} has changed" for part in parts]
    if isinstance(then, Mapping) and isinstance(now, Mapping):
        return [text for key in {**then, **now} for text in differences(then.get(key), now.get(key), key)]
    return [] if then == now else [f"{name} is {now}, not {then}"]


def config(request: Request, model: Model, record: ModelRecord) -> dict[str, Any]:
    """`config.json`, but for its heading and its events."""
    asked = request.to_config()
    return {
        "request": asked,
        "method": asked["method"],
        "method_config": asked["method_config"],
        "score_types": model.scores,
        "identity_modes": model.identity_modes,
        "model_id": record.model_id,
        "model_options": model.adapter.stored_options(),
        "adapter": model.backend,
        "adapter_version": model.adapter.version,
        "frame_access": "Each frame has the pixels of decoding its video in order. It is reached by decoding, or by "
        "a seek that is verified against such a pass. Images are read whole.",
        "seed": getattr(request.settings, "seed", None),
        "engine": request.options.engine,
        "device": model.adapter.options.device,
    }


def manifest(request: Request, model: Model, record: ModelRecord) -> dict[str, Any]:
    """What `manifest.json` says of the model and the machine that computes."""
    adapter = model.adapter
    baseline_note = None
    if fill := request.baseline_label:
        baseline_note = f"Hidden pixels are replaced by: {fill}. No fill is neutral, so the map depends on this choice."
    gpu = dict.fromkeys(("cuda_available", "cuda_version", "cudnn_version", "cudnn_benchmark", "cudnn_deterministic"))
    return {
        "method": request.explainer.name,
        "method_kind": request.explainer.kind,
        "software": {
            "whybox": version_of("whybox"),
            "plugins": {plugin.package: plugin.version for plugin in model.registry.plugins.values() if plugin.package},
            "yoru_explain": None,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "opencv": cv2.__version__,
            **{package: version_of(package) for package in ("torch", "torchvision", "yoru")},
            **dict.fromkeys(("dearpygui", "yoru_commit", "yoru_explain_commit")),
        },
        "hardware": {
            "platform": platform.platform(),
            "machine": platform.machine(),
            "processor": platform.processor(),
            **gpu,
            "gpus": [],
            **adapter.hardware(),
        },
        "adapter": {"name": model.backend, "version": adapter.version, "capabilities": capabilities(model)},
        "model": {
            "model_id": record.model_id,
            "adapter": model.backend,
            "adapter_version": adapter.version,
            "weights": model.path or NO_FILE,
            "sha256": model.sha256 or NO_FILE,
            "class_names": model.class_names,
            "nc": len(model.class_names),
            **dict.fromkeys(("backend", "input_size", "nms_conf", "max_det")),
            **model.settings(),
            "uses_iou": adapter.uses_iou,
            "yoru_version": version_of("yoru"),
        },
        "model_record_sha256": record.sha256,
        "setup": setup(request, model),
        "plugin_code": plugin_code(model.registry, _plugins_in_use(request, model)),
        **COORDINATES,
        "baseline_note": baseline_note,
        "interpretation": "A map shows what changes this detector's score for this detection. It does not show "
        "what the animal does, nor that the detection is right.",
    }


def heading(kind: str, run_id: str, created: str) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "kind": kind,
        "run_id": run_id,
        "created": created,
    }
