"""From predictors to model inputs, by what the training rows show."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Encoder:
    """A missing number is NaN. A missing level, or one that no training row has, is all zeros."""

    names: list[str]
    levels: dict[str, list[str]]  # of each category
    ordered: set[str]  # categories that are one input, their level's number

    @classmethod
    def fit(cls, training: pd.DataFrame, listed: dict[str, list[str]], unordered: Collection[str] = ()) -> "Encoder":
        """`listed` are the levels that the study states, which are in order unless named in `unordered`."""
        levels = {
            str(name): listed.get(str(name)) or sorted(values.dropna().unique())
            for name, values in training.items()
            if values.dtype != float
        }
        return cls(list(training.columns), levels, set(listed) - set(unordered))

    @cached_property
    def inputs(self) -> list[tuple[int, str | None]]:
        """Each model input's predictor and, for a category with an input for each level, that level."""
        inputs: list[tuple[int, str | None]] = []
        for owner, name in enumerate(self.names):
            if name in self.levels and name not in self.ordered:
                inputs += [(owner, level) for level in self.levels[name]]
            else:
                inputs.append((owner, None))
        return inputs

    def transform(self, predictors: pd.DataFrame) -> np.ndarray:
        return np.hstack([self.transform_column(name, predictors[name]) for name in self.names])

    def transform_column(self, name: str, values: pd.Series) -> np.ndarray:
        if name not in self.levels:
            return values.to_numpy(float)[:, None]
        codes = pd.Index(self.levels[name]).get_indexer(values.astype(object))[:, None]
        if name in self.ordered:
            return np.where(codes < 0, np.nan, codes)
        return (codes == np.arange(len(self.levels[name]))).astype(float)
