"""Filling gaps and standardising, by what the training rows show."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scaling:
    fill: np.ndarray  # medians, which stand in for missing inputs
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> "Scaling":
        fill = np.nanmedian(np.where(np.isnan(X).all(axis=0), 0.0, X), axis=0)
        filled = np.where(np.isnan(X), fill, X)
        return cls(fill, filled.mean(axis=0), np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1.0))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(X), self.fill, X) - self.centre) / self.scale
