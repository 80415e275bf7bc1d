"""What commands print: progress and messages on standard error, results on standard output."""

from __future__ import annotations

import contextlib
import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whybox.registry import chatter_to_stderr

if TYPE_CHECKING:
    from whybox.progress import Progress
    from whybox.store._runs import Run

__all__ = ["echo_json", "progress_bars", "short"]

_LAYOUT = "{desc:>8} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}, {remaining} left]"
_LISTED = 20
"""Events that are listed one by one. The tables have all."""
_DETAILED = 4
"""Events that are each listed with their checks and picture."""
_SHOWN = ("stored_score", "original_score", "reproduction_iou", "elapsed_s", "map_file")
"""The cells without which a row is not listed. A table that was edited may lack them."""


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar with the time left for each thing that is being counted, if standard error is a terminal.

    What a detector prints meanwhile goes to standard error too.
    """
    from tqdm import tqdm

    bars: dict[str, Any] = {}

    def show(what: str, done: int, total: int) -> None:
        if what not in bars:
            bars[what] = tqdm(desc=what, total=total, leave=False, disable=None, bar_format=_LAYOUT, smoothing=0.05)
        bars[what].total = total
        bars[what].update(done - bars[what].n)
        if done >= total:
            bars.pop(what).close()

    try:
        with chatter_to_stderr():
            yield show
    finally:
        for bar in reversed(bars.values()):
            bar.close()


def tell(sentence: str) -> None:
    """A line on standard error, above any progress bars."""
    from tqdm import tqdm

    tqdm.write(sentence, file=sys.stderr)


def echo_json(document: Mapping[str, Any]) -> None:
    from whybox.store.documents import plain

    click.echo(json.dumps(plain(document), indent=2))


def short(path: Path) -> Path:
    """The path from the current folder, if it lies within."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def report(run: Run, as_json: bool, *, with_checks: bool = False) -> None:
    """Say how a run went, and exit with 1 if anything in it failed."""
    check, counts = run.manifest.get("identity_check") or {}, Counter[str](run.manifest.get("events"))
    if not run.ok:
        _report_failures(run)
    if as_json:
        facts = {key: run.manifest.get(key) for key in ("run_id", "status", "events", "identity_check")}
        echo_json({**facts, "folder": run.folder, "results": run.results})
    else:
        if check.get("status") in ("passed", "not_applicable"):
            detail = f"against {check.get('reference')}" if check["status"] == "passed" else f"({check.get('reason')})"
            click.echo(f"Detector check: {check['status'].replace('_', ' ')} {detail}")
        rows = [row for row in run.results if row["status"] == "ok" and all(row[name] is not None for name in _SHOWN)]
        for row in rows if counts["requested"] <= _LISTED else ():
            click.echo(_line(row))
            if counts["requested"] <= _DETAILED:
                if with_checks:
                    click.echo(f"  {_checks([row])}")
                click.echo(f"  {short(run.folder / (row['preview_file'] or row['map_file']))}")
        if rows and counts["requested"] > _DETAILED:
            click.echo(f"At worst: {_checks(rows)}")
            if rows[0]["preview_file"]:
                click.echo(f"The pictures are in {short((run.folder / rows[0]['preview_file']).parent)}")
        cached = f" ({counts['cached']} from the cache)" if counts["cached"] else ""
        click.echo(f"{counts['ok']} of {counts['requested']} explained{cached} in {short(run.folder)}")
    if not run.ok:
        click.get_current_context().exit(1)


def _report_failures(run: Run) -> None:
    """One line for each cause: a missing video fails a hundred events in the same words."""
    causes: dict[str, list[str]] = {}
    for row in run.results:
        if row["status"] != "ok":
            causes.setdefault(f"{row['message']} [{row['error_code']}]", []).append(row["event_id"])
    for cause, (first, *more) in list(causes.items())[:_LISTED]:
        click.echo(f"Error: {first}{f' and {len(more)} more' if more else ''}: {cause}", err=True)
    if len(causes) > _LISTED:
        click.echo(f"results.csv has {len(causes) - _LISTED} more errors.", err=True)
    if run.unfinished:
        click.echo("Once the cause is mended, `whybox run DIR --resume` tries these events again.", err=True)


def _checks(rows: Sequence[Mapping[str, Any]]) -> str:
    """Of one event, or the worst of several."""
    facts, alone = [f"found again at IoU {min(row['reproduction_iou'] for row in rows):.3f}"], len(rows) == 1
    if alone:
        facts.append(f"{rows[0]['score_type']} {rows[0]['original_score']:.3f}")
    if changes := [row["noop_delta"] for row in rows if row["noop_delta"] is not None]:
        facts.append(f"the unchanged frame changes {'it' if alone else 'the score'} by {max(changes, key=abs):g}")
    return ", ".join(facts)


def _line(row: Mapping[str, Any]) -> str:
    from whybox.matching import unscored

    facts = [f"{row['event_id']}  {row['behavior_class']} {row['stored_score']:.3f}"]
    if row["delta_score"] is not None:
        edits = "patches" if row["method"] == "occlusion" else "edited frames"
        facts.append(f"largest drop {row['delta_score']:.3g} in {row['n_perturbations']} {edits}")
    facts += unscored(row)
    if row["cam_in_box_fraction"] is not None:
        facts.append(f"{row['cam_in_box_fraction']:.0%} of the map in the box")
    facts.append("from the cache" if row["cached_from"] else f"{row['elapsed_s']:.1f} s")
    return ", ".join(facts)
