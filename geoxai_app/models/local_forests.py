"""Geographical random forests, plain and weighted. A place's forest is regrown for any new question."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from geoxai_app.methods.local.kernels import Kernel, Locations
from geoxai_app.methods.local.local_forests import LocalForests, Survey, blend
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.validation.scores import score
from geoxai_app.models.base import register
from geoxai_app.models.data import Contributions, Influence, Observations, Places
from geoxai_app.models.forest import ForestFit, ForestModel, influence_of
from geoxai_app.models.local import AdjustableFit, LocalModel, LocalStatistics, Neighbourhood
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.steps import Results
from geoxai_app.study.schema import LocalSettings, Study
from geoxai_app.threads import OnProgress, ignore, portion

MOST_PLACES = 500  # in a neighbourhood that is regrown on request
MOST_ROWS_SURVEYED = 4  # to a place; beyond, explaining them all would take longer than growing its forest


def _most_scored(observations: Observations) -> int:
    """The sites that a bandwidth is scored on. Each costs a forest, and a wide table's forests cost more."""
    return int(np.clip(15_000 // len(observations.owners), 100, 500))


@dataclass(frozen=True)
class LocalForestFit(AdjustableFit):
    weighted: bool
    fixed: bool
    trees: int
    columns_per_split: int | None
    min_node_size: int
    seed: int
    whole: ForestFit | None  # the global forest, which a fold needs only for a blend
    outcome: int | None = None  # of more than two classes, the only one to predict
    survey: Survey | None = None  # at the study's own bandwidth; a fold has none

    @property
    def counts_places(self) -> bool:
        return not self.fixed

    @cached_property
    def locations(self) -> Locations:
        return Locations(self.training.coordinates, sphere=True)

    @cached_property
    def forests(self) -> LocalForests:
        """A bandwidth that these rows cannot have, as in a small fold, gives way to the nearest that they can."""
        kernel = Kernel(self.locations.workable(self.bandwidth, self.fixed), self.weighted, self.fixed)
        growing = self.trees, self.columns_per_split, self.min_node_size, self.seed
        table = self.training.X, self.training.y, self.locations, kernel
        return LocalForests(*table, *growing, n_classes=self.training.n_classes, outcome=self.outcome)

    def of_class(self, outcome: int) -> Self:
        survey = self.survey and replace(self.survey, predicted=self.survey.predicted[:, outcome])
        return self.with_settings(outcome=outcome, whole=self.whole and self.whole.of_class(outcome), survey=survey)

    def with_settings(self, **settings: Any) -> Self:
        changed = replace(self, **settings)
        vars(changed)["locations"] = self.locations  # their search tree is slow to build
        return changed

    def _parts(
        self, places: Places, skipped: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
        """Training sites, which their forests leave out, then the others: their positions and their centres."""
        trained, centres = self.training.position_of(places) >= 0, self.locations.nearest(places.coordinates)
        for held_out in (True, False):
            positions = np.flatnonzero(trained == held_out)
            if len(positions := positions if skipped is None else positions[~skipped[positions]]):
                yield positions, centres[positions], held_out

    def _surveyed(self, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """Which places are training sites just as they were surveyed, and those sites' positions."""
        positions = self.training.position_of(places)
        X, coordinates = self.training.X[positions], self.training.coordinates[positions]
        is_same = ((X == places.X) | (np.isnan(X) & np.isnan(places.X))).all(axis=1)
        is_same &= (positions >= 0) & (coordinates == places.coordinates).all(axis=1)
        return is_same, positions[is_same]

    def predict(self, places: Places) -> np.ndarray:
        local, known = self.forests.empty_predictions(len(places)), None
        if self.survey:
            known, sites = self._surveyed(places)
            local[known] = self.survey.predicted[sites]
        for positions, centres, held_out in self._parts(places, known):
            local[positions] = self.forests.predict(places.X[positions], centres, held_out)
        if self.whole is None or self.local_weight == 1:
            return local
        return blend(local, self.whole.predict(places), self.local_weight)

    def explain(self, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
        assert self.whole
        whole = self.whole.explain(places, effort)
        values, base, known = np.empty(whole.values.shape), np.empty(len(places)), None
        if self.survey and self.survey.values is not None and self.survey.base is not None:
            known, sites = self._surveyed(places)
            values[known], base[known] = self.survey.values[sites], self.survey.base[sites]
        for positions, centres, held_out in self._parts(places, known):
            values[positions], base[positions] = self.forests.explain(
                places.X[positions], centres, held_out, self.training.owners
            )
        base = blend(base, whole.base, self.local_weight)
        return Contributions(blend(values, whole.values, self.local_weight), base, location=base - whole.base)

    def influence(self, place: Places) -> Influence:
        [(_, centres, held_out)] = self._parts(place)
        forest, around = self.forests.grow(centres, held_out)
        members = self.training.subset(around.rows[0])
        index = LeafIndex.build(forest, forest.leaves(members.X))
        mates = index.mates(forest, forest.leaves(place.X), places=members.places, own=self.training.own_place(place))
        local = influence_of(mates, members.rows)
        if self.whole is None or self.local_weight == 1:
            return local
        whole = self.whole.influence(place)
        rows, mate = np.unique(np.r_[local.rows, whole.rows], return_inverse=True)
        weights = np.bincount(mate, np.r_[self.local_weight * local.weights, (1 - self.local_weight) * whole.weights])
        return Influence.ranked(rows, weights, np.bincount(mate, np.r_[local.shared, whole.shared]).astype(int))

    def neighbourhood(self, place: Places) -> Neighbourhood:
        centre = self.locations.points[self.locations.nearest(place.coordinates)]
        around = self.locations.around(self.forests.kernel, centre)
        rows = self.training.rows[around.rows[0]]
        return Neighbourhood(int(rows[0]), float(around.radii[0]), rows)

    def statistics(self, places: Places, held_out: np.ndarray, on_progress: OnProgress) -> LocalStatistics:
        """A site that did not train shows the forest that predicts it."""
        first_rows = np.unique(self.locations.of_row, return_index=True)[1]
        rows = first_rows[self.locations.nearest(places.coordinates)]
        gains = self.training.by_predictor((self.survey or self.forests.survey(on_progress)).importance)
        totals = gains.sum(axis=1, keepdims=True)
        r2 = self.locations.local_r2(self.forests.kernel, self.training.perfect, held_out)
        return LocalStatistics(r2[rows], importance=(100 * gains / np.where(totals > 0, totals, np.nan))[rows])

    @cached_property
    def bandwidth_range(self) -> tuple[float, float]:
        """Every bandwidth that can work, up to a size that is regrown at once."""
        most = min(len(self.locations), MOST_PLACES)
        widest = float(np.median(self.locations.reach(most))) if self.fixed else most
        return self.locations.workable(0, self.fixed), max(widest, self.bandwidth, *self.bandwidths)

    def adjusted(self, bandwidth: float | None, local_weight: float | None) -> Self:
        if bandwidth is not None:
            bandwidth = self.locations.workable(min(bandwidth, self.bandwidth_range[1]), self.fixed)
        wanted = bandwidth or self.bandwidth, self.local_weight if local_weight is None else np.clip(local_weight, 0, 1)
        if wanted == (self.bandwidth, self.local_weight):
            return self
        survey = self.survey if wanted[0] == self.bandwidth else None
        return self.with_settings(bandwidth=wanted[0], local_weight=float(wanted[1]), survey=survey)


@dataclass(frozen=True)
class LocalForestModel(LocalModel):
    weighted: ClassVar[bool]
    fitted_type, criterion = LocalForestFit, "Local held-out R²"
    version, scored_in_sample = 3, False
    most_classes = MAX_CLASSES

    local: LocalSettings
    whole: ForestModel

    @classmethod
    def for_study(cls, study: Study, effort: str, own: Any) -> Self | None:
        return cls(study.local, ForestModel.for_study(study, effort, own)) if study.local else None

    def fit(self, observations: Observations, on_progress: OnProgress = ignore) -> LocalForestFit:
        start = self._before_search(observations, self.whole.fit(observations))
        for bandwidth in filter(None, (self.local.bandwidth, *self.local.search)):
            start.locations.check(Kernel(bandwidth, fixed=self.local.fixed))
        fitted = self._searched(start, portion(on_progress, 0, 2))
        is_explained = observations.n_classes <= 2 and len(observations) <= MOST_ROWS_SURVEYED * len(start.locations)
        survey = fitted.forests.survey(portion(on_progress, 1, 2), observations.owners if is_explained else None)
        return fitted.with_settings(survey=survey)

    def refit(self, observations: Observations) -> LocalForestFit:
        whole = self.whole.fit(observations) if self.local.local_weight < 1 else None
        start = self._before_search(observations, whole)
        return (
            start.with_settings(bandwidth=start.forests.kernel.bandwidth) if start.bandwidth else self._searched(start)
        )

    def _before_search(self, observations: Observations, whole: ForestFit | None) -> LocalForestFit:
        growing = self.local.model_dump(exclude={"bandwidth", "search"})
        searched = self.local.bandwidth or 0, np.empty(0), np.empty(0)
        return LocalForestFit(
            observations, *searched, weighted=self.weighted, seed=self.whole.seed, whole=whole, **growing
        )

    def _searched(self, start: LocalForestFit, on_progress: OnProgress = ignore) -> LocalForestFit:
        """With the held-out R² of each bandwidth, and the best of them unless the study fixes one."""
        locations, fixed = start.locations, self.local.fixed
        wanted = self.local.search or locations.usual_bandwidths(fixed)
        bandwidths = sorted({locations.workable(bandwidth, fixed) for bandwidth in wanted})
        some = sample_of(np.arange(len(start.training)), _most_scored(start.training))
        whole = start.whole.predict(start.training.as_places().subset(some)) if start.whole else 0.0
        curve = [
            score(start.training.perfect[some], blend(local, whole, self.local.local_weight))["r2"] or 0.0
            for local in start.forests.search(bandwidths, on_progress, some)
        ]
        best = locations.workable(self.local.bandwidth or bandwidths[np.argmax(curve)], fixed)
        return start.with_settings(bandwidth=best, bandwidths=np.array(bandwidths), curve=np.array(curve))

    def describe(self, results: Results, fitted: LocalForestFit) -> str:
        study, unit = results.study, "km" if fitted.fixed else "places"
        return (
            f"After Georganos and Kalogirou (2022), each training place has a forest of {fitted.trees} trees grown on "
            f"its neighbourhood of {fitted.bandwidth:g} {unit}, drawn "
            f"{'by a bisquare kernel' if self.weighted else 'evenly'}. A training {study.site_noun} is left out of the "
            f"forest that predicts and explains it. Bandwidths are scored on at most "
            f"{_most_scored(fitted.training)} {study.sites_noun}."
        )


@register
class GRF(LocalForestModel):
    name, label, colour, rank, weighted = "grf", "GRF", "#56b4e9", 71, False


@register
class WeightedGRF(LocalForestModel):
    name, label, colour, rank, weighted = "grf_weighted", "GRF-W", "#2a3140", 72, True
