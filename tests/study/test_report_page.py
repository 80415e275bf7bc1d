"""`whybox report`: the verdicts on detectors whose cues are known, and the page."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import whybox
from support import toy, wings
from support.report_page import Page
from support.study import cli, refusal
from whybox_study import attach_background, report, stats
from whybox_study.reporting import methods, sentences
from whybox_study.reporting.evidence import evidence as sentences_of_evidence
from whybox_study.reporting.verdicts import judge


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    model = wings.detector(wing=0.5)
    study = wings.project(tmp_path_factory.mktemp("wings"), model, frames=1)
    return study, wings.regions(study, model, shapley=True), wings.occlusion(study, model, "context")


@pytest.fixture
def study(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "study")


def verdict(run, **options):
    result = stats(run.folder, run=run, **options)
    (found,) = judge(result)
    return found, sentences.headline(found, result), " ".join(sentences_of_evidence(found, result))


@pytest.mark.parametrize(
    ("weights", "code", "rests_on", "arena", "words"),
    [
        ({"wing": 0.5}, "box", ["wing"], "ruled_out", "on its box, including “wing”. This run does not show that"),
        ({"lamp": 0.5}, "arena", ["lamp"], "matters", "on the arena (“lamp”), as well as on its box."),
        ({"lamp": -0.2}, "arena", ["lamp"], "matters", "Hiding “lamp” raises the score by 0.20"),
        (
            {"rival": 0.5, "body": 0},
            "other_animals",
            ["other animals"],
            "ruled_out",
            "depends on what is in other boxes.",
        ),
        (
            {"lamp": 0.05},
            "box",
            ["rest of target"],
            "ruled_out",
            "“lamp”, the strip around the box or the rest of the arena changes the score by less than 0.1",
        ),
        (
            {"body": 0},
            "cannot_tell",
            [],
            "ruled_out",
            "each region in turn. None changed the mean score by as much as 0.1",
        ),
    ],
)
def test_the_verdict_names_the_cue(study, weights, code, rests_on, arena, words):
    found, headline, evidence = verdict(wings.regions(study, wings.detector(**weights)))
    assert (found.code, found.rests_on, found.arena) == (code, rests_on, arena)
    assert words in f"{headline} {evidence}"


@pytest.mark.parametrize(
    ("score", "code", "arena"),
    [
        (lambda corner, strip: 0.25 * corner, "arena", "matters"),
        (lambda corner, strip: 0.25 * (corner or strip), "box", "undecided"),
        (lambda corner, strip: 0.25 * (corner == strip), "box", "undecided"),
        (lambda corner, strip: 0.5 * (corner == strip), "arena", "matters"),
    ],
    ids=["an unnamed cue", "only a blank frame upsets it", "only a seam upsets it", "more than the animal"],
)
def test_painting_over_the_arena_is_not_enough_to_blame_it(study, score, code, arena):
    def detect(frame):
        corner, strip = (frame[place].std() > 0 for place in (np.s_[56:, 40:50], np.s_[28:36, 36:39]))
        return [(*wings.BOX, 0.25 + score(corner, strip) + 0.25 * (frame[wings.BODY] == toy.GREEN).all())]

    found, _, evidence = verdict(wings.regions(study, whybox.load_model(detect, class_names=[wings.NAME], conf=0.1)))
    assert (found.code, found.arena) == (code, arena)
    assert code != "arena" or "Hiding only its bare floor, without any spots, " in evidence


def test_absence_takes_an_interval_that_excludes_a_relevant_change(made):
    """The wing costs 0.44, with an interval up to 0.50."""
    statuses = [verdict(made[1], relevant=size)[0].findings[0].status for size in (0.4, 0.47, 0.52)]
    assert statuses == ["lowers", "unclear", "no_effect"]


def test_a_score_that_cannot_fall_by_a_relevant_change_clears_nothing(study):
    """The lamp gives three quarters of the score."""
    model = whybox.load_model(lambda frame: [(*wings.BOX, 0.02 + 0.06 * (frame[wings.LAMP].min() > 200))], conf=0.01)
    run = wings.regions(study, model)
    assert (verdict(run)[0].arena, verdict(run, relevant=0.02)[0].arena) == ("undecided", "matters")
    assert "Lower --relevant" in stats(study, run=run).warnings[-1]


def test_too_few_animals_give_no_verdict(study):
    found, headline, evidence = verdict(wings.regions(study, wings.detector(lamp=0.5), limit=4))
    assert (found.code, found.reason, found.arena) == ("cannot_tell", "too_few", "undecided")
    assert "too few videos" in headline and "95%" not in evidence


def test_a_map_clears_only_the_arena_that_it_covers(study):
    model = wings.detector(wing=0.25, lamp=0.25)
    near, whole = (verdict(wings.occlusion(study, model, region))[0] for region in ("context", "full"))
    assert (near.code, near.reason, whole.code) == ("cannot_tell", "arena_not_measured", "outside_box")


def needs_the_lamp(frame):
    return [(*wings.BOX, 0.25 + 0.5 * (frame[wings.BODY] == toy.GREEN).all())] if frame[wings.LAMP].min() > 200 else []


def test_a_cue_without_which_the_target_is_lost_is_not_cleared(study):
    """Those edits have no score, and all that have one say that the arena is idle."""
    model = whybox.load_model(needs_the_lamp, class_names=[wings.NAME], conf=0.1)
    found, _, evidence = verdict(wings.regions(study, model, lost_as_zero=False))
    assert (found.code, found.rests_on) == ("arena", ["lamp"])
    assert "Hiding “lamp” makes the detection disappear in 100% of the events" in evidence
    assert verdict(wings.occlusion(study, model))[0].code == "outside_box"


@pytest.mark.parametrize(
    ("weights", "code", "arena"),
    [({"lamp": -0.2}, "outside_box", "matters"), ({"rival": 0.5}, "other_animals", "ruled_out")],
    ids=["a mark that holds the score down", "an animal that is no event"],
)
def test_what_a_map_finds_beyond_the_box(study, weights, code, arena):
    found = verdict(wings.occlusion(study, wings.detector(**weights)))[0]
    assert (found.code, found.arena) == (code, arena)


def test_the_empty_arena_as_a_fill_cannot_clear_the_arena(study, tmp_path):
    empty = wings.scene(0, 0)
    empty[24:40, 16:32] = empty[wings.RIVAL] = 100
    attach_background(study, toy.write_image(tmp_path / "empty.png", empty))
    keys = {"patch_size": 8, "stride": 8, "region": "full", "previews": False, "baseline": "background"}
    found, headline, _ = verdict(whybox.run(study, model=wings.detector(wing=0.25, lamp=0.25), **keys))
    assert (found.code, found.arena) == ("box", "undecided")
    assert "cannot test the arena" in headline


def test_gradients_give_no_verdict_even_with_a_change_of_the_score(tmp_path):
    """Integrated gradients have a `delta_score`, and values per pixel that are all far below a relevant change."""

    class Spread(whybox.Explainer):
        name, description, settings = "spread", "an even share of the score", whybox.MethodSettings

        def explain(self, subject, settings):
            even = np.full(subject.frame.shape[:2], 1e-4, np.float32)
            return whybox.Result(arrays={"even": even}, map="even", columns={"delta_score": 0.6})

    registry = toy.registry()
    registry.register(SimpleNamespace(WHYBOX_API=1, whybox_explainers=whybox.hookimpl(lambda: [Spread()])), "spread")
    model = whybox.load_model(needs_the_lamp, class_names=[wings.NAME], conf=0.1, registry=registry)
    run = whybox.run(wings.project(tmp_path, model, frames=1), model=model, method="spread", previews=False)
    found = verdict(run)[0]
    assert (found.reason, found.arena) == ("not_measured", "undecided")


@pytest.mark.parametrize(
    ("cue", "worst", "words"),
    [
        (lambda floor: 0, None, "None changed the mean score by as much as 0.1."),
        (lambda floor: min(floor.mean() - 100, 0) / 120, "darker", "may use the light or the floor's colour."),
        (lambda floor: min(floor[2] - floor[0], 0) / 240, "bluer", "may use the light or the floor's colour."),
    ],
    ids=["none", "brightness", "colour"],
)
def test_a_cue_in_the_floors_own_colour_is_found_by_the_light(study, cue, worst, words):
    def detect(frame):
        body = np.ptp(frame[wings.BODY].mean(axis=(0, 1))) > 128
        return [(*wings.BOX, 0.4 + 0.25 * body + cue(frame[48:, :48].mean(axis=(0, 1))))]

    found, headline, evidence = verdict(wings.regions(study, whybox.load_model(detect, class_names=["a"], conf=0.1)))
    assert (found.arena, headline.endswith(words)) == ("ruled_out", True)
    assert found.light.status == ("lowers" if worst else "no_effect")
    assert not worst or f"{worst} by 24 of 255 grey levels lowers the score by 0.20" in evidence


def test_a_second_model_gets_its_own_verdict(made, study):
    lamp = wings.regions(study, wings.detector(lamp=0.5))
    text = Page(report(study, run=made[1].run_id, compare=lamp.run_id).path).text
    assert "The score depends on the arena (“lamp”)" in text and "lamp 6 paired -0.50" in text


def change_model(study, run, **facts):
    path = study / "runs" / run.run_id / "manifest.json"
    manifest = toy.read_json(path)
    manifest["model"].update(facts)
    path.write_text(json.dumps(manifest), "utf-8")


@pytest.mark.parametrize("facts", [{"imgsz": 1280}, {"tile": [64, 64], "tile_overlap": 0.2}])
def test_a_run_of_the_same_weights_at_another_size_or_on_tiles_is_of_another_model(made, study, facts):
    _, regions, occlusion = made
    change_model(study, occlusion, **facts)
    answers = whybox.five_questions(study).questions[0].answers
    assert [answer.source for answer in answers] == [regions.run_id, occlusion.run_id]
    assert answers[0].detectors[0].name != answers[1].detectors[0].name


def test_the_methods_name_the_size_the_cap_the_tiles_and_the_adapters_options(made, study):
    lamp = wings.regions(study, wings.detector(lamp=0.5))
    change_model(study, made[1], input_size=1280, max_det=1000, adapter_option={"head": "fine"})
    change_model(study, lamp, input_size=[320, 320], max_det=5, tile=[480, 640], tile_overlap=0.1)
    text = report(study, run=made[1].run_id, compare=lamp.run_id).methods
    assert "suppression at" not in text  # a function does its own
    assert "the order BGR; input size 1280 px; at most 1,000 detections in a frame; head fine)" in text
    assert "; input size 320×320 px; at most 5 detections in a tile; run on the whole frame and on " in text
    assert "tiles of 640×480 px that overlap by 10%; boxes merged as in SAHI; Akyon et al. 2022)" in text


def test_the_methods_say_how_deep_frames_were_scaled(made, study):
    assert "scaled linearly" not in " ".join(methods.sentences([stats(study)]))
    path = study / "runs" / made[1].run_id / "manifest.json"
    manifest = toy.read_json(path)
    manifest["inputs"][0]["levels"] = [100, 3000]
    path.write_text(json.dumps(manifest), "utf-8")
    assert "pixel values from 100 to 3000 were scaled linearly" in " ".join(
        methods.sentences([stats(study, run=made[1].run_id)])
    )


def write_check(study, run, **changes):
    folder = study / "checks" / run.run_id
    toy.write_image(folder / "curves.png", wings.scene(0, 0))
    toy.write_image(study / "private.png", wings.scene(1, 0))
    checks = [{"name": "random", "title": "Better than <i>chance", "outcome": "failed", "text": "It is not."}]
    plots = [{"file": "curves.png", "title": "Curves"}, {"file": "../../private.png", "title": "Elsewhere"}]
    facts = {"kind": "whybox_check", "version": 1, "run_id": run.run_id, "summary": "No better than chance."}
    (folder / "check.json").write_text(json.dumps({**facts, "checks": checks, "plots": plots, **changes}))


def test_the_page_is_whole_and_keeps_names_as_text(made, study):
    standing = whybox.Standing(whybox.Run.open(study, made[2].run_id))
    write_check(study, made[2], made_from=standing.made_from(animals=False))
    answer = json.loads(cli("report --json --seed 7", study).stdout)
    page = Page(study / "report.html")
    assert answer["runs"] == [made[1].run_id, made[2].run_id]
    assert [(it["class_name"], it["code"]) for it in answer["verdicts"]] == [(wings.NAME, "box")]
    assert not page.tags & {"i", "script", "link"}
    assert all(
        link.startswith(("#", "data:image/png;base64,iVBOR", "data:image/jpeg;base64,/9j/")) for link in page.links
    )
    assert sum(link.startswith("data:") for link in page.links) >= 6
    for words in (
        wings.NAME,
        answer["verdicts"][0]["text"],
        answer["methods"],
        "Better than <i>chance failed",
        "Curves",
    ):
        assert words in page.text
    assert "Elsewhere" not in page.text and "Not shown" not in page.text and str(made[0].parent) not in page.text
    assert any("failed “Better than <i>chance”" in text for text in answer["warnings"])
    for fact in (
        "6 events of 6 videos",
        "seed 7",
        "filled with the colour of the floor",
        f"whybox {made[1].manifest['software']['whybox']}",
    ):
        assert fact in answer["methods"]


def test_it_works_without_the_videos_and_keeps_an_edited_report(made, study):
    with whybox.Project.editing(study) as project:
        for source_id in project.sources:
            project.update(source_id, path=str(study / "gone" / f"{source_id}.avi"))
    write_check(study, made[1], checks="none")
    done = report(study, run=made[1].run_id)
    assert done.verdicts[0].code == "box"
    assert any("check.json is damaged" in text for text in done.warnings)
    assert "Not shown: pictures of frames" in Page(done.path).text and str(study) not in Page(done.path).text
    assert report(study, run=made[1].run_id).replaced
    done.path.write_bytes(done.path.read_bytes().replace(b"in brief", b"My verdict"))
    with refusal("output_failed", "report.html was changed"):
        report(study)
    assert "My verdict" in Page(done.path).text
