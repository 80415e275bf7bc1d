"""The library's advice in the words of the page. Advice for what only a command can do stays as it is."""

from __future__ import annotations

import functools
from typing import Any

from whybox import Registry, Selection
from whybox.errors import Message
from whybox.request import RunOptions
from whybox.settings import Settings
from whybox.store.documents import plain

SENTENCES = {
    # The project's files
    "make_project": "Add a video or a model in Project.",
    "add_files": "You can add files in Project.",
    "include_subfolders": "Take the files in the subfolders with “Include subfolders”.",
    "find_moved_files": "If it has moved, “Check the files” in Project finds it.",
    "check_files": "“Check the files” in Project says more.",
    "change_levels": "You can change the levels with “Edit”, in the list of videos.",
    "remove_events_first": "Remove them first, under Events.",
    "list_methods": "“Details” in the list of models says more about {name}.",
    "switch_rgb": "To switch, add the model again with “RGB”.",
    "lower_conf": "You can lower “Conf”, which is set when a model is added.",
    "name_animals": "Name the animals with “Animals and groups” in Project.",
    "give_table_of_animals": "Add them in Project, and name their animals with “Animals and groups”.",
    "table_is_for_animals": "A table of animals or groups goes under “Animals and groups”.",
    "name_video_of_table": "Add the video, or give the table its name.",
    "list_items": "Reload the page.",
    "list_removals": "It may have been undone already.",
    "undo_first": "It is under “Removed” in Project.",
    "undo_removal": "You can bring it back under “Removed” in Project.",
    # Events and regions
    "add_events": "Pick some in Project.",
    "pick_events": "Add one, or use “Pick with the model”.",
    "pick_frames": "Add some by picking with {--frames} set to {frames}. Frames that were chosen by hand do not count.",
    "list_events": "Reload the page.",
    "name_video": "Choose such a file under “Videos” to draw from it.",
    "replace_region": "Remove it first, or use another name.",
    # Runs
    "make_run": "Start one in Runs.",
    "choose_run": "Choose it under “Run”.",
    "resume_run": "“Resume” in Runs finishes it.",
    "repeat_run": "To start afresh, use “Repeat” in Runs.",
    "run_sample": "Start a new run of the sample in Runs.",
    "run_method": "Start a new run of the method {method}.",
    "run_again": "Start a new run.",
    "pick_own_events": "Start a run of this model's own sample instead.",
    # Results
    "answer_boxes": "Give your answers under “Boxes” in Results, and then bring the verdict up to date.",
    "correct_boxes": "If the pictures show one, say so under “Boxes” in Results.",
    "name_parts": "Draw and name the animal's parts in Explore, and start a new run.",
    "read_regions": "Explore says more, beside the regions.",
    "explain_logit": "Start a run with {--score} set to cls_logit.",
    "draw_other_classes": "For the others, start a run of one class.",
    "move_edited_file": "Move it out of that folder, and try again.",
    "wait_for_writer": "Try again when that has ended.",
    # Checks
    "check_again": "Check the run again, under Checks.",
    "check_all_events": "Choose another run.",
    "check_more_events": "Explain more events.",
    "run_other_method": "For one, start a run with another {--method}.",
    "run_other_settings": "For one, start a run with another setting of this method, "
    "such as its {--baseline}, {--patch-size} or {--layer}.",
    "fill_holes": "They may be filled by smaller patches, by the method drise, "
    "or by a lower “Conf”, which is set when a model is added.",
    # Evaluation
    "predict_first": "Choose a model.",
    "open_labels": "For labels of videos, add the videos in Project, and open the labels in Evaluate.",
    "open_split": "Open the folder of the split that you want.",
    "name_classes": "Name the classes under Label as the model names them, and choose the model.",
    "remove_class_list": "Correct or remove the one that the labels do not follow.",
    "say_shape": "Say which in a data.yaml beside the labels, with kpt_shape, task: segment or task: obb.",
    "predict_again": "Wait until they are saved, or evaluate with a model.",
    "take_evaluated_frames": "Add other videos, or untick “Leave out the frames that are used for evaluation”.",
    "predict_afresh": "Choose a model.",
    # The five questions
    "test_animal": "Press “Find out” in Results.",
    "evaluate_model": "It needs labelled frames. Evaluate the model in Evaluate.",
    "grab_frames": "Evaluate can choose the frames that are most worth labelling.",
    "measure_robustness": "Start a new test in Robustness.",
    "measure_behaviour": "Measure it in Behaviour.",
    "give_scoring": "For bouts and latencies, use “Add a scoring…” under “Check and correct” in Behaviour.",
    # Behaviour
    "mark_frames": "Mark frames under “Check and correct” in Behaviour.",
    "draw_frames": "Draw frames to mark, under “Check and correct” in Behaviour.",
    "draw_afresh": "Under “Check and correct” in Behaviour, use “Remove the marks” and draw new frames.",
    "close_gaps": "“Close gaps up to” joins the bouts around such frames.",
    "rename_scored": "If a class is meant, add the scoring again and give “Other names in the scoring”.",
    "detect_again": "To detect on every frame again, choose a model under “Detections of”.",
}
"""For the `action` of a `Remedy`, the text that takes the place of its own."""

MODEL_SETTINGS = ("conf", "iou", "imgsz", "max_det", "rgb", "tile", "tile_overlap")
"""The options of a model that can be set when it is added."""
_MENUS = ("method", "model")
_CAPITALS = {"iou": "IoU", "rgb": "RGB"}


def in_page_words(value: Any) -> Any:
    """`value` as JSON values, with the remedy of each `Message` worded for the page. No other text changes."""
    return plain(value, worded)


def worded(text: str) -> str:
    """One text, with its remedy worded for the page."""
    if not isinstance(text, Message) or text.remedy is None:
        return text
    try:
        advice = text.remedy.worded(_field_name, SENTENCES)
    except KeyError:  # a stranger's remedy, or a stored one, may have one of our actions and lack its values
        advice = text.remedy.worded(_field_name)
    return f"{text.cause} {advice}".strip()


def _field_name(setting: str) -> str | None:
    """`patch_size` is “Patch size”, as static/lib/forms.js labels it. None if no form has the setting."""
    if setting not in _form_settings():
        return None
    return field_label(setting)


def field_label(setting: str) -> str:
    label = " ".join(_CAPITALS.get(word, word) for word in setting.removesuffix("_").split("_"))
    return f"“{label[0].upper()}{label[1:]}”"


@functools.cache
def _form_settings() -> set[str]:
    forms: list[type[Settings]] = [Selection, RunOptions]
    forms += [explainer.settings for explainer in Registry.discover().all("explainers").values()]
    declared = [name for form in forms for name in form.model_fields]
    return {*_MENUS, *MODEL_SETTINGS, *(name.removesuffix("_") for name in declared)}  # as in `class_`
