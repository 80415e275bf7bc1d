"""`whybox report` and `whybox validate` with a plugin whose answers and steps are scripted."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

import whybox
from support import toy
from support.report_page import Page
from support.study import cli, refusal
from whybox.errors import Remedy, WhyboxError
from whybox.questions import Answer, Answerer, Citation, Detector, Number, Step, Support
from whybox.questions._shared_detections import RememberingModel
from whybox.registry import installed

KEYS = ("animal", "accuracy", "robustness", "behaviour", "errors")
OLD, NEW = (Detector(name, name, name * 16, {"conf_thresh": 0.25}) for name in ("old", "new"))
VALIDATE = "validate scene.png --model paint.toy --project study"


def offer(*answerers):
    plugin = SimpleNamespace(WHYBOX_API=1, whybox_answerers=whybox.hookimpl(lambda: list(answerers)))
    installed().register(plugin, "scripted")


def answering(**answers):
    """Gives the answers, which the test may then change."""
    whybox.init_project("study")
    offer(*(Answerer(key, lambda project, key=key: answers[key]) for key in answers))
    return answers


def saying(detector, sentence="It is good.", methods=(), citations=(), **more):
    support = Support(methods=methods, citations=citations)
    return Answer([detector], "source", [sentence], support=lambda progress: support, **more)


def states():
    return [question.state for question in whybox.five_questions("study").questions]


def test_without_plugins_the_report_says_what_to_install(study):
    whybox.init_project("study")
    assert cli("report study").exit_code == 0
    text = Page(study.root / "study" / "report.html").text
    assert states() == ["not_installed"] * 5
    assert all(f"needs the {name} plugin" in text for name in ("study", "evaluation", "behaviour"))
    with refusal("invalid_config", "needs the study plugin"):
        whybox.report("study", unit="video")


def test_an_unanswered_question_names_its_command(study):
    answering(robustness=[], accuracy=[saying(OLD)])
    (note,) = whybox.five_questions("study").questions[2].notes
    assert (note.remedy.action, states()[1:3]) == ("measure_robustness", ["answered", "unanswered"])
    assert "whybox robustness DIR" in Page(whybox.report("study").path).text


def test_a_result_that_is_out_of_date_gives_no_sentence_number_or_method(study):
    stale = saying(
        OLD, "It is splendid.", ["We counted."], numbers=[Number("Recall", 0.77)], out_of_date=["New labels."]
    )
    answers = answering(accuracy=[stale])
    written = whybox.report("study")
    for text in (Page(written.path).text, json.dumps(written.to_json())):
        assert "New labels." in text
        assert not any(words in text for words in ("splendid", "0.77", "We counted"))
    assert states()[1] == "out_of_date"
    answers["accuracy"].append(saying(replace(NEW, name="old")))  # new weights in the same file
    question = whybox.five_questions("study").questions[1]
    assert (question.state, question.notes) == ("answered", [])


def test_one_models_answer_is_not_taken_for_anothers(study):
    answering(animal=[saying(OLD), saying(replace(NEW, name="old"))], accuracy=[saying(NEW)])
    status = whybox.five_questions("study").to_json()
    assert status["models"] == ["old", "old (2)"]
    accuracy = status["questions"][1]
    assert (accuracy["state"], accuracy["answers"][0]["model"]) == ("partly", "old (2)")
    assert accuracy["notes"][0].startswith("There is no answer for old.")


def test_a_plugin_that_breaks_costs_only_its_own_question(study):
    whybox.init_project("study")
    offer(Answerer("animal", lambda project: [1 / 0]), Answerer("accuracy", lambda project: [saying(OLD)]))
    done = cli("report study")
    assert (done.exit_code, states()[:2]) == (1, ["failed", "answered"])
    assert "ZeroDivisionError" in Page(study.root / "study" / "report.html").text


def test_users_text_stays_text(study):
    nasty = "<script>--></style>`<i>`=1"
    answer = saying(replace(OLD, name=nasty), nasty, [nasty], numbers=[Number(nasty, 1)], limits=[nasty])
    answering(accuracy=[answer], errors=[saying(NEW)])
    page = Page(whybox.report("study").path)
    assert not page.tags & {"script", "i"} and page.text.count(nasty) >= 8
    assert whybox.list_reports("study")[0].models == [nasty, "new"]


def test_only_the_methods_that_are_named_are_cited_and_each_once(study):
    citations = [Citation("dowsing", "Rod 1900", "Rod A (1900). Dowsing."), Citation("tea", "Leaf 1901", "Leaf B.")]
    first = saying(OLD, methods=["We took 5 frames.", "We used dowsing and Holm's method."], citations=citations)
    second = saying(NEW, methods=["We took 7 frames.", "We used dowsing and Holm's method."], citations=citations)
    third = saying(NEW, methods=["More dowsing followed."], citations=citations)
    answering(accuracy=[first, second], errors=[third])
    written = whybox.report("study")
    assert written.methods.endswith(
        "The following was done for old. We took 5 frames. We used dowsing and Holm's method (Rod 1900; Holm 1979). "
        "We did the same for new, with these differences. We took 7 frames. "
        "The following was done for new. More dowsing followed."
    )
    assert [reference[:13] for reference in written.references] == ["Holm S (1979)", "Rod A (1900)."]


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (Number("", 0.9996, 0.9, 1, "percent"), "over 99.9% (95% interval 90.0% to 100.0%)"),
        (Number("", -0.0001, form="plain"), "0.00"),
        (Number("", 0.105, -0.02, 0.2, "points"), "+10.5 points (95% interval -2.0 to +20.0)"),
    ],
)
def test_numbers_in_words(number, text):
    assert number.text == text


def test_an_earlier_report_is_kept_with_its_name_and_known_to_be_out_of_date(study):
    answers = answering(accuracy=[saying(OLD, "It is poor.")])
    first = whybox.report("study").path.read_bytes()
    whybox.rename("study", "report.html", "submitted")
    assert whybox.report("study").kept is None
    answers["accuracy"][0] = saying(OLD, "It is good.")
    kept = whybox.report("study").kept
    assert kept.read_bytes() == first
    now = whybox.five_questions("study").fingerprint
    is_current = {it.path: it.fingerprint == now for it in whybox.list_reports("study")}
    assert is_current == {kept: False, kept.parent.parent / "report.html": True}
    names = {item.id: item.name for item in whybox.list_items("study", "report")}
    assert names == {"report.html": "report.html", f"reports/{kept.name}": "submitted"}


def test_a_file_that_is_replaced_by_force_is_kept_too(study):
    answering(accuracy=[saying(OLD)])
    (study.root / "study" / "report.html").write_text("my notes")
    with refusal("output_failed", "was changed"):
        whybox.report("study")
    assert whybox.report("study", force=True).kept.read_text() == "my notes"


class Lab:
    """Each question has one step, after which it is answered. The step of a question in `faults` raises that."""

    def __init__(self):
        self.done, self.faults, self.complete = {}, {}, True
        offer(*(Answerer(key, self.answers(key), self.steps(key)) for key in KEYS))

    def answers(self, key):
        return lambda project: [saying(self.done[key], complete=self.complete)] if key in self.done else []

    def steps(self, key):
        def work(inputs):
            if key in self.faults:
                raise self.faults[key]
            self.done[key] = Detector.loaded(inputs.project, inputs.models[0])

        return lambda inputs: [] if key in self.done else [Step(key, 10, lambda progress: work(inputs))]


def test_validate_goes_on_after_an_interruption_and_repeats_nothing(study):
    lab = Lab()
    lab.faults = {"robustness": KeyboardInterrupt()}
    stopped = cli(VALIDATE)
    assert (stopped.exit_code, list(lab.done)) == (130, ["animal", "accuracy"])
    assert "This takes 5 steps and about" in stopped.stderr
    lab.faults = {}
    done = cli(f"{VALIDATE} --json")
    assert (done.exit_code, json.loads(done.stdout)["steps"]) == (0, ["robustness", "behaviour", "errors"])
    assert whybox.validate("study").steps == []
    assert len(whybox.Project.open("study").models) == 1


@pytest.mark.parametrize(
    "fault", [WhyboxError("missing_data", "No luck.", Remedy("Try {--conf}.")), OSError("No luck")]
)
def test_a_failed_step_is_in_the_report_and_the_exit_status(study, fault):
    lab = Lab()
    lab.faults = {"accuracy": fault}
    assert cli(VALIDATE).exit_code == 1
    text = Page(study.root / "study" / "report.html").text
    assert "The step “accuracy” failed." in text and "No luck" in text
    assert list(lab.done) == ["animal", "robustness", "behaviour", "errors"]


def test_an_open_question_has_its_own_exit_status(study):
    Lab().complete = False
    assert cli(VALIDATE).exit_code == 3


def test_a_video_that_cannot_be_added_is_not_passed_over(study):
    Lab()
    toy.write_clip(study.root / "good.avi", [toy.scene()] * 2)
    (study.root / "bad.avi").write_text("no video")
    done = whybox.validate("study", ".", model="paint.toy")
    assert "bad.avi" in done.failures[0] and "bad.avi" in Page(done.report.path).text


@pytest.mark.parametrize(
    ("more", "words"), [("--labels nowhere", "nowhere"), ("--random-labels", "--labels"), ("--model no.toy", "no.toy")]
)
def test_a_mistake_is_refused_before_a_project_is_made(study, more, words):
    done = cli(f"{VALIDATE} {more}")
    assert done.exit_code in (1, 2) and words in done.stderr
    assert not (study.root / "study").exists()


def test_the_steps_share_detections_but_never_those_of_another_frame():
    seen = []

    def detect(frame):
        seen.append(int(frame[0, 0, 0]))
        return [(0, 0, 4, 4, frame[0, 0, 0] / 255, 0)]

    frames = [toy.scene() + shade for shade in range(4)]
    model = RememberingModel.of(whybox.load_model(detect, class_names=["a"]))
    model.detect(frames[1])
    list(model.detect_each(frames[:3]))
    scores = [round(255 * found[0].score) for found in model.detect_each(frames[::-1])]
    assert (scores, sorted(seen)) == ([103, 102, 101, 100], [100, 101, 102, 103])
