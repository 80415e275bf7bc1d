"""`config.json` and `manifest.json`: what a run was asked, and what it ran with."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from typing import Any

import cv2
import importlib_metadata
import numpy as np

from whybox.model import Model
from whybox.probe import capabilities
from whybox.request import Request
from whybox.store.events import Event
from whybox.store.project import NO_FILE, ModelRecord, Project
from whybox.store.schema import COORDINATES, SCHEMA_VERSION

FILES = {
    "config.json": "what was asked",
    "manifest.json": "what the run ran with, and how it ended",
    "results.csv": "one row per event",
    "perturbations.csv": "one row per edited input",
    "maps/": "the arrays of each explanation, with their definitions in meta_json",
    "previews/": "pictures for viewing; the numbers are in the maps and tables",
    "logs/run.log": "all that was logged, tracebacks included",
}


def version_of(package: str) -> str | None:
    try:
        return importlib_metadata.version(package)
    except importlib_metadata.PackageNotFoundError:
        return None


def config(request: Request, model: Model, record: ModelRecord, events: Sequence[Event]) -> dict[str, Any]:
    method, options = (
        {"method": request.explainer.name, "method_config": request.method_config()},
        request.options,
    )
    return {
        "request": {
            **method,
            "verify_identity": options.verify,
            "use_cache": options.cache,
            "write_previews": options.previews,
        },
        **method,
        "score_types": model.scores,
        "identity_modes": model.identity_modes,
        "model_id": record.model_id,
        "model_options": model.adapter.stored_options(),
        "adapter": model.backend,
        "adapter_version": model.adapter.version,
        "events": [event.event_id for event in events],
        "frame_access": "Videos are decoded in order from their first frame, and images are read whole.",
        "seed": getattr(request.settings, "seed", None),
        "engine": options.engine,
    }


def manifest(project: Project, request: Request, model: Model, record: ModelRecord) -> dict[str, Any]:
    adapter, label = model.adapter, request.baseline_label
    gpu = dict.fromkeys(("cuda_available", "cuda_version", "cudnn_version", "cudnn_benchmark", "cudnn_deterministic"))
    return {
        "status": "running",
        "method": request.explainer.name,
        "method_kind": request.explainer.kind,
        "project": {"name": project.name, "root": project.root},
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
            "yoru_version": version_of("yoru"),
        },
        "model_record_sha256": record.sha256,
        **COORDINATES,
        "baseline_note": label
        and f"Hidden pixels are replaced by: {label}. No fill is neutral, so the map depends on this choice.",
        "interpretation": "A map shows what changes this detector's score for this detection. It does not show "
        "what the animal does, nor that the detection is right.",
    }


def heading(kind: str, run_id: str, created: str) -> dict[str, Any]:
    return {
        "schema_version": SCHEMA_VERSION,
        "kind": f"yoru-explain-run-{kind}",
        "run_id": run_id,
        "created": created,
    }
