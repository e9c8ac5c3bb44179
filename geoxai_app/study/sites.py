"""The validated table of sites, and its encoding for the models."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

MOST_EXPLAINED = 10_000  # beyond, a sample is explained in advance and any other site when it is asked about
EXPLAINED_SAMPLE = 3000
CORE_SITES = 25_000


def sample_of(rows: np.ndarray, most: int) -> np.ndarray:
    """A fixed random sample."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


@dataclass(frozen=True)
class Sites:
    table: pd.DataFrame  # id, row (in its file), name, lon, lat, place, observed, split, group, region, fold, type
    predictors: pd.DataFrame  # floats, or text for a category
    ordered: dict[str, list[str]] = field(default_factory=dict)  # categories that models take as their level's number

    @property
    def is_ratio(self) -> bool:
        """Whether the target is a mortality ratio, with its counts and interval in the table."""
        return "deaths" in self.table

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def ids(self) -> np.ndarray:
        return self.table["id"].to_numpy(dtype=object)

    @cached_property
    def names(self) -> np.ndarray:
        return self.table["name"].to_numpy(dtype=object)

    @cached_property
    def splits(self) -> np.ndarray:
        return self.table["split"].to_numpy(dtype=str)

    @cached_property
    def observed(self) -> np.ndarray:
        return self.table["observed"].to_numpy()

    @cached_property
    def spread(self) -> float:
        return float(np.nanstd(self.observed))

    @cached_property
    def coordinates(self) -> np.ndarray:
        return self.table[["lon", "lat"]].to_numpy()

    @cached_property
    def places(self) -> np.ndarray:
        return self.table["place"].to_numpy()

    @cached_property
    def values(self) -> list[np.ndarray]:
        """Each predictor's column, for look-ups that are too frequent for pandas."""
        return [column.to_numpy() for _, column in self.predictors.items()]

    @cached_property
    def gaps(self) -> np.ndarray:
        """How many predictors each site lacks."""
        return self.predictors.isna().sum(axis=1).to_numpy()

    @cached_property
    def row_of_id(self) -> dict[str, int]:
        return {site: row for row, site in enumerate(self.ids)}

    @cached_property
    def _rows(self) -> dict[str, np.ndarray]:
        return self.table.groupby("split").indices

    def rows(self, split: str) -> np.ndarray:
        return self._rows.get(split, np.empty(0, int))

    @cached_property
    def training(self) -> np.ndarray:
        return self.rows("train")

    @cached_property
    def core(self) -> np.ndarray:
        """The training sites, or a sample of their places: what the network and the diagnostics are fitted to."""
        places = self.places[self.training]
        distinct = np.unique(places)
        most = max(len(distinct) * CORE_SITES // len(places), min(len(distinct), 100))
        return self.training[np.isin(places, sample_of(distinct, most))]

    @cached_property
    def in_core(self) -> np.ndarray:
        return np.isin(np.arange(len(self)), self.core)

    @cached_property
    def explained(self) -> np.ndarray:
        if len(self) <= MOST_EXPLAINED:
            return np.arange(len(self))
        return np.union1d(sample_of(self.assessed, EXPLAINED_SAMPLE), sample_of(self.training, EXPLAINED_SAMPLE))

    @cached_property
    def own_places(self) -> np.ndarray:
        """The place whose rows may not explain a site: a training site's own, or else -1."""
        return np.where(self.splits == "train", self.places, -1)

    @cached_property
    def assessed(self) -> np.ndarray:
        """The sites that global figures describe: the test split, else the validation split, else training."""
        return next(rows for split in ("test", "validation", "train") if len(rows := self.rows(split)))

    @property
    def has_split(self) -> bool:
        return bool(self.splits[self.assessed[0]] != "train")

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each category's levels. One that no training site has is a constant, which the models ignore."""
        return {
            str(name): self.ordered.get(str(name)) or sorted(values.dropna().unique())
            for name, values in self.predictors.items()
            if values.dtype != float
        }

    @cached_property
    def columns(self) -> list[tuple[int, str | None]]:
        """Each model input's predictor and, for a category with an input for each level, that level."""
        return [
            (owner, level)
            for owner, name in enumerate(self.predictors.columns)
            for level in (name not in self.ordered and self.levels.get(name)) or [None]  # type: ignore[list-item]
        ]

    @cached_property
    def owners(self) -> np.ndarray:
        return np.array([owner for owner, _ in self.columns])

    def by_predictor(self, values: np.ndarray) -> np.ndarray:
        """Rows × model inputs, summed over each category's levels."""
        return np.add.reduceat(values, np.unique(self.owners, return_index=True)[1], axis=1)

    @cached_property
    def X(self) -> np.ndarray:
        """Sites × model inputs. A missing number is NaN; a missing level is all zeros."""
        return np.hstack([self.encoded(str(name), values) for name, values in self.predictors.items()])

    def encoded(self, name: str, values: pd.Series) -> np.ndarray:
        """One predictor's values as its model inputs."""
        if not self.levels.get(name):
            return values.to_numpy(float)[:, None]
        codes = pd.Index(self.levels[name]).get_indexer(values.astype(object))[:, None]
        if name in self.ordered:
            return np.where(codes < 0, np.nan, codes)
        return (codes == np.arange(len(self.levels[name]))).astype(float)

    @cached_property
    def is_category(self) -> np.ndarray:
        return self.predictors.columns.isin(self.levels)
