"""`whybox check` on a detector whose evidence is known: honest methods pass, and impostors do not."""

import json
import re
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import whybox
import whybox_saliency
from support import marked_network as marks
from support import toy
from support.study import cli, refusal
from whybox.errors import Message, Remedy
from whybox.registry import Registry, installed
from whybox.scrambling import explain_scrambled
from whybox_saliency.checking import api, plots, verdicts
from whybox_saliency.checking import measurements as measuring
from whybox_saliency.checking.comparisons import Agreement, rank_correlation, sample
from whybox_saliency.checking.measurements import Measured
from whybox_saliency.faithfulness import Curves

PATCHES = {"patch_size": 16, "stride": 16, "region": "box"}
RUNS = {
    "hirescam": {"method": "hirescam"},
    "edges": {"method": "edges"},
    "blank": {"method": "blank"},
    "black": {**PATCHES, "baseline_value": 0},
    "blur": {**PATCHES, "baseline": "blur", "baseline_sigma": 30},
}


@pytest.fixture(scope="module", autouse=True)
def toys_installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Registry, "discover", marks.registry)
        installed.cache_clear()
        installed()
    yield
    installed.cache_clear()


def start(folder, model, count=5):
    """A project with an event on each of some frames, explained by the edge detector."""
    for number in range(count):
        frame = marks.scene(number % 4)[0]
        frame[100, number] = 0
        image = toy.write_image(folder / f"{number}.png", frame)
        whybox.explain_source(model, image, folder / "p", method="edges", detection=0, previews=False)
    return folder / "p"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return marks.load(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def project(model, tmp_path_factory):
    return start(tmp_path_factory.mktemp("check"), model)


@pytest.fixture(scope="module")
def runs(project):
    return {name: whybox.run(project, previews=False, **settings) for name, settings in RUNS.items()}


@pytest.fixture
def unplotted(monkeypatch):
    monkeypatch.setattr(api, "plots", lambda *_: [])


@pytest.fixture(scope="module")
def checks(project, runs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "plots", lambda *_: [])
        done = {each.document["run_id"]: each for each in whybox_saliency.check(project, scramble=2)}
    assert done.keys() == {run.run_id for run in runs.values()}, "the newest run of each method and settings"
    return {name: done[run.run_id] for name, run in runs.items()}


@pytest.mark.parametrize("name", ["hirescam", "black", "blur"])
def test_an_honest_method_passes(checks, name):
    assert checks[name].verdict == "faithful"
    assert {checks[name].outcomes[each] for each in ("random", "centre", "pointing", "others")} == {"passed"}


def test_an_edge_detector_fails(checks):
    assert checks["edges"].verdict in ("ignores_the_model", "no_better_than_chance")
    assert {checks["edges"].outcomes[each] for each in ("centre", "scrambling", "others")} == {"failed"}
    assert checks["hirescam"].outcomes["scrambling"] == "passed"


def test_a_flat_map_is_undefined_and_no_pass(checks):
    assert {checks["blank"].outcomes[each] for each in ("scrambling", "pointing")} == {"undefined"}
    assert checks["blank"].verdict == "no_better_than_chance"
    assert "passed" not in checks["blank"].outcomes.values()


def test_a_map_is_judged_under_another_fill_than_its_own(checks):
    assert [checks[name].document["fills"] for name in ("black", "blur")] == [["blur"], ["mean"]]


def test_agreement_between_methods_and_between_baselines(checks):
    found = {each["name"]: each for each in checks["black"].document["checks"]}
    assert [each["label"] for each in found["other_settings"]["figures"]["runs"]] == [
        "occlusion (baseline blur, baseline sigma 30.0)"
    ]
    assert [each["label"] for each in found["other_methods"]["figures"]["runs"]] == ["hirescam", "edges"]
    assert (found["other_settings"]["outcome"], found["other_methods"]["outcome"]) == ("passed", "passed")
    assert checks["edges"].outcomes["other_methods"] == "failed"
    assert checks["hirescam"].outcomes["other_settings"] == "not_applicable"


def test_agreement_on_two_events_is_no_pass(project, runs):
    done = cli("check", project, "--run", runs["black"].run_id, "--limit", 2, "--scramble", 1, "--json")
    assert '"outcome": "passed"' in done.stdout
    found = re.findall(r'"name": "other_(?:methods|settings)".*?"outcome": "(\w+)"', done.stdout, re.DOTALL)
    assert found == ["undefined", "undefined"]


def test_a_setting_that_one_method_has_on_can_be_turned_off():
    assert "--no-include-ambiguous" in cli("run", "--help").stdout


def test_the_command_and_its_files(project, runs):
    run_id = runs["hirescam"].run_id
    done = cli("check", project, "--run", run_id, "--limit", 2, "--scramble", 1, "--json")
    assert done.exit_code == 0, done.output
    (answer,) = json.loads(done.stdout)["runs"]
    folder = project / "checks" / run_id
    stored = toy.read_json(folder / "check.json")
    assert answer == {**stored, "folder": str(folder)}
    facts = [stored[key] for key in ("kind", "version", "run_id", "method", "events", "verdict")]
    assert facts == ["whybox_check", 1, run_id, "hirescam", 2, "too_few_events"]
    assert len(stored["plots"]) == 4
    assert all(cv2.imread(str(folder / plot["file"])).std() > 0 for plot in stored["plots"])
    rows = toy.read_rows(folder / "events.csv")
    assert sorted(bool(row["scrambled_100"] or row["scrambled_10"]) for row in rows) == [False, True]
    assert stored["checks"][0]["figures"]["map"] == pytest.approx(np.mean([float(r["map_faithfulness"]) for r in rows]))


def test_stored_advice_keeps_its_remedy(project, runs, unplotted):
    (done,) = whybox_saliency.check(project, runs["hirescam"].run_id, limit=1, scramble=0)
    stored = toy.read_json(done.folder / "check.json")
    parts = {each["message"]: Message(each["cause"], Remedy.from_json(each["remedy"])) for each in stored["remedies"]}
    sentences = [stored["summary"], *(finding["text"] for finding in stored["checks"])]
    assert list(parts) == list(parts.values()) == [text for text in sentences if "--" in text]
    actions = [message.remedy.action for message in parts.values()]
    assert actions == ["check_more_events", "check_again", "run_other_settings"]
    assert not any("--" in message.cause for message in parts.values())


def test_a_second_check_leaves_no_old_plot_and_reports_its_progress(project, runs, unplotted):
    run_id, seen = runs["edges"].run_id, []
    (project / "checks" / run_id).mkdir(parents=True, exist_ok=True)
    (project / "checks" / run_id / "scrambling.png").touch()
    (done,) = whybox_saliency.check(project, run_id, limit=1, scramble=0, progress=lambda *step: seen.append(step))
    assert sorted(path.name for path in done.folder.iterdir()) == ["check.json", "events.csv"]
    assert done.outcomes["scrambling"] == "not_applicable"
    assert seen == [("runs", 0, 1), ("events", 0, 1), ("events", 1, 1), ("runs", 1, 1)]


def test_a_black_box_is_checked_by_redetection(model, tmp_path, unplotted):
    def find(frame):
        return [(0, 0, 64, 64, 0.3 + (frame[:64, :64, 2] - frame[:64, :64, 0].astype(int) > 99).sum() / 400)]

    def checked(name, box):
        run = whybox.run(tmp_path / "p", model=box, previews=False, **RUNS[name])
        return whybox_saliency.check(tmp_path / "p", run.run_id, model=box)[0]

    box, strict = (whybox.load_model(find, registry=model.registry, conf=conf) for conf in (0.25, 0.5))
    start(tmp_path, box)
    occlusion = checked("black", box)
    assert (occlusion.verdict, occlusion.outcomes["scrambling"]) == ("faithful", "not_applicable")
    assert "could not be tested" in occlusion.summary
    assert checked("edges", box).verdict in ("no_better_than_chance", "no_better_than_a_blob")
    assert "In 5 events the map has holes" in checked("black", strict).document["checks"][0]["text"]


def test_the_target_is_followed_and_verified_as_in_the_run(model, tmp_path, unplotted):
    def twins(frame):
        score = 0.3 + (frame[:64, :64, 2] - frame[:64, :64, 0].astype(int) > 99).sum() / 400
        right = 64 if np.array_equal(frame, scene) else 26  # any edit leaves it an IoU of 0.4
        return [(0, 0, right, 64, score), (0, 0, right - 2, 64, score - 0.01)]

    scene, box = marks.scene()[0], whybox.load_model(twins, registry=model.registry)
    box.adapter.reference = lambda: whybox.Reference("another detector", lambda frame: [])
    image, following = toy.write_image(tmp_path / "a.png", scene), {"iou_threshold": 0.3, "include_ambiguous": True}
    whybox.explain_source(box, image, tmp_path / "p", detection=0, verify=False, **following, **RUNS["black"])
    (done,) = whybox_saliency.check(tmp_path / "p", model=box)
    assert done.document["checks"][0]["figures"]["map"] > 0.5


@pytest.mark.parametrize("code", ["score_mismatch", "invalid_config"])
def test_a_scrambled_network_that_gives_no_map_costs_no_event(project, runs, unplotted, monkeypatch, code):
    def refuse(*_, **__):
        raise whybox.WhyboxError(code, "Its logit is under 0, or its passes differ.")

    monkeypatch.setattr(measuring, "explain_scrambled", refuse)
    (done,) = whybox_saliency.check(project, runs["hirescam"].run_id, limit=1)
    assert (done.document["errors"], done.outcomes["scrambling"]) == ([], "undefined")


def test_a_look_at_one_frame_does_not_displace_a_whole_run(model, tmp_path, unplotted):
    project = start(tmp_path, model)
    whole = whybox.run(project, method="edges", previews=False, score="cls_logit")
    whybox.explain_source(model, tmp_path / "0.png", project, method="edges", previews=False, score="cls_logit")
    done = {each.document["run_id"]: each for each in whybox_saliency.check(project, limit=1, scramble=0)}
    assert len(done) == 2
    assert "are of cls_logit, but are judged by the confidence" in done[whole.run_id].summary


def test_what_cannot_be_checked_is_an_error_and_no_verdict(model, tmp_path, unplotted):
    project = start(tmp_path, model, 2)
    good, bad = (whybox.run(project, method=method, previews=False) for method in ("edges", "blank"))
    next((good.folder / "maps").iterdir()).write_bytes(b"damaged")
    shutil.rmtree(bad.folder / "maps")
    done = cli("check", project, "--scramble", 0)
    assert done.exit_code == 1
    assert "edges: 1 of 2 events" in done.stdout
    assert "For one, use `whybox run`" in " ".join(done.stdout.split())
    assert done.stderr.count("[missing_data]") == 2
    assert [path.name for path in (project / "checks").iterdir()] == [good.run_id]
    with refusal("missing_data", "Cannot read"):
        whybox_saliency.check(project, bad.run_id)


def test_bad_requests(project, tmp_path):
    whybox.init_project(tmp_path / "empty")
    for arguments, options, code, cause in (
        ([tmp_path], {}, "missing_data", "not a project"),
        ([tmp_path / "empty"], {}, "missing_data", "no run with maps"),
        ([project, "nonesuch"], {}, "missing_data", "no run nonesuch"),
        ([project], {"limit": 0}, "invalid_config", "limit"),
        ([project], {"limits": 3}, "invalid_config", "no such setting"),
    ):
        with refusal(code, cause):
            whybox_saliency.check(*arguments, **options)


def test_scrambling_leaves_the_model_and_its_engine_as_they_were(model):
    frame = marks.scene()[0]
    target = model.detect(frame)[0]
    weights = {name: value.clone() for name, value in model.adapter.trunk.state_dict().items()}
    before = whybox.explain(model, frame, target, **PATCHES)
    fast, plain = (
        explain_scrambled(model, frame, target, "occlusion", {**PATCHES, "engine": engine}, share=1)
        for engine in ("auto", "full")
    )
    assert fast.engine["used"] == "incremental"
    np.testing.assert_allclose(fast.map, plain.map, atol=1e-4)
    assert not np.allclose(fast.map, before.map, atol=0.01, equal_nan=True)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        explain_scrambled(model, frame, target, "smoothgrad", {}, share=1, progress=stop)
    assert all(value.equal(weights[name]) for name, value in model.adapter.trunk.state_dict().items())
    after = whybox.explain(model, frame, target, **PATCHES)
    assert after.engine["used"] == "incremental"
    np.testing.assert_array_equal(after.map, before.map)


def test_the_audit_counts_where_only_some_scorers_have_an_engine(model, monkeypatch):
    engine, frame = model.adapter.engine, marks.scene()[0]
    monkeypatch.setattr(model.adapter, "engine", lambda on, question: None if question.rivals else engine(on, question))
    subject = whybox.Subject(model, frame, model.detect(frame)[0], whybox.PerturbationSettings(), fast=True)
    for scorer in (subject.scorer, subject.scorer_on()):
        scorer([subject.hide((0, 0, 8, 8))])
    assert subject.audit().items() >= {"used": "incremental", "audited": 1}.items()


def events_with(ours, centre=0.5, random=-0.5):
    def curves(value):
        return Curves(np.full(2, max(0, -value)), np.full(2, max(0, value)))

    return [Measured("", "blur", {"map": curves(v), "centre": curves(centre), "random": curves(random)}) for v in ours]


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        ([0.6, 0.7, 0.6, 0.7, 0.65], "faithful"),
        ([0.9] * 4, "too_few_events"),
        ([0.2, 0.9, 0.4, 0.9, 0.5], "too_few_events"),
        ([0.505] * 5, "no_better_than_a_blob"),
        ([0.3, 0.4, 0.3, 0.2, 0.3], "no_better_than_a_blob"),
        ([-0.5, -0.6, -0.4, -0.5, -0.5], "no_better_than_chance"),
    ],
)
def test_the_verdict_follows_the_leads(ours, expected):
    events = events_with(ours)
    assert verdicts.verdict(verdicts.findings(events, None, []), events)[0] == expected


