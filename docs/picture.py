"""Remakes the README's picture from a graph page: python docs/picture.py PAGE [PERSON]"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

page, *person = sys.argv[1:]
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
    tab = browser.new_page(viewport={"width": 1280, "height": 720}, device_scale_factor=1.5, locale="en")
    tab.goto(Path(page).resolve().as_uri())
    if person:
        tab.fill("#search", person[0])
        tab.keyboard.press("Enter")
        tab.get_by_role("button", name="3 steps").click()
    tab.screenshot(path=Path(__file__).with_name("graph.png"))
