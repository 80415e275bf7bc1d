"""What the torch plugins share. Nothing else in the core imports it, or torch."""

from whybox.torchkit._adapter import TorchAdapter
from whybox.torchkit._checkpoint import Inert, load_checkpoint, module_class
from whybox.torchkit._devices import choose_device, running
from whybox.torchkit._engine.reach import Reach
from whybox.torchkit._grid import GridAdapter
from whybox.torchkit._levels import Cells, Level, Numbering
from whybox.torchkit._unused import using_every_weight

__all__ = [
    "Cells",
    "GridAdapter",
    "Inert",
    "Level",
    "Numbering",
    "Reach",
    "TorchAdapter",
    "choose_device",
    "load_checkpoint",
    "module_class",
    "running",
    "using_every_weight",
]
