"""What `fuzz.py` damages. Each kind gives its files, and what reads them: a list for all, or one for each file.

A file is its path, or (path, seed, how to pack it). The working folder holds a copy of a frozen project.
"""

import contextlib
import gzip
import io
import pickle
import shutil
import zipfile
from pathlib import Path

import whybox
from support import toy
from support.formats import FROZEN
from support.shared import ROOT
from whybox.cli import program
from whybox.media._container import is_whole
from whybox.store.yoru_config import read_yoru_config

CONFIG = r"""path: C:\p
yaml_path: 'C:\p\config.yaml'
weights: "\x41/best.pt"
obb: &a no
nc: 2
names: {0: *a, 1: 求愛}
"""
SCORINGS = [
    "video,behaviour,start,stop\na.mkv,song,0.1,0.6\na.mkv,song,0:00.9,1.2\nb,,,\n",
    "Observation id,Subject,Behavior,Behavior type,Start (s),Stop (s),Media file\n"
    "o1,No focal subject,song,STATE,0.100,0.600,D:/a.mkv\no2,m,jump,POINT,1.000,1.000,b.mkv\n",
    "Observation id,Source,Time offset (s),Subject,Behavior,Behavior type,Time,Media file name,Image index\n"
    "o1,player #1:E:/b.mkv;E:/a.mkv,5.0,m,song,START,7.100,E:/a.mkv,NA\n"
    "o1,player #1:E:/b.mkv;E:/a.mkv,5.0,m,song,STOP,7.600,E:/a.mkv,NA\n",
    "Observation id,o1\n\nPlayer #1,F:/a.mkv\n\nTime offset (s),0.0\n\n"
    "Time,Media file path,Subject,Behavior,Status\n0.1,F:/a.mkv,,song,START\n0.6,F:/a.mkv,,song,STOP\n",
]
KEYPOINTS = [
    "scorer,s,s,s,s,s,s\nindividuals,m,m,m,f,f,f\nbodyparts,head,head,head,head,head,head\n"
    "coords,x,y,likelihood,x,y,likelihood\n0,1.5,2.5,0.9,3.5,4.5,0.9\n1,1.5,2.5,0.9,,,\n",
    "track,frame_idx,instance.score,head.x,head.y,head.score\nm,0,0.9,1.5,2.5,0.9\nf,1,0.9,3.5,4.5,0.8\n",
    "video_path,frame_idx,track,instance_idx,node,x,y,score\na.avi,0,m,0,head,1.5,2.5,0.9\n",
    "frame_idx,video_path,inst0.track,inst0.head.x,inst0.head.y,inst0.head.score\n0,a.avi,m,1.5,2.5,0.9\n",
    "frame,heading_deg,x,y\n0,90,11.5,19.5\n1,-45,12.5,19.5\n",
]
PREDICTIONS = {
    "yoru/a_yolo.txt": "1 0.9 0.5 0.5 0.2 0.2\n0 0.8 0.1 0.1 0.1 0.1\n",
    "trainer/a.txt": "1 0.5 0.5 0.2 0.2 0.9\n0 0.1 0.1 0.1 0.1 0.8\n",
    "rotated/a.txt": "1 0.4 0.4 0.6 0.4 0.6 0.6 0.4 0.6 0.9\n",
    "json/predictions.json": '[{"image_id": "a", "category_id": 0, "bbox": [10, 5, 20, 10], "score": 0.8}]',
}
EXPORTS = ROOT / "tests" / "evaluation" / "exports"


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


def tables():
    readers = ["events import study . --no-verify", "events import study clip.csv --count 2 --per track --bands 2"]
    return sorted(Path().glob("*.csv")), [*map(command, readers), command("add study --units animals.csv")]


def project():
    readers = ["events list study", "add study clip.avi clip.csv", "doctor study --dry-run", "excel study"]
    readers += ["events import study --no-verify --count 1 --per unit --min-gap 1", "run study --event ev-0001"]
    readers += ["regions list study"]
    return [Path("study", name) for name in ("project.json", "events.csv", "regions.json")], list(map(command, readers))


def run():
    folder = whybox.Run.all("study")[0].folder
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and path.stat().st_size]
    stored = next(folder.glob("maps/*"))
    readers = [f"run study --resume --run {folder.name}", f"run study --config {folder} --limit 1"]
    files += [stored, rezipped(stored, "meta_json.npy"), rezipped(stored, "delta_map.npy")]
    return files, [lambda: read_run(folder), *map(command, readers)]


def yaml():
    return [(Path("config.yaml"), CONFIG.encode(), bytes)], [read_config]


