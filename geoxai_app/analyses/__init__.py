"""One file per analysis: a study in, named tables and arrays out."""

from geoxai_app.analyses.cases import CASE_LABELS
from geoxai_app.analyses.contributions import FOREST_SHAP, NETWORK_SHAP
from geoxai_app.analyses.forest import FOREST
from geoxai_app.analyses.network import NETWORK
from geoxai_app.analyses.sites import SITES

# In the order they run. Each stands after those that it needs.
ANALYSES = {analysis.name: analysis for analysis in (SITES, FOREST, NETWORK, FOREST_SHAP, NETWORK_SHAP, CASE_LABELS)}
