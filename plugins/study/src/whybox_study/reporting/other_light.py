"""What `whybox robustness` has stored in the project about a run's detector in other light.

A regions run only scores its own events again in a slightly different light. That can show that the light matters, but
never that it does not, since it cannot see the new false detections that other light may bring.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

import whybox
from whybox.errors import WhyboxError
from whybox.study.kept import kept_results
from whybox.study.lookup import folded
from whybox.text import counted
from whybox_study.statistics.run_choice import project_folder, stored_model

Status = Literal["holds", "fails", "unclear", "untested", "out_of_date"]
DARKER, BRIGHTER = 0.8, 1.25
"""A brightness nearer to 1 is too small a change to clear the light."""
_SAME_DETECTOR = (
    *("sha256", "adapter", "conf_thresh", "iou_thresh", "input_size", "imgsz", "max_det", "channel_order"),
    *("tile", "tile_overlap", "adapter_option"),
)


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True, protected_namespaces=())


class _Finding(_Stored):
    change: str
    title: str
    is_light: bool
    class_name: str | None
    status: Literal["holds", "fails", "unclear"]
    tried: str
    text: str


class _Result(_Stored):
    change: str
    strength: float


class Sweep(_Stored):
    """The part of a kept sweep's JSON that the report reads."""

    kind: Literal["whybox_robustness"]
    version: Literal[1]
    model: dict[str, Any]
    against: Literal["labels", "unchanged_detections"]
    frames: int
    tolerance: float
    results: list[_Result]
    findings: list[_Finding]

    @property
    def light(self) -> list[_Finding]:
        return [finding for finding in self.findings if finding.is_light]

    @property
    def changes_the_brightness(self) -> bool:
        return any(it.change == "brightness" and not DARKER < it.strength < BRIGHTER for it in self.results)

    @property
    def how(self) -> str:
        against = "their labels" if self.against == "labels" else "the detections on the unchanged frames"
        return f"changed the light of {counted(self.frames, 'frame')}, detected afresh, and compared with {against}"


@dataclass(frozen=True)
class OtherLight:
    """How one class fares. It `holds` only if the brightness was really changed, and all that was tried holds."""

    status: Status = "untested"
    sweep: Sweep | None = None
    findings: tuple[_Finding, ...] = ()

    def with_status(self, status: str) -> list[_Finding]:
        return [finding for finding in self.findings if finding.status == status]


Sweeps: TypeAlias = list[Sweep] | Literal["untested", "out_of_date"]


def current_sweep(run: whybox.Run) -> Sweeps:
    """The sweeps of the run's detector that changed the light and are not out of date, the newest first."""
    model = stored_model(run)
    if not model.get("sha256"):  # nothing shows that two Python objects are the same detector
        return "untested"
    current = []
    has_older = False
    for kept in kept_results(project_folder(run), "robustness"):
        if [it.sha256 for it in kept.models] != [model["sha256"]]:
            continue
        with contextlib.suppress(WhyboxError, ValueError):  # one that is damaged, or of a later version, shows nothing
            sweep = Sweep.model_validate(kept.document())
            if sweep.light and all(sweep.model.get(key) == model.get(key) for key in _SAME_DETECTOR):
                if kept.out_of_date():
                    has_older = True
                else:
                    current.append(sweep)
    return current or ("out_of_date" if has_older else "untested")


def of_class(sweeps: Sweeps, class_name: str) -> OtherLight:
    """A failure in any sweep counts, so a later, narrow one hides nothing. Of the others, the fullest is taken."""
    if isinstance(sweeps, str):
        return OtherLight(sweeps)

    def weight(light: OtherLight) -> tuple[bool, bool, bool, int]:
        by_labels = light.sweep is not None and light.sweep.against == "labels"
        return light.status == "fails", light.status == "holds", by_labels, len(light.findings)

    return max((_in_sweep(sweep, class_name) for sweep in sweeps), key=weight)


def _in_sweep(sweep: Sweep, class_name: str) -> OtherLight:
    findings = tuple(finding for finding in sweep.light if folded(finding.class_name or "") == folded(class_name))
    statuses = {finding.status for finding in findings}
    if "fails" in statuses:
        return OtherLight("fails", sweep, findings)
    holds = statuses == {"holds"} and sweep.changes_the_brightness
    return OtherLight("holds" if holds else "unclear", sweep, findings)


def used(sweeps: list[Sweep]) -> list[Sweep]:
    """Those on which the verdict of some class depends."""
    names = {finding.class_name for sweep in sweeps for finding in sweep.light if finding.class_name}
    chosen = [of_class(sweeps, name).sweep for name in names]
    return [sweep for sweep in sweeps if any(sweep is it for it in chosen)] or sweeps[:1]
