"""Redraw the screenshots of the app in the READMEs: python -m docs.images.make_app"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.app import CHROMIUM_ARGUMENTS, launch_app

PICTURES = {"app.png": ("en", "samples", "scores"), "app.zh.png": ("zh", "weights", "findings")}

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
    for name, (lang, job, view) in PICTURES.items():
        with launch_app(browser) as (page, _, _):
            page.goto(f"{page.url}&lang={lang}")
            page.click(f"#example-{job}")
            page.click(f"#view-{view}")
            page.wait_for_selector("#main:not([aria-busy])")
            if view == "scores":
                page.select_option('[name="color"]', label="condition")
                page.fill('[name="find"]', "S02")
            page.mouse.move(0, 0)
            page.wait_for_timeout(2000)
            page.screenshot(path=Path(__file__).with_name(name))
