"""Driving the workbench's Label step."""

from playwright.sync_api import expect

from support.workbench import on_screen


def open_labels(http, folder):
    """The name by which the workbench knows a folder of images from now on."""
    return http.post("api/evaluate/folders", json={"path": str(folder)}).json()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shown(page, image):
    """The stage, once it shows that image."""
    stage = page.locator(".stage")
    expect(stage).to_have_count(1)  # the screen before may have had several
    expect(stage).to_have_attribute("data-image", image)
    return stage


def click(stage, x, y, *, only_move=False):
    (stage.page.mouse.move if only_move else stage.page.mouse.click)(*on_screen(stage, x, y))


def saved(page):
    expect(page.locator(".saved")).to_have_text("All labels saved")


def lines(path):
    return path.read_text().splitlines()
