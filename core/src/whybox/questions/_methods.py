"""The methods for a paper, with a reference for each method that they name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

from whybox.questions._contract import Answer, Support
from whybox.questions._detectors import Detector
from whybox.text import listed


@dataclass(frozen=True)
class Citation:
    """The source of a method.

    Args:
        named_by: A regular expression for the words with which a sentence names the method.
        short: As it stands in the text, such as `Holm 1979`.
        full: As it stands in the list of references.
    """

    named_by: str
    short: str
    full: str


_OF_THE_CORE = (
    Citation(
        r"as in SAHI",
        "Akyon et al. 2022",
        "Akyon FC, Altinuc SO, Temizel A (2022). Slicing aided hyper inference and fine-tuning for small object "
        "detection. IEEE International Conference on Image Processing (ICIP), 966–970.",
    ),
    Citation(
        r"Clopper[-–]Pearson",
        "Clopper and Pearson 1934",
        "Clopper CJ, Pearson ES (1934). The use of confidence or fiducial limits illustrated in the case of the "
        "binomial. Biometrika 26, 404–413.",
    ),
    Citation(
        r"Holm's",
        "Holm 1979",
        "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics "
        "6, 65–70.",
    ),
    Citation(
        r"jackknife",
        "Miller 1974",
        "Miller RG (1974). The jackknife: a review. Biometrika 61, 1–15.",
    ),
    Citation(
        r"SciPy \d",
        "Virtanen et al. 2020",
        "Virtanen P, Gommers R, Oliphant TE, et al. (2020). SciPy 1.0: fundamental algorithms for scientific "
        "computing in Python. Nature Methods 17, 261–272.",
    ),
    Citation(
        r"Welch's",
        "Welch 1947",
        "Welch BL (1947). The generalization of “Student's” problem when several different population variances are "
        "involved. Biometrika 34, 28–35.",
    ),
)


class Methods(NamedTuple):
    paragraphs: list[str]
    references: list[str]


def sentences_of(paragraph: str) -> list[str]:
    """The sentences of a `paragraph` of methods."""
    return re.split(r"(?<=\.) (?=[A-Z]|95%)", paragraph)


def methods_of(detectors: Sequence[Detector], by_question: Sequence[Sequence[tuple[Answer, Support]]]) -> Methods:
    """A paragraph for each question that has a current answer. The first begins with the detectors."""
    paragraphs = [sentences for answers in by_question if (sentences := list(_of_a_question(answers, detectors)))]
    if not paragraphs:
        return Methods([], [])
    subject = listed([detector.described() for detector in detectors])
    paragraphs[0].insert(0, f"We examined {subject} with whybox {version('whybox')}.")
    of_plugins = [citation for answers in by_question for _, support in answers for citation in support.citations]
    cited: list[Citation] = []
    texts = [" ".join(_citing(it, [*of_plugins, *_OF_THE_CORE], cited) for it in sentences) for sentences in paragraphs]
    return Methods(texts, sorted(citation.full for citation in cited))


def _of_a_question(answers: Iterable[tuple[Answer, Support]], detectors: Sequence[Detector]) -> Iterator[str]:
    """With several detectors, each part says which it is about. What was done again is not told again."""
    before: Sequence[str] = ()
    for answer, support in answers:
        sentences = support.methods
        if not sentences:
            continue
        names = listed([detector.name for detector in answer.detectors])
        differing = [new for new, old in zip(sentences, before, strict=False) if new != old]
        if len(sentences) == len(before) and 2 * len(differing) <= len(sentences):
            yield f"We did the same for {names}{', with these differences' if differing else ''}."
            yield from differing
        else:
            if len(detectors) > 1:
                yield f"The following was done for {names}."
            yield from sentences
        before = sentences


def _citing(sentence: str, citations: Iterable[Citation], cited: list[Citation]) -> str:
    """The sentence with the sources of the methods that it is the first to name. These are added to `cited`."""
    lacking = []
    for citation in citations:
        if citation not in cited and re.search(citation.named_by, sentence):
            cited.append(citation)
            author, *_, year = citation.short.split()
            if author not in sentence or year not in sentence:
                lacking.append(citation.short)
    if not lacking:
        return sentence
    if sentence.endswith(")."):
        return f"{sentence[:-2]}; {'; '.join(lacking)})."
    return f"{sentence.removesuffix('.')} ({'; '.join(lacking)})."
