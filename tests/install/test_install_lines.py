"""The commands that messages give for installing something."""

import json
import shlex
import sys
import typing

import pytest

import whybox
from support.study import cli
from whybox import installing
from whybox._code.own_plugins import OFFERS
from whybox.registry import Kind, installed

GIT = {"vcs_info": {"vcs": "git", "commit_id": "c0ffee", "requested_revision": "main"}}
STUDY = "#subdirectory=plugins/study"


def test_the_core_knows_what_its_own_plugins_offer():
    registry = whybox.Registry.discover()
    offered = {}
    for kind in set(typing.get_args(Kind)) - {"item_kinds"}:  # no message names the plugin of those
        for name, offers in sorted(registry.offers(kind).items()):
            for plugin, _ in offers:
                if registry.plugins[plugin].package == f"whybox-{plugin}" and plugin in OFFERS:
                    of_plugin = offered.setdefault(plugin, {})
                    of_plugin[kind] = (*of_plugin.get(kind, ()), name)
    assert offered == OFFERS
    assert {name for name in OFFERS if installing.requirements(name)} == set(OFFERS)


@pytest.fixture
def core_alone(monkeypatch):
    discovered = whybox.Registry.discover()
    registry = whybox.Registry()
    for name in ("builtin", "commands"):
        registry.register(discovered._manager.get_plugin(name), name)
    monkeypatch.setattr(whybox.Registry, "discover", lambda: registry)
    installed.cache_clear()
    yield
    installed.cache_clear()


@pytest.mark.parametrize(
    ("arguments", "plugin"),
    [
        ("evaluate frames", "evaluation"),
        ("view --help", "workbench"),
        ("explain {clip} --model {model} --project p --method regions", "study"),
        ("explain {clip} --model {model} --project p --no-option-of-ours 5 --method=drise", "saliency"),
        ("explain {clip} --model {model} --project p --baseline background", "study"),
        ("detect {clip} --model {model} --out a.csv --adapter yoru-rtdetr", "ultralytics"),
    ],
)
def test_what_is_missing_names_its_plugin(core_alone, tmp_path, monkeypatch, arguments, plugin):
    import cv2

    from whybox.conformance import demo_frame
    from whybox.demo._project import DETECTOR

    monkeypatch.chdir(tmp_path)
    cv2.imwrite("frame.png", demo_frame())
    result = cli(arguments.format(clip="frame.png", model=DETECTOR.as_posix()))
    assert result.exit_code == 2
    assert f"needs the {plugin} plugin. Install it with `{installing.install_line(plugin)}`" in result.stderr


def source_for(monkeypatch, origin):
    """What pip gets from the line, once a shell has read it."""
    files = {"direct_url.json": origin if isinstance(origin, str) else json.dumps(origin)}
    monkeypatch.setattr(installing, "_own_file", lambda name: files.get(name, ""))
    return shlex.split(installing.install_line("study").partition("  # ")[0].replace("\\", "/"))[-1]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.invalid/lab/w.git", "https://example.invalid/lab/w.git"),
        ("https://me:s3cret@example.invalid:8443/w.git", "https://example.invalid:8443/w.git"),
        ("https://s3c@ret@example.invalid/w.git?token=s3cret", "https://example.invalid/w.git"),
        ("ssh://git@example.invalid/w.git", "ssh://git@example.invalid/w.git"),
        ("ssh://git:s3cret@example.invalid/w.git", "ssh://example.invalid/w.git"),
    ],
)
def test_a_git_url_keeps_its_commit_and_loses_its_credentials(monkeypatch, url, expected):
    assert source_for(monkeypatch, {"url": url, **GIT}) == f"whybox-study @ git+{expected}@c0ffee{STUDY}"


def test_an_archive_of_the_repository(monkeypatch):
    origin = {"url": "https://example.invalid/main.zip", "archive_info": {}}
    assert source_for(monkeypatch, origin) == f"whybox-study @ https://example.invalid/main.zip{STUDY}"


@pytest.mark.parametrize("name", ["whybox", "my clone", "求愛 (2) & 100%", "it's $HOME"])
def test_a_clone_is_named_by_its_whole_path_while_it_is_there(monkeypatch, tmp_path, name):
    plugin = tmp_path / name / "plugins" / "study"
    origin = {"url": (tmp_path / name).as_uri(), "dir_info": {}}
    assert source_for(monkeypatch, origin) == "./plugins/study"
    plugin.mkdir(parents=True)
    assert source_for(monkeypatch, origin) == plugin.as_posix()


@pytest.mark.parametrize("origin", ["", "[]", "{", {"url": 5}, {"url": "file:///w.whl", "archive_info": {}}])
def test_an_unknown_origin_points_to_a_clone(monkeypatch, origin):
    assert source_for(monkeypatch, origin) == "./plugins/study"
    assert installing.install_line("study").endswith("# in a clone of whybox")


def test_the_pip_of_another_python_is_not_named(monkeypatch, tmp_path):
    pytest.importorskip("pip", reason="this Python has no pip")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert shlex.split(installing.pip_line("install", "a>=1").replace("\\", "/")) == [
        sys.executable.replace("\\", "/"),
        *("-m", "pip", "install", "a>=1"),
    ]
