"""The animal (`unit_id`) and the `group` of each video, from a table."""

from __future__ import annotations

from pathlib import Path

from whybox.errors import WhyboxError
from whybox.store.project import Project
from whybox.store.tables import NO_VALUE, UNIT_COLUMNS, as_name, parse_table
from whybox.study.lookup import SourceNames
from whybox.text import read_user_text

_KEYS = {**dict.fromkeys(UNIT_COLUMNS, "unit_id"), "group": "group"}


def read_units(project: Project, path: Path) -> dict[str, dict[str, str]]:
    """The keys to set in each source's record. An empty cell sets nothing."""
    text = read_user_text(path, expect=[Path(source.name).stem for source in project.sources.values()])
    table = parse_table(path, text, ("video", *_KEYS), "video")
    columns = [name for name in table.columns if name in _KEYS]
    if not columns or len({_KEYS[name] for name in columns}) < len(columns) or not table.rows:
        raise WhyboxError(
            "invalid_config", f"{path} needs rows under the columns video and one unit_id, or group, or both."
        )
    names, units = SourceNames(project), dict[str, dict[str, str]]()
    for row in table.rows:
        video = row.word("video")
        if video is None:
            raise row.error("video", "a video's name, or remove the row")
        keys = units.setdefault(names.one(video, f"{path}, line {row.line}: ").source_id, {})
        for name in columns:
            value = as_name(row.text(name) or "")
            if NO_VALUE.fullmatch(value):
                raise row.error(name, "a name, or empty the cell")
            if value and keys.setdefault(_KEYS[name], value) != value:
                raise row.error(name, f"{keys[_KEYS[name]]}, as an earlier row has it for {video}")
    return units
