"""The engine for an ONNX export."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from whybox.adapter import Adapter
from whybox.arrays import Image
from whybox.builtin.onnx import OnnxAdapter
from whybox.errors import describe
from whybox_engine._host import Host
from whybox_engine._service import Service

if TYPE_CHECKING:
    from whybox_engine._onnx.host import Parts

log = logging.getLogger("whybox")

_SMALLEST = 2**20
"""Bytes. A smaller network, such as the demo's, is done before the engine has started."""


def for_export(adapter: Adapter) -> ForOnnx | None:
    assert isinstance(adapter, OnnxAdapter)
    runs_here = adapter.device == "cpu" and adapter.precision == "fp32" and adapter.batch == 1
    # Every patch changes nearly all of RT-DETR.
    gains = len(adapter.exported) >= _SMALLEST and adapter.layout.task != "rtdetr"
    return ForOnnx() if runs_here and gains else None


class ForOnnx(Service):
    def __init__(self) -> None:
        super().__init__()
        self._parts: dict[tuple[int, int], Parts | None] = {}
        """For the last shape of input."""

    def host(self, adapter: Adapter, frame: Image) -> Host | None:
        from whybox_engine._onnx.host import OnnxHost, Parts

        assert isinstance(adapter, OnnxAdapter)
        transform = adapter.transform(frame.shape[:2])
        shape = transform.input_shape
        if shape not in self._parts:
            try:
                self._parts = {shape: Parts(adapter, shape)}
            except Exception as error:
                log.info("The export is left to plain passes: %s", describe(error))
                self._parts = {shape: None}
        parts = self._parts[shape]
        return OnnxHost(adapter, transform, parts) if parts else None
