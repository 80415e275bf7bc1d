"""Detections on many frames: several frames at a time, each by the compiled steps."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence

from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import describe
from whybox_engine._host import Host
from whybox_engine._networks import Networks
from whybox_engine._steps import Numbers

log = logging.getLogger("whybox")

_WORTH_STARTING = 64
"""Frames. So many repay loading the compiled code, recording the network and checking the record."""


class Stream:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._is_right: dict[tuple[int, ...], bool] = {}
        """For the last shape of frame that was checked."""
        self._in_a_row: dict[tuple[int, ...], int] = {}
        """The frames of the last shape that was asked for. Large ones come few at a time."""

    def __call__(
        self, get_host: Callable[[], Host | None], frames: Sequence[Image]
    ) -> list[Sequence[Detection]] | None:
        """None if plain passes are to be taken. The frames have one shape."""
        shape = frames[0].shape
        self._in_a_row = {shape: self._in_a_row.get(shape, 0) + len(frames)}
        if shape not in self._is_right and self._in_a_row[shape] >= _WORTH_STARTING:
            self._is_right = {shape: self._check(get_host, frames[0])}
        if not self._is_right.get(shape) or not (host := get_host()):
            return None

        def finish(maps: Sequence[Numbers]) -> Sequence[Detection]:
            with host.inference():
                return host.finish(maps, None).detections

        with host.inference():
            network = self._networks.of(host)
        return network.each_pass(len(frames), lambda place: host.image(frames[place]), finish)

    def _check(self, get_host: Callable[[], Host | None], frame: Image) -> bool:
        """The steps are recorded on noise and tried on a frame, so that whatever escapes the record shows."""
        try:
            if not (host := get_host()):
                return False
            with host.inference():
                (found,) = self._networks.of(host).each_pass(1, lambda _: host.image(frame), list)
                if not host.agrees(found, frame):
                    raise ValueError("the steps do not give the network's numbers")
        except Exception as error:
            log.info("Frames are left to plain passes: %s", describe(error))
            return False
        return True
