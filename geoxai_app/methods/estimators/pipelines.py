"""Tracing predictors through a pipeline's first steps."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

PROBED_ROWS = 500


def moving_inputs(X: pd.DataFrame, transform: Callable[[pd.DataFrame], Any]) -> np.ndarray:
    """Predictors × the last step's inputs: which change with which."""
    # Rows that between them hold every level and gap, so that every input moves.
    rare = [X[name].astype(str).drop_duplicates().index[:100] for name in X]
    gaps = [X.index[X[name].isna()][:1] for name in X]
    rows = X.loc[X.index[:PROBED_ROWS].append([*rare, *gaps]).unique()].reset_index(drop=True)
    plain, moves = pd.DataFrame(transform(rows)).astype(str), []
    for name in rows:
        shifted = rows.assign(**{name: rows[name].take(np.roll(np.arange(len(rows)), 1)).set_axis(rows.index)})
        moves.append((pd.DataFrame(transform(shifted)).astype(str).fillna("") != plain.fillna("")).any())
    return np.array(moves)
