"""Redraw the screenshots of the HTML report in the READMEs: python -m docs.images.make_report"""

import shutil
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.app import CHROMIUM_ARGUMENTS
from eigenlens import analyze

IMAGE_DIRECTORY = Path(__file__).parent
PICTURES = {"report.png": ("en", "Variance explained"), "report.zh.png": ("zh", "总方差解释")}
WIDTH, HEIGHT, GAP = 940, 925, 12

with sync_playwright() as playwright, tempfile.TemporaryDirectory() as directory:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
    page, path = browser.new_page(), Path(directory) / "report.html"
    for name, (lang, heading) in PICTURES.items():
        analyze(IMAGE_DIRECTORY.parents[1] / "examples" / "credit.csv").report(path, lang)
        page.goto(path.as_uri())
        page.add_style_tag(content="nav { display: none }")
        main_box = page.locator("main").bounding_box()
        heading_box = page.get_by_role("heading", name=heading).bounding_box()
        picture = Image.new("RGB", (2 * WIDTH + 3 * GAP, HEIGHT + 2 * GAP), "#F3F4F6")
        for column_index, top in enumerate([main_box["y"], heading_box["y"] - 30]):
            clip = {"x": main_box["x"], "y": top, "width": WIDTH, "height": HEIGHT}
            screenshot = Image.open(BytesIO(page.screenshot(clip=clip, full_page=True)))
            picture.paste(screenshot, (GAP + column_index * (WIDTH + GAP), GAP))
        picture.save(IMAGE_DIRECTORY / name, optimize=True)
