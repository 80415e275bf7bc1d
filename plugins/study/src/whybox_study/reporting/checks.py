"""What was checked of a run: the identity checks in its own files, and what `whybox check` found."""

from __future__ import annotations

import base64
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

import whybox
from whybox.errors import WhyboxError, reading
from whybox.text import counted, read_user_text
from whybox_study.regions.results import METHOD

_PNG, _MAX_PLOT_BYTES = b"\x89PNG\r\n\x1a\n", 20 * 2**20


class Check(BaseModel):
    name: str
    title: str
    outcome: Literal["passed", "failed", "undefined", "not_applicable"]
    text: str


class Plot(BaseModel):
    file: str
    title: str


class CheckFile(BaseModel):
    kind: Literal["whybox_check"]
    version: Literal[1]
    run_id: str
    summary: str
    checks: list[Check]
    plots: list[Plot]
    made_from: dict[str, Any] | None = None
    notes: list[str] = []


def check_path(run: whybox.Run) -> Path:
    return run.folder.parent.parent / "checks" / run.run_id / "check.json"


def read_checks(run: whybox.Run, warnings: list[str]) -> CheckFile | None:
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
        found.notes.append(f"This is an earlier check. {' '.join(changes)} Run `whybox check` again.")
        found.summary = f"The earlier check said: {found.summary}"
        for check in found.checks:
            check.title = f"Earlier check: {check.title}"
    elif changes:
        warnings.append(
            f"The check of the run {standing.run.run_id} is out of date, and is not shown. {' '.join(changes)} "
            "Run `whybox check` again."
        )
        return None
    return found


def data_uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def plot_uri(run: whybox.Run, plot: Plot, warnings: list[str]) -> str | None:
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
        return data_uri(content)
    warnings.append(f"The plot {plot.file} is not a PNG file in checks/{run.run_id}, so it is left out.")
    return None


def identity_checks(standing: whybox.Standing) -> list[Check]:
    run = standing.run
    detector, rows = run.manifest.get("identity_check") or {}, run.results
    explained, errors = [row for row in rows if row["status"] == "ok"], Counter(row["error_code"] for row in rows)
    text = f"Not compared: {detector.get('reason') or 'the check was turned off'}."
    if detector.get("status") in ("passed", "failed"):
        finds = "the same boxes and scores as" if detector["status"] == "passed" else "other results than"
        text = f"On the first frame, whybox gets {finds} {detector.get('reference') or 'the reference detector'}."
    checks = [
        Check(name="detector", title="The same detector", outcome=detector.get("status", "not_applicable"), text=text)
    ]

    def add(name: str, title: str, passed: int, failed: int, text: str) -> None:
        text = text.format(counted(passed, "event")) if passed else "Not checked in this run."
        text += f" {counted(failed, 'event')} failed this, and had no part in the results." if failed else ""
        checks.append(
            Check(
                name=name,
                title=title,
                outcome="failed" if failed else "passed" if passed else "not_applicable",
                text=text,
            )
        )

    chosen = {name: event.frame_sha1 for name, event in standing.present.items() if event.frame_sha1}
    hashed = sum(row["frame_sha1"] == chosen.get(row["event_id"], "") for row in explained)
    add("pixels", "The same pixels", hashed, errors["frame_mismatch"], "The frame had the hash on record for {}.")
    found = sum(bool(row["reproduction"]) for row in explained)
    add("target", "The same detection", found, errors["target_not_reproduced"], "It was found again for {}.")
    still = sum(row["noop_delta"] == 0 for row in explained)
    graded = sum(row["gradient_score"] is not None for row in explained)
    text = "The unchanged frame changes the score by exactly 0" if still else "The gradient pass gives the same score"
    add("pipeline", "The same score", still or graded, errors["score_mismatch"], text + " for {}.")
    return checks
