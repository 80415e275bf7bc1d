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
from whybox.conformance._passes import Trial
from whybox.demo.scene import DEMO_FRAME, demo_clip
from whybox.errors import WhyboxError, describe

__all__ = ["Check", "Verdict", "adapter_checks", "check_model", "demo_frame"]


class Check:
    """Call it with a model and a frame or image file on which that detects something.

    A fault raises `AssertionError`, or whatever the adapter raised. A capability that the adapter does not claim
    raises `unittest.SkipTest`, which pytest reports as a skip.
    """

    def __init__(self, body: Callable[[Trial], None]) -> None:
        self._body = body
        self.name = self.__name__ = body.__name__  # pytest names a parameter by its __name__
        self.description = body.__doc__ or ""

    def __call__(self, model: Model, frame: Array | str | os.PathLike[str]) -> None:
        self._body(Trial.of(model, as_frame(frame)))

    def __repr__(self) -> str:
        return f"<Check {self.name}>"


@dataclass(frozen=True)
class Verdict:
    name: str
    status: Literal["passed", "failed", "skipped"]
    reason: str | None = None


def adapter_checks() -> list[Check]:
    return [Check(body) for body in CHECKS]


def demo_frame() -> Image:
    """The demo's drawing of two flies."""
    return next(itertools.islice(demo_clip(), DEMO_FRAME, None)).image


def check_model(model: Model, frame: Array | str | os.PathLike[str]) -> Iterator[Verdict]:
    """Each check's verdict in turn. A frame without detections is `missing_data`."""
    pixels = as_frame(frame)
    for check in adapter_checks():
        try:
            check(model, pixels)
        except SkipTest as skip:
            yield Verdict(check.name, "skipped", str(skip))
        except Exception as error:
            if isinstance(error, WhyboxError) and error.code == "missing_data":
                raise
            ours = isinstance(error, AssertionError | WhyboxError) and str(error)
            yield Verdict(check.name, "failed", ours or describe(error))
        else:
            yield Verdict(check.name, "passed")
