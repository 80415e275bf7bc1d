"""What a Python process costs. Not for Windows."""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def cost(*arguments, **how):
    """Of `python ARGUMENTS`. A small process starts it, as a child's peak memory is at least its parent's."""
    starter = [sys.executable, "-S", __file__, *map(str, arguments)]
    done = subprocess.run(starter, capture_output=True, text=True, check=False, **how)
    if done.returncode:
        raise RuntimeError(f"{arguments[-1]} failed:\n{done.stderr}")
    return Cost(*json.loads(done.stdout))


if __name__ == "__main__":
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    per_mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    print([time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_mebibyte])
    sys.exit(bool(status))
