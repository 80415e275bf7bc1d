"""What is public shows in the tree, and whybox's own plugins use nothing else."""

import ast
import importlib
import re

import pytest

from support.shared import ROOT
from support.sources import PACKAGES, modules_of

RELEASED = """
adapter arrays cams cli.listing cli.options cli.output conformance demo.scene dense detections errors files
geometry hashes ingredients matching media nms preview preview.colours progress records request scrambling settings
store.documents store.records store.tables store.yoru_config study.excel study.lookup text torchkit transform
ultralytics_input yoru
"""


def core_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "whybox":
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (tuple(it.name.rsplit(".", 1)) for it in node.names if it.name.startswith("whybox."))


def is_public(module, name):
    return "._" not in module and name in getattr(importlib.import_module(module), "__all__", ())


@pytest.mark.parametrize("package", PACKAGES)
def test_plugins_import_only_public_names(package):
    plugins = {
        name: tree for name, tree in modules_of(package).items() if name.startswith(("whybox_", "whybox.builtin"))
    }
    imported = {pair for tree in plugins.values() for pair in core_imports(tree) if "whybox.builtin" not in pair[0]}
    assert imported
    assert sorted(pair for pair in imported if not is_public(*pair)) == []


def test_the_helpers_page_has_the_modules_of_the_last_release_and_each_says_what_it_promises():
    first_cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs" / "helpers.md").read_text("utf-8"), re.M)
    listed = re.findall(r"`whybox\.([\w.]+)`", " ".join(first_cells))
    assert set(listed) >= set(RELEASED.split())
    for name in listed:
        module = importlib.import_module(f"whybox.{name}")
        assert module.__all__ and all(hasattr(module, promised) for promised in module.__all__), name


def test_the_core_has_few_flat_modules():
    assert len(list(PACKAGES["whybox"].glob("*.py"))) <= 24
