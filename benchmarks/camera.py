"""How often the check for a moved camera refuses a frame of the real arenas, after a move and without one.

python benchmarks/camera.py
"""

import itertools
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.camera_moves import MOVES, NO_MOVES, filmed
from whybox_study.camera import moved

VIDEOS = range(1, 25)


def trials():
    """Each change's name, and the arguments of `moved`."""
    videos = [filmed(number) for number in VIDEOS]
    for arena, frames in videos:
        for frame, floor in frames:
            yield from ((name, change(frame), arena, floor) for name, change in NO_MOVES.items())
            yield from ((name, move(frame), arena, move(floor)) for name, move in MOVES.items())
    for (arena, _), (_, [(frame, floor), *_]) in itertools.permutations(videos, 2):
        yield "another video's arena", frame, arena, floor


if __name__ == "__main__":
    tried, refused, spent = Counter(), Counter(), 0.0
    for name, *arguments in trials():
        started = time.process_time()
        refused[name] += moved(*arguments) is not None
        spent += time.process_time() - started
        tried[name] += 1
    print("| Change | Refused |\n|---|---|")
    for name, count in tried.items():
        print(f"| {name} | {refused[name]} of {count} |")
    print(f"\n{1000 * spent / tried.total():.1f} ms of processor time for a frame")
