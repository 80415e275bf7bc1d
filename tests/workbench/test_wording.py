"""The library's advice reaches the page in the page's words, and nothing else is reworded."""

import ast
import json
import string

import pytest

import whybox
import whybox_study
from support.sources import PACKAGES, modules_of
from support.workbench import finished, serving
from whybox.errors import Message, Remedy
from whybox.store.documents import unpack_remedies
from whybox_workbench.replies import Router
from whybox_workbench.routes import frames
from whybox_workbench.wording import SENTENCES, in_page_words

COMMAND_ONLY = {
    "attach_headings",
    "attach_tracks",
    "change_purpose",
    "give_empty_arena",
    "give_empty_arena_of_size",
    "init_from_yoru",
    "list_regions",
}
"""Actions that the page does not offer."""
RESUME = Message("It stopped.", Remedy("{--resume} does the rest.", action="resume_run"))


def actions_in_the_source():
    """For each Remedy with an action: where it is, that action, and the names of its values."""
    for package in PACKAGES:
        for module, tree in modules_of(package).items():
            for node in ast.walk(tree):
                if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Remedy":
                    keywords = {keyword.arg: keyword.value for keyword in node.keywords}
                    if "action" in keywords:
                        yield f"{module}:{node.lineno}", ast.literal_eval(keywords.pop("action")), set(keywords)


def values_in(sentence):
    return {name for _, name, _, _ in string.Formatter().parse(sentence) if name and not name.startswith("--")}


def test_the_page_has_a_sentence_for_every_action_that_it_offers_and_for_no_other():
    assert {action for _, action, _ in actions_in_the_source()} == {*SENTENCES, *COMMAND_ONLY}
    assert COMMAND_ONLY.isdisjoint(SENTENCES)


def test_every_remedy_has_the_values_that_the_pages_sentence_needs():
    lacking = [
        where for where, action, values in actions_in_the_source() if values_in(SENTENCES.get(action, "")) - values
    ]
    assert lacking == []


@pytest.mark.parametrize("action", SENTENCES)
def test_no_sentence_of_the_page_names_an_option_or_a_command(action):
    remedy = Remedy("Run `whybox it --now`.", action=action, **dict.fromkeys(values_in(SENTENCES[action]), "x"))
    worded = in_page_words(Message("A cause.", remedy))
    assert worded.startswith("A cause. ") and "--" not in worded and "whybox" not in worded


def test_the_page_has_the_size_and_the_cap_that_a_warning_tells_to_change():
    assert in_page_words(Message("", Remedy("Raise {--max-det} or {--imgsz}."))) == "Raise “Max det” or “Imgsz”."


def test_a_setting_is_named_as_in_its_form_or_else_keeps_its_flag():
    remedy = Remedy("Set {--patch-size}, {--iou-threshold}, {--class}, {--rgb}, {--passes} or {--workers}.")
    expected = "Set “Patch size”, “IoU threshold”, “Class”, “RGB”, “Passes” or --workers."
    assert in_page_words({"notes": [Message("", remedy)]}) == {"notes": [expected]}


def test_a_remedy_that_lacks_the_values_of_its_action_keeps_its_own_text():
    assert in_page_words(Message("No.", Remedy("Change {--method}.", action="run_method"))) == "No. Change “Method”."


def test_a_users_text_is_never_reworded(serve, project):
    note = "Use --baseline blur. `whybox init` makes one."
    whybox.pick_events(project, scan=1, note=note)
    assert {event["note"] for event in serve(project).http.get("api/events").json()} == {note}


def test_a_route_need_do_nothing_to_have_its_advice_worded(project, monkeypatch):
    monkeypatch.setattr(frames, "router", Router())

    @frames.router.get("/api/advice")
    def advice() -> dict[str, list[str]]:
        return {"notes": [RESUME]}

    with serving(project) as workbench:
        assert workbench.http.get("api/advice").json() == {"notes": ["It stopped. “Resume” in Runs finishes it."]}


def test_stored_advice_is_worded_and_a_damaged_list_of_it_is_passed_over():
    parts = {"message": RESUME, "cause": RESUME.cause, "remedy": RESUME.remedy.to_json()}
    damaged = [None, {"cause": 1}, {"cause": "Fine.", "remedy": {"text": "{"}}]
    stored = json.loads(json.dumps({"texts": [RESUME, "Fine.", 3], "remedies": [*damaged, parts]}))
    assert in_page_words(unpack_remedies(stored)) == {
        "texts": ["It stopped. “Resume” in Runs finishes it.", "Fine.", 3]
    }
    assert in_page_words(unpack_remedies({**stored, "remedies": 7})) == {"texts": stored["texts"]}


def test_the_reason_of_a_failed_event_is_worded_when_it_is_read_back(serve, project):
    whybox.pick_events(project, scan=1)
    http = serve(project).http
    settings = {"patch_size": "1", "stride": "1", "region": "full"}
    job = finished(http, http.post("api/runs", json={"method": "occlusion", "model": "mdl-001", "settings": settings}))
    row, *_ = http.get(f"api/runs/{job['result']['id']}/events").json()
    assert row["reason"].endswith("Use a larger “Stride” or a smaller “Region”.")


def test_the_advice_of_stored_figures_is_worded(serve, project):
    whybox.pick_events(project, scan=1)
    run = whybox.run(project, region="box", previews=False)
    whybox_study.figure(project, formats=["png"])
    skipped = serve(project).http.get(f"api/runs/{run.run_id}/figures").json()["stored"]["content"]["skipped"]
    assert any(reason.endswith("Start a new run of the method regions.") for reason in skipped.values())
    assert not any("`whybox run" in reason for reason in skipped.values())
