"""What whybox finds in YOLOv5n's boxes on the real arenas, at full and at half brightness, and the verdicts."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import whybox
import whybox_study
from support import fly_arenas

FLIES = Path(__file__).resolve().parents[2] / "shared" / "flies"
WEIGHTS = FLIES / "models" / "yolov5n.pt"

if __name__ == "__main__":
    model, videos = whybox.load_model(WEIGHTS), sorted((FLIES / "arenas" / "videos").glob("*.mp4"))
    for brightness in (1, 0.5):
        for as_stills in (False, True):
            for place, counts in fly_arenas.contents(model, videos, brightness, as_stills=as_stills).items():
                print(f"brightness {brightness}, {'stills' if as_stills else 'videos'}, {place}: {dict(counts)}")
        with tempfile.TemporaryDirectory() as folder:
            project = fly_arenas.study(Path(folder), videos, brightness, WEIGHTS, "copulation")
            whybox.run(project, method="regions", previews=False)
            (verdict,) = whybox_study.report(project).to_json()["verdicts"]
            print(verdict["code"], verdict["text"], *verdict["evidence"], sep="\n  ", flush=True)
