"""The source files of the core and the plugins, parsed."""

import ast
import functools

from support.shared import ROOT

PACKAGES = {path.name: path for path in [ROOT / "core/src/whybox", *sorted(ROOT.glob("plugins/*/src/whybox_*"))]}


@functools.cache
def modules_of(package):
    """The syntax tree of each module, by its dotted name."""
    folder = PACKAGES[package]
    trees = {}
    for path in sorted(folder.rglob("*.py")):
        name = ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
        trees[name] = ast.parse(path.read_text("utf-8"))
    return trees
