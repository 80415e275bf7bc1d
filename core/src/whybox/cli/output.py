"""What commands print: progress and messages on standard error, results on standard output."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whybox.registry import chatter_to_stderr

if TYPE_CHECKING:
    from whybox.progress import Progress
    from whybox.store.runs import Run

_LAYOUT = "{desc:>8} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}, {remaining} left]"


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


def echo_json(document: Mapping[str, Any]) -> None:
    from whybox.store.documents import plain

    click.echo(json.dumps(plain(document), indent=2))


def short(path: Path) -> Path:
    """The path from the current folder, if it lies within."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def report(run: Run, as_json: bool) -> None:
    """Say how a run went, and exit with 1 if anything in it failed."""
    check = run.manifest["identity_check"]
    for row in run.results:
        if row["status"] != "ok":
            click.echo(f"Error: {row['event_id']}: {row['message']} [{row['error_code']}]", err=True)
    if as_json:
        facts = {key: run.manifest[key] for key in ("run_id", "status", "events", "identity_check")}
        echo_json({**facts, "folder": run.folder, "results": run.results})
    else:
        if check and check["status"] != "failed":
            detail = f"against {check['reference']}" if check["status"] == "passed" else f"({check['reason']})"
            click.echo(f"Detector check: {check['status'].replace('_', ' ')} {detail}")
        for row in run.results:
            if row["status"] == "ok":
                click.echo(_line(row))
                click.echo(f"  {short(run.folder / (row['preview_file'] or row['map_file']))}")
        done = run.manifest["events"]
        click.echo(f"{done.get('ok', 0)} of {done['requested']} explained in {short(run.folder)}")
    if not run.ok:
        click.get_current_context().exit(1)


def _line(row: Mapping[str, Any]) -> str:
    facts = [f"{row['event_id']}  {row['behavior_class']} {row['stored_score']:.3f}"]
    if row["delta_score"] is not None:
        facts.append(f"largest drop {row['delta_score']:.3g} in {row['n_perturbations']} patches")
    if row["cam_in_box_fraction"] is not None:
        facts.append(f"{row['cam_in_box_fraction']:.0%} of the map in the box")
    facts.append("from the cache" if row["cached_from"] else f"{row['elapsed_s']:.1f} s")
    return ", ".join(facts)
