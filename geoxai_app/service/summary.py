"""Results as plain dicts: what `--json` prints, and what published figures are compared with."""

from dataclasses import asdict
from typing import Any

import numpy as np

from geoxai_app.analyses.cases import CASES
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.explanation import Case, Explanation, case_of, explain_site
from geoxai_app.service.headline import headline_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import class_named, out_of_range, subject_at
from geoxai_app.service.trust import set_trust_in, trust_in
from geoxai_app.service.warnings import warnings_for


def summary(results: StudyResults) -> dict[str, Any]:
    """What the finished steps found."""
    headline = headline_of(results, results.model())
    merged: dict[str, Any] = {
        "headline": headline and {"model": headline.model.name, "split": headline.split} | headline.scores,
        "warnings": {model.name: warnings_for(results, model) for model in results.models_with()},
        "study": results.name,
        "target": results.target.key,
        "unit": results.task.unit,
        "effort": results.effort,
        **{key: {} for key in ("scores", "importance", "cases", "selection", "intervals")},
    }
    for step, result in results.finished():
        parts = result.summary()
        _merge(merged, {key: {step.model.name: part} for key, part in parts.items()} if step.model else parts)
    return merged


def _merge(into: dict[str, Any], added: dict[str, Any]) -> None:
    for key, value in added.items():
        if isinstance(value, dict):
            _merge(into.setdefault(key, {}), value)
        else:
            into[key] = value


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _observed(results: StudyResults, explanation: Explanation, row: int) -> dict[str, Any]:
    """For classes it is 1 for the class explained and else 0, so that weights times it give the probability."""
    value = _number(results.sites.observed[row])
    if explanation.outcome is None:
        return {"observed": value}
    if value is None:
        return {"observed": None, "observed_class": None}
    return {"observed": float(value == explanation.outcome), "observed_class": results.task.classes[int(value)]}


def site_report(
    results: StudyResults,
    site: str,
    model_name: str | None,
    changes: dict[str, Any] | None = None,
    outcome: str | None = None,
) -> dict[str, Any]:
    results = with_cells(results, site)
    sites, row, columns = results.sites, results.row_of(site), results.sites.predictors.columns
    model = results.model(model_name)
    subject = subject_at(results, row, changes, None if outcome is None else class_named(results, outcome))
    explanation = explain_site(results, subject, model)
    trust = trust_in(results, explanation) or set_trust_in(results, explanation)
    answer = {
        "site": sites.ids[row],
        "name": sites.names[row],
        "split": str(sites.splits[row]),
        "model": model.name,
        "target": results.target.key,
        "unit": results.task.unit,
        **_observed(results, explanation, row),
        "predicted": explanation.predicted,
        "held_out": explanation.held_out,
        "base_value": explanation.base_value,
        "contributions": dict(zip(columns, explanation.contributions.tolist(), strict=True)),
        "case": None,
        "trust": asdict(trust) if trust else None,
        "warnings": warnings_for(results, model),
    }
    if explanation.outcome is not None:
        classes = results.task.classes
        answer |= {"class": classes[explanation.outcome], "predicted_class": classes[explanation.chosen]}
        answer["probabilities"] = dict(zip(classes, explanation.probabilities.tolist(), strict=True))
    if explanation.spread is not None:
        answer["spread"] = dict(zip(columns, explanation.spread.tolist(), strict=True))
    if explanation.subject.changed:
        answer["out_of_range"] = [columns[j] for j in out_of_range(results, explanation.subject)]
    if explanation.location is not None:
        answer["location"] = explanation.location
    if explanation.regional is not None:
        answer["regional"] = explanation.regional
    if timeline := sites.timeline:
        answer |= {"station": timeline.stations[row], "time": str(timeline.keys[timeline.step_of_row[row]])}
    if case := case_of(results, explanation):
        answer |= _case_summary(results, explanation, case)
    if network := explanation.fitted.activations:
        answer["activations"] = [layer[0].tolist() for layer in network.activations(explanation.subject.place.X)]
    if mates := explanation.influence:
        answer["leaf_mates"] = int(np.count_nonzero(mates.shared))
        answer["influential"] = [
            {"site": sites.ids[other], "weight": weight, **_observed(results, explanation, other), "shared_leaves": n}
            for other, weight, n in zip(mates.rows, mates.weights.tolist(), mates.shared.tolist(), strict=True)
        ]
        for listed, near in zip(answer["influential"], [] if mates.near is None else mates.near.tolist(), strict=False):
            listed["near"] = near
    return answer


def _case_summary(results: StudyResults, explanation: Explanation, case: Case) -> dict[str, Any]:
    return {
        "case": case.label or None,
        "evidence": {
            "held_out_prediction": _number(case.held_out_prediction),
            "neighbour_residual": _number(case.neighbour_errors.mean()),
            "distance": case.distance,
            "spread": case.spread,
            "far": case.far,
            "tolerance": case.tolerance,
        },
        "neighbours": [
            {"site": results.sites.ids[other], "residual": _number(error), explanation.fitted.closeness.key: close}
            for other, error, close in zip(case.neighbours, case.neighbour_errors, case.closeness.tolist(), strict=True)
        ],
    }


def computed_figures(results: StudyResults) -> list[float | None]:
    """Our value for each of the study's published figures, or None where there is none yet."""
    everything, figures = summary(results), []
    ready = {model.name for model in results.models_with(CASES) if results.has(CASES(model))}
    for published in results.study.published:
        node: Any = everything
        keys = published.figure
        if keys[0] == "site" and len(keys) > 3 and keys[2] in ready and keys[1] in results.sites.row_of_id:
            node, keys = site_report(results, keys[1], keys[2]), keys[3:]
        for key in keys:
            node = node.get(key) if isinstance(node, dict) else None
        figures.append(node if isinstance(node, int | float) else None)
    return figures