def media():
    from support.videos import steady_ms, write_video

    clips = [write_video(Path(f"v.{end}"), steady_ms(3)) for end in ("mp4", "mkv", "avi")]
    images = [toy.write_image(Path(f"i.{end}"), toy.scene()) for end in ("png", "jpg", "tif", "bmp")]
    read_frame(write_video(Path("long.mp4"), steady_ms(130)), 129)
    (index,) = Path("index").iterdir()
    readers = {clip: [lambda clip=clip: (is_whole(clip), read_frame(clip, 5))] for clip in clips}
    readers |= {image: [lambda image=image: read_frame(image, 0)] for image in images}
    readers[index] = [lambda: read_frame("long.mp4", 125)]
    return [*readers, (index, gzip.decompress(index.read_bytes()), gzip.compress)], readers


def checkpoint():
    import torch

    from whybox.torchkit import load_checkpoint

    content = {"model": torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1)), "best": toy.scene()[0, 0], "path": Path()}
    torch.save(content, "old.pt", _use_new_zipfile_serialization=False)
    torch.save(content, "new.pt")
    files = [Path("old.pt"), Path("new.pt")]
    readers = {path: [lambda path=path: load_checkpoint(whybox.ModelSource(path))] for path in files}
    return [*files, rezipped(files[1], "new/data.pkl")], readers


def labels():
    """Each vendor's export, and then predictions in each layout."""
    from whybox_evaluation import evaluate

    model = whybox.load_model(lambda frame: [(80, 40, 120, 60, 0.9, 0)], class_names=["solo", "pair"])
    readers = {}
    for export in sorted(EXPORTS.glob("[dl]*")):
        folder = shutil.copytree(export, Path(export.name))
        for path in sorted(folder.rglob("*.*")):
            if path.suffix != ".png" and path.stem not in ("b", "t"):
                readers[path] = [lambda folder=folder: evaluate(folder, model=model).to_json()]
    for name, text in PREDICTIONS.items():
        path = Path(name)
        path.parent.mkdir()
        path.write_text(text)
        readers[path] = [lambda path=path: evaluate("label-studio-yolo", predictions=path.parent).to_json()]
    return list(readers), readers


def keypoints():
    """Tables, and the pickled names of columns in DeepLabCut's HDF5 files."""
    from whybox_study.regions.track_formats.hdf5 import _DAMAGE
    from whybox_study.regions.track_formats.pickled_names import column_names
    from whybox_study.regions.tracks import read_tracks

    table = Path("keypoints.csv")
    names = Path("names.pickle")

    def read_names():
        with contextlib.suppress(*_DAMAGE):  # these become whybox's own error while a file is open
            column_names(names.read_bytes())

    files = [(table, text.encode(), bytes) for text in KEYPOINTS]
    files.append((names, pickle.dumps([(1, [("s", "head", "x"), ("s", "頭", "y")])], protocol=0), bytes))
    return files, {table: [lambda: read_tracks(table, {0, 1})], names: [read_names]}


def scoring():
    from support.behaviour import make_project
    from whybox_behaviour import load_detections
    from whybox_behaviour.scoring.frames import load_scoring

    detections = load_detections(make_project(Path("scored"), {"a": "..###" * 4, "b": "." * 20}))
    path = Path("scoring.csv")
    return [(path, text.encode(), bytes) for text in SCORINGS], [lambda: load_scoring([path], detections, {})]


def results():
    """What a validated project keeps: results, marks, removals and the report."""
    from whybox.study.kept import kept_results
    from whybox_behaviour import Sample
    from whybox_evaluation import labelled_folders, open_evaluation

    study = shutil.copytree(FROZEN / "0.2.0" / "validated", Path("validated")) / "study"
    whybox.relink(study)

    def read_kept():
        for kept in kept_results(study):
            kept.out_of_date()
            if kept.kind == "evaluation":
                open_evaluation(kept).to_json()

    by_pattern = {
        "validation/*/[kmi]*.json": read_kept,
        "validation/*/result.json": lambda: [kept.document() for kept in kept_results(study)],
        "validation/*/boxes.npz": read_kept,
        "behaviour/*/sample.json": lambda: Sample(study / "behaviour" / "sample-red"),
        ".removed/*/*.json": lambda: whybox.list_removals(study),
        "evaluation/folders.txt": lambda: [folder.counts() for folder in labelled_folders(study)],
        "report.html": lambda: whybox.list_reports(study),
    }
    readers = {path: [read] for pattern, read in by_pattern.items() for path in sorted(study.glob(pattern))}
    return list(readers), readers


KINDS = {
    kind.__name__: kind for kind in (tables, project, run, yaml, media, checkpoint, labels, keypoints, scoring, results)
}
