"""Conformal prediction sets, calibrated for each class by itself (Vovk 2012; Sadinle, Lei and Wasserman 2019)."""

import numpy as np

from geoxai_app.methods.classes import as_probabilities


def class_floors(observed: np.ndarray, predicted: np.ndarray, level: float) -> np.ndarray:
    """The least probability at which each class joins a set, from held-out predictions.

    It is 0 for a class with too few rows to promise the level, which is then in every set.
    """
    probabilities = as_probabilities(predicted)
    floors = np.zeros(probabilities.shape[1])
    for k in range(len(floors)):
        own = np.sort(probabilities[observed == k, k])
        if rank := int((1 - level) * (len(own) + 1) + 1e-9):
            floors[k] = own[rank - 1]
    return floors


def prediction_sets(predicted: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Rows × classes. The likeliest class is always in, so no set is empty."""
    probabilities = as_probabilities(predicted)
    return (probabilities >= floors - 1e-12) | (probabilities == probabilities.max(axis=1, keepdims=True))
