"""A recording of more than 8 bits in the page."""

import numpy as np
import tifffile
from playwright.sync_api import expect

import whybox
from support.workbench import press
from whybox_workbench.session import Session


def test_the_levels_of_a_stack_are_shown_and_can_be_changed(page, serve, tmp_path):
    root = tmp_path / "study"
    tifffile.imwrite(tmp_path / "dusk.tif", np.full((5, 32, 48), 800, np.uint16))
    whybox.init_project(root)
    whybox.add_files(root, tmp_path / "dusk.tif")
    session = Session(root)
    assert set(session.frame("src-001", 4).pixels.flat) == {200}

    page.goto(serve(root).address)
    expect(page.get_by_role("cell", name="0:1023")).to_be_visible()
    press(page, "Edit")
    page.get_by_label("Levels").fill("12bit")
    press(page, "Save")
    expect(page.get_by_role("cell", name="0:4095")).to_be_visible()
    assert set(session.frame("src-001", 4).pixels.flat) == {50}
    session.close()
