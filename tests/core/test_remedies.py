"""Advice that names an option or a command is data, so that no front end has to search English for it."""

import ast
import copy
import pickle
import re

import click
import pytest

from support.sources import PACKAGES, modules_of
from whybox.cli import program
from whybox.errors import Message, Remedy, WhyboxError

OF_OTHER_PROGRAMS = "python|force-reinstall|index-url|save-conf|query-gpu|format=csv"
NAMES_THE_COMMAND_LINE = re.compile(rf"(^|[ (`{{])--(?!{OF_OTHER_PROGRAMS})[a-z]|`whybox [a-z-]")


def is_command_line(module):
    return module.startswith("whybox.cli") or "commands" in module.split(".")


def calls(tree, *names):
    return [it for it in ast.walk(tree) if isinstance(it, ast.Call) and getattr(it.func, "id", None) in names]


def options_of(command):
    context = click.Context(command)
    found = {name for option in command.get_params(context) for name in (*option.opts, *option.secondary_opts)}
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= options_of(command.get_command(context, name))
    return found


def test_each_front_end_words_a_remedy_for_itself():
    remedy = Remedy("Use a smaller {--batch-size} or {--device} cpu for {name}.", action="shrink", name="--a {b}.pt")
    assert str(remedy) == "Use a smaller --batch-size or --device cpu for --a {b}.pt."
    assert remedy.settings == ["batch_size", "device"]
    form = {"batch_size": "“Batch size”"}.get
    assert remedy.worded(form) == "Use a smaller “Batch size” or --device cpu for --a {b}.pt."
    assert remedy.worded(form, {"shrink": "Halve {--batch-size} for {name}."}) == "Halve “Batch size” for --a {b}.pt."


@pytest.mark.parametrize("passed_on", [copy.deepcopy, lambda error: pickle.loads(pickle.dumps(error))])
def test_an_error_keeps_its_remedy_on_the_way(passed_on):
    error = passed_on(WhyboxError("cuda_oom", "It is full.", Remedy("Lower {--batch-size}.")))
    assert str(error) == "It is full. Lower --batch-size. [cuda_oom]"
    outer = WhyboxError(error.code, error.message.after("A worker failed."))
    assert outer.message == "A worker failed. It is full. Lower --batch-size."
    assert (outer.message.cause, outer.remedy.settings) == ("A worker failed. It is full.", ["batch_size"])
    assert Message("Plain words.").remedy is None


def test_a_stored_remedy_is_read_back():
    stored = Remedy("Give {--model} for {name}.", action="add", name="a.avi").to_json()
    remedy = Remedy.from_json(stored)
    assert (str(remedy), remedy.action) == ("Give --model for a.avi.", "add")


@pytest.mark.parametrize("text", ["{name.__class__}", "{name:999999999}", "{name[0]}", "{lacking}", "{", "{}", 3])
def test_a_stored_remedy_that_is_more_than_words_is_ignored(text):
    assert Remedy.from_json({"text": text, "action": None, "values": {"name": "a"}}) is None


@pytest.mark.parametrize("package", PACKAGES)
def test_only_a_remedy_names_an_option_or_a_command(package):
    loose = []
    for module, tree in modules_of(package).items():
        docstrings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
        allowed = {*docstrings, *(part for call in calls(tree, "Remedy", "Spelled") for part in ast.walk(call))}
        texts = [it for it in ast.walk(tree) if isinstance(it, ast.Constant) and isinstance(it.value, str)]
        named = [text for text in texts if NAMES_THE_COMMAND_LINE.search(text.value) and text not in allowed]
        if not is_command_line(module) and module != "whybox_workbench.wording":
            loose += [f"{module}:{text.lineno}" for text in named]
    assert loose == []


@pytest.mark.parametrize("package", PACKAGES)
def test_a_remedy_names_only_real_options_and_given_values(package):
    options = options_of(program)
    for module, tree in modules_of(package).items():
        for call in calls(tree, "Remedy"):
            where = f"{module}:{call.lineno}"
            assert isinstance(call.args[0], ast.Constant), f"{where}: a user's text must come in as a value"
            fields = set(re.findall(r"\{([^}]*)\}", call.args[0].value))
            assert fields <= options | {keyword.arg for keyword in call.keywords}, where
