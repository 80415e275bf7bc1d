"""Copies of the checkout, its wheels, and empty environments to install them in with pip."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.shared import ROOT

NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("The network was tried:", event, arguments, file=sys.stderr, flush=True)
        os._exit(99)

sys.addaudithook(refuse)
"""
OFFLINE = ("--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")


def call(*command, cwd, status=0):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTEST_ADDOPTS")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done


def needed(requirements, extras=(), found=None):
    """The installed distributions that these requirements need, however indirectly."""
    found = {} if found is None else found
    for wanted in map(Requirement, requirements or ()):
        key = (wanted.name, frozenset(wanted.extras))
        if key not in found and (not wanted.marker or any(wanted.marker.evaluate({"extra": e}) for e in ("", *extras))):
            found[key] = metadata.distribution(wanted.name)
            needed(found[key].requires, wanted.extras, found)
    return found


class Environment:
    """A new venv with no network. Of this one's libraries it sees only those that it is lent."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "venv", symlinks=True)
        self.python = folder / "venv" / "bin" / "python"
        site = sysconfig.get_path("purelib", "posix_prefix", {"base": folder / "venv"})
        self.lent = Path(site, "lent")  # elsewhere, a run would hash them as code that may be edited
        self.lent.mkdir()
        (self.lent / "no_network.py").write_text(NO_NETWORK)
        Path(site, "lent.pth").write_text(f"{self.lent}\nimport no_network\n")
        self.lend("pip")

    def lend(self, *requirements):
        for distribution in needed(requirements).values():
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (self.lent / name).is_symlink():
                    (self.lent / name).symlink_to(distribution.locate_file(name))

    def lend_for(self, *wheels):
        """Only what the wheels declare, so that a dependency that is missing there is missing here."""
        for wheel in wheels:
            (distribution,) = metadata.distributions(path=[str(wheel)])
            self.lend(*distribution.requires or ())

    def install(self, *what):
        self.run("-m", "pip", "install", "--no-compile", *OFFLINE, *what)

    def run(self, *arguments, status=0):
        return call(self.python, *arguments, cwd=self.folder, status=status)

    def whybox(self, *arguments, status=0):
        return call(self.python.with_name("whybox"), *arguments, cwd=self.folder, status=status)

    def json(self, *arguments):
        return json.loads(self.whybox(*arguments, "--json").stdout)

    def plugins(self):
        """The names of the plugins besides the core's own, all of which must work."""
        plugins = self.json("plugins")["plugins"]
        assert [plugin for plugin in plugins if plugin["error"]] == []
        return {plugin["name"] for plugin in plugins if plugin["package"] != "whybox"}


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("core", "plugins", "examples"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "node_modules"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        call("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def wheels(repository, tmp_path_factory):
    """Each package's wheel, by the name of its module."""
    folder = tmp_path_factory.mktemp("wheels")
    packages = [repository, *(file.parent for file in repository.glob("plugins/*/pyproject.toml"))]
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", *OFFLINE, *packages, cwd=folder)
    return {wheel.name.partition("-")[0]: wheel for wheel in folder.glob("*.whl")}


@pytest.fixture
def bare(environment, wheels):
    """An environment with only the core's wheel."""
    environment.lend_for(wheels["whybox"])
    environment.install(wheels["whybox"])
    return environment
