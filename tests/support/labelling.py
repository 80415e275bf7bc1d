"""Driving the workbench's Evaluate screen."""

from playwright.sync_api import expect

from support.workbench import finished, on_screen

OWN = "evaluation/data"


def open_labels(http, folder):
    """The key by which the workbench knows a folder of images from now on."""
    return finished(http, http.post("api/evaluate/folders", json={"path": str(folder)}))["result"]


def evaluated(http, models=(), folder=OWN):
    """The address of a new evaluation."""
    job = finished(http, http.post("api/evaluate/evaluations", json={"folder": folder, "models": list(models)}))
    assert job["state"] == "done", job["error"]
    return f"api/evaluate/evaluations/{job['result']}"


def shown(page, image):
    """The stage, once that image's labels can be edited."""
    expect(page.locator("[data-image]")).to_have_attribute("data-image", image)
    return page.locator(".stage")


def click(stage, x, y, *, only_move=False):
    (stage.page.mouse.move if only_move else stage.page.mouse.click)(*on_screen(stage, x, y))


def saved(page):
    expect(page.locator(".saved")).to_have_text("All labels saved")


def lines(path):
    return path.read_text().splitlines()