@pytest.mark.parametrize(("ours", "useless"), [(-0.84, True), (0.65, False)])
def test_a_map_that_is_nearer_to_chance_than_to_the_blob_is_not_praised(ours, useless):
    events = events_with([ours] * 5, centre=0.71, random=-0.96)
    verdict, summary = verdicts.verdict(verdicts.findings(events, None, []), events)
    assert (verdict, "Do not draw conclusions" in summary) == ("no_better_than_a_blob", useless)


def test_the_interval_is_that_of_a_paired_t_test():
    from scipy.stats import ttest_rel

    ours = [0.6, 0.7, 0.6, 0.9, 0.65]
    found = verdicts.findings(events_with(ours), None, [])[1]
    assert found.figures["interval"] == pytest.approx(tuple(ttest_rel(ours, [0.5] * 5).confidence_interval()))


def test_a_map_that_ignores_the_weights_or_cannot_be_judged_is_not_faithful():
    events = events_with([0.9] * 5)
    for scrambled, expected in (([1, 1, 0.95], "ignores_the_model"), ([0.9, 0.5, 0.1], "faithful")):
        events[0].scrambled = scrambled
        assert verdicts.verdict(verdicts.findings(events, None, []), events)[0] == expected
    events[0].scrambled = [1, 1, 0.95]
    assert verdicts.verdict(verdicts.findings(events[:1], None, []), events[:1])[0] == "too_few_events"
    unhidden = [Measured("")] * 5
    assert verdicts.verdict(verdicts.findings(unhidden, None, []), unhidden)[0] == "undefined"


