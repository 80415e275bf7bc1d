"""In words, where a run falls short of its project, and which other runs the user may have expected."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from whybox.errors import Message, Remedy
from whybox.request import DEFAULT_METHOD
from whybox.study._coverage import Coverage, coverages
from whybox.study._run_inputs import changed_inputs, model_name
from whybox.text import counted

_RESUME = Remedy("`whybox run DIR --resume` finishes it.", action="resume_run")
_CHOOSE = Remedy("Choose it with {--run}.", action="choose_run")


def shortfalls(own: Coverage, changes: Collection[str]) -> list[str]:
    """The sentences of `Standing.shortfalls`. `changes` are those on the inputs that have changed since the run."""
    every = coverages(own.project)
    return [
        *_unfinished(own),
        *_lacking(own, every),
        *_removed(own),
        *changes,
        *_larger_but_unfinished(own, every),
        *_passed_over(own, every, inputs_changed=bool(changes)),
        *_unreadable(own, every),
    ]


def _unfinished(own: Coverage) -> Iterator[str]:
    if not own.finished:
        yield Message(f"The run {own.run.run_id} is not finished.", _RESUME)


def _lacking(own: Coverage, every: Sequence[Coverage]) -> Iterator[str]:
    if not own.lacking:
        return
    elsewhere = [other.answered for other in every if other.run.folder != own.run.folder]
    nowhere = own.lacking.difference(*elsewhere)
    verb = "is" if len(own.lacking) == 1 else "are"
    opening = f"{len(own.lacking):,} of the project's {counted(len(own.drawn), 'drawn event')} {verb}"
    if nowhere == own.lacking:
        cause = f"{opening} in no run."
    elif nowhere:
        cause = f"{opening} not in this run. No run has {len(nowhere):,} of them."
    else:
        cause = f"{opening} not in this run."
    yield Message(cause, _advice_to_run(own))


def _advice_to_run(own: Coverage) -> Remedy:
    """A run has one model, so among several the command must name it."""
    method = own.run.manifest["method"]
    model_id = own.run.config.get("model_id")
    command = Remedy("whybox run DIR --method {method}", method=method)
    if method == DEFAULT_METHOD:
        command = Remedy("whybox run DIR")
    if len(own.project.models) > 1 and model_id in own.project.models:
        return Remedy(
            "`{command} --model {model}` explains them all, as far as this model finds them.",
            action="run_sample",
            command=command,
            model=model_id,
        )
    return Remedy("`{command}` explains them all.", action="run_sample", command=command)


def _removed(own: Coverage) -> Iterator[str]:
    if removed := len(own.events.ids) - len(own.present):
        verb = "was" if removed == 1 else "were"
        yield f"Since this run, {removed:,} of its events {verb} removed from the project."


def _larger_but_unfinished(own: Coverage, every: Sequence[Coverage]) -> Iterator[str]:
    """Of several, the newest is named."""
    for other in reversed(every):
        same_method = other.run.manifest.get("method") == own.run.manifest["method"]
        if same_method and not other.finished and other.count > own.count:
            remedy = Remedy("`whybox run DIR --resume` goes on.", action="resume_run")
            yield Message(f"The run {other.run.run_id} has more events, but is not finished.", remedy)
            return


def _passed_over(own: Coverage, every: Sequence[Coverage], *, inputs_changed: bool) -> Iterator[str]:
    """A newer run of another model, and a run whose files are unchanged if those of this one have changed."""
    folders = [other.run.folder for other in every]
    newer = every[folders.index(own.run.folder) + 1 :] if own.run.folder in folders else []
    of_other_model = _largest([other for other in newer if _model_name(other) != _model_name(own)])
    if of_other_model:
        cause = (
            f"The newer run {of_other_model.run.run_id} is of another model, {_model_name(of_other_model)}, "
            f"and has {counted(of_other_model.count, 'event')}."
        )
        yield Message(cause, _CHOOSE)
    if not inputs_changed:
        return
    unchanged = _largest([other for other in every if other.count and not changed_inputs(other.run, other.project)])
    if unchanged and unchanged is not of_other_model:
        cause = (
            f"The run {unchanged.run.run_id} of {_model_name(unchanged)} has {counted(unchanged.count, 'event')}, "
            "and none of its files is known to have changed."
        )
        yield Message(cause, _CHOOSE)


def _largest(runs: Sequence[Coverage]) -> Coverage | None:
    """The one with the most events, and of those the newest. None if none has any."""
    with_events = [coverage for coverage in reversed(runs) if coverage.count]
    return max(with_events, key=lambda coverage: coverage.count, default=None)


def _model_name(coverage: Coverage) -> str:
    return model_name(coverage.run, coverage.project)


def _unreadable(own: Coverage, every: Sequence[Coverage]) -> Iterator[str]:
    folders = {path.parent.name for path in own.project.root.glob("runs/[!.]*/manifest.json")}
    for name in sorted(folders - {other.run.run_id for other in every}):
        yield f"The run {name} cannot be read, so it was not considered."
