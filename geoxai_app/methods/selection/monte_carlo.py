"""One Monte Carlo run of the selection methods of Venkatraman Jagatha et al. (2024)."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.selection.elimination import cross_validated_elimination, schedule
from geoxai_app.methods.selection.sobol import design, forest_indices
from geoxai_app.methods.trees.training import Training


@dataclass(frozen=True)
class Runs:
    """A row for each run. A method that is switched off has None."""

    positions: np.ndarray | None = None  # in the order of elimination, 0 for the last survivor
    ranks: np.ndarray | None = None  # 1 for those that cross-validated elimination keeps
    curve: np.ndarray | None = None  # cross-validated R² at each size
    indices: np.ndarray | None = None  # Sobol's first-order indices, then the total ones
    margins: np.ndarray | None = None


@dataclass(frozen=True)
class Selector:
    eliminates: bool
    analyses_sensitivity: bool
    keep: int
    step: float
    samples: int
    is_category: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return schedule(len(self.is_category), self.step, through=self.keep)

    def run(self, training: Training, seed: int) -> dict[str, np.ndarray]:
        """One row of each field of `Runs`."""
        run: dict[str, np.ndarray] = {}
        if self.eliminates:
            elimination = cross_validated_elimination(training, self.sizes, seed)
            run |= {"positions": elimination.positions, "ranks": elimination.ranks, "curve": elimination.curve}
        if self.analyses_sensitivity:
            A, B = design(training.X, training.owners, self.is_category, self.samples, seed)
            indices = forest_indices(training.grow(seed), A, B, training.owners)
            run |= {"indices": indices.values, "margins": indices.margins}
        return run
