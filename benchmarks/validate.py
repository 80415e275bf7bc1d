"""`whybox validate` on the fly arenas with YOLOv5n: the first call, a second one, and the report alone.

python benchmarks/validate.py
"""

import sys
import tempfile
from pathlib import Path

from children import cost

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.shared import FLIES

if __name__ == "__main__":
    arenas = FLIES / "arenas"
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "study")
        validate = ["-m", "whybox", "validate", arenas / "videos", "--project", project, "--device", "cpu"]
        validate += ["--model", FLIES / "models" / "yolov5n.pt", "--labels", arenas / "labels", "--random-labels"]
        calls = {
            "validate": validate,
            "validate, when all is current": validate,
            "report": ["-m", "whybox", "report", project],
            "five_questions": ["-c", "import sys, whybox; whybox.five_questions(sys.argv[1])", project],
        }
        for name, arguments in calls.items():
            seconds, cpu_seconds, mebibytes = cost(*arguments)
            print(f"{name}: {seconds:.1f} s, {cpu_seconds:.1f} s of CPU time, {mebibytes:.0f} MiB", flush=True)
