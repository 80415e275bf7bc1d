"""Each page's examples, typed in their order, in a folder that has the files which they name."""

import shlex
import shutil
from pathlib import Path

import click
import pytest

import whybox
from support import lab
from support.manual import MANUAL, PAGES, examples, name_of
from support.shared import FLIES, needs
from support.study import cli
from whybox.cli import program

RUN_ELSEWHERE = {"tutorial.md": "tests/study/test_tutorial.py", "plugins.md": "tests/install, test_plugin_docs.py"}
# Examples are named by a piece of their text.
NOT_RUN = {
    "pip install": "tests/install installs whybox",
    "pip uninstall": "it would remove OpenCV",
    "pytest": "these tests",
    "whybox view": "it serves until Ctrl-C",
    "--adapter yoru-detector": "it needs YORU",
    "--scheduler tcp://": "it needs a cluster",
    "dask scheduler": "it starts a cluster",
    "dask worker": "it needs a GPU",
    "SLURMCluster": "it needs SLURM",
}
NEED_TORCH = ["--method gradcam", "--imgsz"]
SHORTENED = {"--masks 5000": "--masks 20"}
LABEL_BY_HAND = "# label the frames"
MAKE_THEIR_OWN_STUDY = ["README.md", "explaining.md", "methods.md", "study.md"]


def has(example, pieces):
    return any(piece in example.text for piece in pieces)


RUN = {
    name_of(page): runnable
    for page in MANUAL
    if name_of(page) not in RUN_ELSEWHERE and (runnable := [it for it in examples(page) if not has(it, NOT_RUN)])
}


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """The files, a project of them, and its run's id. While it lasts, an ONNX export may be called `best.pt`."""
    files, study = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("project") / "study"
    suffix, export = whybox.ModelSource.suffix.fget, lab.DETECTOR.read_bytes()
    disguised = property(lambda it: ".onnx" if it.path and it.path.read_bytes() == export else suffix(it))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(whybox.ModelSource, "suffix", disguised)
        lab.stock(files)
        yield files, study, lab.make_study(files, study)


def type_in(page, typed, run_id=""):
    names = {}
    for line, language, text in typed:
        for written, meant in {"RUN_ID": run_id, **SHORTENED}.items():
            text = text.replace(written, meant)
        if language == "python":
            exec(compile("\n" * (line - 1) + text, page, "exec"), names)
        elif text.startswith(LABEL_BY_HAND):
            lab.label(Path("frames"))
        else:
            name, *words = shlex.split(text, comments=True)
            assert name == "whybox", f"{page}:{line}: {text}"
            result = cli("", *words)
            assert result.exit_code == 0, f"{page}:{line}: {text}\n{result.output}"


@pytest.mark.parametrize("page", RUN)
def test_a_page(page, stocked, tmp_path, monkeypatch):
    files, study, run_id = stocked
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "lab"))
    for copy in () if page in MAKE_THEIR_OWN_STUDY else ("study", "other-study"):
        shutil.copytree(study, copy)
    type_in(page, [it for it in RUN[page] if not has(it, NEED_TORCH)], run_id)


@pytest.mark.parametrize("page", [page for page in RUN if any(has(it, NEED_TORCH) for it in RUN[page])])
def test_its_examples_that_need_a_torch_model(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(needs(FLIES / "models" / "yolov5n.pt"), "best.pt")
    shutil.copy(FLIES / "frames" / "two-flies.png", "frame.png")
    whybox.init_project("study")
    whybox.add_files("study", ["frame.png", "best.pt"])
    whybox.pick_events("study", count=1)
    type_in(page, [it for it in RUN[page] if has(it, NEED_TORCH)])


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_example_parses_even_if_it_is_not_run(page):
    for line, language, text in examples(page):
        assert language in ("sh", "python"), f"{page}:{line}: mark it as sh or python, or else as text"
        if language == "python":
            compile(text, page, "exec")
        elif text.startswith("whybox ") and name_of(page) not in RUN_ELSEWHERE:
            _, name, *words = shlex.split(text, comments=True)
            program.get_command(click.Context(program), name).make_context(name, words)


def test_the_lists_above_name_only_what_exists():
    every = [example for page in MANUAL for example in examples(page)]
    assert [piece for piece in (*NOT_RUN, *NEED_TORCH, *SHORTENED) if not any(has(it, [piece]) for it in every)] == []
    assert {*RUN_ELSEWHERE, *MAKE_THEIR_OWN_STUDY} <= set(map(name_of, MANUAL))
