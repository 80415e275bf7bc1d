import dataclasses
import inspect
import re

import cv2
import pytest

import whybox
from support.plugin_docs import blocks, section
from support.shared import ROOT
from whybox import hookspecs
from whybox.conformance import adapter_checks, demo_frame


def members(kind):
    if dataclasses.is_dataclass(kind):
        return {field.name for field in dataclasses.fields(kind)}
    return {name for name in [*vars(kind), *inspect.get_annotations(kind)] if not name.startswith("_")}


def first_column(heading):
    cells = re.findall(r"^\| (.*?) \|", section(heading), re.M)
    return set(re.findall(r"`([\w.]+)`", " ".join(cells)))


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Hooks", {name for name in vars(hookspecs) if name.startswith("whybox_")}),
        ("Backend", members(whybox.Backend)),
        ("Adapter", members(whybox.Adapter)),
        ("Score and baseline", members(whybox.Score) | members(whybox.Baseline)),
        ("Explainer", members(whybox.Explainer) | members(whybox.Result)),
        ("Check an adapter", {check.name for check in adapter_checks()}),
    ],
)
def test_the_reference_lists_exactly_what_exists(heading, names):
    assert first_column(heading) == names


@pytest.mark.parametrize(
    ("heading", "language", "path"),
    [
        ("Tutorial: a detector of your own", "json", "blob-detector/flies.blobs"),
        ("Tutorial: a detector of your own", "python", "blob-detector/whybox_blobs.py"),
        ("Tutorial: a detector of your own", "toml", "blob-detector/pyproject.toml"),
        ("Tutorial: a score, a baseline and a method", "python", "bands/whybox_bands.py"),
    ],
)
def test_the_tutorial_shows_the_example_as_it_is(heading, language, path):
    assert blocks(heading, language) == [(ROOT / "examples" / path).read_text(encoding="utf-8")]


def test_a_first_adapter_takes_under_30_lines():
    (code,) = blocks("Tutorial: a detector of your own", "python")
    assert len(code.splitlines()) < 30


def test_the_function_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("flies.png", demo_frame())
    exec(blocks("Explain any function", "python")[0], {})
    assert cv2.imread("why.png").shape[1] > 320
