import json
import math

import numpy as np
import pytest

import whybox
from support import toy
from support.regions import MARK, SIZE, arena, body, deeplabcut, scene, sleap  # noqa: F401
from support.study import cli, refusal
from support.toy_study import answer
from whybox_study import add_region, attach_tracks, list_regions, remove_region
from whybox_study.regions.positions import Marks, Missing, Scene
from whybox_study.regions.tracks import Animal, read_tracks

# ruff: noqa: F811

FAR = {"tail": (5, 80, 0.9), "head": (20, 80, 0.9), "wing": (9, 76, 0.9)}


def middle(region):
    points = np.array(region.outline[0])
    return tuple((points.min(axis=0) + points.max(axis=0)) / 2)


def test_the_most_particular_region_holds_and_unknown_keys_are_kept(arena):
    study = arena()
    path = study.project / "regions.json"
    path.write_text(json.dumps({"lab": "K", "regions": [{"name": "縁", "circle": [9, 9, 1], "by": "M"}]}), "utf-8-sig")
    add_region(study.project, "縁", circle=(9, 9, 3), kind="arena", event="ev-0002")
    add_region(study.project, "縁", circle=(9, 9, 2), video="a1.avi")
    assert [list_regions(study.project, event=event)[0].circle[2] for event in ("ev-0001", "ev-0002")] == [2, 3]
    remove_region(study.project, "縁", video="a1")
    add_region(study.project, "縁", circle=(9, 9, 4), replace=True)
    assert [it.circle[2] for it in list_regions(study.project, video="a1")] == [4]
    document = toy.read_json(path)
    assert (document["lab"], document["regions"][0]["by"], document["version"]) == ("K", "M", 1)


def test_a_region_stays_on_its_part_of_the_arena_when_the_flips_change(arena):
    study = arena()
    add_region(study.project, "spot", circle=(9, 20, 2))
    add_region(study.project, "corner", polygon=[(0, 0), (8, 0), (0, 6)], video="a1")
    whybox.remove_events(study.project, everything=True)
    with whybox.Project.editing(study.project) as opened:
        opened.set_flips("src-001", v_flip=True, h_flip=False)
    spot, corner = list_regions(study.project, video="a1")
    assert (spot.circle, corner.polygon) == ((9, 76, 2), [(0, 96), (8, 96), (0, 90)])


def test_bad_regions_are_refused_and_change_nothing(arena):
    study = arena()
    add_region(study.project, "rim", ring=(9, 9, 2, 4))
    path, circle = study.project / "regions.json", {"circle": (9, 9, 2)}
    before = path.read_bytes()
    for name, keys, cause in [
        ("rim", circle, "already"),
        ("rim", {**circle, "video": "a1", "kind": "target"}, "both kinds"),
        ("Target", circle, "automatic region"),
        ("whole arena", circle, "automatic region"),
        ("a", {**circle, "event": "ev-0001"}, "Give its --kind"),
        ("a", {**circle, "event": "ev-0009", "kind": "target"}, "no event"),
        ("a", {**circle, "video": "b"}, "no video"),
        ("a", {**circle, "follows": "box"}, "frame pixels"),
        ("a", {"circle": (9, math.nan, 2)}, "circle is wrong"),
        ("a", {"polygon": [(0, 0), (1, 1), (2, 2)]}, "no area"),
        ("a", {"keypoints": ["head"]}, "need a radius"),
        ("a", {"mask": toy.write_image(study.root / "small.png", toy.scene())}, "48×32"),
        ("a", {"mask": toy.write_image(study.root / "flat.png", scene(mark=False))}, "no light part"),
    ]:
        with refusal("invalid_config", cause):
            add_region(study.project, name, **keys)
    assert path.read_bytes() == before
    for text, cause in [
        ('{"regions": [{"name": "a", "circle": [1, 2, 3], "vidoe": "a1"}]}', "Spell it 'video'"),
        ('{"version": 2, "regions": []}', "version 2"),
        ('{"regions": [{"name": "a", "circle": [1, 2, 3], "video": "\\u0000"}]}', "NUL character"),
        ('{"regions": [}', "not valid JSON"),
        ('{"regions": [3]}', "entry 1 of regions"),
    ]:
        path.write_text(text)
        with refusal("invalid_config", cause):
            list_regions(study.project)


@pytest.mark.parametrize(("write", "beside"), [(deeplabcut, {}), (deeplabcut, {"a": FAR}), (sleap, {"a": FAR})])
@pytest.mark.parametrize("flips", [{}, {"h_flip": True, "v_flip": True}])
def test_keypoints_and_masks_land_on_the_frame_as_it_is_flipped(arena, write, beside, flips):
    def stored(points):
        return {
            part: (SIZE[1] - 1 - x, SIZE[0] - 1 - y, p) if flips else (x, y, p) for part, (x, y, p) in points.items()
        }

    study, frames = arena(**flips), [{**beside, "b": stored(body(n))} for n in range(11)]
    frames[6]["b"]["wing"] = (*frames[6]["b"]["wing"][:2], 0.1)
    (study.root / "a1DLC_resnet50.csv").write_text(write(frames))
    (attached,) = attach_tracks(study.project, study.root, heading=("tail", "head"))
    assert (attached.matched, attached.keypoints) == (2, ["tail", "head", "wing"])
    add_region(study.project, "wing", keypoints=["Wing"], radius=2.2)
    add_region(study.project, "nose", circle=(41.5, 54.5, 2.2), follows="heading", drawn_on="ev-0001")
    mask = (scene() == toy.GREEN).all(axis=2).astype(np.uint8)
    add_region(study.project, "mark", mask=toy.write_image(study.root / "m.png", mask[::-1, ::-1] if flips else mask))
    first, second = study.found(), study.found("ev-0002")
    assert (middle(first["wing"]), first["wing"].area_px, first.heading) == ((32.5, 50.5), 13, 0)
    assert (second["wing"].lost, second["wing"].missing) == (None, "wing is not tracked with certainty")
    assert middle(second["nose"]) == (77.5, 54.5)
    assert (first["mark"].lost, first["mark"].area_px) == (0.5, 144)


