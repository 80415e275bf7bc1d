"""A person's scoring, as BORIS, people and spreadsheets save it."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

from support.behaviour import make_project, scores_of, song
from support.labels import write_folder
from support.study import refusal
from whybox_behaviour import behaviour, load_detections
from whybox_behaviour.scoring.frames import load_scoring

DETECTOR = {"a": "...#####......##....", "蝿": "##########..........", "c": "...................."}
PERSON = {"a": ".#####...###........", "蝿": "###.................", "c": "...................."}
PLAIN = "video,behaviour,start,stop\na.mkv,song,0.1,0.6\na.mkv,song,0.9,1.2\n蝿,song,0,0.3\nc,,,\n"
AGGREGATED = r"""Observation id,Video,Start,Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s),Media file
o1,x,9,No focal subject,song,STATE,0.100,0.600,0.500,D:\flies\a.mkv
o1,x,9,No focal subject,song,STATE,0.900,1.200,0.300,D:\flies\a.mkv
o2,x,9,No focal subject,Song,STATE,0.000,0.300,0.300,/Users/me/蝿.mkv
o3,x,9,No focal subject,jump,POINT,1.000,1.000,NA,c.mkv
"""
TABULAR = """Observation id,Source,Time offset (s),Subject,Behavior,Behavior type,Time,Media file name,Image index
o1,player #1:E:/c.mkv;E:/a.mkv;E:/蝿.mkv,5.0,m,song,START,7.100,E:/a.mkv,NA
o1,player #1:E:/c.mkv;E:/a.mkv;E:/蝿.mkv,5.0,m,song,STOP,7.600,E:/a.mkv,NA
o1,player #1:E:/c.mkv;E:/a.mkv;E:/蝿.mkv,5.0,m,song,START,7.900,E:/a.mkv,NA
o1,player #1:E:/c.mkv;E:/a.mkv;E:/蝿.mkv,5.0,m,song,STOP,8.200,E:/a.mkv,NA
o1,player #1:E:/c.mkv;E:/a.mkv;E:/蝿.mkv,5.0,m,song,STOP,9.300,E:/蝿.mkv,NA
o1,player #1:E:/c.mkv;E:/a.mkv;E:/蝿.mkv,5.0,m,song,START,9.000,E:/蝿.mkv,NA
"""
OLDER = (
    "Observation id,o1\n\nMedia file(s)\n\nPlayer #1,F:/a.mkv\nPlayer #1,F:/c.mkv\nPlayer #1,F:/蝿.mkv\n\n"
    + "Time offset (s),0.0\n\nindependent variables\nvariable,value\n"
    + "".join(f"variable {n},1\n" for n in range(12))
    + "Time,Media file path,Total length,FPS,Subject,Behavior,Status\n"
    + "".join(
        f"{time},F:/a.mkv,6,10,,song,{kind}\n"
        for time, kind in zip((0.1, 0.6, 0.9, 1.2), ["START", "STOP"] * 2, strict=True)
    )
    + "4.0,F:/蝿.mkv,6,10,,song,START\n4.3,F:/蝿.mkv,6,10,,song,STOP\n"
)
JOINED = """Observation id,Total length,Behavior,Behavior type,Start (s),Stop (s),Media file name
o1,4.000,song,STATE,0.100,0.600,a.mkv
o1,4.000,song,STATE,0.900,1.200,a.mkv
o1,4.000,song,STATE,2.000,2.300,蝿.mkv
o2,2.000,jump,POINT,1.000,1.000,c.mkv
"""
FORMS = {
    "several videos, with their length": JOINED.encode(),
    "plain": PLAIN.encode(),
    "aggregated": AGGREGATED.encode(),
    "tabular": TABULAR.encode(),
    "older": OLDER.encode(),
    "older, with tabs": OLDER.replace(",", "\t").encode("utf-16"),
    "German Excel": PLAIN.replace(",", ";").replace("0.", "0,").replace("1.", "1,").encode("utf-8-sig"),
    "a title and old line ends": f"Behaviour scoring\n\n{PLAIN},,,\n".replace("\n", "\r").encode(),
    "clock times": PLAIN.replace(",0.", ",0:00.").replace(",1.", ",00:00:01.").encode(),
    "full-width digits": PLAIN.replace("0.", "\uff10\uff0e").encode(),
    "two subjects": PLAIN.replace("stop", "stop,subject").encode() + b"D:/x/a.mkv,song,0.2,0.5,f\nx/a.mkv,,,\n",
    "other titles": PLAIN.replace("video,behaviour,start,stop", "Video, Behavior, Start (s), End").encode(),
}


@pytest.fixture(scope="module")
def detections(tmp_path_factory):
    return load_detections(make_project(tmp_path_factory.mktemp("scored"), DETECTOR))


def written(tmp_path, content):
    (path := tmp_path / "scoring.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_frames(detections, tmp_path, form):
    scoring = load_scoring([written(tmp_path, FORMS[form])], detections, {})
    assert {it.name: "".join(np.where(scoring.mask(0, it), "#", ".")) for it in detections.recordings} == PERSON


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TABULAR.replace("STOP,7.600", "POINT,7.600"), "line 2: this START of song has no STOP"),
        (TABULAR.replace("START,9.000", "POINT,9.000"), "line 6: this STOP of song has no START"),
        (TABULAR.replace("m,song,STOP,8.2", "f,song,STOP,8.2"), "line 4: this START"),
        (OLDER.replace("4.3,F:/蝿.mkv,6,10,,song,STOP\n", ""), "line 30: this START"),
        (PLAIN + "z.mp4,song,1,2\n", "line 6: The project has no video or image z.mp4"),
        (PLAIN + "a,song,15,19\n", "line 6: 19 s is outside the 2 s of a.mkv"),
        (PLAIN + "a,song,1.5,1.4\n", "line 6: stop is '1.4'"),
        (PLAIN + "a,song,1.5,\n", "line 6: stop is empty"),
        (PLAIN + 'a,song,"1,5",1.7\n', "line 6: start is '1,5'"),
        (PLAIN + "a,song,1,5,1,7\n", "line 6 has a cell"),
        (AGGREGATED + "o4,x,9,,song,STATE,1.5,1.7,0.2,a.mkv\n", "line 6: a.mkv is scored a second time"),
        (TABULAR.replace("Source", "Notes"), "line 2: 2.1 s is not in a.mkv"),
        (JOINED.replace("Total length", "Notes"), "line 2: the observation o1 may have other videos than a.mkv and"),
        (JOINED.replace("4.000", "4.400"), "line 2: the observation o1 lasts 4.4 s, but its rows name only"),
        (JOINED.replace("o2,2.000", "o2,3.500"), "line 5: the observation o2 lasts 3.5 s"),
        (PLAIN.replace("song", "singing"), "singing, which the detector lacks"),
        (PLAIN + "a,Song,0.2,0.7\n", "line 6: this bout of Song overlaps that of line 2"),
        (PLAIN + "day1/c.mkv,song,0,1\nday2/c.mkv,song,1,2\n", "line 7: day2/c.mkv is not day1/c.mkv of line 6"),
        (PLAIN.replace("stop", "duration"), "no column stop"),
    ],
    ids=lambda text: text if len(text) < 60 else "",
)
def test_what_could_be_misread_is_refused(detections, tmp_path, content, cause):
    with refusal("invalid_config", cause):
        load_scoring([written(tmp_path, content)], detections, {})


def test_a_point_may_separate_thousands(tmp_path):
    project = make_project(tmp_path, {"a": "#.."}, times_ms=[0, 900_000, 1_800_000])
    with refusal("invalid_config", "line 2: stop is '1.250'"):
        song(project, scoring=written(tmp_path, "video;behaviour;start;stop\na;song;950;1.250\n"))
    scoring = written(tmp_path, "video;behaviour;start;stop\na;song;0;1.250,5\n")
    assert song(project, scoring=scoring)["agreement"][2]["value"] == 1


def test_the_agreement_by_hand(detections, tmp_path):
    scoring = written(tmp_path, PLAIN.replace("song", "singing"))
    result = behaviour(detections, scoring=scoring, rename={"singing": "song"}, sweep=False)
    frames = [np.concatenate([scores_of(it) for it in side.values()]) > 0 for side in (DETECTOR, PERSON)]
    expected = {"precision": 6 / 17, "recall": 6 / 11, "kappa": cohen_kappa_score(*frames), "bout_f1_half": 0}
    expected |= dict.fromkeys(("bout_precision", "bout_recall", "bout_f1"), 2 / 3)
    assert {row["measure"]: row["value"] for row in result.table("agreement")} == approx(expected)
    assert [row["error_s"] for row in result.table("onsets")] == [0.2, 0]
    assert "at least 90% within 0.20 s" in " ".join(str(result).split())
    assert [row["bias"] for row in result.table("bland_altman")] == approx([0.1, 0, (-0.05 + 0.7) / 2, 0.1])
    assert [(row["kind"], row["video"], row["frame"]) for row in result.table("disagreements")] == [
        ("late end", "蝿", 3),
        ("missed bout", "a", 10),
        ("late end", "a", 6),
        ("false bout", "a", 14),
        ("late onset", "a", 1),
    ]


def test_an_exact_error_between_groups_has_no_interval(tmp_path):
    project = make_project(tmp_path, {"a": "##" * 5 + "." * 10, "b": "." * 20}, groups={"a": "a", "b": "b"})
    empty = {f"{video}_{frame}.txt": "" for video in "ab" for frame in range(20)}
    labels = write_folder(tmp_path / "labels", {**empty, "classes.txt": "song"})
    warnings = behaviour(project, labels=labels, random_labels=True, sweep=False).warnings
    (unequal,) = [text for text in warnings if "differs between the groups" in text]
    assert "+50.0 points" in unequal and "interval" not in unequal


def test_limits_of_agreement_and_an_error_that_differs_between_groups(tmp_path):
    extra = {f"{group}{n}": n % 2 + 4 * (group == "b") for group in "ab" for n in range(5)}
    patterns = {name: ("##" + "#" * more).ljust(10, ".") for name, more in extra.items()}
    project = make_project(tmp_path, patterns, groups={name: name[0] for name in extra})
    rows = "".join(f"{name},song,0,0.2\n" for name in extra)
    result = behaviour(project, scoring=written(tmp_path, f"video,behaviour,start,stop\n{rows}"), sweep=False)
    errors = np.array(list(extra.values())) / 10
    assert result.table("bland_altman")[0]["upper_limit"] == approx(errors.mean() + 1.96 * errors.std(ddof=1))
    precision = result.table("agreement")[0]
    assert precision["low"] < precision["value"] == approx(20 / 44) and precision["high"] < 0.7
    assert "differs between the groups" in result.warnings[-1] and "-40.0 points" in result.warnings[-1]
