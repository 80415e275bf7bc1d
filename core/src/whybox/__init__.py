"""Explains why an object detector scored one detection as it did.

Each name is imported when it is first used, so that the command line starts at once.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whybox.adapter import Adapter as Adapter
    from whybox.adapter import Backend as Backend
    from whybox.adapter import Gradient as Gradient
    from whybox.adapter import Reference as Reference
    from whybox.api import explain as explain
    from whybox.api import explain_source as explain_source
    from whybox.blackbox import BlackBox as BlackBox
    from whybox.detecting import detect_source as detect_source
    from whybox.detections import Candidate as Candidate
    from whybox.detections import Detection as Detection
    from whybox.detections import Edit as Edit
    from whybox.detections import Prediction as Prediction
    from whybox.errors import WhyboxError as WhyboxError
    from whybox.explainer import Explainer as Explainer
    from whybox.explainer import Result as Result
    from whybox.explainer import Subject as Subject
    from whybox.explanation import Explanation as Explanation
    from whybox.hiding import score_hidden as score_hidden
    from whybox.hookspecs import hookimpl as hookimpl
    from whybox.ingredients import Baseline as Baseline
    from whybox.ingredients import Score as Score
    from whybox.matching import Outcome as Outcome
    from whybox.media import open_media as open_media
    from whybox.model import Model as Model
    from whybox.model import load_model as load_model
    from whybox.model_source import ModelSource as ModelSource
    from whybox.origin import Origin as Origin
    from whybox.registry import Registry as Registry
    from whybox.running.revisiting import Revisit as Revisit
    from whybox.running.study_run import run as run
    from whybox.settings import MethodSettings as MethodSettings
    from whybox.settings import ModelOptions as ModelOptions
    from whybox.settings import PerturbationSettings as PerturbationSettings
    from whybox.store.events import Event as Event
    from whybox.store.project import Project as Project
    from whybox.store.runs import Run as Run
    from whybox.study.adding import Added as Added
    from whybox.study.adding import add_files as add_files
    from whybox.study.adding import init_project as init_project
    from whybox.study.events import Chosen as Chosen
    from whybox.study.events import list_events as list_events
    from whybox.study.events import remove_events as remove_events
    from whybox.study.events import set_purpose as set_purpose
    from whybox.study.excel import excel_copies as excel_copies
    from whybox.study.importing import import_events as import_events
    from whybox.study.picking import pick_events as pick_events
    from whybox.study.recording import add_detections as add_detections
    from whybox.study.relinking import relink as relink
    from whybox.study.sampling import Selection as Selection
    from whybox.study.standing import Standing as Standing
    from whybox.study.standing import current_run as current_run
    from whybox.study.standing import ranked_runs as ranked_runs

_NAMES = {
    "adapter": ("Adapter", "Backend", "Gradient", "Reference"),
    "api": ("explain", "explain_source"),
    "blackbox": ("BlackBox",),
    "detecting": ("detect_source",),
    "detections": ("Candidate", "Detection", "Edit", "Prediction"),
    "errors": ("WhyboxError",),
    "explainer": ("Explainer", "Result", "Subject"),
    "explanation": ("Explanation",),
    "hiding": ("score_hidden",),
    "hookspecs": ("hookimpl",),
    "ingredients": ("Baseline", "Score"),
    "matching": ("Outcome",),
    "media": ("open_media",),
    "model": ("Model", "load_model"),
    "model_source": ("ModelSource",),
    "origin": ("Origin",),
    "registry": ("Registry",),
    "running.revisiting": ("Revisit",),
    "running.study_run": ("run",),
    "settings": ("MethodSettings", "ModelOptions", "PerturbationSettings"),
    "store.events": ("Event",),
    "store.project": ("Project",),
    "store.runs": ("Run",),
    "study.adding": ("Added", "add_files", "init_project"),
    "study.events": ("Chosen", "list_events", "remove_events", "set_purpose"),
    "study.excel": ("excel_copies",),
    "study.importing": ("import_events",),
    "study.picking": ("pick_events",),
    "study.relinking": ("relink",),
    "study.recording": ("add_detections",),
    "study.sampling": ("Selection",),
    "study.standing": ("Standing", "current_run", "ranked_runs"),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'whybox' has no attribute {name!r}")
        return getattr(importlib.import_module(f"whybox.{_MODULES[name]}"), name)
