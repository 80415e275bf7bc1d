"""`whybox report` on a run that was killed before it could list its inputs."""

import json

import whybox
from support import planted, toy
from whybox_study import report


def test_a_killed_regions_run_still_says_where_the_empty_boxes_lie(tmp_path):
    (case,) = (case for case in planted.GUILTY if case.name == "a fixed mark, in stills")
    project, model = planted.make_study(case, tmp_path)
    run = whybox.run(project, model=model, method="regions", previews=False, limit=2)
    places = report(project).verdicts[0].boxes.places
    manifest = toy.read_json(run.folder / "manifest.json") | {"status": "running"}
    for key in ("finished", "inputs", "engine", "events", "error_codes", "files"):
        del manifest[key]
    (run.folder / "manifest.json").write_text(json.dumps(manifest), "utf-8")
    written = report(project)
    assert places and written.verdicts[0].boxes.places == places
    assert any("is not finished" in text for text in written.warnings)
