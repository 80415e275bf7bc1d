"""A folder with the toy scene, toy weights and a project, and short ways to work in it."""

import contextlib
import json

import pytest
from click.testing import CliRunner

import whybox
from support import toy
from whybox.cli import program

QUICK = {"patch_size": 4, "stride": 4, "region": "box", "previews": False}
"""Four patches, each a quarter of a toy's box."""


class Study:
    def __init__(self, root):
        self.root, self.project = root, root / "study"
        self.image = toy.write_image(root / "scene.png", toy.scene())
        self.weights = toy.write_weights(root / "paint.toy")

    def explain(self, model=None, source=None, **options):
        defaults = QUICK if "method" not in options else {"previews": False}
        model = whybox.load_model(model or self.weights) if not isinstance(model, whybox.Model) else model
        return whybox.explain_source(model, source or self.image, self.project, **{**defaults, **options})

    def again(self, **options):
        return whybox.run(self.project, **{**QUICK, **options})

    def edit_events(self, **cells):
        path = self.project / "events.csv"
        toy.write_rows(path, [{**row, **cells} for row in toy.read_rows(path)])

    @contextlib.contextmanager
    def editing_json(self):
        document = toy.read_json(self.project / "project.json")
        yield document
        (self.project / "project.json").write_text(json.dumps(document), "utf-8")

    def files(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file() and path.name != ".lock"}


def cli(line, *more):
    return CliRunner().invoke(program, [*line.split(), *map(str, more)], catch_exceptions=False)


def outcomes(run):
    """The error code of each row of results.csv, or `ok`."""
    return [row["error_code"] or row["status"] for row in toy.read_rows(run.folder / "results.csv")]


@contextlib.contextmanager
def refusal(code, cause):
    with pytest.raises(whybox.WhyboxError, match=cause) as caught:
        yield
    assert caught.value.code == code
