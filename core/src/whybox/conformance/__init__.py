"""Checks that an adapter keeps its contract. pytest and `whybox plugins --check MODEL` both run them.

@pytest.mark.parametrize("check", adapter_checks())
def test_contract(check):
    check(model, frame)
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal
from unittest import SkipTest

from whybox._model.frames import as_frame
from whybox._model.model import Model
from whybox.arrays import Array, Image
from whybox.conformance._checks import CHECKS
from whybox.conformance._passes import Passes
from whybox.demo.scene import DEMO_FRAME, demo_clip
from whybox.errors import WhyboxError, describe

__all__ = ["Check", "Verdict", "adapter_checks", "check_model", "demo_frame"]


class Check:
    """Call it with a model and a frame or image file on which that detects something.

    A fault raises `AssertionError`, or whatever the adapter raised. A capability that the adapter does not claim
    raises `unittest.SkipTest`, which pytest reports as a skip. `adapter_checks` makes these.

    Attributes:
        name: Such as `well_formed`.
        description: What it demands.
    """

    def __init__(self, body: Callable[[Passes], None]) -> None:
        self._body = body
        self.name = body.__name__
        self.__name__ = self.name  # pytest names a parameter by its __name__
        self.description = body.__doc__ or ""

    def __call__(self, model: Model, frame: Array | str | os.PathLike[str]) -> None:
        self._body(Passes.of(model, as_frame(frame)))

    def __repr__(self) -> str:
        return f"<Check {self.name}>"


@dataclass(frozen=True)
class Verdict:
    """How one check ended.

    Args:
        name: The name of the check.
        status: It is `skipped` if the adapter does not claim what the check is about.
        reason: Why it failed or was skipped.
    """

    name: str
    status: Literal["passed", "failed", "skipped"]
    reason: str | None = None


def adapter_checks() -> list[Check]:
    """All the checks, the most basic first."""
    return [Check(body) for body in CHECKS]


def demo_frame() -> Image:
    """The demo's drawing of two flies."""
    return next(itertools.islice(demo_clip(), DEMO_FRAME, None)).image


def check_model(model: Model, frame: Array | str | os.PathLike[str]) -> Iterator[Verdict]:
    """Run every check, and go on after one that fails.

    Args:
        model: A loaded model, whose adapter is checked.
        frame: A BGR frame, or an image file, on which the model detects something.

    Yields:
        Each check's verdict in turn.

    Raises:
        WhyboxError: `missing_data`, if the model detects nothing on the frame.
    """
    pixels = as_frame(frame)
    for check in adapter_checks():
        try:
            check(model, pixels)
        except SkipTest as skip:
            yield Verdict(check.name, "skipped", str(skip))
        except Exception as error:
            if isinstance(error, WhyboxError) and error.code == "missing_data":
                raise
            yield Verdict(check.name, "failed", _reason(error))
        else:
            yield Verdict(check.name, "passed")


def _reason(error: Exception) -> str:
    if isinstance(error, AssertionError | WhyboxError) and str(error):
        return str(error)
    return describe(error)
