"""Which adapters the engine serves. It is imported only for those."""

from __future__ import annotations

import sys

from whybox.adapter import Accelerator, Adapter


class Incremental(Accelerator):
    name = "incremental"
    description = "computes only what a patch changes, for torch models and ONNX exports"

    def for_adapter(self, adapter: Adapter) -> Accelerator | None:
        if _is_a(adapter, "whybox.torchkit", "TorchAdapter"):
            from whybox_engine._torch.accelerator import ForTorch

            return ForTorch()
        if _is_a(adapter, "whybox.builtin.onnx", "OnnxAdapter"):
            from whybox_engine._onnx.accelerator import for_export

            return for_export(adapter)
        return None


def _is_a(adapter: Adapter, module: str, name: str) -> bool:
    """A framework that nothing has imported is not imported to find out."""
    return module in sys.modules and isinstance(adapter, getattr(sys.modules[module], name))
