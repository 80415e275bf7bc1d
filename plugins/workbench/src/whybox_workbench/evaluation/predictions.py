"""One model's predictions on one folder. Scoring holds them in memory, and only Predict saves them, in the project."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from pathlib import Path

import whybox_evaluation
from whybox.errors import reading, writing
from whybox.files import write_atomically
from whybox_evaluation import Predictions
from whybox_workbench.evaluation.folders import labels_in
from whybox_workbench.jobs import Job
from whybox_workbench.recent import Recent
from whybox_workbench.session import Session, model_key

_in_memory: Recent[tuple[Hashable, Predictions]] = Recent(6)
"""Each with its key."""


class FolderPredictions:
    """The predictions for the model's present settings, on the images that are in the folder now."""

    def __init__(self, session: Session, images: Path, model_id: str) -> None:
        self._session = session
        self._images = images
        self._model_id = model_id
        self._folder = session.root / "evaluation" / "predictions" / folder_name(images, model_id)
        self._inputs = _digest(model_key(session.model_record(model_id)), _sizes_and_times(images)).encode()
        self._inputs_file = self._folder / ".made-from"
        self._key = (self._folder, self._inputs)

    @property
    def ready(self) -> bool:
        """Whether the model need not run again."""
        return self._saved or any(key == self._key for key, _ in _in_memory.values())

    def get(self, job: Job) -> Path | Predictions:
        """The folder of the saved ones, or else those in memory."""

        def predict() -> tuple[Hashable, Predictions]:
            model = self._session.model(self._model_id, "tasks")
            return self._key, whybox_evaluation.predict_in_memory(self._images, model, progress=job.progress)

        if self._saved:
            return self._folder
        _, predictions = _in_memory.get(self._key, predict)
        return predictions

    def save(self, job: Job) -> dict[str, int]:
        model = self._session.model(self._model_id, "tasks")
        with writing(self._inputs_file):
            self._inputs_file.unlink(missing_ok=True)
        done = whybox_evaluation.predict(self._images, model, out=self._folder, progress=job.progress)
        write_atomically({self._inputs_file: self._inputs})
        return {"images": done.images, "detections": done.detections}

    @property
    def _saved(self) -> bool:
        with reading(self._inputs_file):
            return self._inputs_file.is_file() and self._inputs_file.read_bytes() == self._inputs


def folder_name(images: Path, model_id: str | None) -> str:
    """Of the project's folders for a model's predictions and results on these images."""
    return f"{model_id or 'folder'}-{_digest(str(images))[:8]}"


def _sizes_and_times(images: Path) -> dict[str, tuple[int, int]]:
    labels = labels_in(images)
    with reading(images):
        stats = {listed.image: labels.path(listed.image).stat() for listed in labels.images()}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
