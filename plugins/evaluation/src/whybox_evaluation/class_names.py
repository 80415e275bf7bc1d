"""Which class of one list is which of another. Neither the order nor the letter case of the names matters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from whybox.errors import WhyboxError
from whybox_evaluation.readers import brief, tidy

Names = Mapping[int, str]


def tidied(names: Names) -> dict[int, str]:
    """Without the blank name that a blank line in a class list leaves in a model."""
    return {key: plain for key, name in names.items() if (plain := tidy(name))}


def match_classes(names: Names, classes: Names) -> dict[int, int]:
    """For each id of `names`, the id in `classes` that has its name. One without such a class is left out.

    Letter case counts only where it tells two classes apart, as `wt` from `WT`.
    """
    spellings = defaultdict(set)
    for name in names.values():
        spellings[name.casefold()].add(name)
    by_folded = defaultdict(list)
    for key, name in classes.items():
        by_folded[name.casefold()].append(key)
    matches = {}
    for key, name in names.items():
        alike = by_folded[name.casefold()]
        exact = [other for other in alike if classes[other] == name]
        fitting = exact or [other for other in alike if classes[other] not in spellings[name.casefold()]]
        if len(fitting) > 1 and key not in exact:
            raise WhyboxError(
                "missing_data",
                f"The name {brief(name)} fits {len(fitting)} classes, with the ids {fitting[0]} and {fitting[1]}. "
                "Give each class a name of its own.",
            )
        if fitting:
            matches[key] = key if key in exact else fitting[0]
    return matches


def number_names(names: Iterable[str], classes: Names) -> tuple[dict[str, int], dict[int, str]]:
    """The id of each name that labels spell out, and the further classes that `classes` lacks."""
    known = dict(classes)
    further = {}
    ids = {}
    next_id = max(classes, default=-1) + 1
    folded = {name.casefold() for name in classes.values()}
    for name in sorted(set(names)):
        if name.casefold() not in folded:
            folded.add(name.casefold())
            known[next_id] = further[next_id] = name
            next_id += 1
        (ids[name],) = match_classes({-1: name}, known).values()
    return ids, further
