"""Code that was edited at the same version gives no cached numbers, and finishes no run that other code began."""

import importlib
import json
import os
import subprocess
import sys

import pytest

import whybox
from support import toy
from support.runs import make_study
from support.study import QUICK, refusal
from whybox._code.source_files import sources_hash

PLUGIN = """
import whybox
from support import toy

WHYBOX_API = 1
GAIN = 1.0


def gain():
    import lab_helper

    return lab_helper.gain() * GAIN


class Flat(whybox.Explainer):
    name, description, settings = "flat", "one number", whybox.PerturbationSettings

    def explain(self, subject, settings):
        (outcome,) = subject.scorer([subject.hide(toy.RED_BOX)])
        return whybox.Result(arrays={}, columns={"delta_score": 0.8 * gain() + outcome.score})


@whybox.hookimpl
def whybox_explainers():
    return [Flat()]
"""
RUN = """
import json, whybox
run = whybox.explain_source(whybox.load_model("paint.toy"), "scene.png", "study", method={}, detection=0)
print(json.dumps([run.results[0]["delta_score"], bool(run.results[0]["cached_from"])]))
"""


@pytest.fixture
def site(study, monkeypatch):
    """A folder with a plugin as an editable install has it, and two helpers that the plugin imports late."""
    folder = study.root / "site"
    toy.install(folder, "lab", "lab_plugin")
    (folder / "lab_plugin.py").write_text(PLUGIN)
    (folder / "lab_helper.py").write_text("def gain():\n    from lab_numbers import GAIN\n    return GAIN\n")
    (folder / "lab_numbers").mkdir()
    (folder / "lab_numbers" / "__init__.py").write_text("from .values import GAIN\n")
    (folder / "lab_numbers" / "values.py").write_text("GAIN = 1.0\n")
    monkeypatch.setenv("PYTHONPATH", toy.environment(folder)["PYTHONPATH"])
    monkeypatch.syspath_prepend(folder)
    # Python takes its bytecode for current if an edit keeps the file's size and falls in the same second.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    for name in [name for name in sys.modules if name.startswith("lab_")]:
        del sys.modules[name]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def in_new_process(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_plugin_or_its_helper_that_was_edited_is_computed_afresh(site):
    script = RUN.format("'flat'")
    assert [in_new_process(script), in_new_process(script)] == [[0.8, False], [0.8, True]]
    edit(site / "lab_plugin.py", "0.8 *", "0.70 *")
    assert in_new_process(script) == [0.7, False]
    edit(site / "lab_numbers" / "values.py", "1.0", "0.50")
    assert in_new_process(script) == [0.35, False]


@pytest.mark.parametrize("file", ["lab_plugin.py", "lab_numbers/values.py"])
def test_a_run_is_out_of_date_while_its_plugin_is_edited(study, site, file):
    in_new_process(RUN.format("'flat'"))
    run = whybox.Run.open(study.project)
    assert "builtin" not in run.manifest["plugin_code"] and "whybox" not in run.manifest["plugin_code"]["lab"]
    assert whybox.Standing(run).changed_inputs == {}
    edit(site / file, "GAIN = 1.0", "GAIN = 2.0")
    assert whybox.Standing(run).shortfalls() == ["The code of the plugin lab has changed since this run."]
    assert "lab_plugin" not in sys.modules
    edit(site / file, "GAIN = 2.0", "GAIN = 1.0")
    assert whybox.Standing(run).changed_inputs == {}
    (site / "lab_plugin.py").unlink()
    assert whybox.Standing(run).changed_inputs == {}


def test_an_older_run_without_hashes_does_not_pass_for_current_once_the_plugin_is_edited(study, site):
    for _ in range(2):
        in_new_process(RUN.format("'flat'"))
    older = min(whybox.Run.all(study.project), key=lambda run: run.run_id)
    del older.manifest["plugin_code"]
    assert whybox.Standing(older).changed_inputs == {}
    edit(site / "lab_plugin.py", "GAIN = 1.0", "GAIN = 2.0")
    assert list(whybox.Standing(older).changed_inputs) == ["plugin lab"]


@pytest.mark.parametrize("reloaded", [False, True])
def test_numbers_of_code_that_is_older_than_its_file_are_not_given_to_the_new_code(study, site, reloaded):
    plugin, registry = importlib.import_module("lab_plugin"), toy.registry()
    registry.register(plugin, "lab")
    registry.get("explainers", "flat")
    edit(site / "lab_plugin.py", "0.8 *", "0.70 *")
    if reloaded:
        importlib.reload(plugin)
    hashed_here = sources_hash(["lab_plugin"], excluding=["whybox", "support"])
    elsewhere = "from whybox._code.source_files import *; print('\"%s\"' % sources_hash(['lab_plugin'], excluding={}))"
    assert in_new_process(elsewhere.format(["whybox", "support"])) != hashed_here
    run = study.explain(whybox.load_model(study.weights, registry=registry), method="flat", detection=0)
    assert run.results[0]["delta_score"] == 0.8
    assert in_new_process(RUN.format("'flat'")) == [0.7, False]


def test_the_hash_depends_on_neither_the_folder_nor_the_line_endings(tmp_path, monkeypatch):
    hashes = []
    for folder, content in {"a": b"A = 1\nB = 2\n", "b": b"A = 1\r\nB = 2\r\n", "c": b"A = 1\nB = 3\n"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "lab_module.py").write_bytes(content)
        monkeypatch.syspath_prepend(tmp_path / folder)
        hashes.append(sources_hash(["lab_module"]))
    assert hashes[0] == hashes[1] != hashes[2]


NOTEBOOK = """
import functools
import numpy as np
import whybox
from support import toy

WEIGHTS = {"red": np.array([1.0])}
ROWS = 0


def weighted(share, by=1.0):
    return share * by * WEIGHTS["red"][0]


class Dim(toy.Paint):
    def _values(self, obj, cls):
        return super()._values(obj, cls * 1.00)


class Whole(whybox.Explainer):
    name, description, settings = "whole", "hides the box", whybox.PerturbationSettings

    def __init__(self, times):
        self.times, self.count, self.seen, self.memo = times, 0, [], {}

    def explain(self, subject, settings):
        self.count += 1
        self.seen.append(subject.target.box)
        key = subject.target.box
        self.memo[key] = subject.original_score
        (outcome,) = subject.scorer([subject.hide((8, 8, 16, 12))])
        return whybox.Result(arrays={}, columns={"delta_score": self.times * (subject.original_score - outcome.score)})


def paint_with(colour):
    def fill(rect, patch_id):
        pixels = np.full((rect[3] - rect[1], rect[2] - rect[0], 3), colour, np.uint8)
        pixels[:ROWS] = (0, 0, 255)
        return pixels

    return lambda subject, settings: fill


class Hooks:
    WHYBOX_API = 1

    @whybox.hookimpl
    def whybox_adapters(self):
        return [whybox.Backend(name="dim", description="", open=lambda source, options: Dim(options))]

    @whybox.hookimpl
    def whybox_explainers(self):
        return [Whole(times=1)]

    @whybox.hookimpl
    def whybox_scores(self):
        read = functools.partial(lambda values, k, plus: weighted(values["confidence"][k]) + plus, plus=0)
        return [whybox.Score(name="mine", description="", needs=("confidence",), read=read)]

    @whybox.hookimpl
    def whybox_baselines(self):
        return [whybox.Baseline(name="mine", description="", prepare=paint_with(toy.GREY))]


registry = toy.registry()
registry.register(Hooks(), "notebook")
model = whybox.load_model("paint.toy", adapter="dim", registry=registry)
"""
MINE = {"method": "whole", "score": "mine", "baseline": "mine", "previews": False}
EDITS = {
    "the method": ("(8, 8, 16, 12)", "(8, 8, 16, 10)", 0.25, "method"),
    "the method's attribute": ("times=1", "times=3", 1.5, "method"),
    "a helper of the score": ("share * by", "share ** 2 * by", 0.75, "score"),
    "a default": ("by=1.0", "by=0.5", 0.25, "score"),
    "an array in a dict": ("np.array([1.0])", "np.array([0.5])", 0.25, "score"),
    "the baseline's closure": ("toy.GREY", "toy.RED", 0, "baseline"),
    "a number that the baseline names": ("ROWS = 0", "ROWS = 2", 0.25, "baseline"),
    "the adapter": ("cls * 1.00", "cls ** 2", 0.75, "adapter"),
}


def model_of(cells):
    """Run a notebook's cells, as a new kernel would."""
    names = {"__name__": "__main__"}
    exec(cells, names)
    return names["model"]


@pytest.mark.parametrize("what", EDITS)
def test_an_edit_in_a_notebook_is_computed_afresh(study, what):
    old, new, expected, _ = EDITS[what]
    assert study.explain(model_of(NOTEBOOK), detection=0, **MINE).results[0]["delta_score"] == 0.5
    row = study.explain(model_of(NOTEBOOK.replace(old, new)), detection=0, **MINE).results[0]
    assert (row["delta_score"], row["cached_from"]) == (expected, None)


def test_an_edit_of_a_script_that_no_part_uses_keeps_the_cache(study, site):
    run = RUN.format("'whole', score='mine', baseline='mine'")
    script = NOTEBOOK + run.replace('whybox.load_model("paint.toy")', "model")
    assert in_new_process(script) == [0.5, False]
    assert in_new_process("# A comment\nimport os\nUNUSED = 3\n" + script) == [0.5, True]


def interrupted(study, model, **settings):
    def stop(what, done, total):
        if what == "events" and done == 1:
            raise KeyboardInterrupt

    make_study(study.root, model, videos=1, frames=1)
    with pytest.raises(KeyboardInterrupt):
        whybox.run(study.project, model=model, progress=stop, **settings)
    return whybox.Run.open(study.project)


@pytest.mark.parametrize("what", EDITS)
def test_a_run_is_finished_only_by_the_code_that_began_it(study, what):
    old, new, _, part = EDITS[what]
    interrupted(study, model_of(NOTEBOOK), **MINE)
    with refusal("invalid_config", f"as it was begun: the code of the {part} has changed"):
        whybox.run(study.project, model=model_of(NOTEBOOK.replace(old, new)), resume=True)
    assert whybox.run(study.project, model=model_of(NOTEBOOK), resume=True).ok


def test_what_a_method_counts_and_notes_as_it_runs_is_no_edit(study):
    model = model_of(NOTEBOOK)
    interrupted(study, model, **MINE)
    assert whybox.run(study.project, model=model, resume=True).ok
    assert whybox.run(study.project, model=model, **MINE).manifest["events"]["cached"] == 2


def test_a_black_box_whose_helper_was_redefined_finishes_no_run(study):
    names = {"__name__": "__main__", "calls": []}
    first = "def score(): return 0.8"
    exec(first, names)
    exec("def detect(frame): return calls.append(1) or [(8, 8, 16, 16, score()), (1, 1, 5, 5, 0.5)]", names)
    model = whybox.load_model(names["detect"])
    interrupted(study, model, **QUICK)
    exec("def score(): return 0.7", names)
    with refusal("invalid_config", "the code of the adapter has changed"):
        whybox.run(study.project, model=model, resume=True)
    exec(first, names)
    assert whybox.run(study.project, model=model, resume=True).ok


def test_a_run_of_the_first_release_is_not_finished_and_is_no_cache(study):
    model = whybox.load_model(study.weights)
    runs = [interrupted(study, model, **QUICK), study.again()]
    for run in runs:
        del run.manifest["setup"]["software"]["code"]
        run.manifest["setup"]["software"]["whybox"] = "0.1.0"
        (run.folder / "manifest.json").write_text(json.dumps(run.manifest), "utf-8")
    with refusal("invalid_config", "not 0.1.0"):
        whybox.run(study.project, resume=True)
    assert not any(row["cached_from"] for row in study.again().results)
