"""Feeds damaged files to whybox's readers, and lists each failure that is no WhyboxError. It needs atheris.

    python scripts/fuzz.py KIND [SECONDS]

The seeds are the files of the project in tests/formats. The inputs that failed are left in a temporary folder.
"""

import contextlib
import gzip
import io
import json
import logging
import os
import random
import re
import shutil
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import atheris

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
with atheris.instrument_imports(include=["whybox"]):
    import whybox
    from support import toy
    from support.formats import thaw
    from whybox.cli import program
    from whybox.media._container import is_whole
    from whybox.store.yoru_config import read_yoru_config

ODD_VALUES = [None, True, -1, 0, 1.5, 1e308, 10**30, float("nan"), "", "x", "\0", "\ud800", "a" * 5000, [], [1], [[]]]
ODD_VALUES += [{}, {"path": 1}, [{"path": ""}], json.loads("[" * 600 + "]" * 600)]
ODD_CELLS = ["", "nan", "-1", "0", "1e308", "-1e308", "9" * 18, "9" * 5000, "\x1c1", '"', "\0", "求", "1,5", "[", "*"]
CONFIG = r"""path: C:\p
yaml_path: 'C:\p\config.yaml'
weights: "\x41/best.pt"
obb: &a no
nc: 2
names: {0: *a, 1: 求愛}
"""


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


def command(line):
    return lambda: program.main(["--debug", *line.split()], standalone_mode=False)


def read_run(folder):
    run = whybox.Run.open(folder)
    repr(run), run.ok, run.unfinished, run._repr_png_(), list(run.perturbations())
    run.map("ev-0001"), run.arrays("ev-0001"), run.meta("ev-0001")


def read_config():
    config = read_yoru_config("config.yaml")
    config.trained_weights(), config.locate("path")


def read_frame(name, index):
    with whybox.open_media(name, index_folder=Path("index")) as media:
        media.read(index)


def rezipped(path, member):
    """The checksums are made right, so that the damage reaches what is behind them."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def pack(body):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in (members | {member: body}).items():
                archive.writestr(name, content)
        return packed.getvalue()

    return path, members[member], pack


def targets(kind, run):
    """The files to damage, each as its path or as (path, seed, how to pack it); and what reads them."""
    if kind == "tables":
        readers = ["events import study . --no-verify", "events import study clip.csv --count 2 --per track --bands 2"]
        return sorted(Path().glob("*.csv")), [*map(command, readers), command("add study --units animals.csv")]
    if kind == "project":
        readers = ["events list study", "add study clip.avi clip.csv", "doctor study --dry-run", "excel study"]
        readers += ["events import study --no-verify --count 1 --per unit --min-gap 1", "run study --event ev-0001"]
        return [Path("study/project.json"), Path("study/events.csv")], list(map(command, readers))
    if kind == "run":
        files = [path for path in sorted(run.iterdir()) if path.is_file() and path.stat().st_size]
        stored = next(run.glob("maps/*"))
        readers = [f"run study --resume --run {run.name}", f"run study --config {run} --limit 1"]
        files += [stored, rezipped(stored, "meta_json.npy"), rezipped(stored, "delta_map.npy")]
        return files, [lambda: read_run(run), *map(command, readers)]
    if kind == "yaml":
        return [(Path("config.yaml"), CONFIG.encode(), bytes)], [read_config]
    if kind == "media":
        from support.videos import steady_ms, write_video

        clips = [write_video(Path(f"v.{end}"), steady_ms(3)) for end in ("mp4", "mkv", "avi")]
        images = [toy.write_image(Path(f"i.{end}"), toy.scene()) for end in ("png", "jpg", "tif", "bmp")]
        read_frame(write_video(Path("long.mp4"), steady_ms(130)), 129)
        (index,) = Path("index").iterdir()
        readers = {clip: [lambda clip=clip: (is_whole(clip), read_frame(clip, 5))] for clip in clips}
        readers |= {image: [lambda image=image: read_frame(image, 0)] for image in images}
        readers[index] = [lambda: read_frame("long.mp4", 125)]
        return [*readers, (index, gzip.decompress(index.read_bytes()), gzip.compress)], readers
    if kind == "checkpoint":
        import torch

        with atheris.instrument_imports(include=["whybox"]):
            from whybox.torchkit import load_checkpoint

        content = {"model": torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1)), "best": toy.scene()[0, 0], "path": Path()}
        torch.save(content, "old.pt", _use_new_zipfile_serialization=False)
        torch.save(content, "new.pt")
        files = [Path("old.pt"), Path("new.pt")]
        readers = {path: [lambda path=path: load_checkpoint(whybox.ModelSource(path))] for path in files}
        return [*files, rezipped(files[1], "new/data.pkl")], readers
    sys.exit("KIND is tables, project, run, yaml, media or checkpoint.")


def main(kind, seconds="120"):
    os.chdir(work := Path(tempfile.mkdtemp(prefix=f"whybox-fuzz-{kind}-")))
    print("Working in", work, flush=True)
    whybox.Registry.discover, os.fsync = toy.registry, lambda descriptor: None
    logging.disable()
    root = thaw(work / "files")
    os.chdir(root)
    files, readers = targets(kind, whybox.Run.all("study")[0].folder)
    files = [it if isinstance(it, tuple) else (it, it.read_bytes(), bytes) for it in files]
    shutil.copytree("study", work / "study")
    (work / "corpus").mkdir()
    for place, (_, seed, _) in enumerate(files):
        (work / "corpus" / str(place)).write_bytes(bytes([place]) + seed)
    seen = set()

    def attempt(data):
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

    limits = [f"-max_total_time={seconds}", "-timeout=60", "-rss_limit_mb=2000", "-max_len=30000"]
    options = [*limits, f"-artifact_prefix={work}/", "-verbosity=0", "-print_final_stats=1", str(work / "corpus")]
    atheris.Setup([sys.argv[0], *options], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
