"""The user's table of animals and groups. Every command that takes one reads it here."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from whybox.errors import WhyboxError
from whybox.store.tables import NO_VALUE, UNIT_COLUMNS, Row, Table, as_name, parse_table
from whybox.text import read_user_text

__all__ = ["AnimalTable", "Animals", "Entry", "look_alike_warnings", "read_animal_table"]

_TITLES = {
    "video": ("video",),
    "image": ("image",),
    "track": ("track", "track_id", "tracking_id"),
    "unit_id": (*UNIT_COLUMNS, "animal_id"),
    "group": ("group",),
}
"""What each column may be called."""
_KNOWN = [title for titles in _TITLES.values() for title in titles]


@dataclass(frozen=True)
class Entry:
    """One row. `name` is of an image, a video or a recording of stills, and `track` is None for all of it."""

    name: str
    track: int | None
    names: dict[str, str]
    """The `unit_id` and the `group`, where their cells are filled."""
    row: Row
    titles: dict[str, str]
    """What this table calls each column."""


@dataclass(frozen=True)
class AnimalTable:
    """The rows, and a warning if some columns were not read."""

    entries: list[Entry]
    warnings: list[str]


@dataclass(frozen=True)
class Animals:
    """The animals of one video or image.

    Attributes:
        whole: The `unit_id` and the `group` of all of it.
        tracks: Those of single tracks, by the track's number.
        only_these_tracks: Whether its other tracks are left out.
    """

    whole: dict[str, str] = field(default_factory=dict)
    tracks: dict[int, dict[str, str]] = field(default_factory=dict)
    only_these_tracks: bool = False

    @classmethod
    def from_entries(cls, entries: Iterable[Entry]) -> Animals:
        """From the rows for one video or image, which must not contradict each other."""
        by_track: dict[int | None, dict[str, str]] = {}
        for entry in entries:
            names = by_track.setdefault(entry.track, {})
            for key, name in entry.names.items():
                if names.setdefault(key, name) != name:
                    expected = f"{names[key]}, as an earlier row has it for {entry.name}"
                    if entry.track is None:
                        expected += ", or add a column track"
                    raise entry.row.error(entry.titles[key], expected)
        tracks = {track: names for track, names in by_track.items() if track is not None}
        return cls(by_track.get(None, {}), tracks, only_these_tracks=bool(tracks) and None not in by_track)

    def overridden_by(self, newer: Animals) -> Animals:
        """What `newer` does not name stays as it is."""
        tracks = {}
        for track in sorted({*self.tracks, *newer.tracks}):
            kept = {key: name for key, name in self.tracks.get(track, {}).items() if key not in newer.whole}
            tracks[track] = kept | newer.tracks.get(track, {})
        if newer.tracks or "unit_id" in newer.whole:
            return Animals(self.whole | newer.whole, tracks, newer.only_these_tracks)
        return Animals(self.whole | newer.whole, tracks, self.only_these_tracks)

    def of_track(self, track: int | None) -> dict[str, str] | None:
        """The names of one track, or None if that track is left out."""
        if track is not None and track in self.tracks:
            return self.whole | self.tracks[track]
        return None if self.only_these_tracks else self.whole

    @property
    def unit_ids(self) -> set[str]:
        """Every animal that is named."""
        named = [self.of_track(track) or {} for track in (None, *self.tracks)]
        return {names["unit_id"] for names in named if names.get("unit_id")}


def read_animal_table(path: Path) -> AnimalTable:
    """Read the table at `path`, or refuse one that may mean something else."""
    table = parse_table(path, read_user_text(path), _KNOWN, ("video", "image"))
    titles = _titles(path, table)
    entries = [_entry(row, titles) for row in table.rows]
    unread = [title for title in table.columns if title not in _KNOWN]
    if not unread:
        return AnimalTable(entries, [])
    if "unit_id" not in titles:
        _refuse_possible_animals(path, entries, unread)
    warning = f"The table's columns are video, track, unit_id and group. These were not read: {', '.join(unread)}."
    return AnimalTable(entries, [warning])


def _titles(path: Path, table: Table) -> dict[str, str]:
    titles = {}
    for key, possible in _TITLES.items():
        found = [title for title in possible if title in table.columns]
        if len(found) > 1:
            raise WhyboxError(
                "invalid_config", f"{path} has both {found[0]} and {found[1]}, which mean the same. Keep one."
            )
        if found:
            titles[key] = found[0]
    if not table.rows or not titles.keys() & {"unit_id", "group"}:
        raise WhyboxError(
            "invalid_config",
            f"{path} needs rows under the columns video, and unit_id or group or both, and may have track. "
            f"Each goes once; it has {', '.join(table.columns)}.",
        )
    return titles


def _entry(row: Row, titles: dict[str, str]) -> Entry:
    name = row.word("image") or row.word("video")
    if name is None:
        raise row.error(titles.get("video", "image"), "the name of a video or an image, or remove the row")
    names = {}
    for key in ("unit_id", "group"):
        value = as_name(row.text(titles[key]) or "") if key in titles else ""
        # Python writes None for a missing animal. A group may well be called so.
        if NO_VALUE.fullmatch(value) or (key, value.lower()) == ("unit_id", "none"):
            raise row.error(titles[key], f"a name, or empty the cell if there is no {key} for {name}")
        if value:
            names[key] = value
    track = row.integer(titles["track"]) if "track" in titles else None
    return Entry(name, track, names, row, titles)


def _refuse_possible_animals(path: Path, entries: list[Entry], unread: list[str]) -> None:
    """Without a column of animals each video counts once, which is wrong if an unread column links some."""
    for title in unread:
        videos = defaultdict(set)
        for entry in entries:
            videos[entry.row.word(title)].add(entry.name)
        if any(value and len(names) > 1 for value, names in videos.items()):
            raise WhyboxError(
                "invalid_config",
                f"{path} has no column unit_id, and its column {title} has the same value for several videos. "
                f"If {title} names the animals, rename it to unit_id. If not, remove it, or add a column unit_id.",
            )


def look_alike_warnings(*kinds: Iterable[str]) -> list[str]:
    """A warning if some names may be one name in two spellings, such as m1 and M01.

    Args:
        *kinds: The names of each kind, such as those of animals and those of groups. Two kinds are not compared.
    """
    spellings: dict[tuple[int, str], set[str]] = {}
    for kind, names in enumerate(kinds):
        for name in names:
            spellings.setdefault((kind, _simplified(name)), set()).add(name)
    alike = [", ".join(sorted(names)) for _, names in sorted(spellings.items()) if len(names) > 1]
    if not alike:
        return []
    more = f"; and {len(alike) - 3} more" if len(alike) > 3 else ""
    return [f"These names look alike, and are kept apart: {'; '.join(alike[:3])}{more}."]


def _simplified(name: str) -> str:
    """Without letter case, spaces, points, underscores and leading zeros."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s._]|(?<!\d)0+", "", folded) or name
