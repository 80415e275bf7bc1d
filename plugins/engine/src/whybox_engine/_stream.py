"""Detections on many frames: several frames at a time, each by the compiled steps."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import describe
from whybox_engine._host import Host
from whybox_engine._networks import Networks
from whybox_engine._steps import Numbers

log = logging.getLogger("whybox")

_WORTH_STARTING = 32
"""Frames. Loading the compiled code, recording the network and checking the record take as long as so many passes."""


class Stream:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._is_right: dict[tuple[int, ...], bool] = {}
        """For the last shape of frame that was checked."""

    def pays(self, frames: Sequence[Image]) -> bool:
        """The frames have one shape."""
        return self._is_right.get(frames[0].shape, len(frames) >= _WORTH_STARTING)

    def __call__(self, host: Host, frames: Sequence[Image]) -> list[Sequence[Detection]] | None:
        """None if plain passes are to be taken."""
        shape = frames[0].shape
        if shape not in self._is_right:
            self._is_right = {shape: self._check(host, frames[0])}
        if not self._is_right[shape]:
            return None

        def finish(maps: Sequence[Numbers]) -> Sequence[Detection]:
            with host.inference():
                return host.finish(maps, None).detections

        with host.inference():
            network = self._networks.of(host)
        return network.each_pass(len(frames), lambda place: host.image(frames[place]), finish)

    def _check(self, host: Host, frame: Image) -> bool:
        """The steps are recorded on noise and tried on a frame, so that whatever escapes the record shows."""
        try:
            with host.inference():
                (found,) = self._networks.of(host).each_pass(1, lambda _: host.image(frame), list)
                if not host.agrees(found, frame):
                    raise ValueError("the steps do not give the network's numbers")
        except Exception as error:
            log.info("Frames are left to plain passes: %s", describe(error))
            return False
        return True
