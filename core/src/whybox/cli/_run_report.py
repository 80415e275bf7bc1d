"""How a run went, as the commands that make one print it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from whybox.cli.output import echo_json, short
from whybox.progress import say

if TYPE_CHECKING:
    from whybox.store._runs import Run

_LISTED = 20
"""Events that are listed one by one. The tables have all."""
_DETAILED = 4
"""Events that are each listed with their checks and picture."""
_NEEDED_CELLS = ("stored_score", "original_score", "reproduction_iou", "elapsed_s", "map_file")
"""The cells without which a row is not listed. A table that was edited may lack them."""


def report(run: Run, as_json: bool, *, with_checks: bool = False) -> None:
    """Say how a run went, and exit with 1 if anything in it failed."""
    if not run.ok:
        _say_failures(run)
    if as_json:
        facts = {key: run.manifest.get(key) for key in ("run_id", "status", "events", "identity_check")}
        echo_json({**facts, "folder": run.folder, "results": run.results})
    else:
        counts = Counter[str](run.manifest.get("events"))
        _echo_detector_check(run.manifest.get("identity_check") or {})
        _echo_events(run, counts["requested"], with_checks)
        cached = f" ({counts['cached']} from the cache)" if counts["cached"] else ""
        click.echo(f"{counts['ok']} of {counts['requested']} explained{cached} in {short(run.folder)}")
    if not run.ok:
        click.get_current_context().exit(1)


def _say_failures(run: Run) -> None:
    """One line for each cause: a missing video fails a hundred events in the same words."""
    causes: dict[str, list[str]] = {}
    for row in run.results:
        if row["status"] != "ok":
            causes.setdefault(f"{row['message']} [{row['error_code']}]", []).append(row["event_id"])
    for cause, ids in list(causes.items())[:_LISTED]:
        events = ids[0] if len(ids) == 1 else f"{ids[0]} and {len(ids) - 1} more"
        say(f"Error: {events}: {cause}")
    if len(causes) > _LISTED:
        say(f"results.csv has {len(causes) - _LISTED} more errors.")
    if run.unfinished:
        say("Once the cause is fixed, `whybox run DIR --resume` tries these events again.")


def _echo_detector_check(check: Mapping[str, Any]) -> None:
    if check.get("status") == "passed":
        click.echo(f"Detector check: passed against {check.get('reference')}")
    elif check.get("status") == "not_applicable":
        click.echo(f"Detector check: not applicable ({check.get('reason')})")


def _echo_events(run: Run, requested: int, with_checks: bool) -> None:
    """The more events a run has, the less is said of each."""
    explained: list[Mapping[str, Any]] = [row for row in run.results if row["status"] == "ok"]
    rows = [row for row in explained if all(row.get(name) is not None for name in _NEEDED_CELLS)]
    if requested <= _DETAILED:
        for row in rows:
            click.echo(_line(row))
            if with_checks:
                click.echo(f"  {_checks([row])}")
            click.echo(f"  {short(run.folder / (row['preview_file'] or row['map_file']))}")
    elif rows:
        if requested <= _LISTED:
            click.echo("\n".join(map(_line, rows)))
        click.echo(f"At worst: {_checks(rows)}")
        if picture := rows[0]["preview_file"]:
            click.echo(f"The pictures are in {short((run.folder / picture).parent)}")


def _checks(rows: Sequence[Mapping[str, Any]]) -> str:
    """Of one event, or the worst of several."""
    facts = [f"found again at IoU {min(row['reproduction_iou'] for row in rows):.3f}"]
    score = "the score"
    if len(rows) == 1:
        facts.append(f"{rows[0]['score_type']} {rows[0]['original_score']:.3f}")
        score = "it"
    if changes := [row["noop_delta"] for row in rows if row["noop_delta"] is not None]:
        facts.append(f"the unchanged frame changes {score} by {max(changes, key=abs):g}")
    return ", ".join(facts)


def _line(row: Mapping[str, Any]) -> str:
    from whybox.matching import unscored

    facts = [f"{row['event_id']}  {row['behavior_class']} {row['stored_score']:.3f}"]
    if row["detection_id"] is None:
        facts.append("the best candidate at the box")
    if row["delta_score"] is not None:
        # `delta_mean` is the mean over patches, so a method that edits frames in another way leaves it empty.
        edits = "edited frames" if row["delta_mean"] is None else "patches"
        of_score = "" if row["score_type"] == "confidence" else f" of {row['score_type']}"
        facts.append(f"largest drop{of_score} {row['delta_score']:.3g} in {row['n_perturbations']} {edits}")
    facts += unscored(row)
    if row["cam_in_box_fraction"] is not None:
        facts.append(f"{row['cam_in_box_fraction']:.0%} of the map in the box")
    facts.append("from the cache" if row["cached_from"] else f"{row['elapsed_s']:.1f} s")
    return ", ".join(facts)
