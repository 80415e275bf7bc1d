"""How a project keeps read-outs."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import whybox
from whybox.errors import WhyboxError
from whybox.files import write_atomically
from whybox.media import IMAGE_SUFFIXES
from whybox.store.tables import table_bytes
from whybox.study.kept import Kept, MadeFrom, keep
from whybox.text import counted, some_of
from whybox_behaviour.correction.drawing import usual_folder
from whybox_behaviour.correction.sample import ANSWERS, RECORD, Sample
from whybox_behaviour.detections.recording import Detections
from whybox_behaviour.report import files, parts, sentences

if TYPE_CHECKING:
    from whybox.reports.figures import Drawing
    from whybox_behaviour.result import Behaviour

KEPT_AS = "behaviour"
_MAIN_TABLES = ("videos", "animals", "groups", "comparisons", "corrected", "agreement")


def noted_inputs(
    detections: Detections, class_ids: Sequence[int], units: Path | None, labels: Path | None, scorings: Sequence[Path]
) -> MadeFrom | None:
    """None for detections that were not read from a project."""
    if detections.noted is None:
        return None
    noted = detections.noted.continued(whybox.Project.open(detections.root))
    noted.animals()
    noted.files("animals and groups", [units] if units else [])
    noted.files("scorings", scorings)
    samples = [usual_folder(detections.root, detections.class_names[class_id]) for class_id in class_ids]
    if labels and (labels / RECORD).is_file():
        samples.append(labels)
    elif labels:
        noted.folder("labels", labels, [".txt", *IMAGE_SUFFIXES])
        noted.files("labels", [path for path in labels.glob("[!.]*") if path.suffix.lower() == ".txt"])
    for folder in samples:
        _note_sample(noted, folder)
    return noted


def _note_sample(noted: MadeFrom, folder: Path) -> None:
    """Also one that is not drawn yet."""
    is_drawn = (folder / RECORD).is_file()
    if is_drawn:
        with contextlib.suppress(WhyboxError):  # what is wrong with it is said when it is used
            Sample(folder).keep_answers()
    noted.files("marked frames", [folder / RECORD])
    for answer in ANSWERS if is_drawn else ():
        noted.folder("marked frames", folder / answer, IMAGE_SUFFIXES)


def keep_result(result: Behaviour, *, all_files: bool) -> Kept:
    if result.noted is None:
        raise WhyboxError("invalid_config", "These detections were not read from a project, so none can keep them.")
    shown = parts.shown_classes(result) or list(result.classes.values())
    document = {name: value for name, value in result.to_json().items() if name != "files"}
    videos = len(result.detections.analysed)
    settings = {
        **vars(result.rule),
        "classes": [it.name for it in shown],
        "videos": videos,
        "corrected": [it.name for it in shown if it.correction and it.correction.overall.corrected is not None],
        "scored": [it.name for it in shown if it.agreement],
        "all_files": all_files,
        "request": result.request,
    }

    def write(folder: Path) -> None:
        if all_files:
            files.write(result, folder, excel=False, semicolons=False, force=False)
            return
        contents = {folder / "methods.txt": f"{result.methods}\n".encode(errors="backslashreplace")}
        for name in _MAIN_TABLES:
            if rows := result.table(name):
                contents[folder / f"{name}.csv"] = table_bytes(list(rows[0]), rows, header=True)
        write_atomically(contents)

    title = f"{some_of([it.name for it in shown])} in {counted(videos, 'video')}, threshold {result.rule.threshold:g}"
    title += ", corrected" * bool(settings["corrected"]) + ", with a scoring" * bool(settings["scored"])
    answer = [sentence for measures in shown for sentence in sentences.summary(measures)]
    return keep(result.noted, KEPT_AS, title=title, answer=answer, document=document, settings=settings, write=write)


def main_result(results: Sequence[Kept]) -> Kept | None:
    """Which of a model's kept read-outs, the newest first, says most. So a look at one video does not hide a study."""

    def worth(kept: Kept) -> tuple[bool, bool, int, int]:
        facts = kept.settings
        checked = len({*facts.get("corrected", ()), *facts.get("scored", ())})
        return not kept.out_of_date(), bool(checked), facts.get("videos", 0), checked

    return max(results, key=worth, default=None)


def figures(kept: Kept) -> list[Drawing]:
    """One for each class. They need neither the model nor the videos."""
    from whybox_behaviour.figures.overview import overview

    document = kept.document()
    return [overview(place, name, document) for place, name in enumerate(kept.settings["classes"])]
