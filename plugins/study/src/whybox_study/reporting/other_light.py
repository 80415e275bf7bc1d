"""What `whybox robustness` has stored in the project about a run's detector in other light.

A regions run only scores its own events again in a slightly different light. That can show that the light matters, but
never that it does not, since it cannot see the new false detections that other light may bring.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

import whybox
from whybox.errors import WhyboxError, reading
from whybox.files import check_size
from whybox.hashes import quick_id
from whybox.study.lookup import current_sources, folded
from whybox.text import counted
from whybox_study.statistics.run_choice import project_folder, stored_model

Status = Literal["holds", "fails", "unclear", "untested", "out_of_date"]
_FILES = "robustness/*/robustness.json"
_MOST_BYTES = 256 * 2**20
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


class _MadeFrom(_Stored):
    files: dict[str, str]
    folders: list[str]
    sources: dict[str, list[Any]] | None


class Sweep(_Stored):
    """The part of a `robustness.json` that the report reads."""

    kind: Literal["whybox_robustness"]
    version: Literal[1]
    model: dict[str, Any]
    against: Literal["labels", "unchanged_detections"]
    frames: int
    tolerance: float
    results: list[_Result]
    findings: list[_Finding]
    made_from: _MadeFrom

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


def current_sweep(run: whybox.Run) -> Sweep | Literal["untested", "out_of_date"]:
    """The latest sweep of the run's detector, if it changed the light and its frames and labels are still the same."""
    root = project_folder(run)
    model = stored_model(run)
    found: Literal["untested", "out_of_date"] = "untested"
    if not model.get("sha256"):  # nothing shows that two Python objects are the same detector
        return found
    for sweep in _stored_sweeps(root):
        if sweep.light and all(sweep.model.get(key) == model.get(key) for key in _SAME_DETECTOR):
            if _is_current(sweep.made_from, root):
                return sweep
            found = "out_of_date"
    return found


def of_class(sweep: Sweep | Literal["untested", "out_of_date"], class_name: str) -> OtherLight:
    if isinstance(sweep, str):
        return OtherLight(sweep)
    findings = tuple(finding for finding in sweep.light if folded(finding.class_name or "") == folded(class_name))
    statuses = {finding.status for finding in findings}
    if "fails" in statuses:
        return OtherLight("fails", sweep, findings)
    holds = statuses == {"holds"} and sweep.changes_the_brightness
    return OtherLight("holds" if holds else "unclear", sweep, findings)


def _stored_sweeps(root: Path) -> Iterator[Sweep]:
    """The newest first. One that is damaged, or of a later version, shows nothing."""
    for path in sorted(root.glob(_FILES), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        with contextlib.suppress(WhyboxError, ValueError), reading(path):
            check_size(path, _MOST_BYTES)
            yield Sweep.model_validate_json(path.read_bytes())


def _is_current(made_from: _MadeFrom, root: Path) -> bool:
    if made_from.sources is not None:
        sources = [source for source in current_sources(whybox.Project.open(root)) if not source.left_out]
        if made_from.sources != {source.source_id: [source.quick_id, *source.pixel_settings] for source in sources}:
            return False
        if any(source.verify() == "changed" for source in sources):
            return False
    files = {root / name: stored for name, stored in made_from.files.items()}
    endings = {path.suffix.lower() for path in files}
    try:
        present = [path for folder in made_from.folders for path in (root / folder).iterdir()]
        if any(path not in files and _may_be_input(path, endings) for path in present):
            return False
        return all(quick_id(path) == stored for path, stored in files.items())
    except (OSError, ValueError, WhyboxError):
        return False


def _may_be_input(path: Path, endings: set[str]) -> bool:
    name = path.name.lower()
    return path.suffix.lower() in endings and not name.startswith(".") and not name.endswith("_yolo.txt")
