"""How a run stands: how far it has come, and whether it is out of date."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Literal, TypedDict

from whybox import Run, Standing, WhyboxError
from whybox.errors import Message
from whybox.request import Request
from whybox.settings import FIXED
from whybox_workbench.forms import as_text
from whybox_workbench.recent import file_key
from whybox_workbench.session import Session

RunState = Literal["running", "done", "unfinished", "failed", "damaged"]


class RunRow(TypedDict):
    id: str
    name: str | None
    """The one that the user has given."""
    method: str
    settings: list[str]
    """Those that are not the method's defaults."""
    created: str | None
    model: str | None
    model_name: str
    state: RunState
    problem: str | None
    """Why a damaged run cannot be read."""
    requested: int
    explained: int
    failed: int
    can_resume: bool
    out_of_date: list[str]


def run_rows(session: Session) -> list[RunRow]:
    """Newest first. A run that cannot be read is listed too, so that it can be removed."""
    state = project_key(session)
    going = {job.memo.get("run") or job.arguments.get("resume") for job in session.jobs.all() if not job.over}
    rows = []
    for folder in sorted(run_folders(session), key=_age, reverse=True):
        try:
            rows.append(_row(session, session.run(folder.name), state, going=folder.name in going))
        except WhyboxError as error:
            rows.append(_damaged_row(session, folder.name, error.message))
    return rows


def run_folders(session: Session) -> list[Path]:
    return [path for path in session.root.glob("runs/[!.]*") if path.is_dir()]


def _age(folder: Path) -> tuple[str, int]:
    """An id begins with its second. The time of config.json orders the runs of one second."""
    config = folder / "config.json"
    return folder.name.partition("_")[0], config.stat().st_mtime_ns if config.is_file() else 0


def _row(session: Session, run: Run, state: Hashable, *, going: bool) -> RunRow:
    project = session.project()
    statuses = Counter(row["status"] for row in run.results)
    model_id = run.config.get("model_id")
    return RunRow(
        id=run.run_id,
        name=project.given_names.get(run.run_id),
        method=run.manifest["method"],
        settings=_unusual_settings(session, run),
        created=run.manifest.get("created"),
        model=model_id,
        model_name=project.shown_name(model_id) if model_id else "a model that is not recorded",
        state="running" if going else _state(run),
        problem=None,
        requested=len(run.config.get("events", ())),
        explained=statuses["ok"],
        failed=statuses["failed"],
        can_resume=run.unfinished and not going,
        out_of_date=[] if going else out_of_date(session, run, state),
    )


def _state(run: Run) -> RunState:
    states: dict[str | None, RunState] = {"completed": "done", "failed": "failed"}
    return states.get(run.manifest.get("status"), "unfinished")


def _damaged_row(session: Session, run_id: str, problem: str) -> RunRow:
    return RunRow(
        id=run_id,
        name=session.project().given_names.get(run_id, run_id),
        method="",
        settings=[],
        created=None,
        model=None,
        model_name="",
        state="damaged",
        problem=problem,
        requested=0,
        explained=0,
        failed=0,
        can_resume=False,
        out_of_date=[],
    )


def _unusual_settings(session: Session, run: Run) -> list[str]:
    try:
        asked = Request.from_config(session.registry, run.config.get("request"), "auto")
        usual = {**Request.create(session.registry, asked.explainer, {}).values(), "identity": FIXED}
    except WhyboxError:
        return []  # the method is gone, or of another version
    own = asked.settings.model_dump(mode="json", exclude={"batch_size"})  # it follows the device
    return [f"{name.replace('_', ' ')} {as_text(value)}" for name, value in own.items() if value != usual.get(name)]


def project_key(session: Session) -> Hashable:
    """It changes with the project's records, its events, and all that the user has drawn, labelled or answered."""
    files = [session.root / "project.json", session.root / "events.csv"]
    if session.has("study"):
        from whybox_study.regions.changes import files_of_marks

        files += files_of_marks(session.project())
    return hash(tuple(map(file_key, files)))


def run_key(run: Run) -> Hashable:
    """It changes when a run goes on."""
    return file_key(run.folder / "manifest.json"), file_key(run.folder / "results.csv")


def keys_of_all_runs(session: Session) -> Hashable:
    return frozenset(file_key(folder / "manifest.json") for folder in run_folders(session))


def out_of_date(session: Session, run: Run, state: Hashable) -> list[str]:
    """What has changed since the run. `state` is the `project_key`."""
    standing = Standing(run, session.project())
    changed = list(standing.changed_inputs.values())
    if not session.has("study"):
        return changed
    from whybox_study.statistics import run_choice

    key = "out of date", run_key(run), state, tuple(changed)
    reasons: list[str] = session.cache.get(key, lambda: run_choice.out_of_date(standing))
    return reasons


def without_other_runs(notes: Iterable[str]) -> list[str]:
    """A command must say which runs it passed over. On the page, the user has chosen one from a list of all."""

    def is_about_another_run(note: str) -> bool:
        return isinstance(note, Message) and note.remedy is not None and note.remedy.action == "choose_run"

    return [note for note in notes if not is_about_another_run(note)]
