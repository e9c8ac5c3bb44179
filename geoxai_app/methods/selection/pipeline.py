"""Fill gaps, select by Boruta, then fit: all on one fold's training rows (Fania et al. 2024)."""

from dataclasses import dataclass, replace

import numpy as np

from geoxai_app.methods.linear import global_line
from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.selection.boruta import Decisions, boruta
from geoxai_app.methods.trees.training import Training

MOST_SELECTED_ON = 500  # rows


@dataclass(frozen=True)
class Pipeline:
    boruta_trees: int | None  # None keeps every predictor
    iterations: int

    def select(self, training: Training, seed: int) -> tuple[np.ndarray, Decisions | None]:
        """The confirmed predictors, which may be none."""
        if not self.boruta_trees:
            return np.ones(training.n_predictors, bool), None
        rows = np.sort(np.random.default_rng(seed).permutation(len(training.y))[:MOST_SELECTED_ON])
        decisions = boruta(
            replace(training.rows(rows), n_trees=self.boruta_trees), seed, self.iterations, confirm_only=True
        )
        return decisions.confirmed, decisions


def filled(training: Training, X_test: np.ndarray) -> tuple[Training, np.ndarray]:
    """Both with their gaps at the training rows' medians."""
    fill = Scaling.fit(training.X).fill
    return replace(training, X=np.where(np.isnan(training.X), fill, training.X)), np.where(
        np.isnan(X_test), fill, X_test
    )


def linear_predictions(training: Training, kept: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    if not kept.any():
        return np.full(len(X_test), training.y.mean())
    columns = kept[training.owners]
    predicted = global_line(training.X[:, columns], training.y, X_test[:, columns]).predicted
    return np.clip(predicted, 0, 1) if training.n_classes else predicted
