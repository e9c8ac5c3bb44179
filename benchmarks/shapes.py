"""Synthetic studies of many shapes, with every analysis on, through the command line, Python and the page.

`shapes` runs them all, which takes over an hour. `shapes:5000x3-polygons:page` runs one shape through one door.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import geopandas
import numpy as np
import pandas as pd
import psutil
import shapely
from playwright.sync_api import expect, sync_playwright

from benchmarks.large import RECOLOUR
from benchmarks.page import click_around, geoxai, notebook
from benchmarks.timing import report, timed
from geoxai_app.service.catalogue import open_results
from geoxai_app.settings import MAX_REPEATED_SITES
from tests.support import GEOXAI, serving

SHAPES = [f"{sites}x{kind}" for kind in ("3", "3-polygons", "300") for sites in (50, 5000, 50_000)]
CORNERS = 200
MOST_LOCAL = 500_000  # sites × predictors: beyond, local forests would take most of the run
PYTHON = """
import sys, geopandas, geoxai_app
options = dict.fromkeys(sys.argv[2:], True)
geoxai_app.explain(geopandas.read_parquet(sys.argv[1]), "y", **options).summary
"""


def _write(shape, folder):
    """The study file, and the methods that are switched on."""
    (sites, columns), rng = map(int, shape.split("-")[0].split("x")), np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(sites, columns)).round(3)).add_prefix("p")
    side = int(np.ceil(sites**0.5))
    xy = np.column_stack(np.divmod(np.arange(sites), side)) * 10 / side + [5, 44]
    table["y"] = 3 * table.p0 + table.p1**2 + table.p2 * np.sin(xy[:, 0]) + rng.normal(size=sites)
    places = shapely.points(xy + rng.normal(0, 1 / side, xy.shape))
    if "polygons" in shape:
        turns, radii = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False), rng.uniform(4, 5, (sites, CORNERS, 1)) / side
        places = shapely.polygons((xy[:, None] + radii * np.column_stack([np.cos(turns), np.sin(turns)])).round(5))
    geopandas.GeoDataFrame(table, geometry=places, crs=4326).to_parquet(folder / "sites.parquet")
    geoxai("new", folder / "sites.parquet", "--target", "y", "-o", study := folder / f"{shape}.toml")
    methods = ["selection", *["local"] * (sites * columns <= MOST_LOCAL), *["repeated"] * (sites <= MAX_REPEATED_SITES)]
    study.write_text(study.read_text() + "".join(f"\n[{method}]\n" for method in methods))
    return study, methods


def _watched(label, home, finished):
    """Times each analysis by when its result reaches the store, which is the same behind every door."""
    start, arrived, peak = time.perf_counter(), {}, 0
    while not finished():
        time.sleep(0.05)
        for entry in home.glob("results/*/*.zip"):
            arrived.setdefault(entry.name.rpartition("-")[0], time.perf_counter() - start)
        with_python = (child for child in psutil.Process().children(True) if child.is_running())
        peak = max([peak, *(_memory(child) for child in with_python)])
    report(f"Complete, {label}", time.perf_counter() - start, note=f"(largest process {peak / 1e6:.0f} MB)")
    steps = zip(arrived, np.diff([0, *arrived.values()]), strict=True)
    print("   ", ", ".join(f"{name} {seconds:.1f}" for name, seconds in steps if seconds >= 0.1), flush=True)
    return arrived["network_neighbours"]


def _memory(process):
    try:
        return process.memory_info().rss * ("python" in process.name())
    except psutil.Error:
        return 0


def _process(label, home, command):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(subprocess.run, command, check=True, capture_output=True)
        clickable = _watched(label, home, running.done)
        running.result()
    return clickable


def command_line(study, home, _):
    clickable = _process(f"{study.stem}, command line", home, [*GEOXAI, "run", study])
    report(f"Clickable, {study.stem}, command line", clickable, "notebook", notebook(open_results(study).sites))
    for suffix in ("csv", "gpkg", "html"):
        seconds, _ = timed(lambda suffix=suffix: geoxai("export", study, "-o", home / f"export.{suffix}"))
        report(f"Export .{suffix}, {study.stem}, command line", seconds)


def python(study, home, methods):
    command = [sys.executable, "-c", PYTHON, study.with_name("sites.parquet"), *methods]
    report(f"Clickable, {study.stem}, Python", _process(f"{study.stem}, Python", home, command))


def page(study, home, _):
    expect.set_options(timeout=600_000)
    results = open_results(study)
    with serving(study) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(600_000)
        page.goto(f"{address}/study/{study.stem}")
        clickable = _watched(f"{study.stem}, page", home, lambda: len(results.stored()) == len(results.keys))
        report(f"Clickable, {study.stem}, page", clickable)
        click_around(page, address, study)
        seconds = [page.evaluate(RECOLOUR, colour) for colour in ["residual", "case", "value:p1", "shap:p0"] * 2]
        report(f"Recolouring, {study.stem}", median(seconds))
        for tab in page.locator("nav button").all()[1:]:
            report(f"The {tab.inner_text()} tab, {study.stem}", timed(lambda tab=tab: _open(page, tab))[0])
        for kind in ("csv", "gpkg", "html"):
            report(f"Export .{kind}, {study.stem}, page", timed(lambda kind=kind: _export(page, kind))[0])


def _open(page, tab):
    tab.click()
    page.wait_for_function("""() => {
        const count = (selector) => document.querySelectorAll(`.pane:not([hidden]) ${selector}`).length;
        return !count(".waiting") && count(".js-plotly-plot .cartesianlayer") >= count("[data-figure=chart]");
    }""")


def _export(page, kind):
    page.click("#export summary")
    with page.expect_download() as download:
        page.click(f"[data-export={kind}]")
    download.value.path()


def shapes(only=None, door=None):
    geoxai("run", "georgia")  # compiles the kernels
    shared_home = os.environ["GEOXAI_HOME"]
    for shape in [only] if only else SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            study, methods = _write(shape, Path(folder))
            for through in (command_line, python, page):
                if door in (None, through.__name__):
                    os.environ["GEOXAI_HOME"] = str(home := Path(folder) / through.__name__)
                    through(study, home, methods)
    os.environ["GEOXAI_HOME"] = shared_home
