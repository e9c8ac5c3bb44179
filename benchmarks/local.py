"""Geographical forests, beside ranger (Debian's r-cran-ranger) and PyGRF where those are installed."""

import shutil
import subprocess
import sys
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import report, timed
from geoxai_app import GeographicalRandomForest
from geoxai_app.service.catalogue import open_results
from geoxai_app.threads import core_count
from tests.support import SHARED

LARGE = """
import sys, time, geopandas, pandas
from geoxai_app import GeographicalRandomForest
table = pandas.read_csv(sys.argv[1]).drop(columns="ocean_proximity")
places = geopandas.GeoSeries.from_xy(table.pop("longitude"), table.pop("latitude"), crs=4326)
y, start = table.pop("median_house_value"), time.perf_counter()
model = GeographicalRandomForest(100, n_estimators=100, random_state=0).fit(table, y, places)
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak) / 1024, model.oob_score_)
"""


def regions():
    results = open_results("income")
    results.run(["sites"])
    sites = results.sites
    return sites.X, sites.observed, sites.coordinates * [np.cos(np.radians(50)), 1]


def fit(bandwidth, *data, **settings):
    return GeographicalRandomForest(bandwidth, random_state=0, **settings).fit(*data)


def forests():
    X, y, xy = regions()
    fit([20, 21], X, y, xy)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.column_stack([xy, y, X])).to_csv(table := Path(folder) / "sites.csv", index=False)
        for bandwidth in (20, 50, 200):
            ours, _ = timed(lambda bandwidth=bandwidth: fit(bandwidth, X, y, xy), 5)
            command = ["Rscript", Path(__file__).with_name("ranger.R"), table, str(bandwidth), str(core_count())]
            peer = ("ranger", float(subprocess.check_output(command))) if shutil.which("Rscript") else ()
            report(f"GRF-W, 271 regions, 500 trees, bandwidth {bandwidth}", ours, *peer)
    for weighted in (False, True):
        seconds, _ = timed(lambda weighted=weighted: fit(range(20, 51), X, y, xy, weighted=weighted))
        report(f"Search of bandwidths 20 to 50, weighted={weighted}", seconds)
    if find_spec("PyGRF"):
        warnings.simplefilter("ignore")
        from PyGRF.PyGRF import PyGRFBuilder

        ours, _ = timed(lambda: fit(20, X, y, xy, n_estimators=50), 5)
        peer = PyGRFBuilder(20, n_estimators=50, max_features=1, resampled=False, n_jobs=core_count())
        theirs, _ = timed(lambda: peer.fit(pd.DataFrame(X), pd.Series(y), pd.DataFrame(xy)))
        report("GRF-W, 271 regions, 50 trees, bandwidth 20", ours, "PyGRF", theirs)
    printed = subprocess.check_output([sys.executable, "-c", LARGE, SHARED / "samples/california_housing/housing.csv"])
    seconds, megabytes, r2 = map(float, printed.split())
    report("GRF-W, 20,640 rows, 100 trees, bandwidth 100", seconds, note=f"(peak {megabytes:.0f} MB, R² {r2:.2f})")
