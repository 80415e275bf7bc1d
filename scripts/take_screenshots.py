"""Takes the manual's pictures of the report, the suspect labels and the workbench.

Give it the folder in which you did the tutorial. The guides' other pictures are renewed by:
WHYBOX_RENEW_PICTURES=1 pytest tests/docs/test_guides.py
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

import whybox
import whybox_evaluation

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.workbench import find_chromium, on_screen, serving  # noqa: E402

IMAGES = ROOT / "docs" / "images"
PATIENCE_MS = 180_000
FRAME = 6
ON_THE_FLY = (140, 90)


def of_the_report(page: Page, project: Path) -> None:
    page.goto(whybox.report(project).path.as_uri())
    table = page.locator("table.brief").bounding_box()
    top = {"x": table["x"] - 24, "y": 0, "width": table["width"] + 48, "height": table["y"] + table["height"] + 8}
    page.screenshot(path=IMAGES / "report.png", clip=top, full_page=True)


def of_the_suspect_labels(folder: Path) -> None:
    result = whybox_evaluation.evaluate(folder / "labelled", model=whybox.load_model(folder / "a.onnx"))
    pictures = [Image.open(io.BytesIO(result.picture(suspect))) for suspect in result.suspect_labels()]
    Image.fromarray(np.hstack(pictures)).save(IMAGES / "errors-suspects.png")


def of_the_workbench(page: Page, project: Path) -> None:
    with serving(project) as workbench:
        page.goto(f"{workbench.address}#/questions")
        expect(page.get_by_text("the score depends on the animal").first).to_be_visible(timeout=PATIENCE_MS)
        page.screenshot(path=IMAGES / "workbench-questions.png", full_page=True)

        page.goto(f"{workbench.address}#/explore?frame={FRAME}")
        stage = page.locator(".stage").first
        expect(stage.get_by_text("wing_extension")).to_be_visible(timeout=PATIENCE_MS)
        page.mouse.click(*on_screen(stage, *ON_THE_FLY))
        expect(page.locator("[data-stage=full]")).to_be_visible(timeout=PATIENCE_MS)
        page.screenshot(path=IMAGES / "workbench.png")


if __name__ == "__main__":
    study = Path(sys.argv[1]).resolve() / "study"
    of_the_suspect_labels(study.parent)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        tab = browser.new_page(viewport={"width": 1280, "height": 960})
        tab.set_default_timeout(PATIENCE_MS)
        of_the_report(tab, study)
        of_the_workbench(tab, study)
