"""Types a page's examples in, as a reader would, and compares what the page shows with what was printed."""

import math
import os
import re
import shlex

from click.testing import CliRunner

from whybox.cli import program

# Examples are named by a piece of their text.
NOT_RUN = {
    "pip install": "tests/install installs whybox",
    "pip uninstall": "it would remove OpenCV",
    "pytest": "these tests",
    "whybox view": "it serves until Ctrl-C, and tests/workbench starts it",
    "--workers": "starting Dask takes long, and tests/core runs on workers",
    "--adapter yoru-detector": "it needs YORU",
    "--scheduler tcp://": "it needs a cluster",
    "dask scheduler": "it starts a cluster",
    "dask worker": "it needs a GPU",
    "SLURMCluster": "it needs SLURM",
}
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
CHANCE = re.compile(r"(?<=patches, )[\d.]+ s|, very skewed")
"""What depends on the computer's speed, or on which events were drawn."""


def has(example, pieces):
    return any(piece in example.text for piece in pieces)


def type_in(page, typed, after_command=lambda command: None):
    """Gives a message for each output that is not true. `after_command` stands for what the reader does by hand."""
    names = {}
    printed = ""
    untrue = []
    for example in typed:
        line, language, text = example
        if language == "output":
            if missing := not_printed(text, printed):
                untrue.append(f"{page}:{line} shows\n{missing}\nbut the command printed\n{printed}")
        elif has(example, NOT_RUN):
            printed = ""
        elif language == "python":
            exec(compile("\n" * (line - 1) + text, page, "exec"), names)
        elif text.startswith("cd "):
            os.chdir(text.removeprefix("cd "))
        else:
            name, *words = shlex.split(text)
            result = CliRunner().invoke(program, words, catch_exceptions=False)
            assert (name, result.exit_code) == ("whybox", 0), f"{page}:{line}: {text}\n{result.output}"
            printed = result.output
            after_command(text)
    return untrue


def not_printed(shown, printed):
    """The first part of `shown` that is not in `printed`. A `…` stands for any text, and lines may break anywhere."""
    words = _words(printed)
    for part in shown.split("…"):
        wanted = _words(part)
        places = range(len(words) - len(wanted) + 1)
        start = next((at for at in places if all(map(_is_alike, wanted, words[at:]))), None)
        if start is None:
            return part
        words = words[start + len(wanted) :]
    return None


def _words(text):
    text = CHANCE.sub("", text.replace("\\", "/"))
    return re.sub(r"-{3,}|={3,}", "", text).split()


def _is_alike(shown, printed):
    """Another processor or video encoder moves the scores a little, and so draws other events."""
    if NUMBER.sub("0", shown) != NUMBER.sub("0", printed):
        return False
    slack = 1.5 if "%" in shown else 0.06
    pairs = zip(NUMBER.findall(shown), NUMBER.findall(printed), strict=True)
    return all(math.isclose(float(one), float(other), rel_tol=0.05, abs_tol=slack) for one, other in pairs)
