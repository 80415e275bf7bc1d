"""`validate` with whybox's own plugins, on detectors whose errors can be counted by hand."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

import whybox
from support import spots, toy
from support.report_page import Page
from whybox.questions import Support

evaluation = pytest.importorskip("whybox_evaluation")
pytest.importorskip("whybox_behaviour")

BLUE = "<i>blue"


def detector(name, detect):
    """The function gets a hash, as weights have."""
    model = whybox.load_model(detect, class_names=["red", BLUE])
    model.name, model.sha256 = name, name[0] * 64
    return model


def both():
    return detector("both", spots.brittle)


def only_red(frame):
    return [box for box in spots.perfect(frame) if box[-1] == 0]


def write_study(root):
    """6 videos of 4 frames with a red and a blue animal. The labels lack the blue one on each first frame."""
    spots.write_videos(root / "videos", root / "labels", frames=4)
    for path in (root / "labels").glob("*_0.txt"):
        path.write_text(path.read_text().splitlines()[0])
    return SimpleNamespace(root=root, project=root / "study", videos=root / "videos", labels=root / "labels")


@pytest.fixture(scope="module", autouse=True)
def quick():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("whybox.study.lookup._EVENTS_OF_A_CLASS", 6)
        patch.setattr("whybox_evaluation.answers.robustness._CHANGES", {"brightness": (0.5, 0.8)})
        yield


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("whybox.questions._report._support", lambda *arguments: Support())
    monkeypatch.setattr("whybox_evaluation.robustness.page.drawings", lambda result: [])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    lab = write_study(tmp_path_factory.mktemp("validate"))
    lab.done = whybox.validate(lab.project, lab.videos, model=both(), labels=lab.labels, random_labels=True)
    return lab


@pytest.fixture
def lab(made, tmp_path, no_figures):
    """The tests may change any file. All are put back."""
    shutil.copytree(made.root, tmp_path / "before")
    yield made
    shutil.rmtree(made.root)
    shutil.copytree(tmp_path / "before", made.root)


def numbers(question):
    return {number.label: round(number.value, 3) for number in question.answers[0].numbers}


def states(lab):
    return [question.state for question in whybox.five_questions(lab.project).questions]


def test_the_five_answers_are_those_that_were_counted_by_hand(made):
    assert made.done.failures == []
    animal, accuracy, robustness, behaviour, errors = made.done.report.status.questions
    assert made.done.report.status.to_json()["models"] == [animal.answers[0].detectors[0].name]
    assert numbers(animal)["Boxes with no animal (red)"] == 0
    assert "found 100.0% of the labelled boxes, and 87.5% of its" in accuracy.answers[0].sentences[0]
    assert robustness.answers[0].sentences[0] == "The detector failed under 1 of 1 kind of change: brightness."
    assert numbers(robustness)["Lowest precision (brightness, 0.5 times)"] == round(42 / (48 + 72), 3)
    assert f"in “{BLUE}” is 25.0 percentage points too high" in behaviour.answers[0].sentences[0]
    assert "No clear error was found in the share of time in “red”" in behaviour.answers[0].sentences[0]
    assert "6 false detections and 0 misses. The most common error (6 times) is a box on no label" in str(errors)
    assert numbers(errors)[f"Detections that were false ({BLUE})"] == 0.25


def test_the_page_has_a_figure_for_each_question_and_cites_what_was_used(made):
    report = made.done.report
    page = Page(report.path)
    sections = report.path.read_text("utf-8").split('<section class="question">')[1:]
    assert [section.partition("</section>")[0].count("<img") > 0 for section in sections] == [True] * 5
    assert not page.tags & {"i", "script", "link"} and all(link.startswith(("#", "data:")) for link in page.links)
    assert str(made.root) not in page.text and report.methods in page.text
    assert "Intersection over union" in page.text and page.text.endswith(report.references[-1])
    authors = [reference.split()[0] for reference in report.references]
    assert {"Bolya", "Everingham", "Zeiler"} <= set(authors)
    assert not {"Angelopoulos", "Bland", "Cohen", "Ohlsson", "Newcombe", "Selvaraju", "Akyon"} & set(authors)
    assert all(author in report.methods for author in authors)
    assert "all 24 frames were checked, so no estimate was needed" in report.methods
    assert "rest of arena" in page.text and not {"background", "surround"} & set(page.text.split())


def test_the_status_draws_nothing_and_loads_no_network(made):
    code = "import sys, whybox; print(len(whybox.five_questions(sys.argv[1]).detectors), *sys.modules)"
    count, *modules = subprocess.check_output([sys.executable, "-c", code, made.project], text=True).split()
    assert count == "1" and not {"torch", "matplotlib"} & set(modules)


def test_only_what_is_out_of_date_is_done_again(lab, monkeypatch):
    monkeypatch.delattr("whybox.questions._validate.add_files")  # the project has these videos

    def again():
        return whybox.validate(lab.project, lab.videos, model=both(), labels=lab.labels, random_labels=True)

    assert again().steps == []
    (lab.labels / "fly0_1.txt").write_text((lab.labels / "fly0_1.txt").read_text().splitlines()[0])
    assert states(lab)[1:] == ["out_of_date"] * 4
    done = again()
    assert not any(step.startswith("Drawing") for step in done.steps)
    assert numbers(done.report.status.questions[1])["Detections that were correct (precision)"] == round(41 / 48, 3)
    assert all(len(question.answers) == 1 and not question.notes for question in done.report.status.questions)


def test_a_stopped_run_is_finished_and_labels_correct_nothing_without_the_users_word(tmp_path, no_figures):
    def stop(what, done, total):
        if what == "events" and done == 5:
            raise KeyboardInterrupt

    lab = write_study(tmp_path)
    said = []
    with pytest.raises(KeyboardInterrupt):
        whybox.validate(lab.project, lab.videos, model=both(), labels=lab.labels, progress=stop, tell=said.append)
    assert "start it again" in said[-1] and "--resume" not in said[-1]
    assert states(lab)[0] == "partly"
    done = whybox.validate(lab.project, lab.videos, model=both(), labels=lab.labels)
    (run,) = whybox.Run.all(lab.project)
    assert run.ok and len(run.results) == 12 and not done.steps[0].startswith("Drawing")
    (times,) = done.report.status.questions[3].answers
    assert 4 in done.unanswered and not done.failures
    assert times.sentences[0] == "The times were measured, but their error is not known."


def test_a_stopped_run_that_cannot_be_finished_is_begun_again(tmp_path, no_figures, monkeypatch):
    def stop(what, done, total):
        if what == "events" and done == 1:
            raise KeyboardInterrupt

    videos = spots.write_videos(tmp_path / "videos", videos=1, frames=4)
    with pytest.raises(KeyboardInterrupt):
        whybox.validate(tmp_path / "study", videos, model=both(), progress=stop)
    monkeypatch.setattr("whybox._runner.runner.Runner._changed_project_data", lambda *given: ["new regions"])
    assert not whybox.validate(tmp_path / "study", videos, model=both()).failures
    assert [run.ok for run in whybox.Run.all(tmp_path / "study")].count(True) == 1


def test_a_video_that_was_replaced_and_one_that_was_removed_leave_no_question_out_of_date(lab):
    toy.write_clip(lab.videos / "fly0.avi", [spots.scene((0, number))[0] for number in range(5)])
    whybox.add_files(lab.project, lab.videos)
    whybox.remove(lab.project, "src-006")
    assert states(lab) == ["out_of_date"] * 5
    done = whybox.validate(lab.project, model=both(), labels=lab.labels, random_labels=True)
    assert done.failures == []
    animal, *others = states(lab)
    assert animal in ("answered", "partly")  # five videos of four frames may be too few for a verdict on each class
    assert others == ["answered"] * 4
    assert "20 labelled images of 5 videos" in done.report.status.questions[1].answers[0].sentences[0]


def test_a_scoring_that_is_given_later_without_the_labels_is_shown_too(lab):
    rows = [f"fly{n}.avi,red,0,0.16" for n in range(6)]
    (scoring := lab.root / "scoring.csv").write_text("\n".join(["video,behaviour,start,stop", *rows]))
    done = whybox.validate(lab.project, model=both(), scoring=scoring)
    said = " ".join(answer.sentences[0] for answer in done.report.status.questions[3].answers)
    assert "25.0 percentage points too high" in said and "no clear error was found in the number of bouts" in said
    assert "not checked" not in said


@pytest.mark.parametrize(
    ("name", "record", "words"),
    [
        ("images/train", None, "belong to a training set"),
        ("hard", "chosen-frames.json", "chosen because they are hard"),
        ("accepted", "model-labelled.json", "a model's own boxes"),
    ],
)
def test_a_reason_to_doubt_the_accuracy_is_in_the_brief_answer(tmp_path, name, record, words):
    folder = spots.write_folder(tmp_path / "data" / name, videos=1)
    records = {
        "chosen-frames.json": {"version": 1, "frames": {"fly0_0.png": {}, "fly0_1.png": {}}},
        "model-labelled.json": {"fly0_0.txt": {(folder / "fly0_0.txt").read_text().splitlines()[0]: "both"}},
    }
    if record:
        (folder / record).write_text(json.dumps(records[record]))
    whybox.init_project(tmp_path / "study")
    evaluation.evaluate(folder, model=both(), project=tmp_path / "study")
    (answer,) = whybox.five_questions(tmp_path / "study").questions[1].answers
    assert words in answer.sentences[0] and answer.concern
    assert any("threshold of 0.25" in limit for limit in answer.limits)


def test_a_second_model_gets_its_own_answers_and_is_compared(lab):
    models = [both(), detector("another", only_red)]
    done = whybox.validate(lab.project, model=models, labels=lab.labels, random_labels=True)
    assert not done.failures and sum("both" in step and "another" not in step for step in done.steps) == 0
    first, second = (it.name for it in done.report.status.detectors)
    ours, theirs, compared = done.report.status.questions[1].answers
    assert {ours.numbers[0].value, round(theirs.numbers[0].value, 3)} == {1, round(24 / 42, 3)}
    assert len(compared.detectors) == 2 and first != second
    (blind,) = (answer for answer in (ours, theirs) if answer.concern)
    assert f"It found no labelled box of “{BLUE}”." in blind.sentences[0]
    assert "avoids 18 errors, and makes 6 errors of its own" in done.report.status.questions[4].answers[2].sentences[0]
    assert [len(question.answers) for question in done.report.status.questions] == [2, 3, 2, 2, 3]


def test_a_failure_in_a_narrow_test_is_not_hidden_by_a_wide_one(lab):
    evaluation.measure_robustness(lab.project, both(), changes="contrast=0.1", truth=lab.labels)
    sentence = whybox.five_questions(lab.project).questions[2].answers[0].sentences[0]
    assert sentence.endswith("brightness. In another test, it failed under contrast.")


def test_a_right_share_of_time_does_not_hide_broken_bouts(lab):
    """By the labels the share is right. But the person has each video's one red bout as two."""
    rows = [f"fly{n}.avi,red,{start},{stop}" for n in range(6) for start, stop in ((0, 0.04), (0.08, 0.16))]
    (scoring := lab.root / "scoring.csv").write_text("\n".join(["video,behaviour,start,stop", *rows]))
    done = whybox.validate(lab.project, model=both(), labels=lab.labels, random_labels=True, scoring=scoring)
    (answer,) = done.report.status.questions[3].answers
    assert len(done.steps) == 1 and answer.concern
    assert "For “red”, the number of bouts is too low and the mean bout length is too high." in answer.sentences[0]


