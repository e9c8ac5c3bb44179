"""Remakes the manual's pictures, and the tutorial's table.

From the repository's root, with the tests installed: python -m scripts.screenshots [readme] [tutorial]
"""

import re
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from PIL import Image
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from geoxai_app.service.catalogue import open_results
from tests.browser.actions import visit
from tests.support import GEOXAI, ROOT, serving

TUTORIAL = ROOT / "docs" / "tutorial"
SUMMIT = "@45.0515,-27.0566"
QUALITY = 82
SETTLE_MS = 1500
TIMEOUT_MS = 120_000
DECIMALS = {"lon": 5, "lat": 5, "elevation": 0, "traffic": 0, "vegetation": 2, "soil_ph": 1}
NUMBER_VIEW = """(view, [number, across, down]) => {
  const box = view.getBoundingClientRect();
  const badge = document.body.appendChild(document.createElement("b"));
  badge.textContent = number;
  badge.style.cssText = `position: fixed; z-index: 9999; translate: -50% -50%; width: 32px; border-radius: 50%;
    left: ${box.left + across * box.width}px; top: ${box.top + down * box.height}px;
    background: #1c2330; color: white; font-size: 20px; line-height: 32px; text-align: center`;
}"""


def shoot(page: Page, path: Path, *parts: Locator) -> None:
    """The box round `parts`, or else the whole window."""
    page.mouse.move(0, 0)
    page.wait_for_timeout(SETTLE_MS)
    picture: Image.Image = Image.open(BytesIO(page.screenshot()))
    if boxes := [part.evaluate("part => part.getBoundingClientRect().toJSON()") for part in parts]:
        left, top = (min(box[side] for box in boxes) - 4 for side in ("left", "top"))
        right, bottom = (max(box[side] for box in boxes) + 4 for side in ("right", "bottom"))
        scale = page.evaluate("devicePixelRatio")
        picture = picture.crop((left * scale, top * scale, right * scale, bottom * scale))
    picture.save(path, quality=QUALITY, optimize=True)


def card(page: Page, title: str) -> Locator:
    return page.locator(".card:visible", has=page.get_by_role("heading", name=title))


def new_page(browser: Browser, width: int, height: int, scale: float) -> Page:
    """One that can reach nothing but this machine."""
    page = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
    page.set_default_timeout(TIMEOUT_MS)
    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
    return page


def readme(browser: Browser) -> None:
    open_results("ozone").run()
    page = new_page(browser, 1440, 900, scale=1)
    with serving() as address:
        visit(page, f"{address}/study/ozone?site=4996&model=forest")
        page.wait_for_selector("#waterfall .bars")
        page.get_by_role("button", name="Fit to influence").click()
        shoot(page, ROOT / "docs" / "screenshot.png")


def tutorial(browser: Browser) -> None:
    open_results("valley").run()
    with serving() as address:
        _clicks(new_page(browser, 1280, 800, scale=1.5), f"{address}/study/valley")
    _write_table()
    # A store of its own, so that the upload does not join your studies.
    with TemporaryDirectory() as home, serving(GEOXAI_HOME=home) as address:
        _editor(new_page(browser, 1100, 1200, scale=1.5), address)
    _figure()


def _clicks(page: Page, study: str) -> None:
    visit(page, f"{study}?site=S010")
    expect(page.locator("#map")).to_have_attribute("data-surface", "sharp")
    views = [
        (page.locator(".verdict").first, -0.01, 0.62),
        (card(page, "Why this prediction"), 0.08, 0.22),
        (page.locator("#map"), 0.68, 0.12),
        (card(page, "Inside the network"), 0.08, 0.2),
    ]
    for number, (view, across, down) in enumerate(views, 1):
        view.evaluate(NUMBER_VIEW, [number, across, down])
    shoot(page, TUTORIAL / "click.webp")

    for site, name in [("S042", "faulty"), (SUMMIT, "summit")]:
        visit(page, f"{study}?site={site}")
        shoot(page, TUTORIAL / f"{name}.webp", page.locator(".site"), page.locator(".verdicts"))

    page.goto(f"{study}?tab=method")
    truth = card(page, "Recovered and true contributions")
    truth.locator(".js-plotly-plot").first.wait_for()
    truth.evaluate("card => card.scrollIntoView({block: 'center'})")
    shoot(page, TUTORIAL / "truth.webp", truth)


def _write_table() -> None:
    sites = open_results("valley").sites
    table = sites.table[["id", "lon", "lat"]].assign(no2=sites.observed).join(sites.predictors.astype(float))
    table = table.rename(columns={"id": "station"}).round(DECIMALS).astype({"elevation": int, "traffic": int})
    table.to_csv(TUTORIAL / "stations.csv", index=False, lineterminator="\n")


def _editor(page: Page, address: str) -> None:
    page.goto(address)
    page.get_by_label("Your own data").set_input_files(TUTORIAL / "stations.csv")
    parts = card(page, "What to predict"), card(page, "Where the rows are"), page.locator("#preview svg")
    shoot(page, TUTORIAL / "editor.webp", *parts)


def _figure() -> None:
    """By the tutorial's own command, so that the picture is what a reader gets."""
    (command,) = re.findall(r"^geoxai (.*)", TUTORIAL.with_suffix(".md").read_text(encoding="utf-8"), re.MULTILINE)
    with TemporaryDirectory() as folder:
        subprocess.run([*GEOXAI, *command.split()], cwd=folder, check=True)
        with Image.open(Path(folder) / "no2.png") as figure:
            figure.reduce(2).save(TUTORIAL / "figure.webp", quality=QUALITY)


def main(names: list[str]) -> None:
    makers = {"readme": readme, "tutorial": tutorial}
    if set(names) - set(makers):
        sys.exit(__doc__)
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in names or makers:
            makers[name](browser)


if __name__ == "__main__":
    main(sys.argv[1:])
