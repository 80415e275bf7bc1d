"""What the torch plugins share. Nothing else in the core imports it, or torch."""

from whybox.grids import Cells, Level, Numbering, Reach
from whybox.torchkit._adapter import TorchAdapter
from whybox.torchkit._checkpoint import Inert, load_checkpoint, module_class
from whybox.torchkit._grid import GridAdapter
from whybox.torchkit._unused import using_every_weight
from whybox.torchkit.devices import choose_device, running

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
