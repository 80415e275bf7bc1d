"""Trains the two detectors that `whybox tutorial` hands out. Run it after changing their videos or their network.

Training differs a little between computers, so then compare the guides with their output: pytest tests/docs
"""

import tempfile
from pathlib import Path

from whybox.progress import silent
from whybox_study.tutorial.api import SHIPPED, train_detectors

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, weights in train_detectors(Path(folder), seed=0, progress=silent).items():
            (SHIPPED / name).write_bytes(weights)
