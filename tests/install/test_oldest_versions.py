"""A declared floor is a tested one: CI runs tests on `requirements-oldest.txt`, so that file must hold every floor."""

from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

tomllib = pytest.importorskip("tomllib", reason="reading TOML needs Python 3.11")

ROOT = Path(__file__).parents[2]
YORU = ("numpy<2", "matplotlib==3.7.5", "scipy==1.10.1", "ultralytics==8.3.222")


def declared():
    """What whybox and its plugins ask of other people's packages."""
    for path in (ROOT / "pyproject.toml", *ROOT.glob("plugins/*/pyproject.toml")):
        content = tomllib.loads(path.read_text("utf-8"))
        extras = content["project"].get("optional-dependencies", {}).values()
        for lines in (content["build-system"]["requires"], content["project"]["dependencies"], *extras):
            yield from (Requirement(line) for line in lines if not line.startswith("whybox-"))


def bound(requirement, operator):
    return next((Version(it.version) for it in requirement.specifier if it.operator == operator), None)


def pins():
    lines = (ROOT / "requirements-oldest.txt").read_text("utf-8").splitlines()
    requirements = [Requirement(line) for line in lines if line and not line.startswith("#")]
    return {it.name: bound(it, "==") for it in requirements}


def test_every_floor_is_pinned_and_every_pin_is_a_floor():
    assert {(it.name, bound(it, ">=")) for it in declared()} == set(pins().items())


@pytest.mark.parametrize("yorus", [Requirement(line) for line in YORU], ids=str)
def test_the_oldest_versions_are_those_of_yoru(yorus):
    assert pins()[yorus.name] in yorus.specifier
