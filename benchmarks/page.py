"""The command line and the page."""

import os
import shutil
import subprocess
import tempfile
import time
from statistics import median
from urllib.request import Request, urlopen

import numpy as np
import shap
from playwright.sync_api import expect, sync_playwright
from sklearn.ensemble import RandomForestRegressor

from benchmarks.timing import report, timed
from geoxai_app.service.catalogue import open_results
from tests.browser.actions import position, visit
from tests.support import GEOXAI, serving

STUDIES = ("ozone", "income", "berlin", "italy", "georgia", "prenzlauer")
HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip, deflate, br, zstd"}
# From the user's action to the frame after the waterfall, the last view to be drawn.
UNTIL_PAINTED = """(action) => { window.painted = new Promise((resolve) => {
    let start;
    addEventListener(action, (event) => (start = event.timeStamp), {once: true, capture: true});
    document.querySelector("#waterfall .js-plotly-plot").once("plotly_afterplot", () =>
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000))));
}); }"""


def geoxai(*arguments, **environment):
    return subprocess.run([*GEOXAI, *arguments], env=os.environ | environment, check=True, capture_output=True)


def first_start():
    """Nothing stored and nothing compiled."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        expect.set_options(timeout=120_000)
        start = time.perf_counter()
        with serving(GEOXAI_HOME=folder, NUMBA_CACHE_DIR=folder) as address:
            visit(page, f"{address}/study/georgia")
            report("First-ever start to a clickable example", time.perf_counter() - start)


def run():
    """The peer is a notebook's way: scikit-learn and shap on the forest alone, scaled up from 20 sites."""
    geoxai("run", "georgia")  # compiles the kernels
    report("geoxai --help", timed(lambda: geoxai("--help"), 3)[0])
    for study in STUDIES:
        with tempfile.TemporaryDirectory() as home:
            ours, _ = timed(lambda study=study, home=home: geoxai("run", study, "--only", "cases", GEOXAI_HOME=home))
            rest, _ = timed(lambda study=study, home=home: geoxai("run", study, GEOXAI_HOME=home))
        results = open_results(study)
        results.run(["sites"])
        report(f"Every site explained from an empty store, {study}", ours, "notebook", notebook(results.sites))
        report(f"The remaining analyses, {study}", rest)


def notebook(sites):
    imports, _ = timed(lambda: subprocess.run([GEOXAI[0], "-c", "import geopandas, shap, sklearn.ensemble"]))
    X, y = sites.X[sites.training], sites.observed[sites.training]
    fitting, model = timed(lambda: RandomForestRegressor(n_jobs=-1).fit(X, y))
    explainer = shap.TreeExplainer(model)
    return imports + fitting + timed(lambda: explainer.shap_values(X[:20]))[0] * len(sites) / 20


def click():
    for study in STUDIES:
        geoxai("run", study)
    start = time.perf_counter()
    with serving() as address, sync_playwright() as playwright:
        urlopen(f"{address}/study/ozone").read()
        report("Server start to first page", time.perf_counter() - start)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        for study in STUDIES:
            click_around(page, address, study)
            what_if(page, study)


def click_around(page, address, reference):
    results = open_results(reference)
    study = results.name
    report(f"Page load, {study}", timed(lambda: visit(page, f"{address}/study/{study}"))[0])
    page.get_by_role("button", name="Fit to all").click()
    page.wait_for_timeout(1500)
    paints, requests = [], []
    for site in np.random.default_rng(0).choice(results.sites.ids, 40, replace=False):
        page.mouse.move(*position(page, site))
        if f" {page.get_attribute('#inspector', 'data-site')}" in page.inner_text(".tooltip").split("\n")[0]:
            continue
        page.evaluate(UNTIL_PAINTED, "mouseup")
        with page.expect_request(lambda request: request.method == "POST") as asked:
            page.mouse.down()
            page.mouse.up()
        paints.append(page.evaluate("window.painted"))
        requests.append(Request(asked.value.url, asked.value.post_data_buffer, HEADERS))
    waits = [timed(lambda request=request: urlopen(request).read())[0] for request in requests]
    report(f"Click to paint, {study}", median(paints), note=f"(server {1000 * median(waits):.0f} ms)")


def what_if(page, label):
    page.get_by_role("button", name="What if").click()
    field, seconds = page.locator("#what-if [type=number]").first, []
    for value in range(1, 12):
        page.evaluate(UNTIL_PAINTED, "input")
        field.fill(str(value))
        seconds.append(page.evaluate("window.painted"))
    report(f"What-if to paint, {label}", median(seconds))
