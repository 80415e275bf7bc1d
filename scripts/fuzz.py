"""Feeds damaged files to whybox's readers, and lists each failure that is no WhyboxError. It needs atheris.

    python scripts/fuzz.py KIND [SECONDS]

The seconds are CPU time, and fuzz_targets.py has the kinds. Inputs that failed are left in a temporary folder.
"""

import contextlib
import io
import itertools
import json
import logging
import os
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
INSTRUMENTED = ["whybox", "whybox_behaviour", "whybox_evaluation", "whybox_study"]
with atheris.instrument_imports(include=INSTRUMENTED):
    from fuzz_targets import KINDS

    import whybox
    from support.formats import registry, thaw

ODD_VALUES = [None, True, -1, 0, 1.5, 1e308, 10**30, float("nan"), "", "x", "\0", "\ud800", "a" * 5000, [], [1], [[]]]
ODD_VALUES += [{}, {"path": 1}, [{"path": ""}], json.loads("[" * 600 + "]" * 600)]
ODD_CELLS = ["", "nan", "-1", "0", "1e308", "-1e308", "9" * 18, "9" * 5000, "\x1c1", '"', "\0", "求", "1,5", "[", "*"]


def mutate(data, limit, seed):
    """Changed bytes seldom leave a file readable, so mostly change one value of its JSON, or one cell."""
    draw = random.Random(seed)
    head, body = data[:1], data[1:]
    if draw.random() < 0.3 or not body:
        return head + atheris.Mutate(body, limit - 1) if head else b"\0"
    try:
        document = json.loads(body)
        owners = [document]
        places = []
        for owner in owners:
            keys = range(len(owner)) if isinstance(owner, list) else list(owner)
            places += [(owner, key) for key in keys]
            owners += [owner[key] for key in keys if isinstance(owner[key], list | dict)]
        owner, key = draw.choice(places)
        owner.pop(key) if draw.random() < 0.2 else owner.__setitem__(key, draw.choice(ODD_VALUES))
        return (head + json.dumps(document).encode())[:limit]
    except (ValueError, TypeError, IndexError, RecursionError):
        cells = re.split(rb"([,;\r\n]|: )", body)
        cells[draw.randrange(0, len(cells), 2)] = draw.choice(ODD_CELLS).encode()
        return (head + b"".join(cells))[:limit]


def main(kind, seconds="300"):
    if kind not in KINDS:
        sys.exit(f"KIND is one of: {', '.join(KINDS)}.")
    os.chdir(work := Path(tempfile.mkdtemp(prefix=f"whybox-fuzz-{kind}-")))
    print("Working in", work, flush=True)
    whybox.Registry.discover = registry
    os.fsync = lambda descriptor: None
    logging.disable()
    root = thaw(work / "files")
    os.chdir(root)
    files, readers = KINDS[kind]()
    files = [it if isinstance(it, tuple) else (it, it.read_bytes(), bytes) for it in files]
    shutil.copytree("study", work / "study")
    (work / "corpus").mkdir()
    for place, (_, seed, _) in enumerate(files):
        (work / "corpus" / str(place)).write_bytes(bytes([place]) + seed)
    seen = set()

    end = time.process_time() + float(seconds)
    attempts = itertools.count()

    def attempt(data):
        done = next(attempts)
        if time.process_time() > end:
            print(f"{kind}: {done} inputs in {seconds} s, {len(seen)} faults", flush=True)
            os._exit(bool(seen))  # libFuzzer itself counts only the clock's time
        path, seed, pack = files[data[0] % len(files) if data else 0]
        path.write_bytes(content := pack(data[1:]))
        for read in readers[path] if isinstance(readers, dict) else readers:
            try:
                with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                    read()
            except whybox.WhyboxError:
                pass
            except Exception as error:
                step = [it for it in traceback.extract_tb(error.__traceback__) if "whybox" in it.filename][-1]
                if (fault := (type(error), step.filename, step.lineno)) not in seen:
                    seen.add(fault)
                    (work / f"fault-{len(seen)}-{path.name}").write_bytes(content)
                    print(f"FAULT {len(seen)} {path.name} {step.filename}:{step.lineno} {error!r:.150}", flush=True)
        path.write_bytes(pack(seed))
        if kind in ("tables", "project", "run"):
            shutil.rmtree("study")
            shutil.copytree(work / "study", "study")

    limits = ["-timeout=600", "-rss_limit_mb=2000", "-max_len=30000"]
    options = [*limits, f"-artifact_prefix={work}/", "-verbosity=0", str(work / "corpus")]
    atheris.Setup([sys.argv[0], *options], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    with atheris.instrument_imports(include=INSTRUMENTED):  # most readers are imported when first used
        main(*sys.argv[1:])
