"""Scores and curves of predicted probabilities, as scikit-learn defines them."""

import numpy as np
import pandas as pd

from geoxai_app.methods.classes import EVEN_ODDS, as_probabilities, likeliest, perfect_prediction, probability_of
from geoxai_app.methods.validation.scores import Scores

CALIBRATION_BINS = 10


def auc(is_class: np.ndarray, probability: np.ndarray) -> float | None:
    """The chance that a row of the class outranks one that is not. None unless there are both."""
    members, others = int(is_class.sum()), int((~is_class).sum())
    if not members or not others:
        return None
    ranks = pd.Series(probability).rank().to_numpy()
    return float((ranks[is_class].sum() - members * (members + 1) / 2) / (members * others))


def confusion(observed: np.ndarray, chosen: np.ndarray, n_classes: int) -> np.ndarray:
    """Observed classes × predicted ones."""
    pairs = (observed * n_classes + chosen).astype(int)
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def class_scores(observed: np.ndarray, predicted: np.ndarray, threshold: float = EVEN_ODDS) -> Scores:
    """AUC and balanced accuracy are means over the classes observed, so a rare class counts as much as any.

    They are None where only one class is observed.
    """
    probabilities, chosen = as_probabilities(predicted), likeliest(predicted, threshold)
    present = np.unique(observed).astype(int)
    aucs = [area for k in present if (area := auc(observed == k, probabilities[:, k])) is not None]
    recalls = [np.mean(chosen[observed == k] == k) for k in present]
    squares = (perfect_prediction(observed, probabilities.shape[1]) - predicted) ** 2
    return {
        "auc": float(np.mean(aucs)) if aucs else None,
        "log_loss": float(-np.log(np.clip(probability_of(observed, predicted), np.finfo(float).eps, 1)).mean()),
        "brier": float(squares.sum() / len(observed)),
        "accuracy": float(np.mean(chosen == observed)),
        "balanced_accuracy": float(np.mean(recalls)) if aucs else None,
    }


def roc_points(is_class: np.ndarray, probability: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of other rows and of the class's rows that are flagged, as the threshold falls."""
    flagged = pd.crosstab(-probability, is_class).reindex(columns=[False, True], fill_value=0).cumsum().to_numpy()
    others, members = np.vstack([[0, 0], flagged / np.maximum(flagged[-1], 1)]).T
    return others, members


def calibration_points(happened: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    """For each tenth of the scale that has rows: their mean `probability`, the `share` that happened, their `count`."""
    rows = pd.DataFrame({"probability": probability, "share": happened.astype(float)})
    bins = rows.groupby(np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1))
    return bins.mean().assign(count=bins.size())
