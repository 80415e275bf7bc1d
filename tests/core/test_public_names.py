"""What is public shows in the tree, and whybox's own plugins use nothing else."""

import ast
import importlib

import pytest

from support.sources import PACKAGES, modules_of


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


def test_the_core_has_few_flat_modules():
    assert len(list(PACKAGES["whybox"].glob("*.py"))) <= 24
