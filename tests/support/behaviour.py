"""Projects whose frames, times and scores are given by hand, and studies that are only in memory."""

import csv
import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import whybox
from whybox_behaviour import Detections, Recording, behaviour
from whybox_behaviour.animals import Animal
from whybox_behaviour.bouts import Bouts, Rule
from whybox_behaviour.correction import design
from whybox_behaviour.correction.marks import Mark, Marks
from whybox_behaviour.correction.shares import correct
from whybox_behaviour.detections.recording import as_rows

HEADER = "frame,x1,y1,x2,y2,confidence,class,class_name"
BOX = "2.5,2.5,20.5,20.5"


def write_video(path, times_ms, *, fps=None, size=(32, 32)):
    """One picture, which depends on the file's name, at each of the times. With `fps`, they count frames."""
    pixels = np.random.default_rng(zlib.crc32(path.name.encode())).integers(0, 255, (2, 2, 3), np.uint8)
    jpeg = cv2.imencode(".jpg", cv2.resize(pixels, size))[1].tobytes()
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mjpeg", rate=fps or 10, width=size[0], height=size[1], pix_fmt="yuvj420p")
        stream.time_base = unit = Fraction(1, fps or 1000)
        for time in times_ms:
            packet = av.Packet(jpeg)
            packet.stream, packet.pts, packet.dts, packet.is_keyframe, packet.time_base = stream, time, time, True, unit
            container.mux(packet)
    return path


def scores_of(pattern):
    """A digit is a score in tenths, `#` is 0.9, and `.` is a frame without a detection."""
    return [0 if sign == "." else 0.9 if sign == "#" else int(sign) / 10 for sign in pattern]


def table_of(scores):
    rows = [f"{frame},{BOX},{score},0,song" for frame, score in enumerate(scores) if score]
    return "\n".join([HEADER, *rows, ""])


def make_project(root, videos, *, times_ms=None, groups=None, tables=None):
    """`videos` has the scores of `song` by name, at 10 frames a second. `tables` has texts by file name instead."""
    files = []
    texts = {}
    for name, scores in videos.items():
        scores = scores_of(scores) if isinstance(scores, str) else scores
        files.append(write_video(root / "data" / f"{name}.mkv", times_ms or range(0, 100 * len(scores), 100)))
        texts[f"{name}.csv"] = table_of(scores)
    for name, text in (texts if tables is None else tables).items():
        (root / "data" / name).write_text(text, "utf-8")
        files += [] if name.endswith("_log.csv") else [root / "data" / name]
    units = None
    if groups:
        units = root / "units.csv"
        units.write_text("video,unit_id,group\n" + "".join(f"{name},{name},{it}\n" for name, it in groups.items()))
    whybox.init_project(root / "study")
    whybox.add_files(root / "study", files, units=units)
    return root / "study"


def song(project, **options):
    """The part of the JSON for that class."""
    return behaviour(project, **{"sweep": False, **options}).to_json()["classes"]["song"]


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def recording_of(name, scores, edges=None, covered=None):
    scores = np.asarray(scores, float)
    edges = np.arange(len(scores) + 1) / 10 if edges is None else np.asarray(edges, float)
    covered = np.ones(len(scores), bool) if covered is None else np.asarray(covered, bool)
    frames = np.flatnonzero(scores * covered)
    return Recording(name, name, edges, edges, covered, int(covered.sum()), as_rows(0, frames, scores[frames]), "table")


class Study:
    """Recordings with the truth of each frame, from which samples are drawn and marked without any files."""

    def __init__(self, recordings, truths, groups=None):
        self.recordings = recordings
        self.truths = {
            recording.source_id: np.asarray(it, bool) for recording, it in zip(recordings, truths, strict=True)
        }
        self.share = np.mean([truth.mean() for truth in self.truths.values()])
        self.bouts = [Bouts.of(recording, recording.trace(0), Rule(0.25)) for recording in recordings]
        groups = groups or [""] * len(recordings)
        self.animals = {it.source_id: Animal(it.name, group) for it, group in zip(recordings, groups, strict=True)}
        self.frames = [(name, frame) for name, truth in self.truths.items() for frame in range(len(truth))]

    @classmethod
    def simulated(cls, rng, shares, *, missed, false, groups=None, n_frames=500):
        """The detector misses a part of the frames with the behaviour, and finds it in a part of the others."""
        truths = [rng.permutation(n_frames) < share * n_frames for share in shares]
        recordings = []
        for number, (truth, wrong) in enumerate(zip(truths, np.broadcast_to(false, len(shares)), strict=True)):
            found = rng.random(n_frames) < np.where(truth, 1 - missed, wrong)
            recordings.append(recording_of(f"v{number}", found * rng.uniform(0.6, 0.95, n_frames)))
        return cls(recordings, truths, groups)

    def random_sample(self, count, seed):
        places = np.random.default_rng(seed).choice(len(self.frames), count, replace=False)
        return [(*self.frames[place], count / len(self.frames)) for place in places]

    def drawn_sample(self, count, seed):
        return design.draw(self.recordings, 0, count, seed)

    def corrected(self, sample, precision=0.49):
        marks = [Mark(name, frame, chance, self.truths[name][frame]) for name, frame, chance in sample]
        return correct(Marks(Path(), "drawn", marks), 0, self.bouts, self.animals, "animal", precision)

    def coverage(self, draw, count, draws):
        """How often the interval holds the truth, and its mean length."""
        rows = [self.corrected(draw(count, seed)).overall for seed in range(draws)]
        covered = np.mean([row.low <= self.share <= row.high for row in rows])
        return float(covered), float(np.mean([row.high - row.low for row in rows]))


def unequal_study(rng, true_difference=0.0):
    """Twelve animals in each group. The detector finds a false behaviour in 3% of a's frames and in 25% of b's."""
    shares = np.clip(rng.normal(0.3, 0.08, 24) + np.repeat([true_difference, 0], 12), 0, 1)
    false = np.repeat([0.03, 0.25], 12) * rng.uniform(0.5, 1.5, 24)
    return Study.simulated(rng, shares, missed=0.05, false=false, groups=["a"] * 12 + ["b"] * 12)


def arena_study(flies, detections: Detections):
    """The real arenas, with their authors' labels of copulation."""

    def shows(name, frame):
        lines = (flies / "arenas" / "labels" / f"{name}_{frame}.txt").read_text().splitlines()
        return any(line.startswith("0 ") for line in lines)

    truths = [[shows(it.name, frame) for frame in range(it.n_analysed)] for it in detections.recordings]
    return Study(detections.recordings, truths)
