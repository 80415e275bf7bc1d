"""Trains the two detectors that `whybox tutorial` hands out. Run it after changing their videos or their network.

Training differs a little between computers, so then compare the guides with their output: pytest tests/docs
"""

import tempfile
from pathlib import Path

from whybox.progress import silent
from whybox_study.tutorial.api import DETECTORS, train_on, write_training_videos

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        poses = write_training_videos(Path(folder), seed=0)
        for name in ("a", "b"):
            weights = train_on(Path(folder, f"{name}.mp4"), poses, seed=0, progress=silent)
            (DETECTORS / f"{name}.onnx").write_bytes(weights)
