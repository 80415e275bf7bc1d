"""What is remembered of one adapter between its uses."""

from __future__ import annotations

import numpy as np

from whybox.arrays import Image
from whybox_engine._host import Host
from whybox_engine._network import Network


class Networks:
    """The network for the last shape of input, which has the last frame's maps."""

    def __init__(self) -> None:
        self._network: Network | None = None
        self._shape: tuple[int, ...] = ()
        self._frame: Image | None = None

    def of(self, host: Host) -> Network:
        if self._network is None or host.transform.input_shape != self._shape:
            self._network = self._frame = None  # its memory is free before the next one's is taken
            self._network = host.new_network()
            self._shape = host.transform.input_shape
        return self._network

    def keeping(self, host: Host, frame: Image) -> Network:
        """A frame's targets share its maps."""
        network = self.of(host)
        if self._frame is None or not np.array_equal(frame, self._frame):
            self._frame = None
            network.keep(host.image(frame))
            self._frame = frame.copy()
        return network
