import os
import sys
import tempfile

from benchmarks import explaining, large, local, page

BENCHMARKS = {
    "forest": explaining.forest,
    "tree_shap": explaining.tree_shap,
    "network_shap": explaining.network_shap,
    "local": local.forests,
    "run": page.run,
    "click": page.click,
    "large": large.tables,
}

with tempfile.TemporaryDirectory() as home:
    os.environ["GEOXAI_HOME"] = home
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
