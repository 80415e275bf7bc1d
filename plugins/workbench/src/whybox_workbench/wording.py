"""Advice that names a command or an option, in the words of the page. What only a command can do keeps its name."""

from __future__ import annotations

import re
from typing import Any

_PHRASES = {
    r"`whybox doctor DIR --search FOLDER` finds it": "“Check the files” in Project finds it",
    r"`whybox doctor DIR` says more": "“Check the files” in Project says more",
    r"Remove them first: whybox events remove DIR --video \S+": "Remove them first, under Events.",
    r"`whybox events( pick)?`( or `whybox explain`)? adds some": "Pick some in Project",
    r"`whybox events list` \w+ them": "Reload the page",
    r"`whybox init` makes one": "Add a video or a model in Project",
    r"(with `whybox add --unit`|with --units)": "with “Animals and groups” in Project",
    r"Give --groups a table of their animals, or .*": (
        "Add them in Project, and name their animals with “Animals and groups”."
    ),
    r"goes after --units": "goes under “Animals and groups”",
    r"with `whybox add`": "in Project",
    r"Add it, or name it with --video": "Add the video, or give the table its name",
    r"with --recursive": "with “Include subfolders”",
    r"--recursive takes": "“Include subfolders” takes",
    r"Use --replace, or another name": "Remove it first, or use another name",
    r"`whybox run DIR --resume` goes on": "“Resume” in Runs goes on",
    r"`whybox run DIR --resume` finishes it": "“Resume” in Runs finishes it",
    r"`whybox run DIR[^`]*` explains them all": "A new run of the sample explains them all",
    r"Choose it with --run": "Choose it under “Run”",
    r", or add --all-events": "",
    r"Name such a file with --video": "Choose such a file under “Videos”",
    r"with --config .*? in place of --resume": "with “Repeat”",
    r"Repeat it with --config .*?, or name another with --run": "Use “Repeat”",
    r"use `whybox run` with": "start a run with",
    r"Run `whybox run DIR --method (\w+)` again": r"Start a new run of the method \1",
    r"`whybox run DIR --method (\w+)`": r"a run of the method \1",
    r"(?<= )--method (?=regions|occlusion|drise)": "the method ",
    r"; `whybox plugins` lists (them|the kinds)": "",
    r"(lower |see )--conf\b": r"\1“Conf”, which is set when a model is added",
    r"--rgb switches": "To switch, add the model again with “RGB”",
    r", or raise --limit": "",
    r"as with `whybox events pick DIR --video NAME --frames (\S+)`": r"by picking with “Frames” set to \1",
    r"--count 10 --per video": "“Count” 10 and “Per” video",
}
_FIELDS = (
    "baseline baseline-sigma baseline-value batch-size class count frames identity include-ambiguous iou-threshold "
    "layer method min-gap model passes patch-size path-from per region score seed shown stride track"
)
_FIELD = re.compile(rf"(?<=[ (])--({_FIELDS.replace(' ', '|')})(?![\w-])")
_LITERAL = re.compile(r"([/\\][^/\\.,:;]*|`whybox [^`]*)$")
"""Text that ends within a file's name or a command, where an option stays as it is."""


def reworded(value: Any) -> Any:
    """A sentence, or all of those in some JSON."""
    if isinstance(value, dict):
        return {key: reworded(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [reworded(part) for part in value]
    if not isinstance(value, str) or not ("--" in value or "whybox " in value):
        return value
    for phrase, ours in _PHRASES.items():
        value = re.sub(phrase, ours, value)
    return _FIELD.sub(lambda flag: flag[0] if _LITERAL.search(value, 0, flag.start()) else as_field(flag[1]), value)


def as_field(option: str) -> str:
    """`patch-size` is “Patch size” in a form."""
    return f"“{option.replace('-', ' ').capitalize().replace('Iou', 'IoU')}”"
