"""A command that was killed at any moment works when it is repeated, and still keeps what a user has edited."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

from support import toy, wings
from support.study import refusal
from whybox.hashes import file_sha256
from whybox_study import figure, report, stats

COMMANDS = {
    "stats": lambda study, out, **options: stats(study, out=out, excel=True, **options),
    "figure": lambda study, out, **options: figure(study, out=out, only="region_key", formats="svg", **options),
    "report": lambda study, out, **options: report(study, out=out / "report.html", **options),
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    model = wings.detector(wing=0.5)
    study = wings.project(tmp_path_factory.mktemp("kills"), model, videos=2, frames=1)
    wings.regions(study, model)
    return study


def moments(folder, monkeypatch, work):
    """Copies of the folder as a kill would leave it, before each time that `work` renames or removes a file."""
    copies = []

    def watched(action):
        def call(*arguments, **keys):
            if folder.exists():
                copies.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(copies)}")))
            return action(*arguments, **keys)

        return call

    with monkeypatch.context() as patch:
        for owner, name in itertools.product((os, Path), ("replace", "unlink")):  # in Python 3.10 Path has its own
            patch.setattr(owner, name, watched(getattr(owner, name)))
        work()
    return list({str(sorted(contents(copy).items())): copy for copy in copies}.values())


def contents(folder):
    """Without the drafts, which are never read again."""
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: file_sha256(path) for name, path in files.items() if "new" not in name.parts and name.suffix != ".part"
    }


@pytest.mark.parametrize("first_time", [True, False])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_command_works_when_repeated(study, tmp_path, monkeypatch, name, first_time):
    """Each attempt has another unit, so that its tables differ from those that it finds."""
    command, out = COMMANDS[name], tmp_path / "out"
    units = [tmp_path / f"{it}.csv" for it in "ab"]
    for path in units:
        path.write_text(f"video,unit_id\nfly0,{path.stem}\n")
    if not first_time:
        command(study, out)
    killed = moments(out, monkeypatch, lambda: command(study, out, units=units[0]))
    command(study, tmp_path / "clean", units=units[1])
    expected = contents(tmp_path / "clean")
    assert killed
    for folder in killed:
        command(study, folder, units=units[1])
        assert contents(folder) == expected


def test_a_file_that_was_edited_after_a_kill_is_kept(study, tmp_path, monkeypatch):
    out = tmp_path / "out"
    stats(study, out=out)
    for folder in moments(out, monkeypatch, lambda: stats(study, out=out, unit="image", seed=1)):
        (folder / "per_group.csv").write_text("my notes")
        before = contents(folder)
        with refusal("output_failed", "per_group.csv was changed"):
            stats(study, out=folder)
        assert {name: it for name, it in contents(folder).items() if name.name != "lock"}.items() <= before.items()
        assert (folder / "per_group.csv").read_text() == "my notes"


def test_tables_that_an_earlier_whybox_left_without_a_record_are_taken_if_they_are_the_same(study, tmp_path):
    stats(study, out=tmp_path)
    (tmp_path / "stats.json").unlink()
    stats(study, out=tmp_path)
    assert "per_group.csv" in toy.read_json(tmp_path / "stats.json")["sha256"]
