"""The Python reference is made of docstrings, so every public name has one."""

import functools
import importlib
import inspect
import re

import pytest

from support.shared import ROOT

PACKAGES = sorted(path.stem for path in ROOT.glob("docs/api/*.md"))
CALLED = (property, functools.cached_property, classmethod, staticmethod)


def undocumented(name, thing):
    if not inspect.isclass(thing):
        return [] if inspect.getdoc(thing) else [name]
    own = vars(thing).get("__doc__") or f"{name}("  # a dataclass without one gets its signature
    members = [key for key, value in vars(thing).items() if inspect.isfunction(value) or isinstance(value, CALLED)]
    bare = [f"{name}.{key}" for key in members if not key.startswith("_") and not inspect.getdoc(getattr(thing, key))]
    return [name] * own.startswith(f"{name}(") + bare


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_has_a_docstring(package):
    module = importlib.import_module(package)
    assert [bare for name in module.__all__ for bare in undocumented(name, getattr(module, name))] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_a_public_function_describes_each_parameter(package):
    module = importlib.import_module(package)
    functions = filter(inspect.isfunction, (getattr(module, name) for name in module.__all__))
    undescribed = [
        f"{function.__name__}({parameter})"
        for function in functions
        for parameter in inspect.signature(function).parameters
        if not re.search(rf"^ +\**{parameter}: \S", inspect.getdoc(function), re.M)
    ]
    assert undescribed == []
