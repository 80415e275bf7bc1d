"""The guides, typed in as they are written, in the folder that the tutorial leaves behind."""

import os
import shutil
from pathlib import Path

import cv2
import pytest
from PIL import Image
from typing_in import not_printed, type_in

from support.manual import GUIDES, examples, name_of
from support.shared import ROOT
from whybox_study.tutorial.recordings import LAMP

TUTORIAL = ROOT / "docs" / "guides" / "tutorial.md"
OTHERS = [page for page in GUIDES if page != TUTORIAL]
IN_THE_TUTORIAL = {" --out example": "", "example/": "", "my-labels": "labelled", "my-": "", "best.pt": "a.onnx"}
"""What the README's names are called there."""
PICTURES = {
    "tutorial": {"explain-lamp": "maps/runs/*/previews/ev-0001*"},
    "explain": {"explain-wing": "maps/runs/*/previews/ev-0002*"},
    "animal": {"animal-regions": "wings/regions/ev-0001.png", "animal-effects": "wings/figures/*/region_effects.png"},
    "accuracy": {"accuracy-groups": "accuracy/figures/*groups.png"},
    "other-labs": {"other-labs-curves": "robustness/robustness_curves.png"},
    "times": {"times-ethogram": "times/figures/wing_extension_ethogram.png"},
}
"""The file that each picture of a guide is a copy of. With WHYBOX_RENEW_PICTURES=1, the tests copy them again."""


def find_the_pictures(page):
    for name, pattern in PICTURES.get(page.stem, {}).items():
        (made,) = Path().glob(pattern)
        if os.environ.get("WHYBOX_RENEW_PICTURES"):
            with Image.open(made) as picture:
                picture.thumbnail((1400, 800))
                picture.save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)


def sort_the_pictures(command):
    """What the reader does after `--draw`. In the tutorial's videos, the lamp is lit exactly while the male sings."""
    if "--draw" not in command:
        return
    for picture in Path("study/behaviour/sample-wing_extension").glob("*.png"):
        is_lit = cv2.imread(str(picture))[LAMP][1] > 128
        picture.rename(picture.parent / ("yes" if is_lit else "no") / picture.name)


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory):
    """Its folder, a copy from which to restore that (a project has full paths), and its output that is not true."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("チュートリアル"))
        untrue = type_in(name_of(TUTORIAL), examples(TUTORIAL))
        find_the_pictures(TUTORIAL)
        folder = Path.cwd()
    return folder, shutil.copytree(folder, tmp_path_factory.mktemp("copy") / "tutorial"), untrue


@pytest.fixture
def folder(after_the_tutorial, monkeypatch):
    folder, copy, _ = after_the_tutorial
    shutil.rmtree(folder)
    monkeypatch.chdir(shutil.copytree(copy, folder))
    return folder


def test_the_tutorial(after_the_tutorial):
    *_, untrue = after_the_tutorial
    assert not untrue, "\n".join(untrue)


@pytest.mark.parametrize("page", OTHERS, ids=name_of)
def test_a_guide(page, folder):
    untrue = type_in(name_of(page), examples(page), sort_the_pictures)
    find_the_pictures(page)
    assert not untrue, "\n".join(untrue)


def test_the_readme(folder):
    """A command that the tutorial has just run is not run again."""
    done = {example.text for example in examples(TUTORIAL)}
    typed = [example.meaning(IN_THE_TUTORIAL) for example in examples(ROOT / "README.md")]
    type_in("README.md", [example for example in typed if example.text not in done])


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
