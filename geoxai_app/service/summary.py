"""Results as plain dicts: what `--json` prints, and what published figures are compared with."""

from dataclasses import asdict
from typing import Any

import numpy as np

from geoxai_app.analyses.families import step_name
from geoxai_app.service.explanation import Explanation, activations
from geoxai_app.service.models import explain_by, models_of, needs_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import out_of_range, subject
from geoxai_app.service.trust import trust_in


def summary(results: StudyResults) -> dict[str, Any]:
    """What the finished analyses found."""
    merged: dict[str, Any] = {
        "study": results.name,
        "target": results.target.key,
        "unit": results.target.model_unit,
        "effort": results.effort,
        **{key: {} for key in ("scores", "importance", "cases", "selection", "intervals")},
    }
    for name in results.keys:
        if results.has(name):
            _merge(merged, results.result(name).facts.get("summary", {}))
    return merged


def scores_of(results: StudyResults, model: str) -> dict[str, Any]:
    """One model's part of the summary, quickly enough for a click."""
    names = [name for name in (model, step_name(model, "cross_validation")) if results.has(name)]
    return {
        split: found
        for name in names
        for split, found in results.result(name).facts["summary"].get("scores", {}).get(model, {}).items()
    }


def _merge(into: dict[str, Any], added: dict[str, Any]) -> None:
    for key, value in added.items():
        if isinstance(value, dict):
            _merge(into.setdefault(key, {}), value)
        else:
            into[key] = value


def site_report(results: StudyResults, site: str, model: str, changes: dict[str, Any] | None = None) -> dict[str, Any]:
    sites, row = results.sites, results.row_of(site)
    found, mates = explain_by(results, subject(results, row, changes), model)
    report = {
        "site": sites.ids[row],
        "name": sites.names[row],
        "split": str(sites.splits[row]),
        "model": model,
        "target": results.target.key,
        "unit": results.target.model_unit,
        "observed": None if np.isnan(found.observed) else found.observed,
        "predicted": found.predicted,
        "held_out": found.held_out,
        "base_value": found.base_value,
        "contributions": dict(zip(sites.predictors.columns, found.contributions.tolist(), strict=True)),
        "case": None,
    }
    if found.spread is not None:
        report["spread"] = dict(zip(sites.predictors.columns, found.spread.tolist(), strict=True))
    if found.subject.changed:
        report["out_of_range"] = [sites.predictors.columns[j] for j in out_of_range(results, found.subject)]
    if found.global_base_value is not None:
        report["location"] = found.base_value - found.global_base_value
    if isinstance(found, Explanation):
        report |= _case_report(results, found)
    if model == "network":
        report["activations"] = [layer.tolist() for layer in activations(results, found.subject)]
    if mates:
        report["leaf_mates"] = len(mates.rows)
        report["influential"] = [
            {
                "site": sites.ids[other],
                "weight": weight,
                "observed": sites.observed[other].item(),
                "shared_leaves": shared,
            }
            for other, weight, shared in zip(mates.rows, mates.weights.tolist(), mates.shared.tolist(), strict=True)
        ]
    return report


def _case_report(results: StudyResults, found: Explanation) -> dict[str, Any]:
    residuals, trust = results.residuals(found.model), trust_in(results, found)
    closeness = "shared_leaves" if found.model != "network" else "activation_distance"
    return {
        "case": found.case or None,
        "evidence": found.evidence,
        "trust": asdict(trust) if trust else None,
        "neighbours": [
            {"site": results.sites.ids[other], "residual": residuals[other].item(), closeness: close}
            for other, close in zip(found.neighbours, found.closeness.tolist(), strict=True)
        ],
    }


def computed_figures(results: StudyResults) -> list[float | None]:
    """Our value for each of the study's published figures, or None where there is none yet."""
    found = summary(results)
    figures = []
    for published in results.study.published:
        node: Any = found
        keys = published.figure
        at_site = keys[0] == "site" and len(keys) > 3 and keys[2] in models_of(results)
        if at_site and results.has(*needs_of(results, keys[2])) and keys[1] in results.sites.row_of_id:
            node, keys = site_report(results, keys[1], keys[2]), keys[3:]
        for key in keys:
            node = node.get(key) if isinstance(node, dict) else None
        figures.append(node if isinstance(node, int | float) else None)
    return figures
