"""The command line and the page."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

import numpy as np
import shap
from playwright.sync_api import expect, sync_playwright
from sklearn.ensemble import RandomForestRegressor

from benchmarks.timing import report, timed
from geoxai_app.service.catalogue import open_results
from tests.browser.actions import position, visit
from tests.support import GEOXAI, ROOT, serving

STUDIES = ("ozone", "income", "berlin", "italy", "georgia", "prenzlauer")
HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip, deflate, br, zstd"}
# Seconds between the button going down and coming up. The page asks the server as it goes down.
PRESSES = {"Click": 0.08, "Instant click": 0}
# From the user's action to the frame after the waterfall, the last view to be drawn.
UNTIL_PAINTED = """(action) => { window.painted = new Promise((resolve) => {
    let start;
    addEventListener(action, (event) => (start = event.timeStamp), {once: true, capture: true});
    document.querySelector("#waterfall .js-plotly-plot").once("plotly_afterplot", () =>
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000))));
}); }"""


def geoxai(*arguments, folder=None, **environment):
    command = [*GEOXAI, *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, capture_output=True)


def first_start():
    """Nothing stored and nothing compiled."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        expect.set_options(timeout=120_000)
        start = time.perf_counter()
        with serving(GEOXAI_HOME=folder, NUMBA_CACHE_DIR=folder) as address:
            visit(page, f"{address}/study/georgia")
            report("First-ever start to a clickable example", time.perf_counter() - start)


def all_analyses(study, checkout):
    """From an empty store. The bytecode is kept, as an installed package and the peer's libraries have theirs."""
    with tempfile.TemporaryDirectory() as home:
        return timed(lambda: geoxai("run", study, folder=checkout, GEOXAI_HOME=home, PYTHONDONTWRITEBYTECODE=""))[0]


def run(other=None, *studies):
    """The peer is a notebook's way: scikit-learn and shap on the forest alone, scaled up from 20 sites.

    `run:FOLDER` also times all analyses in the checkout there. Further words name the studies.
    """
    for checkout in filter(None, (ROOT, other)):
        all_analyses("georgia", checkout)  # compiles the kernels
    report("geoxai --help", timed(lambda: geoxai("--help"), 3)[0])
    for study in studies or STUDIES:
        with tempfile.TemporaryDirectory() as home:
            ours, _ = timed(lambda study=study, home=home: geoxai("run", study, "--only", "click", GEOXAI_HOME=home))
            rest, _ = timed(lambda study=study, home=home: geoxai("run", study, GEOXAI_HOME=home))
        results = open_results(study)
        results.run(["sites"])
        report(f"Every site explained from an empty store, {study}", ours, "notebook", notebook(results.sites))
        report(f"The remaining analyses, {study}", rest)
        if other:
            report(f"All analyses, {study}", all_analyses(study, ROOT), other, all_analyses(study, other))


def notebook(sites):
    imports, _ = timed(lambda: subprocess.run([GEOXAI[0], "-c", "import geopandas, shap, sklearn.ensemble"]))
    X, y = sites.X[sites.training], sites.observed[sites.training]
    fitting, model = timed(lambda: RandomForestRegressor(n_jobs=-1).fit(X, y))
    explainer = shap.TreeExplainer(model)
    return imports + fitting + timed(lambda: explainer.shap_values(X[:20]))[0] * len(sites) / 20


def click(other=None, *studies):
    """`click:FOLDER` also times the checkout there, click for click in turn. Further words name the studies."""
    checkouts = [ROOT, Path(other).resolve()] if other else [ROOT]
    with ExitStack() as stack:
        playwright, addresses, pages = stack.enter_context(sync_playwright()), [], []
        for checkout in checkouts:
            environment = {"PYTHONPATH": str(checkout)}
            if checkout != ROOT:  # its store may have another form
                environment["GEOXAI_HOME"] = os.environ["GEOXAI_HOME"] + "/other"
            for study in studies or STUDIES:
                geoxai("run", study, folder=checkout, **environment)
            start = time.perf_counter()
            addresses.append(stack.enter_context(serving(cwd=checkout, **environment)))
            urlopen(f"{addresses[-1]}/study/ozone").read()
            report(f"Server start to first page, {checkout.name}", time.perf_counter() - start)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            pages.append(browser.new_page(viewport={"width": 1440, "height": 900}))
        for study in studies or STUDIES:
            click_in_turn(pages, addresses, study)
            what_if(pages[0], study)


def click_around(page, address, reference):
    click_in_turn([page], [address], reference)


def click_in_turn(pages, addresses, reference):
    """The first page is ours, and a second is the peer's."""
    results = open_results(reference)
    study, loads = results.name, []
    for page, address in zip(pages, addresses, strict=True):
        loads.append(timed(partial(visit, page, f"{address}/study/{study}"))[0])
        page.get_by_role("button", name="Fit to all").click()
        page.wait_for_timeout(1500)
    report(f"Page load, {study}", loads[0], *(("other checkout", loads[1]) if loads[1:] else ()))
    sites = np.random.default_rng(0).choice(results.sites.ids, 40, replace=False)
    for kind, held in PRESSES.items():
        turns = [[timed_click(page, site, held) for page in pages] for site in sites]
        turns = [turn for turn in turns if all(turn)]
        ours, *theirs = (median(seconds for seconds, _ in clicks) for clicks in zip(*turns, strict=True))
        server = median(timed(lambda request=turn[0][1]: urlopen(request).read())[0] for turn in turns)
        note = f"(server {1000 * server:.0f} ms)"
        if theirs:
            note = f"({ours / theirs[0]:.2f} of the other checkout's {theirs[0]:.3g} s) {note}"
        report(f"{kind} to paint, {study}", ours, note=note)


def timed_click(page, site, held):
    """The seconds from pointer-up to the last paint, and the inspector's request. None if it is selected already."""
    page.mouse.move(*position(page, site))
    page.wait_for_timeout(100)  # the pointer's own drawing, and the other page's, are over
    selected = re.escape(page.get_attribute("#inspector", "data-site").replace("-", " "))
    if re.search(rf" {selected}(,|$)", page.inner_text(".tooltip").split("\n")[0].replace("-", " ")):
        return None
    page.evaluate(UNTIL_PAINTED, "pointerup")
    with page.expect_request(lambda request: "inspector-request" in (request.post_data or "")) as posted:
        page.mouse.down()
        time.sleep(held)
        page.mouse.up()
    return page.evaluate("window.painted"), Request(posted.value.url, posted.value.post_data_buffer, HEADERS)


def what_if(page, label):
    page.get_by_role("button", name="What if").click()
    field, seconds = page.locator("#what-if [type=number]").first, []
    for value in range(1, 12):
        page.evaluate(UNTIL_PAINTED, "input")
        field.fill(str(value))
        seconds.append(page.evaluate("window.painted"))
    report(f"What-if to paint, {label}", median(seconds))
