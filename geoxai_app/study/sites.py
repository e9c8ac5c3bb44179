"""The validated table of sites, and its encoding for the models."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from geoxai_app.methods.samples import sample_of
from geoxai_app.study.encoder import Encoder
from geoxai_app.study.timeline import Timeline

MOST_EXPLAINED = 10_000  # beyond, a sample is explained in advance and any other site when it is asked about
EXPLAINED_SAMPLE = 3000
CORE_SITES = 25_000
FEWEST_CORE_PLACES = 100


def _shared_texts(column: pd.Series) -> np.ndarray:
    """A text that many rows have is then held once."""
    of_row, texts = pd.factorize(column, use_na_sentinel=False)
    return texts.to_numpy(dtype=object)[of_row]


@dataclass(frozen=True)
class Markers:
    """What a map draws: each row, or over time each station once for every place that it stood at."""

    rows: np.ndarray  # the first of each
    of_row: np.ndarray


@dataclass(frozen=True)
class Sites:
    table: pd.DataFrame  # id, row (in its file), name, lon, lat, place, observed, split, group, region, fold, type
    predictors: pd.DataFrame  # floats, or text for a category
    ordered: dict[str, list[str]] = field(default_factory=dict)  # the levels that the study lists
    unordered: frozenset[str] = frozenset()  # those of them that are an input each, and not one numbered input
    classes: tuple[str, ...] = ()  # of a target of classes, whose `observed` numbers them from 0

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
        return _shared_texts(self.table["name"])

    @cached_property
    def splits(self) -> np.ndarray:
        return _shared_texts(self.table["split"]).astype(str)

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
    def timeline(self) -> Timeline | None:
        if "time" not in self.table:
            return None
        return Timeline(_shared_texts(self.table["station"]), self.table["time"].to_numpy("datetime64[s]"))

    @cached_property
    def markers(self) -> Markers:
        if not self.timeline:
            return Markers(np.arange(len(self)), np.arange(len(self)))
        of_row = pd.factorize(self.timeline.station_of_row * len(self) + self.places)[0]
        return Markers(np.unique(of_row, return_index=True)[1], of_row)

    @cached_property
    def values(self) -> list[np.ndarray]:
        """Each predictor's column, for look-ups that are too frequent for pandas."""
        return [
            column.to_numpy() if column.dtype == float else _shared_texts(column)
            for _, column in self.predictors.items()
        ]

    @cached_property
    def predictor_spreads(self) -> np.ndarray:
        """Each one's interquartile range; 0 for a category."""
        quartiles = self.predictors.loc[:, ~self.is_category].iloc[self.core].quantile([0.25, 0.75])
        return quartiles.diff().iloc[1].reindex(self.predictors.columns).fillna(0).to_numpy()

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
        """The training sites, or a sample of them: what the network and the diagnostics are fitted to."""
        core = sample_of(self.training, CORE_SITES)
        if len(np.unique(self.places[core])) >= FEWEST_CORE_PLACES:
            return core
        # A few places with nearly all the rows must not leave a fold with nothing to fit to.
        first_rows = self.training[np.unique(self.places[self.training], return_index=True)[1]]
        return np.union1d(core, sample_of(first_rows, FEWEST_CORE_PLACES))

    @cached_property
    def in_core(self) -> np.ndarray:
        return np.isin(np.arange(len(self)), self.core)

    @cached_property
    def explained(self) -> np.ndarray:
        if len(self) <= MOST_EXPLAINED:
            return np.arange(len(self))
        return np.union1d(sample_of(self.assessed, EXPLAINED_SAMPLE), sample_of(self.training, EXPLAINED_SAMPLE))

    def shares_training_places(self, split: str) -> bool:
        """Whether most of a split stands where training sites do, as when the years are split."""
        return bool(np.isin(self.places[self.rows(split)], self.places[self.training]).mean() > 0.5)

    @cached_property
    def assessed(self) -> np.ndarray:
        """The sites that global figures describe: the test split, else the validation split, else training."""
        return next(rows for split in ("test", "validation", "train") if len(rows := self.rows(split)))

    @property
    def has_split(self) -> bool:
        return bool(self.splits[self.assessed[0]] != "train")

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Each category's levels at any site. The models know only the encoder's."""
        return Encoder.fit(self.predictors, self.ordered).levels

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.predictors.iloc[self.training], self.ordered, self.unordered)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each model input's predictor."""
        return np.array([owner for owner, _ in self.encoder.inputs])

    @cached_property
    def X(self) -> np.ndarray:
        """Sites × model inputs."""
        return self.encoder.transform(self.predictors)

    @cached_property
    def is_category(self) -> np.ndarray:
        return self.predictors.columns.isin(self.levels)
