"""Scores one target on many edits of its frame."""

from __future__ import annotations

import contextlib
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from whybox._identity.audit import AuditSample, EngineFailure, EngineRecord, largest_difference
from whybox._identity.detector import SCORE_TOLERANCE
from whybox.adapter import Adapter, Question
from whybox.adapter._chunks import next_chunk
from whybox.arrays import Image
from whybox.detections import Detection, Edit, Prediction
from whybox.errors import Remedy, WhyboxError, describe
from whybox.explainer._outcomes import detector_failures, judge
from whybox.ingredients import Score
from whybox.matching import Outcome
from whybox.progress import Progress, silent
from whybox.settings import FIXED, PerturbationSettings

log = logging.getLogger("whybox")

NOOP = Edit((0, 0, 0, 0), np.empty((0, 0, 3), np.uint8))

_CHUNK_EDITS = 1024
_CHUNK_BYTES = 64 * 2**20
_FP16_BATCH_TOLERANCE = 0.01
"""In float16 the batch size alone moves a score by a few thousandths."""


class Scorer:
    """Call it with edits to get an `Outcome` for each. Δ is `reference_score` minus an outcome's score.

    Making one checks the pipeline: the unchanged frame must give the detector's score, and a Δ of
    exactly 0. `reference` and `noop` are the two outcomes behind that Δ. A frame that is not `unchanged`
    has only its `reference`, whose score may be None; `reference_score` is then the target's own.

    If the detector raises or gives NaN or infinity on any edit, the call raises a `WhyboxError` that quotes it.
    """

    def __init__(
        self,
        adapter: Adapter,
        frame: Image,
        target: Detection,
        score: Score,
        settings: PerturbationSettings,
        progress: Progress = silent,
        *,
        fast: bool = False,
        rivals: bool = True,
        unchanged: bool = True,
    ) -> None:
        self._adapter = adapter
        self._frame = frame
        self._score = score
        self._settings = settings
        self._progress = progress
        self._question = Question(target, settings.identity == FIXED, settings.iou_threshold, rivals)
        if self._question.hold and target.candidate is None:
            raise no_candidate()

        self._batch_size = settings.batch_size or adapter.frames_at_once
        with _engine_failures():
            self._engine = adapter.engine(frame, self._question) if fast else None
        hold = target if self._question.hold else None
        # What checks an engine must share no shortcut with it, so it takes the plainest way.
        plainest = Adapter.predictor_on(adapter, frame, hold)
        self._predict = plainest if self._engine else adapter.predictor_on(frame, hold)
        self._sample = AuditSample()
        (self.reference,) = self._fast([NOOP]) if self._engine else self._plain_batch([NOOP])
        self.reference_score = score.of(target, target.class_id)
        if not unchanged:
            return
        try:
            self._check_pipeline(self.reference_score)
        except WhyboxError as error:
            if self._engine is None:
                raise
            # Only a plain pass can tell whether the detector is at fault.
            raise EngineFailure("it does not give the detector's score on the unchanged frame") from error

    def _check_pipeline(self, original: float) -> None:
        if self.reference.score is None:
            raise WhyboxError(
                "score_unavailable",
                f"On the unchanged frame the target is {self.reference.status}, so it has no score to compare with.",
                Remedy("Use {--identity} fixed, a higher {--iou-threshold}, or {--include-ambiguous}."),
            )
        self.reference_score = self.reference.score
        (self.noop,) = self([NOOP])
        if self.noop.score != self.reference_score:
            raise WhyboxError(
                "score_mismatch",
                f"The unchanged frame scored {self.reference_score!r} and then {self.noop.score!r}. The detector "
                "must give one answer for one frame: turn off its dropout, augmentation or tracking.",
            )
        fp16_batches = self._adapter.precision == "fp16" and self._batch_size > 1
        tolerance = _FP16_BATCH_TOLERANCE if fp16_batches else SCORE_TOLERANCE
        if abs(self.reference_score - original) > tolerance * max(1, abs(original)):
            raise WhyboxError(
                "score_mismatch",
                f"The target was detected with {original!r}, but scores {self.reference_score!r} on the same "
                "frame when it is explained.",
                Remedy("Try {--batch-size} 1."),
            )

    def __call__(self, edits: Iterable[Edit], total: int | None = None) -> list[Outcome]:
        """Edits are taken as they are needed, so a generator keeps memory flat. `total` shows progress."""
        outcomes: list[Outcome] = []
        done = itertools.count(1)

        def tick() -> None:
            if total:
                self._progress("patches", next(done), total)

        checked = map(self._checked, edits)
        if self._engine is None:
            for outcome in self._plain(checked):
                outcomes.append(outcome)
                tick()
            return outcomes
        copies = (Edit(edit.rect, edit.pixels.copy()) for edit in checked)  # a generator may reuse its pixels
        while chunk := next_chunk(copies, _CHUNK_EDITS, _CHUNK_BYTES, lambda edit: edit.pixels.size):
            outcomes += self._fast(chunk, tick)
            self._sample.consider(chunk, outcomes[-len(chunk) :], self.reference_score)
        return outcomes

    def audit(self, patches: int) -> EngineRecord:
        """Score some of the engine's edits again by plain passes. The record, or `EngineFailure`."""
        if self._engine is None:
            return {"used": "full"}
        edits, outcomes = self._sample.chosen(patches)
        difference = largest_difference(outcomes, list(self._plain(iter(edits))))
        return {"used": self._engine.name, "audit": "passed", "audited": len(edits), "max_abs_diff": difference}

    def _fast(self, edits: Sequence[Edit], tick: Callable[[], None] = lambda: None) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        for place, outcome in self._engine_outcomes(edits):
            outcomes[place] = outcome
            tick()  # what this raises is the caller's, and no failure of the engine
        with _engine_failures():
            return [outcomes[place] for place in range(len(edits))]

    def _engine_outcomes(self, edits: Sequence[Edit]) -> Iterator[tuple[int, Outcome]]:
        assert self._engine is not None
        with _engine_failures():
            for place, prediction in self._engine(edits):
                if prediction is None:
                    yield place, self._plain_batch([edits[place]])[0]
                else:
                    yield place, self._judge(prediction)

    def _checked(self, edit: Edit) -> Edit:
        x0, y0, x1, y1 = edit.rect
        height, width = self._frame.shape[:2]
        fits = 0 <= x0 <= x1 <= width and 0 <= y0 <= y1 <= height
        if not fits or edit.pixels.shape != (y1 - y0, x1 - x0, 3) or edit.pixels.dtype != np.uint8:
            raise WhyboxError(
                "invalid_config",
                f"An edit needs a rectangle inside the {width}×{height} frame and uint8 pixels that fill it; "
                f"this has {edit.rect} and {edit.pixels.dtype} pixels of shape {edit.pixels.shape}.",
            )
        return edit

    def _plain(self, edits: Iterator[Edit]) -> Iterator[Outcome]:
        while batch := list(itertools.islice(edits, self._batch_size)):
            yield from self._plain_batch(batch)

    def _plain_batch(self, edits: Sequence[Edit]) -> list[Outcome]:
        # Without an engine every batch is full, since its size can change the last digits of a score.
        filled = edits if self._engine else [*edits, *[NOOP] * (self._batch_size - len(edits))]
        one_change = len(edits) == 1 and edits[0].pixels.size
        with detector_failures(edits[0].rect if one_change else None):
            predictions = self._predict(filled)
            if len(predictions) != len(filled):
                raise ValueError(f"it gave {len(predictions)} answers for {len(filled)} frames")
            return [self._judge(prediction) for prediction in predictions[: len(edits)]]

    def _judge(self, prediction: Prediction) -> Outcome:
        return judge(prediction, self._question, self._score, self._settings.include_ambiguous)


def no_candidate() -> WhyboxError:
    """The error for a target that is to be held, and cannot be."""
    return WhyboxError(
        "score_unavailable", "The target has no candidate to hold.", Remedy("Use {--identity} redetect.")
    )


@contextlib.contextmanager
def _engine_failures() -> Iterator[None]:
    """Whatever stops an engine, the plain path may still work."""
    try:
        yield
    except WhyboxError as error:
        if error.code == "non_finite":
            raise EngineFailure("it gave NaN or infinity") from error
        if error.code != "cuda_oom":
            raise
        raise EngineFailure("the GPU has too little memory for it") from error
    except Exception as error:
        log.info("The engine stopped", exc_info=True)
        raise EngineFailure(describe(error)) from error
