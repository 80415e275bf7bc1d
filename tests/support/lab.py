"""A researcher's folder with the files that the manual names, made of the demo's drawn flies and its detector."""

import functools
import shutil
from pathlib import Path

import av
import cv2
import numpy as np

import whybox
from whybox.demo._project import DETECTOR
from whybox.demo.scene import CLASS_NAMES, DEMO_FRAME, FRAME_SIZE, demo_clip, draw_arena, random_scene

VIDEOS = ("fly01", "fly02")
KEYPOINTS = ("head", "thorax", "abdomen", "wing_left", "wing_right")


@functools.cache
def scenes():
    """The demo's clip, begun where the male sings. Every video repeats it, so frame 0 is `frame.png` too."""
    clip = list(demo_clip())
    return clip[DEMO_FRAME:] + clip[:DEMO_FRAME]


def write_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", pixels)[1])


def write_video(path, rounds):
    """Each frame is encoded once, and stored `rounds` times."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mjpeg", rate=24, width=FRAME_SIZE, height=FRAME_SIZE, pix_fmt="yuvj420p")
        for index, data in enumerate([cv2.imencode(".jpg", it.image)[1].tobytes() for it in scenes()] * rounds):
            packet = av.Packet(data)
            packet.stream, packet.pts, packet.dts, packet.is_keyframe = stream, index, index, True
            packet.time_base = 1 / stream.average_rate
            container.mux(packet)


def write_keypoints(path):
    """The male's, as DeepLabCut writes them."""
    rows = [
        ["scorer", *["DLC"] * 15],
        ["bodyparts", *np.repeat(KEYPOINTS, 3)],
        ["coords", *["x", "y", "likelihood"] * 5],
    ]
    for index, scene in enumerate(scenes()):
        male = scene.flies[1]
        points = [*male.to_frame(np.array([(0.3, 0), (0, 0), (-0.55, 0)])), male.wing(-1)[20], male.wing(1)[20]]
        rows.append([index, *(number for point in points for number in (*point, 1))])
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def label(folder):
    """Label frames called `<video>_<frame>.png`. One fly gets the wrong class, so that there is an error."""
    (folder / "classes.txt").write_text("\n".join(CLASS_NAMES))
    for place, image in enumerate(sorted(folder.glob("*.png"))):
        lines = []
        for fly in scenes()[int(image.stem.rpartition("_")[2]) % len(scenes())].flies:
            low, high = np.reshape(fly.box, (2, 2)) / FRAME_SIZE
            wrong = place == 0 and fly.male
            lines.append(" ".join(map(str, (fly.class_id ^ wrong, *(low + high) / 2, *high - low))))
        image.with_suffix(".txt").write_text("\n".join(lines))


def stock(root):
    """Every `.pt` file is the demo's ONNX export, which is quick."""
    for folder in ("求愛実験", "keypoints", "backup", "yoru_project/exp/weights"):
        (root / folder).mkdir(parents=True)
    for name in ("best.pt", "old.pt", "new.pt", "yoru_project/exp/weights/best.pt"):
        shutil.copy(DETECTOR, root / name)
    (root / "yoru_project/config.yaml").write_text(f"names: [{', '.join(CLASS_NAMES)}]")
    (root / "animals.csv").write_text("video,unit_id,group\nfly01.mp4,m1,wt\nfly02.mp4,m2,wt\n")
    (root / "scoring.csv").write_text("video,behaviour,start,stop\nfly01.mp4,wing_extension,0,0.15\n")
    write_image(root / "frame.png", scenes()[0].image)
    write_image(root / "empty.png", draw_arena(np.random.default_rng(7)))
    write_image(root / "project/train/other.png", random_scene(np.random.default_rng(0)).image)
    for folder in ("frames", "labelled-frames"):
        for index in (30, 31):
            write_image(root / folder / f"clip_{index}.png", scenes()[index].image)
    label(root / "labelled-frames")
    for split in ("valid", "test"):
        shutil.copytree(root / "labelled-frames", root / "flies" / split)
    (root / "flies/data.yaml").write_text(f"val: ../valid\ntest: ../test\nnames: [{', '.join(CLASS_NAMES)}]")
    write_video(root / "courtship.mp4", 1)
    model = whybox.load_model(DETECTOR)
    for rounds, name in enumerate(VIDEOS, 1):
        write_video(root / "求愛実験" / f"{name}.mp4", rounds)
        whybox.detect_source(model, root / "求愛実験" / f"{name}.mp4", root / "求愛実験" / f"{name}.csv", stop=5)
        write_keypoints(root / "keypoints" / f"{name}DLC.csv")


def make_study(root: Path, study: Path):
    """A project with an event in each video, and an occlusion run, whose id is returned."""
    whybox.init_project(study)
    whybox.add_files(study, [root / "求愛実験", root / "best.pt"])
    whybox.import_events(study, class_="wing_extension", count=1, per="video", first=True)
    return whybox.run(study).run_id
