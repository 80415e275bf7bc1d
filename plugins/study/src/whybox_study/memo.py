"""What is read once while a run goes on, and is then held in the `memo` of its events' origins."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from whybox import Origin, WhyboxError

_T = TypeVar("_T")


def once(origin: Origin, key: tuple[Hashable, ...], make: Callable[[], _T]) -> _T:
    """What `make` gave or raised the first time. So a file that is edited during a run changes nothing in that run."""
    key = (__name__, *key)
    if key not in origin.memo:
        try:
            origin.memo[key] = make()
        except WhyboxError as error:
            origin.memo[key] = error
    made: _T | WhyboxError = origin.memo[key]
    if isinstance(made, WhyboxError):
        raise WhyboxError(made.code, made.message)
    return made


def for_source(origin: Origin, name: str, make: Callable[[], _T]) -> _T:
    """What `make` gave for the event's source. Only the latest source's is held, since events come in that order."""
    key = (__name__, "latest", name)
    source_id = origin.source.source_id
    if key not in origin.memo or origin.memo[key][0] != source_id:
        origin.memo[key] = (source_id, make())
    made: _T = origin.memo[key][1]
    return made