def test_labels_that_cannot_be_read_fail_the_questions_that_need_them(lab):
    (lab.labels / "fly0_1.txt").write_text("nonsense")
    done = whybox.validate(lab.project, model=both(), labels=lab.labels)
    questions = done.report.status.questions
    assert [questions[place].state for place in (1, 2, 4)] == ["failed"] * 3
    assert "fly0_1.txt" in questions[4].notes[0] and not questions[4].answers
    assert str(lab.root) not in Page(done.report.path).text


def test_without_labels_the_report_says_what_is_missing(tmp_path, no_figures):
    videos = spots.write_videos(tmp_path / "videos", tmp_path / "labels", videos=2)  # these labels are not given
    done = whybox.validate(tmp_path / "study", videos, model=both())
    _, accuracy, robustness, _, errors = done.report.status.questions
    assert not done.failures and {1, 2, 4, 5} <= set(done.unanswered)
    assert all("a folder of labelled frames" in question.notes[0] for question in (accuracy, errors))
    assert "Without labels, this shows only" in robustness.answers[0].sentences[0]
    assert any(limit.startswith("No labels were used") for limit in robustness.answers[0].limits)


def test_labelled_images_are_read_again_when_their_class_list_is_given(tmp_path, no_figures):
    def again(**options):
        return whybox.validate(tmp_path / "study", videos, model=both(), labels=images, **options)

    videos = spots.write_videos(tmp_path / "videos", videos=1)
    images = spots.write_folder(tmp_path / "images")
    (images / "classes.txt").unlink()
    assert numbers(again().report.status.questions[1])["Labels that were found (recall)"] == 1
    assert again().steps == []
    (names := tmp_path / "names.txt").write_text(f"{BLUE}\nred")
    (accuracy,) = again(classes=names).report.status.questions[1].answers
    assert accuracy.numbers[0].value == 0 and accuracy.concern
