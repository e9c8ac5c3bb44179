"""Classes as arrays. They are numbered from 0.

A prediction of two classes is one number, the probability of class 1, so that whatever averages numbers can make it.
A prediction of more is a row of probabilities.
"""

import numpy as np

EVEN_ODDS = 0.5


def as_prediction(probabilities: np.ndarray) -> np.ndarray:
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def as_probabilities(predicted: np.ndarray) -> np.ndarray:
    """Rows × classes."""
    return np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted


def perfect_prediction(y: np.ndarray, n_classes: int) -> np.ndarray:
    """For numbers, where `n_classes` is 0, and for two classes, it is `y` itself."""
    return np.eye(n_classes)[y.astype(int)] if n_classes > 2 else y


def likeliest(predicted: np.ndarray, threshold: float = EVEN_ODDS) -> np.ndarray:
    """Each row's class, or NaN without a prediction. Of two, it is class 1 above the threshold."""
    if predicted.ndim == 1:
        return np.where(np.isnan(predicted), np.nan, predicted > threshold)
    return np.where(np.isnan(predicted[:, 0]), np.nan, predicted.argmax(axis=1))


def probability_of(classes: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Of one class for each row, which may be NaN."""
    chosen = as_probabilities(predicted)[np.arange(len(classes)), np.nan_to_num(classes).astype(int)]
    return np.where(np.isnan(classes), np.nan, chosen)


def uncertainty(predicted: np.ndarray) -> np.ndarray:
    """Entropy, from 0 where one class is certain to 1 where all are as likely."""
    from scipy.special import entr

    probabilities = np.clip(as_probabilities(predicted), 0, 1)
    return entr(probabilities).sum(axis=1) / np.log(probabilities.shape[1])
