"""One file per analysis: a study in, named tables and arrays out."""

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.autocorrelation import AUTOCORRELATION
from geoxai_app.analyses.cases import CASE_LABELS
from geoxai_app.analyses.contributions import FOREST_SHAP, NETWORK_SHAP
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.forest import FOREST
from geoxai_app.analyses.gwr import REGRESSION
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.local_comparison import LOCAL_COMPARISON
from geoxai_app.analyses.local_forests import GRF, GRF_WEIGHTED
from geoxai_app.analyses.network import NETWORK
from geoxai_app.analyses.own_model import OWN, OWN_SHAP
from geoxai_app.analyses.pruning import PRUNING
from geoxai_app.analyses.sites import SITES
from geoxai_app.analyses.siting import SITING

# In the order they run: each after those that it needs, and all that a click needs first.
ANALYSES = {
    analysis.name: analysis
    for analysis in (
        SITES,
        OWN,
        OWN_SHAP,
        FOREST,
        NETWORK,
        FOREST_SHAP,
        NETWORK_SHAP,
        CASE_LABELS,
        CROSS_VALIDATION,
        APPLICABILITY,
        INTERVALS,
        GRF,
        GRF_WEIGHTED,
        REGRESSION,
        LOCAL_COMPARISON,
        AUTOCORRELATION,
        PRUNING,
        SITING,
    )
}
