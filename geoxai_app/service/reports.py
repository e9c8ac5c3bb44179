"""Results as plain dicts: what `--json` prints, and what published figures are compared with."""

from dataclasses import asdict
from typing import Any

import numpy as np

from geoxai_app.service.explanation import activations, explain_site, influence
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import trust_in


def summary(results: StudyResults) -> dict[str, Any]:
    """What the finished analyses found."""
    merged: dict[str, Any] = {
        "study": results.name,
        "target": results.target.column,
        "unit": results.target.model_unit,
        "effort": results.effort,
        **{key: {} for key in ("scores", "importance", "cases", "selection", "intervals")},
    }
    for name in results.keys:
        if results.has(name):
            _merge(merged, results.result(name).facts.get("summary", {}))
    return merged


def _merge(into: dict[str, Any], added: dict[str, Any]) -> None:
    for key, value in added.items():
        if isinstance(value, dict):
            _merge(into.setdefault(key, {}), value)
        else:
            into[key] = value


def site_report(results: StudyResults, site: str, model: str) -> dict[str, Any]:
    sites, row = results.sites, results.row_of(site)
    explanation = explain_site(results, row, model)
    measured, residuals = not np.isnan(explanation.observed), results.residuals(model)
    closeness = "shared_leaves" if model == "forest" else "activation_distance"
    report = {
        "site": sites.ids[row],
        "name": sites.names[row],
        "split": str(sites.splits[row]),
        "model": model,
        "target": results.target.column,
        "unit": results.target.model_unit,
        "observed": explanation.observed if measured else None,
        "predicted": explanation.predicted,
        "held_out": explanation.held_out,
        "base_value": explanation.base_value,
        "contributions": dict(zip(sites.predictors.columns, explanation.contributions.tolist(), strict=True)),
        "case": explanation.case or None,
        "evidence": explanation.evidence,
        "trust": asdict(trust) if (trust := trust_in(results, row, model)) else None,
        "neighbours": [
            {"site": sites.ids[other], "residual": residuals[other].item(), closeness: close}
            for other, close in zip(explanation.neighbours, explanation.closeness.tolist(), strict=True)
        ],
    }
    if model == "network":
        return report | {"activations": [layer.tolist() for layer in activations(results, row)]}
    mates = influence(results, row)
    influential = [
        {"site": sites.ids[other], "weight": weight, "observed": sites.observed[other].item(), "shared_leaves": shared}
        for other, weight, shared in zip(mates.rows, mates.weights.tolist(), mates.shared.tolist(), strict=True)
    ]
    return report | {"influential": influential, "leaf_mates": len(influential)}


def computed_figures(results: StudyResults) -> list[float | None]:
    """Our value for each of the study's published figures, or None where there is none yet."""
    found = summary(results)
    figures = []
    for published in results.study.published:
        node: Any = found
        keys = published.figure
        if keys[0] == "site" and len(keys) > 3 and results.has("cases") and keys[1] in results.sites.row_of_id:
            node, keys = site_report(results, keys[1], keys[2]), keys[3:]
        for key in keys:
            node = node.get(key) if isinstance(node, dict) else None
        figures.append(node if isinstance(node, int | float) else None)
    return figures
