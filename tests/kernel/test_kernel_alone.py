"""Explaining in memory needs nothing of a project."""

import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
import whybox

frame = np.zeros((32, 32, 3), np.uint8)
frame[8:16, 8:16] = 255
model = whybox.load_model(lambda frame: [(8, 8, 16, 16, 0.5 + frame.mean() / 255)])
why = whybox.explain(model, frame, model.detect(frame)[0], patch_size=4, stride=4)
assert np.nanmax(why.map) > 0 and why.png()
print(*sys.modules)
"""


def test_explaining_an_array_loads_no_module_of_a_project():
    loaded = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout.split()
    assert "whybox._explain.api" in loaded
    assert [name for name in loaded if name.startswith(("whybox.store", "whybox.study", "whybox._runner"))] == []
