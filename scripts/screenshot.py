"""Remakes the README's screenshot. From the repository's root: python -m scripts.screenshot"""

import shutil

from playwright.sync_api import sync_playwright

from geoxai_app.service.catalogue import open_results
from tests.browser.actions import visit
from tests.support import ROOT, serving

STUDY, VIEW = "ozone", "site=4996&model=forest"
SETTLE_MS = 2000


def main() -> None:
    open_results(STUDY).run()
    with serving() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        visit(page, f"{address}/study/{STUDY}?{VIEW}")
        page.wait_for_selector("#waterfall .bars")
        page.get_by_role("button", name="Fit to influence").click()
        page.mouse.move(0, 0)
        page.wait_for_timeout(SETTLE_MS)
        page.screenshot(path=ROOT / "docs" / "screenshot.png")


if __name__ == "__main__":
    main()
