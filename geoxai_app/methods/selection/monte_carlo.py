"""The five ways of choosing predictors in Venkatraman Jagatha et al. (2024), and their agreement over runs."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.methods.selection.elimination import cross_validated_elimination, schedule
from geoxai_app.methods.selection.sobol import design, forest_indices
from geoxai_app.methods.trees.training import Training

Run = dict[str, np.ndarray]


@dataclass(frozen=True)
class Selector:
    methods: tuple[str, ...]
    keep: int
    step: float
    samples: int
    threshold: float
    forced: np.ndarray
    is_category: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return schedule(len(self.forced), self.step, through=self.keep)

    def run(self, training: Training, seed: int) -> Run:
        found: Run = {}
        if "rfe" in self.methods:
            elimination = cross_validated_elimination(training, self.sizes, seed)
            found |= {"positions": elimination.positions, "ranks": elimination.ranks, "curve": elimination.curve}
        if "sobol" in self.methods:
            A, B = design(training.X, training.owners, self.is_category, self.samples, seed)
            indices = forest_indices(training.grow(seed), A, B, training.owners)
            found |= {"indices": indices.values, "margins": indices.margins}
        return found

    def subsets(self, runs: Run) -> dict[str, np.ndarray]:
        """By model, runs × predictors: those it keeps. `runs` holds each array of `run`, stacked.

        RFE and RFECV choose afresh in each run. The parsimonious models keep what the runs agree on, or failing
        that the single best predictor.
        """
        kept: Run = {}
        if "rfe" in self.methods:
            rank = runs["ranks"].mean(axis=0)
            agreed = (rank < 2) | (rank == rank.min())
            kept |= {"rfe": runs["positions"] < self.keep, "rfecv": runs["ranks"] == 1, "rfecv_parsimonious": agreed}
        if "sobol" in self.methods:
            first = runs["indices"][:, 0].mean(axis=0)
            kept["sobol"] = (first > self.threshold) | (np.arange(len(first)) == first.argmax())
            kept |= {"sobol_forced": kept["sobol"] | self.forced} if self.forced.any() else {}
        count = len(next(iter(runs.values())))
        return {model: np.broadcast_to(mask, (count, len(self.forced))) for model, mask in kept.items()}
