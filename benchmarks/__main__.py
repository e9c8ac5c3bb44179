import os
import sys
import tempfile

from benchmarks import (
    boosters,
    explaining,
    honesty,
    hosting,
    kriging,
    large,
    local,
    page,
    rasters,
    selecting,
    shapes,
    stations,
)

BENCHMARKS = {
    "forest": explaining.forest,
    "large_forests": explaining.large_forests,
    "identical_rows": explaining.identical_rows,
    "tree_shap": explaining.tree_shap,
    "classifiers": explaining.classifiers,
    "boosters": boosters.contributions,
    "geo_shapley": boosters.geo_shapley,
    "network_shap": explaining.network_shap,
    "hybrid": kriging.accuracy,
    "hybrid_large": kriging.large,
    "location": kriging.location,
    "pm10": stations.pm10,
    "million": stations.million,
    "million_uploaded": stations.million_uploaded,
    "designs": honesty.designs,
    "local": local.forests,
    "buffers": selecting.buffers,
    "sobol": selecting.sobol,
    "rfe": selecting.rfe,
    "boruta": selecting.boruta,
    "rasters": rasters.all_bands,
    "ten_million": rasters.ten_million,
    "first_start": page.first_start,
    "run": page.run,
    "click": page.click,
    "load": hosting.load,
    "large": large.tables,
    "shapes": shapes.shapes,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["GEOXAI_HOME"] = os.environ.get("BENCHMARK_HOME", home)  # one that is kept saves computing again
        for name, *arguments in (given.split(":") for given in sys.argv[1:] or BENCHMARKS):
            BENCHMARKS[name](*arguments)
