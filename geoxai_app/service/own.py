"""Explaining a site by the user's own model."""

from functools import lru_cache

import numpy as np
import pandas as pd

from geoxai_app.analyses.own_model import own_model, own_rows
from geoxai_app.errors import GeoXAIError
from geoxai_app.service.explanation import Attribution, Influence
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject


def _row(results: StudyResults, asked: Subject) -> pd.DataFrame:
    row = own_rows(results, [asked.row]).copy()
    for position in asked.changed:
        name, value = row.columns[position], asked.values[position]
        if isinstance(value, str):  # the level as the user's frame spells and types it
            row[name] = own_rows(results, [np.argmax(results.sites.values[position] == value)])[name].array
        else:
            row[name] = value if pd.api.types.is_numeric_dtype(row[name]) else row[name].where([False])
    return row


def attribute_own(results: StudyResults, asked: Subject) -> Attribution:
    stored, sites, row = results.result("own_shap").arrays, results.sites, asked.row
    base, values, predicted = stored["base"][row], stored["values"][row], results.predicted("own")[row]
    if asked.changed or np.isnan(base):
        try:
            inputs = _row(results, asked)
            ([values], [base]), [predicted] = own_model(results).shap(inputs), own_model(results).predict(inputs)
        except (ValueError, TypeError) as error:
            raise GeoXAIError(f"Your model cannot predict from these values: {error}") from error
    held_out = bool(sites.splits[row] != "train")
    return Attribution(asked, "own", float(sites.observed[row]), float(predicted), held_out, float(base), values, None)


def _leaves(results: StudyResults, rows: pd.DataFrame) -> np.ndarray | None:
    model = own_model(results)
    return None if model.forest is None else model.forest.leaves(np.asarray(model.transformed(rows), float))


@lru_cache(maxsize=2)
def _training_leaves(results: StudyResults) -> np.ndarray | None:
    return _leaves(results, own_rows(results, results.sites.training))


def own_influence(results: StudyResults, asked: Subject) -> Influence | None:
    """For a scikit-learn forest. Its bags are not known, so leaf mates share each leaf equally."""
    if (training_leaves := _training_leaves(results)) is None:
        return None
    together = training_leaves == _leaves(results, _row(results, asked))
    weights = (together / np.maximum(together.sum(axis=0), 1)).sum(axis=1)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return (
        Influence(results.sites.training[order], weights[order] / weights.sum(), together[order].sum(axis=1))
        if len(order)
        else None
    )
