"""The manual stays true: its links lead somewhere, its command reference is current, and its examples run."""

import re
import runpy
import shutil

import pytest

from support.shared import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_cli_reference.py"))
    assert script["PAGE"].read_text("utf-8").split() == script["reference"]().split(), "run the script again"


def test_the_readmes_python_example(flies, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(flies / "models" / "yolov5n.pt", "best.pt")
    shutil.copy(flies / "frames" / "two-flies.png", "frame.png")
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert names["why"].map.shape == (480, 640)
    assert names["why"]._repr_png_().startswith(b"\x89PNG")
