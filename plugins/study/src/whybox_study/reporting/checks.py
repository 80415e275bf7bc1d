"""What was checked of a run: the identity checks in its own files, and what `whybox check` found."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

import whybox
from whybox.errors import Message, Remedy, WhyboxError, reading
from whybox.text import counted, read_user_text
from whybox_study.regions.results import METHOD
from whybox_study.statistics.run_choice import project_folder

_PNG = b"\x89PNG\r\n\x1a\n"
_MAX_PLOT_BYTES = 20 * 2**20
_CHECK_AGAIN = Remedy("Run `whybox check` again.", action="check_again")
NOT_CHECKED = Message("These maps have no current check.", Remedy("`whybox check` makes one.", action="check_again"))
Outcome = Literal["passed", "failed", "undefined", "not_applicable"]


class Check(BaseModel):
    name: str
    title: str
    outcome: Outcome
    text: str


class Plot(BaseModel):
    file: str
    title: str


class CheckFile(BaseModel):
    """What the report reads of a `check.json`."""

    kind: Literal["whybox_check"]
    version: Literal[1]
    run_id: str
    summary: str
    checks: list[Check]
    plots: list[Plot]
    made_from: dict[str, Any] | None = None
    notes: list[str] = []


def check_path(run: whybox.Run) -> Path:
    return project_folder(run) / "checks" / run.run_id / "check.json"


def read_checks(run: whybox.Run, warnings: list[str]) -> CheckFile | None:
    """None if the run has no `check.json`, and also, with a warning, if that cannot be used."""
    path = check_path(run)
    if not path.is_file():
        return None
    try:
        found = CheckFile.model_validate_json(read_user_text(path))
    except ValidationError:
        fault = "is damaged, or of another version"
    except WhyboxError as error:
        fault = f"cannot be read ({error.code})"
    else:
        if found.run_id == run.run_id:
            return found
        fault = "is of another run"
    warnings.append(f"checks/{run.run_id}/check.json {fault}, so it is not shown.")
    return None


def current_checks(standing: whybox.Standing, warnings: list[str]) -> CheckFile | None:
    """None also for a check that is out of date. One that does not record its origin is marked as earlier."""
    found = read_checks(standing.run, warnings)
    # An earlier whybox checked a regions run as if it were a map of the animal, which it is not.
    if found is None or standing.run.manifest["method"] == METHOD:
        return None
    changes = standing.changes_since(found.made_from)
    if found.made_from is None:
        found.notes.append(Message(f"This is an earlier check. {' '.join(changes)}", _CHECK_AGAIN))
        found.summary = f"The earlier check said: {found.summary}"
        for check in found.checks:
            check.title = f"Earlier check: {check.title}"
    elif changes:
        cause = f"The check of the run {standing.run.run_id} is out of date, and is not shown. {' '.join(changes)}"
        warnings.append(Message(cause, _CHECK_AGAIN))
        return None
    return found


def plot_png(run: whybox.Run, plot: Plot, warnings: list[str]) -> bytes | None:
    """A project may come from anyone and the report goes to others, so only a PNG of the check's folder is taken."""
    folder = check_path(run).parent
    try:
        with reading(folder):
            inside = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if not path.is_symlink()}
            with inside[plot.file].open("rb") as file:
                content = file.read(_MAX_PLOT_BYTES + 1)
    except (KeyError, WhyboxError):
        content = b""
    if content.startswith(_PNG) and len(content) <= _MAX_PLOT_BYTES:
        return content
    warnings.append(f"The plot {plot.file} is not a PNG file in checks/{run.run_id}, so it is left out.")
    return None


def identity_checks(standing: whybox.Standing) -> list[Check]:
    """Whether the run explained the same detector, pixels, detection and score as the user saw."""
    run = standing.run
    explained = [row for row in run.results if row["status"] == "ok"]
    errors = Counter(row["error_code"] for row in run.results)
    hashes = {name: event.frame_sha1 for name, event in standing.present.items() if event.frame_sha1}
    same_pixels = sum(row["frame_sha1"] == hashes.get(row["event_id"], "") for row in explained)
    found_again = sum(bool(row["reproduction"]) for row in explained)
    same_score = sum(row["noop_delta"] == 0 for row in explained)
    score_claim = "With nothing hidden, the score was exactly the same"
    if not same_score:
        same_score = sum(row["gradient_score"] is not None for row in explained)
        score_claim = "The gradient pass gives the same score"
    pixels_claim = "The frame was unchanged"
    return [
        _detector_check(run),
        _event_check("pixels", "The same pixels", pixels_claim, same_pixels, errors["frame_mismatch"]),
        _event_check(
            "target",
            "The same detection",
            "The detection was found again",
            found_again,
            errors["target_not_reproduced"],
        ),
        _event_check("pipeline", "The same score", score_claim, same_score, errors["score_mismatch"]),
    ]


def _detector_check(run: whybox.Run) -> Check:
    stored = run.manifest.get("identity_check") or {}
    outcome = stored.get("status", "not_applicable")
    reference = stored.get("reference") or "the reference detector"
    if outcome == "passed":
        text = f"On the first frame, whybox gets the same boxes and scores as {reference}."
    elif outcome == "failed":
        text = f"On the first frame, whybox gets other results than {reference}."
    else:
        text = f"Not compared: {stored.get('reason') or 'the check was turned off'}."
    return Check(name="detector", title="The same detector", outcome=outcome, text=text)


def _event_check(name: str, title: str, claim: str, passed: int, failed: int) -> Check:
    """A check that is made of each event. The `claim` holds for those that passed."""
    outcome: Outcome = "passed" if passed else "not_applicable"
    text = f"{claim} in {counted(passed, 'event')}." if passed else "Not checked in this run."
    if failed:
        outcome = "failed"
        text += f" {counted(failed, 'event')} failed this check. The results do not include them."
    return Check(name=name, title=title, outcome=outcome, text=text)
