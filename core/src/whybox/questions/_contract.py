"""What a plugin gives through the hook `whybox_answerers`."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from whybox._model.model import Model
    from whybox.progress import Progress
    from whybox.questions._detectors import Detector
    from whybox.questions._methods import Citation
    from whybox.reports import Part
    from whybox.store._project import Project


@dataclass(frozen=True)
class Number:
    """One number of an answer.

    Args:
        label: What it is, in words that need no other explanation.
        value: The number.
        low: The lower end of its 95% interval, if it has one.
        high: The upper end.
        form: `plain`; `percent` for a share; or `points` for a difference of two shares.
    """

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    form: Literal["plain", "percent", "points"] = "plain"

    @property
    def shown(self) -> str:
        """The value alone."""
        return self._written(self.value) + (" points" if self.form == "points" else "")

    @property
    def interval(self) -> str:
        """Such as `88.0% to 96.1%`. It is empty if there is none."""
        if self.low is None or self.high is None:
            return ""
        return f"{self._written(self.low)} to {self._written(self.high)}"

    @property
    def text(self) -> str:
        """The value with its interval, for a sentence."""
        return f"{self.shown} (95% interval {self.interval})" if self.interval else self.shown

    def _written(self, value: float) -> str:
        if self.form == "plain":
            return f"{round(value, 2) + 0.0:.2f}"
        rounded = round(100 * value, 1) + 0.0
        if self.form == "points":
            return f"{rounded:+.1f}"
        if 0 < round(value, 6) < 1 and rounded in (0, 100):  # a few errors are not none
            return "under 0.1%" if rounded == 0 else "over 99.9%"
        return f"{rounded:.1f}%"


@dataclass(frozen=True)
class Support:
    """All of an answer that only the written report needs.

    Args:
        figures: What is shown with the answer. One figure is usual.
        details: What is shown after all five answers.
        methods: Sentences for a paper. They do not name the detector, which the report does.
        citations: For methods that these sentences may name. Only those that they do name are listed.
        warnings: What a reader must know, beyond the answer's `limits`.
        facts: Further keys for the report's JSON.
    """

    figures: Sequence[Part] = ()
    details: Sequence[Part] = ()
    methods: Sequence[str] = ()
    citations: Sequence[Citation] = ()
    warnings: Sequence[str] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Answer:
    """What one stored result says to a question. Making it must be quick: it draws nothing, and loads no model.

    Args:
        detectors: The one that it is about, or those that it compares.
        source: The id of the run or the result.
        sentences: The first is the whole answer in brief.
        numbers: The first two stand beside that sentence.
        limits: What the result does not show.
        complete: False if the result leaves the question open.
        concern: Whether the result shows a problem.
        out_of_date: What has changed since the result was made. With any sentence here, it is given as no answer.
        support: Is given a `Progress`, and makes the rest.
        result: The plugin's own object, for its Python functions.
    """

    detectors: Sequence[Detector]
    source: str
    sentences: Sequence[str] = ()
    numbers: Sequence[Number] = ()
    limits: Sequence[str] = ()
    complete: bool = True
    concern: bool = False
    out_of_date: Sequence[str] = ()
    support: Callable[[Progress], Support] = lambda progress: Support()
    result: Any = None


@dataclass(frozen=True)
class Inputs:
    """What the user has given to `validate`.

    Args:
        project: The project, which has the videos, the models and the animals by now.
        models: The loaded models.
        labels: A folder of labels, if there is one.
        label_options: `classes`, `allow_unlabelled` and `skip_unlabelled`, as far as they were given.
        random_labels: Whether the user has said that the labelled frames are a simple random sample.
        scoring: The files of a person's scoring.
        new_label_options: Whether the `label_options` differ from the last time, so that labels must be read again.
    """

    project: Project
    models: Sequence[Model]
    labels: Path | None = None
    label_options: Mapping[str, Any] = field(default_factory=dict)
    random_labels: bool = False
    scoring: Sequence[Path] = ()
    new_label_options: bool = False


@dataclass(frozen=True)
class Step:
    """A piece of work whose result the project keeps.

    Args:
        title: What is done, such as `Evaluating best.pt`.
        frames: The step takes about as long as detecting on so many frames.
        run: Is given a `Progress`, and does the work.
        also_for: The further questions that need it.
    """

    title: str
    frames: int
    run: Callable[[Progress], object]
    also_for: Sequence[str] = ()


def lazily(name: str) -> Callable[..., Any]:
    """The function with this `name`, such as `package.module:function`. It is imported when it is first called."""
    return lambda *arguments, **options: pkgutil.resolve_name(name)(*arguments, **options)


@dataclass(frozen=True)
class Answerer:
    """A plugin's part in the report.

    Args:
        name: The question: `animal`, `accuracy`, `robustness`, `behaviour` or `errors`.
        answers: Is given the open `Project` and those of the `options` that the user gave. It gives the answers.
        steps: Is given `Inputs`, and gives the steps whose results are not current. The next step is tried even
            if one has failed.
        options: The keywords of `report` that it takes.
        description: A line for `whybox plugins`.
    """

    name: str
    answers: Callable[..., Iterable[Answer]]
    steps: Callable[[Inputs], Iterable[Step]] = lambda inputs: ()
    options: Sequence[str] = ()
    description: str = ""
