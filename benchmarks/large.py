"""Large tables, from upload to click."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import expect, sync_playwright

from benchmarks.page import click_around, geoxai, what_if
from benchmarks.timing import report, timed
from tests.browser.actions import shows
from tests.support import SHARED, serving

PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "geoxai_app", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
RECOLOUR = """colour => new Promise((resolve) => {
    const start = performance.now();
    const stop = () => resolve((performance.now() - start) / 1000);
    new MutationObserver(() => requestAnimationFrame(() => setTimeout(stop)))
        .observe(document.getElementById("map"), {attributeFilter: ["data-painted"]});
    geoxai.view.set({colour});
})"""


def synthetic(path, rows=100_000, columns=30):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("p")
    table["lon"], table["lat"] = rng.uniform(0, 25, rows).round(5), rng.uniform(42, 56, rows).round(5)
    table["y"] = 3 * table.p0 + table.p1**2 + table.p2 * table.p3 + np.sin(table.lon) + rng.normal(size=rows)
    table.to_csv(path, index=False)


def measured(label, *arguments):
    seconds, peak = timed(lambda: float(subprocess.check_output([sys.executable, "-c", PEAK, *map(str, arguments)])))
    report(label, seconds, note=f"(peak {peak:.0f} MB)")


def tables():
    expect.set_options(timeout=300_000)
    geoxai("run", "georgia", "--only", "click")  # compiles the kernels
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        with serving() as address:
            page.goto(address)
            start = time.perf_counter()
            page.get_by_label("Your own data").set_input_files(SHARED / "samples/california_housing/housing.csv")
            page.get_by_role("button", name="Run the study").click()
            shows(page)
            report("Upload to first explanation, California", time.perf_counter() - start)
            page.goto("about:blank")

        synthetic(table := Path(folder) / "large.csv")
        study = table.with_suffix(".toml")
        measured("geoxai new, 100,000 × 30", "new", table, "--target", "y", "-o", study)
        measured("Clickable, 100,000 × 30", "run", study, "--only", "click")
        measured("The remaining analyses, 100,000 × 30", "run", study)
        with serving(study) as address:
            click_around(page, address, study)
            what_if(page, "100,000 × 30")
            expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("."))
            seconds = [page.evaluate(RECOLOUR, colour) for colour in ["residual", "case", "value:p3", "predicted"] * 3]
            report("Recolouring, 100,000 × 30", median(seconds))
