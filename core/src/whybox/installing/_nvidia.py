"""Whether torch can use this machine's NVIDIA GPU, and which build of it could."""

from __future__ import annotations

import os
import re
import subprocess
from types import ModuleType
from typing import NamedTuple

from whybox.errors import describe
from whybox.installing import pip_line

_TORCH_BUILDS = "https://download.pytorch.org/whl"
_OLDEST_CARD = 5.0


class _Build(NamedTuple):
    """A build of torch, the oldest driver that it runs on, and the compute capabilities of its cards."""

    name: str
    driver: int
    first_card: float
    last_card: float


_BUILDS = (_Build("cu130", 580, 7.5, 99), _Build("cu126", 528, _OLDEST_CARD, 9.9), _Build("cu128", 570, 7.5, 12.9))
"""The first that fits is advised."""


class Card(NamedTuple):
    name: str
    driver: int
    capability: float | None
    """An old driver does not tell it."""


def first_card() -> Card | None:
    """What NVIDIA's driver says of its first GPU. None if there is no driver, or it has no GPU."""
    named = re.match(r"(.+), (\d+)\.", _ask("name,driver_version"))
    if not named:
        return None
    capability = re.match(r"\d+\.\d+", _ask("compute_cap"))
    return Card(named[1], int(named[2]), float(capability[0]) if capability else None)


def _ask(fields: str) -> str:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def is_hidden() -> bool:
    """Whether the user has told CUDA to use no GPU."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")


def why_unused(torch: ModuleType) -> str | None:
    """Why torch cannot compute on the GPU, or None if it can."""
    if torch.version.cuda is None:
        return "this torch is made for the CPU only"
    try:
        # A build that is too old for the card reports the card, and fails only when it computes.
        torch.ones(1, device="cuda").add(1).item()
    except Exception as error:
        return f"this torch, which is made for CUDA {torch.version.cuda}, fails on it ({describe(error)})"
    return None


def is_too_old(card: Card) -> bool:
    """Whether no torch that whybox works with has code for it."""
    return card.capability is not None and card.capability < _OLDEST_CARD


def remedy(card: Card) -> str:
    """How to get a torch that can use a card which is not too old."""
    for build in _BUILDS:
        if card.driver >= build.driver and build.first_card <= (card.capability or 0) <= build.last_card:
            # Not --force-reinstall, which would replace the NumPy that YORU needs.
            remove = pip_line("uninstall", "-y", "torch", "torchvision")
            install = pip_line("install", "torch", "torchvision", "--index-url", f"{_TORCH_BUILDS}/{build.name}")
            return f"To use the GPU, run these two commands:\n  {remove}\n  {install}"
    return f"Its driver, version {card.driver}, is too old. Install NVIDIA's newest, and check again."
