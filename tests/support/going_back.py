"""A real model's project goes to YORU-Explain and comes back."""

import whybox
from support import toy, yoru_explain

ONE_PATCH = {"region": "box", "patch_size": 4000, "baseline": "constant"}


def there_and_back(model, frame, folder):
    """The model's options and its event's candidate are the same afterwards. Gives the model's stored record."""
    image, project = toy.write_image(folder / "frame.png", frame), folder / "study"
    quick = {"previews": False, "verify": False}
    whybox.explain_source(model, image, project, detection=0, engine="full", **ONE_PATCH, **quick)
    runs = 1
    if "gradcam" in model.methods:
        runs += whybox.run(project, model=model, method="gradcam", **quick).ok
    assert yoru_explain.open_and_save(project) == runs
    opened = whybox.Project.open(project)
    assert opened.models["mdl-001"].options == model.adapter.stored_options()
    assert opened.events["ev-0001"].detection.candidate == model.detect(frame)[0].candidate
    return toy.read_json(project / "project.json")["models"][0]