def test_an_edited_table_of_headings_is_read_anew(arena):
    study = arena(h_flip=True)
    table = study.root / "a1.csv"
    table.write_text("Frame;Heading deg\r\n2;30,0\r\n6;\r\n")
    attach_tracks(study.project, table)
    assert (study.found().heading, study.found("ev-0002").heading) == (pytest.approx(math.radians(150)), None)
    table.write_text("frame,heading_rad\n2,1\n")
    assert study.found().heading == pytest.approx(math.pi - 1)
    attach_tracks(study.project, table, anticlockwise=True, flipped=True)
    assert study.found().heading == pytest.approx(-1)


def test_keypoint_files_as_people_save_them(tmp_path):
    frames = [{"a": {"頭": (1.5, 2.5, 0.9), "b": ("", "", "")}, "single": {"c": (1, 1, 1)}}] * 2
    path, text = tmp_path / "a.csv", deeplabcut(frames)
    for content in (
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode("cp932"),
        text.replace(",", ";").replace(".", ",").encode(),
        text.replace(",", "\t").encode("utf-16"),
        (text.replace("\n", ",,\n") + ",,,\n\n").encode(),
        sleap([{"a": {"頭": (1.5, 2.5, ""), "b": ("nan", "nan", 0)}}] * 2).encode(),
    ):
        path.write_bytes(content)
        read = read_tracks(path, {1})
        assert {n: [it.points for it in animals] for n, animals in read.frames.items()} == {1: [{"頭": (1.5, 2.5)}]}
    six = sleap([{"a": {"b": (1.5, 2.5, 0.9)}}] * 6)
    path.write_text(sleap([{"a": {"b": (1.5, 2.5, 0.9)}}] * 4))  # its last frame is the sum of the others
    assert list(read_tracks(path, {3}).frames) == [3]
    for content, cause in [
        (text[:-9], "line 6 has 5 cells"),
        (text.replace("\n0,", "\nlabeled-data/img0.png,"), "for its frame"),
        (text.replace("1.5", "1.5px"), "line 6: a 頭 x is"),
        (text.replace("bodyparts", "parts"), "bodyparts"),
        (six + "Average,2,0.9,1.5,2.5,0.9\n", "line 8 is a total or a mean"),
        (six + ",15,5.4,9,15,5.4\n,,,,,\n", "line 8 is a total or a mean"),
        ("frame,heading_deg\n" + "".join(f"{n},1\n" for n in (*range(7), 21)), "line 9 is a total"),
        ("frame,angle\n1,20\n", "heading_deg or heading_rad"),
    ]:
        path.write_text(content, "utf-8")
        with refusal("invalid_config", cause):
            read_tracks(path, {1})


def test_a_neighbours_one_point_in_the_box_does_not_make_it_the_target():
    own = Animal({"head": (18, 14), "thorax": (14, 14), "tail": (11, 14), "wing": (14, 2)})
    marks = Marks(animals=[own, Animal({"head": (10.5, 14)})])
    with pytest.raises(Missing, match="several"):
        Scene(toy.found((10, 10, 20, 18)), [], marks).animal()


def test_the_commands(arena):
    study = arena()
    x0, y0, x1, y1 = MARK
    assert cli("regions add project mark --polygon", f"{x0},{y0} {x1},{y0} {x1},{y1} {x0},{y1}").exit_code == 0
    assert "regions tracks" in cli("regions add project head --keypoints head --radius 3").stderr
    assert cli("regions add project a --circle 1,2").exit_code == 2
    (study.root / "x.000_a1.analysis.csv").write_text(sleap([{"a": FAR}] * 11))
    assert "few events" in cli("regions tracks project x.000_a1.analysis.csv").stderr
    assert "no keypoint leg; it has tail" in cli("regions add project leg --keypoints leg --radius 3").stderr
    shown = answer("regions show project ev-0002")
    assert {it["region"]: it["missing"] or it["pixels"] for it in shown["regions"]}.items() >= {
        ("mark", 144),
        ("head", "no tracked animal fits the box"),
    }
    assert (study.project / "regions" / "ev-0002.png").read_bytes().startswith(b"\x89PNG")
    assert cli("regions remove project head").exit_code == 0
    assert [it["name"] for it in answer("regions list project")["regions"]] == ["mark"]
    assert answer("run project --method regions --no-shapley")["results"][0]["baseline"] == "floor colour"
