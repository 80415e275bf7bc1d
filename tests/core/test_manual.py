"""The manual stays true: its links lead somewhere, and what it names exists. tests/docs runs its examples."""

import pkgutil
import re
import runpy

import click
import pytest

from support.manual import GUIDES, PAGES, REFERENCE, name_of
from support.shared import ROOT
from whybox.cli import program

SCRIPT = runpy.run_path(str(ROOT / "scripts" / "write_cli_reference.py"))
OPTIONS_OF_OTHERS = {"--write", "--save-conf", "--size", "--csv-format", "--no-h5-metadata", "--no-empty-frames"}


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_front_page_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\((.+?\.md)\) \|", (ROOT / "docs" / "index.md").read_text("utf-8"), re.MULTILINE)
    assert sorted([*listed, "index.md"]) == sorted(map(name_of, [*GUIDES, *REFERENCE]))


def test_the_command_reference_is_current():
    assert SCRIPT["PAGE"].read_text("utf-8").split() == SCRIPT["reference"]().split(), "run the script again"


def test_the_options_in_the_text_exist_and_are_all_in_the_reference():
    top = click.Context(program, None, "whybox")
    params = [param for each in (top, *SCRIPT["commands"](top)) for param in each.command.get_params(each)]
    real = {name for param in params for name in (*param.opts, *param.secondary_opts) if name.startswith("--")}

    def named(page):
        spans = re.findall(r"`((?:--|whybox )[^`]*)`", page.read_text("utf-8"))
        return set(re.findall(r"(?<!\S)--[a-z][\w-]*", " ".join(spans)))

    assert {(name_of(page), name) for page in PAGES for name in named(page) - real - OPTIONS_OF_OTHERS} == set()
    assert real - named(SCRIPT["PAGE"]) == set()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_python_names_in_the_text_exist(page):
    pattern = r"`(whybox(?:_evaluation|_behaviour|_saliency|_study)?(?:\.\w+)+)[`(]"
    for name in re.findall(pattern, page.read_text("utf-8")):
        pkgutil.resolve_name(name)
