"""Stations over time, on a year of daily PM10."""

import shutil
import tempfile
from pathlib import Path
from statistics import median

import shap
from playwright.sync_api import sync_playwright
from sklearn.ensemble import RandomForestRegressor

from benchmarks.page import geoxai
from benchmarks.timing import report, timed
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import summary
from tests.browser.actions import visit
from tests.support import serving, shared

STEP = """() => new Promise(resolve => {
  const start = performance.now(), seen = new MutationObserver(() => {
    seen.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
  });
  seen.observe(document.querySelector("#map"), {attributeFilter: ["data-painted"]});
  document.querySelector('#slider [data-step="1"]').click();
})"""


def pm10():
    """The peer is scikit-learn and shap on one forest, scaled up from 5 rows to the number that GeoXAI explains."""
    with tempfile.TemporaryDirectory() as folder:
        path, table = Path(folder) / "pm10.toml", shared("samples/pm10_daily") / "pm10.csv"
        geoxai("new", table, "--target", "PM10", "--crs", "EPSG:32632", "-o", path)
        ours, _ = timed(lambda: geoxai("run", path, "--only", "click"))
        (results := open_results(path)).run(["sites"])
        sites = results.sites
        fitting, model = timed(lambda: RandomForestRegressor(n_jobs=-1).fit(sites.X, sites.observed))
        explaining, _ = timed(lambda: shap.TreeExplainer(model).shap_values(sites.X[:5]))
        report("Clickable", ours, "notebook", fitting + explaining * len(sites.explained) / 5)
        report("The remaining analyses", timed(lambda: geoxai("run", path))[0])
        for model, scores in summary(open_results(path))["scores"].items():
            print(model, {kind: round(scores[kind]["rmse"], 2) for kind in ("held_out", "forward")})
        with serving(path) as address, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            visit(page, f"{address}/study/pm10?site=DEBY109@2005-02-01")
            steps = [page.wait_for_timeout(700) or page.evaluate(STEP) for _ in range(15)]
            report("A step of one day, to the map's paint", median(steps))
