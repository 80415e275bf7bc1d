"""What the torch plugins share. Nothing else in the core imports it, or torch."""

from whybox.torchkit.adapter import TorchAdapter
from whybox.torchkit.checkpoint import Inert, load_checkpoint, module_class
from whybox.torchkit.devices import choose_device
from whybox.torchkit.engine.reach import Reach
from whybox.torchkit.grid import Cells, GridAdapter, Level

__all__ = [
    "Cells",
    "GridAdapter",
    "Inert",
    "Level",
    "Reach",
    "TorchAdapter",
    "choose_device",
    "load_checkpoint",
    "module_class",
]
