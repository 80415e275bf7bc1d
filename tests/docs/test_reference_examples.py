"""The examples of each reference page, typed in their order, in a folder that has the files which they name."""

import shlex
import shutil

import click
import pytest
from typing_in import NOT_RUN, has, type_in

import whybox
from support import lab
from support.manual import MANUAL, PAGES, REFERENCE, examples, name_of
from support.shared import FLIES, needs
from whybox.cli import program

RUN_ELSEWHERE = {"plugins.md": "tests/install, test_plugin_docs.py"}
NEED_TORCH = ["--imgsz"]
SHORTENED = {"--masks 5000": "--masks 20"}
MAKE_THEIR_OWN_STUDY = ["methods.md", "study.md"]

RUN = {
    name_of(page): runnable
    for page in REFERENCE
    if name_of(page) not in RUN_ELSEWHERE and (runnable := [it for it in examples(page) if not has(it, NOT_RUN)])
}


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """The files, a project of them, and its run's id. While it lasts, an ONNX export may be called `best.pt`."""
    files = tmp_path_factory.mktemp("files")
    study = tmp_path_factory.mktemp("project") / "study"
    suffix = whybox.ModelSource.suffix.fget
    export = lab.DETECTOR.read_bytes()
    disguised = property(lambda it: ".onnx" if it.path and it.path.read_bytes() == export else suffix(it))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(whybox.ModelSource, "suffix", disguised)
        lab.stock(files)
        yield files, study, lab.make_study(files, study)


@pytest.mark.parametrize("page", RUN)
def test_a_page(page, stocked, tmp_path, monkeypatch):
    files, study, run_id = stocked
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "lab"))
    for copy in () if page in MAKE_THEIR_OWN_STUDY else ("study", "other-study"):
        shutil.copytree(study, copy)
    type_in(page, [it.meaning({"RUN_ID": run_id, **SHORTENED}) for it in RUN[page] if not has(it, NEED_TORCH)])


@pytest.mark.parametrize("page", [page for page in RUN if any(has(it, NEED_TORCH) for it in RUN[page])])
def test_its_examples_that_need_a_torch_model(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(needs(FLIES / "models" / "yolov5n.pt"), "best.pt")
    shutil.copy(FLIES / "frames" / "two-flies.png", "frame.png")
    type_in(page, [it for it in RUN[page] if has(it, NEED_TORCH)])


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_example_parses_even_if_it_is_not_run(page):
    for line, language, text in examples(page):
        assert language in ("sh", "python", "output"), f"{page}:{line}: mark it as sh, python, output or text"
        if language == "python":
            compile(text, page, "exec")
        elif language == "sh" and text.startswith("whybox ") and name_of(page) not in RUN_ELSEWHERE:
            # Windows's prompt knows no comments, so a `#` is an argument here too.
            _, name, *words = shlex.split(text)
            program.get_command(click.Context(program), name).make_context(name, words)


def test_the_lists_above_name_only_what_exists():
    every = [example for page in MANUAL for example in examples(page)]
    assert [piece for piece in (*NOT_RUN, *NEED_TORCH, *SHORTENED) if not any(has(it, [piece]) for it in every)] == []
    assert {*RUN_ELSEWHERE, *MAKE_THEIR_OWN_STUDY} <= set(map(name_of, MANUAL))
