"""The Diagnostics tab, in reading order."""

from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.tabs import failures, validation

DIAGNOSTICS = Tab(
    "diagnostics",
    "Diagnostics",
    (
        Section("cross-validation", validation.cross_validation, ("cross_validation",)),
        Section("residuals", failures.residuals, ("cases", "cross_validation"), half=True),
        Section("cases", failures.cases, ("cases",), ("model",), half=True),
        Section("case-counts", failures.case_counts, ("cases",), half=True),
        Section("flags", failures.flagged, ("cases", "pruning"), half=True),
        Section("distances", failures.distances, ("cases",), ("model",)),
        Section("intervals", validation.intervals, ("intervals",)),
        Section("applicability", validation.applicability, ("applicability",)),
        Section("autocorrelation", validation.autocorrelation, ("autocorrelation",), ("model",)),
        Section("pruning", failures.pruning, ("pruning",)),
        Section("siting", failures.siting, ("siting",)),
    ),
)
