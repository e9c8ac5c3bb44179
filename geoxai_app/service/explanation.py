"""What the forest and the network have to say about one site."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from geoxai_app.analyses.contributions import shap_of
from geoxai_app.analyses.families import REPEATED, SELECTED, step_of
from geoxai_app.analyses.forest import leaf_mates
from geoxai_app.methods.network import Network
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.leaf_weights import LeafMates
from geoxai_app.service.averaged import averaged
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject

NEEDS = ("cases",)


@dataclass(frozen=True)
class Influence:
    """Training sites that share a leaf with the site, heaviest first."""

    rows: np.ndarray
    weights: np.ndarray
    shared: np.ndarray

    @classmethod
    def of(cls, mates: LeafMates, training: np.ndarray) -> "Influence":
        found = np.flatnonzero(mates.rows[0] >= 0)
        order = found[np.argsort(-mates.weights[0, found], kind="stable")]
        return cls(training[mates.rows[0, order]], mates.weights[0, order], mates.shared[0, order])


@dataclass(frozen=True)
class Attribution:
    """The base value and the contributions add up to the prediction."""

    subject: Subject
    model: str
    observed: float
    predicted: float
    held_out: bool
    base_value: float
    contributions: np.ndarray
    global_base_value: float | None  # for a local model, whose own base value belongs to the location
    spread: np.ndarray | None = field(default=None, kw_only=True)  # each contribution's SD over repeats

    @property
    def row(self) -> int:
        return self.subject.row

    @property
    def residual(self) -> float:
        return self.observed - self.predicted


@dataclass(frozen=True)
class Explanation(Attribution):
    case: str  # empty where nothing was observed
    evidence: dict[str, Any]
    neighbours: np.ndarray
    closeness: np.ndarray  # shared leaves, or distance between hidden activations


def attribute(results: StudyResults, where: int | Subject, model: str) -> Attribution:
    asked, stored = subject(results, where), results.result(f"{model}_shap").arrays
    row, observed = asked.row, float(results.sites.observed[asked.row])
    if model == REPEATED:
        found = averaged(results, asked)
        return Attribution(
            asked,
            model,
            observed,
            float(found["predicted"]),
            True,
            float(found["base"]),
            found["values"],
            None,
            spread=found["spread"],
        )
    values, base, predicted = stored["values"][row], stored["base"][row], results.predicted(model)[row]
    if asked.changed or np.isnan(base):
        [values], [base] = shap_of(results, model, np.array([row]), asked.x)
        predicted = prediction(results, asked, model)
    # A training site has a say in the choice of predictors, though not in the trees that predict it.
    held_out = (
        results.sites.splits[row] != "train"
        if model in SELECTED
        else model == "forest" or not results.sites.in_core[row]
    )
    return Attribution(asked, model, observed, float(predicted), bool(held_out), float(base), values, None)


def prediction(results: StudyResults, asked: Subject, model: str) -> float:
    """A changed training site keeps its out-of-bag trees, so that only its values make the difference."""
    if model == "network":
        return float(network_of(results).predict(asked.x)[0])
    arrays = results.result(model).arrays
    forest = Forest.from_arrays(arrays)
    return float(forest.average(forest.leaves(asked.x), arrays["usable"][[asked.row]])[0])


def explain_site(results: StudyResults, where: int | Subject, model: str) -> Explanation:
    cases, row = step_of(results, model, "cases"), subject(results, where).row
    evidence = cases.tables[model].iloc[row].to_dict()
    return Explanation(
        **vars(attribute(results, row, model)),
        case=evidence.pop("case"),
        evidence=evidence | {"tolerance": cases.facts["summary"]["tolerance"]},
        neighbours=cases.arrays[f"{model}_neighbours"][row],
        closeness=cases.arrays[f"{model}_closeness"][row],
    )


def influence(results: StudyResults, where: int | Subject, model: str = "forest") -> Influence:
    asked = subject(results, where)
    if model == REPEATED:
        found = averaged(results, asked)
        order = np.argsort(-found["weights"], kind="stable")
        return Influence(*(found[name][order] for name in ("mates", "weights", "shared")))
    return Influence.of(leaf_mates(results, model, [asked.row], X=asked.x), results.sites.training)


def network_of(results: StudyResults) -> Network:
    return Network.from_arrays(results.result("network").arrays)


def activations(results: StudyResults, where: int | Subject) -> list[np.ndarray]:
    return [layer[0] for layer in network_of(results).activations(subject(results, where).x)]


def contrasting_row(results: StudyResults) -> int:
    """The study's second choice, or else the forest's largest miss."""
    if results.study.second_site in results.sites.row_of_id:
        return results.row_of(str(results.study.second_site))
    rows = results.sites.assessed
    return int(rows[np.argmax(np.abs(results.residuals("forest")[rows]))])


def telling_row(results: StudyResults) -> int:
    """The study's choice, or else the sound prediction that the forest moved furthest from its base value."""
    if results.study.first_site in results.sites.row_of_id:
        return results.row_of(str(results.study.first_site))
    rows = results.sites.assessed
    cases = results.result("cases").tables["forest"].iloc[rows]
    sound = ((cases["case"] == "III-A") & (cases["distance"] <= cases["distance"].quantile(0.75))).to_numpy()
    moved = np.abs(results.predicted("forest")[rows] - np.nanmean(results.result("forest_shap").arrays["base"]))
    return int(rows[np.argmax(moved * sound)])
