"""Packages with real entry points, some of them broken."""

import json
import sys

import pytest

from support import toy
from support.study import cli
from whybox.registry import installed

HEAD = "import click, whybox\nWHYBOX_API = 1\n"
HOOK = HEAD + "@whybox.hookimpl\ndef whybox_{}():\n    return {}\n"
WHITE = "[whybox.Baseline(name={!r}, description='', prepare=lambda f, s: lambda rect, n: f.frame[0, 0] * 0 + 255)]"
EXPLAIN = "explain scene.png --model paint.toy --project study --no-previews --detection 0 --json"


@pytest.fixture
def add(study, monkeypatch):
    def install(source):
        site = study.root / "site"
        toy.install(site, "toy", "toy_plugin")
        toy.install(site, "guest", "guest_plugin")
        (site / "guest_plugin.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setattr("whybox.study._doctor._OPTIONAL", {})
        installed.cache_clear()

    yield install
    sys.modules.pop("guest_plugin", None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise RuntimeError('no licence')", "no licence"),
        ("import sys; sys.exit('go away')", "go away"),
        ("WHYBOX_API = 2", "WHYBOX_API is 2"),
        ("", "WHYBOX_API is None"),
        (HOOK.format("baseline", "[]"), "whybox_baseline"),
        (HOOK.format("baselines", "1 / 0"), "ZeroDivisionError"),
        (HOOK.format("baselines", "[click.Command('white')]"), "whybox.Baseline"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_nothing(add, source, cause):
    add(source)
    assert cli("--help").exit_code == cli(EXPLAIN).exit_code == 0
    for line, status in (("plugins", 0), ("doctor", 1), (f"{EXPLAIN} --baseline white", 2)):
        done = cli(line)
        assert done.exit_code == status and "guest" in done.output and cause in done.output


@pytest.mark.parametrize("kind", ["commands", "explainers", "scores", "adapters"])
def test_a_hook_that_gives_the_wrong_thing_harms_nothing(add, kind):
    add(HOOK.format(kind, "[type('Thing', (), {'name': 'thing'})]"))
    assert cli("--help").exit_code == cli(EXPLAIN).exit_code == 0
    assert "not an instance" in cli("plugins").stdout


def test_a_plugins_baseline_is_used_and_its_chatter_kept_apart(add):
    add("print('hello')\n" + HOOK.format("baselines", WHITE.format("white")))
    done = cli(f"{EXPLAIN} --baseline white")
    assert json.loads(done.stdout)["results"][0]["baseline"] == "white" and "hello" in done.stderr
    assert "white" in [item["name"] for item in json.loads(cli("plugins --json").stdout)["baselines"]]


def test_a_clash_has_no_winner(add):
    add(HOOK.format("baselines", WHITE.format("blur")))
    for line, status in ((f"{EXPLAIN} --baseline blur", 2), ("doctor", 1)):
        done = cli(line)
        assert done.exit_code == status and "builtin and guest both offer the baseline 'blur'" in done.output
    assert cli(EXPLAIN).exit_code == 0
