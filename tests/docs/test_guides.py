"""The guides, typed in as they are written, in the folder that the tutorial leaves behind."""

import shutil
from pathlib import Path

import cv2
import pytest
from typing_in import not_printed, type_in

from support.manual import GUIDES, examples, name_of
from support.shared import ROOT
from whybox_study.tutorial.recordings import LAMP

TUTORIAL = ROOT / "docs" / "guides" / "tutorial.md"
OTHERS = [ROOT / "README.md", *(page for page in GUIDES if page != TUTORIAL)]


def sort_the_pictures(command):
    """What the reader does after `--draw`. In the tutorial's videos, the lamp is lit exactly while the male sings."""
    if "--draw" not in command:
        return
    for picture in Path("study/behaviour/sample-wing_extension").glob("*.png"):
        is_lit = cv2.imread(str(picture))[LAMP][1] > 128
        picture.rename(picture.parent / ("yes" if is_lit else "no") / picture.name)


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    """The tutorial's folder, and a copy from which to restore it. A project knows its files by their full paths."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("チュートリアル"))
        type_in(name_of(TUTORIAL), examples(TUTORIAL))
        folder = Path.cwd()
    return folder, shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "tutorial")


@pytest.fixture
def folder(after_the_tutorial, monkeypatch):
    folder, copy = after_the_tutorial
    shutil.rmtree(folder)
    monkeypatch.chdir(shutil.copytree(copy, folder))
    return folder


@pytest.mark.parametrize("page", OTHERS, ids=name_of)
def test_a_guide(page, folder):
    type_in(name_of(page), examples(page), sort_the_pictures)


def test_the_guides_are_short():
    assert sum(len(page.read_text("utf-8").split()) for page in GUIDES) < 12_000


@pytest.mark.parametrize(
    ("shown", "is_true"),
    [
        ("Its recall\nis 0.98 (0.9 to 1).", True),
        ("Its recall … It fails", True),
        ("Its recall is 0.89", False),
        ("Its precision is 0.99", False),
        ("It fails … Its recall", False),
        ("It fails in 3 videos.", False),
    ],
)
def test_output_that_is_no_longer_true_is_noticed(shown, is_true):
    printed = "Its recall is 0.99 (0.91 to 1).\nIt fails in 2 videos."
    assert (not_printed(shown, printed) is None) == is_true
