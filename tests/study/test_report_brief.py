"""The first question's answer in brief must not read as more than it is."""

from types import SimpleNamespace

import pytest

from whybox_study.reporting.brief import in_a_sentence

pytestmark = pytest.mark.usefixtures("of_an_animal")


@pytest.fixture
def of_an_animal(monkeypatch):
    monkeypatch.setattr("whybox_study.reporting.sentences.is_of_an_animal", lambda verdict: True)


def verdict(name, code, hiding_the_animal):
    findings = [SimpleNamespace(kind="target", status=hiding_the_animal)]
    return SimpleNamespace(class_name=name, code=code, findings=findings, light=None)


def result(unfinished=False):
    return SimpleNamespace(is_sample=True, run=SimpleNamespace(unfinished=unfinished), drawn_but_not_run=[])


def test_a_cue_outside_the_animal_is_not_given_as_the_only_one():
    verdicts = [verdict("a", "animal", "lowers"), verdict("b", "surround", "lowers"), verdict("c", "arena", "unclear")]
    assert in_a_sentence(verdicts, result()) == (
        "For “c”, the score depends on the arena. "
        "For “b”, the score depends on the strip around the box, as well as on the animal. "
        "Yes for “a”: the score depends on the animal."
    )


def test_an_unfinished_run_says_so_first():
    said = in_a_sentence([verdict("a", "animal", "lowers")], result(unfinished=True))
    assert said.startswith("This answer is not final")
