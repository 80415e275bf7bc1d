"""Input just past each limit, or far past it where that is free. As a program, it prints each refusal as JSON."""

import json
import resource
import sys
import zipfile
from pathlib import Path

import whybox
from support import toy, toy_study
from support.formats import thaw
from whybox.store._detection_csv import read_detections
from whybox.store.yoru_config import read_yoru_config
from whybox.text import read_user_text

HEADER = b"frame,x1,y1,x2,y2,confidence,class\n"
PROJECT = b'{"kind": "yoru-explain-project", "schema_version": "0.2.0", %s}'


def file(name, content=b"", size=0):
    """The rest of `size` is zeros that take no room on the disk."""
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as opened:
        opened.write(content)
        opened.truncate(size or len(content))
    return path


def project(name, content=b"", size=0):
    file("other/project.json", PROJECT % b'"name": "other"')
    file(f"other/{name}", content, size)
    whybox.Project.open("other")


def archive(name, member, content=b"", stated_size=0):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
        opened.writestr(member, content)
        opened.getinfo(member).file_size = stated_size or len(content)
    return name


def imported(rows, **options):
    whybox.init_project("study")
    whybox.add_files("study", toy_study.write_video(Path("a.avi"), frames=1))
    whybox.import_events("study", file("a.csv", HEADER + b"".join(rows)), verify=False, **options)


def boxes(count):
    return (b"0,%d,%d,40,%d,0.5,%d\n" % (n % 40, n // 40 % 10, 11 + n // 400 % 20, n // 8000) for n in range(count))


def explained():
    frame, model = toy.scene().repeat(7, 0).repeat(7, 1), toy.live(toy.Scripted(lambda _: [toy.found(toy.RED_BOX)]))
    whybox.explain(model, frame, model.detect(frame)[0], patch_size=1, stride=1, region="full")


def stored_map():
    run = whybox.Run.open(thaw(Path("frozen")) / "study")
    archive(run.folder / run.results[0]["map_file"], "cam.npy", stated_size=2**31 + 1)
    run.map("ev-0001")


CASES = {
    "frame": lambda: whybox.open_media(file("a.pgm", b"P5 8001 8000 255\n", 64_008_017)),
    "image": lambda: whybox.open_media(file("a.jpg", toy.write_image(Path("b.jpg"), toy.scene()).read_bytes(), 2**32)),
    "patches": explained,
    "map": stored_map,
    "weights": lambda: whybox.load_model(file("a.pt", size=2**37)),
    "unpacked": lambda: whybox.load_model(archive("b.pt", "b/data/0", stated_size=2**32 + 1)),
    "structure": lambda: whybox.load_model(archive("c.pt", "c/data.pkl", bytes(2**24 + 1))),
    "table": lambda: read_detections(file("b.csv", HEADER, 2**32 + 1)),
    "lines": lambda: read_detections(file("c.csv", HEADER + b"\n" * 25_000_000)),
    "line": lambda: read_detections(file("d.csv", HEADER + b"," * 131_073)),
    "columns": lambda: read_detections(file("e.csv", b"x1" + b",a" * 1000)),
    "classes": lambda: imported(b"0,1,1,9,9,0.5,%d\n" % n for n in range(2001)),
    "draw": lambda: imported(boxes(100_001)),
    "note": lambda: imported(boxes(1), note="a" * 32_768),
    "project": lambda: project("project.json", size=2**32),
    "nesting": lambda: project("project.json", PROJECT % (b'"a": ' + b"[" * 64 + b"]" * 64)),
    "endless nesting": lambda: project("project.json", b"[" * 10**6),
    "path": lambda: project("project.json", PROJECT % (b'"sources": [{"path": "%s"}]' % (b"a/" * 2049))),
    "events": lambda: project("events.csv", b"event_id\r" + b"a\r" * 2**20),
    "labels": lambda: read_user_text(file("a.txt", size=2**32)),
    "config": lambda: read_yoru_config(file("a.yaml", b"- a\n" * 65_537)),
    "config's nesting": lambda: read_yoru_config(file("b.yaml", b"names: " + b"[" * 64 + b"]" * 64)),
    "aliases": lambda: read_yoru_config(
        file(
            "c.yaml",
            b"a0: &a0 x\n"
            + b"".join(b"a%d: &a%d [%s]\n" % (n + 1, n + 1, b"*a%d," % n * 9) for n in range(30))
            + b"obb: *a30\npath: *a30",
        )
    ).locate("path"),
    "digits": lambda: project("events.csv", b"event_id,class_id,x1\nev-1,0," + b"1" * 130_000 + b"x"),
}

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    whybox.Registry.discover = toy.registry
    for name, case in CASES.items():
        try:
            case()
        except whybox.WhyboxError as error:
            print(json.dumps([name, error.message]), flush=True)
        except Exception as error:
            print(name, repr(error), file=sys.stderr)
