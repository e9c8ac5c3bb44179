"""The rows that stand for a table that is too long to use whole."""

import numpy as np


def sample_of(rows: np.ndarray, most: int) -> np.ndarray:
    """A fixed random sample."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