def test_samples_are_seeded_and_shared_between_runs():
    events = [f"ev-{number:04}" for number in range(200)]
    drawn = sample(events, 20, 0)
    assert len(drawn) == 20
    assert drawn != sample(events, 20, 1)
    assert set(drawn) & set(events[::2]) <= set(sample(events[::2], 20, 0))


def test_likeness_is_spearmans_where_both_maps_are_defined():
    assert rank_correlation(np.array([1, 2, 30, 4, np.nan]), np.array([1, 2, 3, 4, 0.0])) == pytest.approx(0.8)
    assert np.isnan(rank_correlation(np.ones(4), np.arange(4.0)))


@pytest.mark.parametrize("margin", [2, 200])
def test_a_plateau_points_at_the_box_if_most_of_it_is_there(model, margin):
    frame = marks.scene(0)[0]
    target, values, outcomes = model.detect(frame)[0], np.zeros(frame.shape[:2], np.float32), set()
    x1, y1, x2, y2 = map(round, target.box)
    values[max(y1 - margin, 1) : y2 + margin, max(x1 - margin, 1) : x2 + margin] = 1
    for seed in range(20):
        found = Measured("ev-0001")
        measurer = SimpleNamespace(_seed=seed, _visit=SimpleNamespace(model=model))
        measuring.Measurer._add_pointing(measurer, found, frame, target, values)
        outcomes.add(found.peak_in_box)
    assert outcomes == {margin == 2}


@pytest.mark.filterwarnings("error:Glyph")
def test_a_plot_draws_any_name_without_empty_boxes_or_formulas():
    name = "求愛 \ue000 $x^$"
    ((file, content),) = plots.plots(name, [], [Agreement("run", name, True, 3, 0.7)])
    assert file == "agreement.png" and cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR).std() > 0
