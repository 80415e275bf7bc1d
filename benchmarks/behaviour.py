"""The time and memory of `whybox behaviour` on tables of half an hour at 30 frames a second.

python benchmarks/behaviour.py [VIDEOS] [FOLDER]

Each table has YORU's 14 columns, and two tracked flies on every frame. The videos are small, so that reading their
times takes little of the disk. A FOLDER keeps the project for the next call. The peer is a short pandas script that
gives each video's share and bouts against the threshold. It checks no row, and takes the frame rate on trust.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from children import cost

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

FRAMES = 54_000
HEADER = "frame,x1,y1,x2,y2,x_center,y_center,w,h,angle,confidence,class,class_name,tracking_id\n"
PEER = """
import glob, sys, numpy as np, pandas as pd
for path in glob.glob(sys.argv[1] + "/*.csv"):
    for _, rows in pd.read_csv(path).groupby("class_name"):
        scores = rows.groupby("frame").confidence.max().reindex(range(54000), fill_value=0)
        for threshold in np.arange(0.25, 1, 0.05):
            shows = scores > threshold
            print(shows.mean(), (shows.astype(int).diff() == 1).sum())
"""


def make(root, count):
    import numpy as np

    import whybox
    from support.behaviour import write_video

    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 15, (1000, 2)).astype(np.float32)
    boxes = [
        ",".join(map(str, np.array([*it, *it + 16, *it + 8, 16.1, 16.1, 0], np.float32).tolist())) for it in corners
    ]
    video = write_video(root / "data" / "fly0.mp4", range(FRAMES), fps=30, size=(32, 32)).read_bytes()
    scores = rng.uniform(0.25, 0.95, (2, FRAMES)).astype(np.float32).tolist()
    males = [f"{frame},{boxes[frame % 1000]},{score}," for frame, score in enumerate(scores[0])]
    females = [f"{frame},{boxes[-frame % 1000]},{score},0,walking,1\n" for frame, score in enumerate(scores[1])]
    for number in range(count):
        # An MP4 file may end in a box without a meaning, which makes each video one of its own.
        (root / "data" / f"fly{number}.mp4").write_bytes(video + b"\0\0\0\x10free%08d" % number)
        sings = (np.cumsum(rng.random(FRAMES) < 0.005) % 3 == 1) ^ (rng.random(FRAMES) < 0.01)
        classes = np.where(sings, "1,song,0\n", "0,walking,0\n").tolist()
        (root / "data" / f"fly{number}.csv").write_text(
            HEADER + "".join(map("".join, zip(males, classes, females, strict=True)))
        )
    units = "".join(f"fly{number},m{number},{'ab'[number % 2]}\n" for number in range(count))
    (root / "units.csv").write_text(f"video,unit_id,group\n{units}")
    whybox.init_project(root / "study")
    whybox.add_files(root / "study", root / "data" / "*.mp4", units=root / "units.csv")
    with whybox.Project.editing(root / "study") as project:  # `add` would read each table
        for source_id, source in project.sources.items():
            project.update(source_id, detections_files=[{"path": str(Path(source.path).with_suffix(".csv"))}])


def timed(title, *arguments):
    spent = cost(*arguments)
    print(f"{title}: {spent.seconds:.1f} s ({spent.cpu_seconds:.1f} s of CPU), {spent.mebibytes:.0f} MiB", flush=True)


def main(count, root):
    if not (root / "study").exists():
        timed("making the project", __file__, "make", count, root)
    for cached in [*root.glob("study/index/table-*"), *root.glob("study/index/times-*")]:
        cached.unlink()
    shutil.rmtree(root / "results", ignore_errors=True)
    command = ("-m", "whybox", "behaviour", root / "study")
    timed("the first time", *command, "--json")
    timed("again, with other settings", *command, "--json", "--threshold", "0.5", "--max-gap", "0.2")
    if count <= 100:
        timed("again, with tables and figures", *command, "--out", root / "results")
        timed("pandas", "-c", PEER, root / "data")


if __name__ == "__main__":
    if sys.argv[1:2] == ["make"]:
        make(Path(sys.argv[3]), int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(int(sys.argv[1]) if sys.argv[1:] else 30, Path(sys.argv[2] if sys.argv[2:] else scratch))
