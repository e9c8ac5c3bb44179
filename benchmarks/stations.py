"""Stations over time, on a year of daily PM10 and on a million synthetic rows."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from threading import Event

import numpy as np
import pandas as pd
import psutil
import shap
from playwright.sync_api import expect, sync_playwright
from sklearn.ensemble import RandomForestRegressor

from benchmarks.large import measured
from benchmarks.page import geoxai
from benchmarks.timing import report, timed
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import summary
from tests.browser.actions import shows, visit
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
        _step_through(path, "DEBY109@2005-02-01")


def network(stations, days):
    """Synthetic: each day has a regional level, and a pattern that drifts from west to east."""
    rng = np.random.default_rng(0)
    places = pd.DataFrame(
        rng.uniform([6, 47, 0, 0], [15, 55, 900, 5], (stations, 4)).round(4),
        columns=["lon", "lat", "altitude", "roads"],
    )
    times = pd.DataFrame({"date": pd.date_range("2015-01-01", periods=days), "level": rng.normal(30, 6, days)})
    table = times.merge(places.assign(station=[f"S{k}" for k in range(stations)]), how="cross")
    table[["wind", "rain", "temperature", "humidity"]] = rng.gamma(3, 1, (len(table), 4)).round(1)
    drift = 3 * np.sin(table["lon"] + table.index / stations / 9)
    effects = 2 * table["roads"] - table["altitude"] / 60 - 2 * table["wind"] + drift
    return table.assign(pm10=(table.pop("level") + effects + rng.normal(0, 3, len(table))).round(1))


def million(stations=500, days=2000):
    with tempfile.TemporaryDirectory() as folder:
        network(int(stations), int(days)).to_csv(table := Path(folder) / "million.csv", index=False)
        measured("geoxai new", "new", table, "--target", "pm10", "-o", path := table.with_suffix(".toml"))
        measured("Clickable", "run", path, "--only", "click")
        measured("The remaining analyses", "run", path)
        measured("A table with every SHAP value", "export", path, "-o", path.with_name("all.csv"), "--model", "hybrid")
        _step_through(path, "S7@2015-02-01")


def million_uploaded(stations=500, days=2000):
    """The memory is that of the server and its worker together, with the pages that they share counted once."""
    with tempfile.TemporaryDirectory() as folder, serving() as address, sync_playwright() as playwright:
        network(int(stations), int(days)).to_csv(table := Path(folder) / "million.csv", index=False)
        [server] = (child for child in psutil.Process().children() if "serve" in child.cmdline())
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(900_000)
        expect.set_options(timeout=900_000)
        run = page.get_by_role("button", name="Run the study")
        page.goto(address)
        _weighed("Upload", server, lambda: (page.get_by_label("Your own data").set_input_files(table), run.wait_for()))
        _weighed("Clickable", server, lambda: (run.click(), shows(page)))
        _weighed("The remaining analyses", server, lambda: expect(page.locator("#progress")).to_be_empty())


def _weighed(label, server, work):
    finished = Event()

    def peak():
        most = 0
        while not finished.wait(0.25):
            with suppress(psutil.Error):
                most = max(most, sum(process.memory_full_info().pss for process in (server, *server.children())))
        return most

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(peak)
        try:
            seconds, _ = timed(work)
        finally:
            finished.set()
    server_alone = server.memory_full_info().pss
    report(label, seconds, note=f"(peak {watching.result() / 1e6:.0f} MB; the server keeps {server_alone / 1e6:.0f})")


def _step_through(path, site):
    with serving(path) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        expect.set_options(timeout=120_000)
        report("Page load", timed(lambda: visit(page, f"{address}/study/{path.stem}?site={site}"))[0])
        steps = [page.wait_for_timeout(700) or page.evaluate(STEP) for _ in range(15)]
        report("A step of one day, to the map's paint", median(steps))
