"""A regions run that was begun before a setting existed is finished as it was begun."""

import json

import pytest

import whybox
from support.regions import arena  # noqa: F401
from support.study import outcomes

# ruff: noqa: F811


def test_a_run_from_before_the_animal_was_found_is_finished_with_whole_boxes(arena):
    def stop(what, done, total):
        if (what, done) == ("events", 1):
            raise KeyboardInterrupt

    study = arena()
    with pytest.raises(KeyboardInterrupt):
        study.run(find_animal=False, progress=stop)
    run = whybox.Run.open(study.project)
    config, manifest = run.config, run.manifest
    for stored in (config["method_config"], config["request"]["method_config"], manifest["setup"]["method"]):
        del stored["find_animal"]
    (run.folder / "config.json").write_text(json.dumps(config), "utf-8")
    (run.folder / "manifest.json").write_text(json.dumps(manifest), "utf-8")
    finished = whybox.run(study.project, resume=True)
    assert (finished.run_id, outcomes(finished)) == (run.run_id, ["ok", "ok"])
    assert [finished.meta(name)["regions"]["user_hash"] for name in ("ev-0001", "ev-0002")] == [None, None]
