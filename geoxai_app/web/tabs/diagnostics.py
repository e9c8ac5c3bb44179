"""The Diagnostics tab, in reading order."""

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.autocorrelation import AUTOCORRELATION
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION, HELD_OUT, IN_FOLDS
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.location import VARIOGRAM
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.analyses.pruning import PRUNING
from geoxai_app.analyses.siting import SITING
from geoxai_app.steps.sites import SITES
from geoxai_app.web.sections import Section, Tab, of_classes, of_one_number
from geoxai_app.web.tabs import classes, failures, future, location, training_sites, validation

QUOTED_FOLDS = (IN_FOLDS["matched"],)
DIAGNOSTICS = Tab(
    "diagnostics",
    "Diagnostics",
    (
        Section("score-to-quote", validation.score_to_quote, of_model=(CROSS_VALIDATION,), uses=(FORWARD,)),
        Section("future", future.two_questions, of_model=(FORWARD,), uses=(CROSS_VALIDATION,)),
        Section("cross-validation", validation.cross_validation, of_core=(CROSS_VALIDATION,), uses=(PREDICTIONS,)),
        Section("threshold", classes.threshold, (SITES,), unwatched=("threshold",), reported=False, applies=of_classes),
        Section(
            "confusion",
            classes.confusion_matrix,
            of_model=(HELD_OUT,),
            keys=("threshold",),
            uses=QUOTED_FOLDS,
            applies=of_classes,
        ),
        Section("curves", classes.curves, of_model=(HELD_OUT,), uses=QUOTED_FOLDS, applies=of_classes),
        Section("prediction-sets", classes.prediction_sets, of_model=(PREDICTION_SETS,)),
        Section("class-scores", classes.scores, of_core=(CROSS_VALIDATION,), grows=True, applies=of_classes),
        Section(
            "residuals", failures.residuals, of_model=(HELD_OUT,), of_core=(CASES,), half=True, applies=of_one_number
        ),
        Section("cases", failures.cases, of_model=(CASES,), half=True, applies=of_one_number),
        Section("case-counts", failures.case_counts, of_model=(CASES,), of_core=(CASES,), half=True),
        Section("flags", failures.flagged, of_core=(CASES, PRUNING), half=True),
        Section("distances", failures.distances, of_model=(CASES,), applies=of_one_number),
        Section("intervals", validation.intervals, of_model=(INTERVALS,)),
        Section("applicability", validation.applicability, of_model=(APPLICABILITY,)),
        Section("autocorrelation", validation.autocorrelation, of_model=(AUTOCORRELATION,)),
        Section("variogram", location.variogram, of_model=(VARIOGRAM,)),
        Section("pruning", training_sites.pruning, of_core=(PRUNING,)),
        Section("siting", training_sites.siting, (SITING,)),
        Section("not-offered", classes.not_offered, applies=of_classes),
    ),
)
