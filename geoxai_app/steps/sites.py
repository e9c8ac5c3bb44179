"""The table of sites, stored so that pages never read source files. Observations and places are read apart."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from geoxai_app.inputs.sources import SourceFiles
from geoxai_app.steps import Context, Result, Results, Step
from geoxai_app.study.schema import Study
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress

if TYPE_CHECKING:
    import geopandas

    from geoxai_app.study.assembling import Prepared

Shapes = list[Any] | None  # GeoJSON geometries, if all are areas


@dataclass(frozen=True)
class SiteTable(Result):
    table: pd.DataFrame
    predictors: pd.DataFrame
    geometry: pd.DataFrame  # one column, of well-known binary
    crs: str
    shapes: Shapes
    outline: Shapes
    derivation: dict[str, pd.DataFrame]  # how the rows came from raw files
    notices: dict[str, Any]
    facts: dict[str, Any]

    @classmethod
    def of(cls, prepared: "Prepared") -> "SiteTable":
        from geoxai_app.study.locations import drawn_shapes

        return cls(
            prepared.sites.table,
            prepared.sites.predictors,
            prepared.geometry.to_wkb().to_frame("wkb"),
            prepared.geometry.crs.to_wkt(),
            drawn_shapes(prepared.geometry),
            None if prepared.outline is None else drawn_shapes(prepared.outline),
            prepared.tables,
            prepared.notices,
            prepared.facts,
        )

    @property
    def cells(self) -> dict[str, Any] | None:
        """The count, size and bearing of the prediction grid's cells, which are the last sites."""
        return self.facts.get("cells")

    def as_sites(self, study: Study) -> Sites:
        unordered = frozenset(predictor.column for predictor in study.predictors if not predictor.ordered)
        return Sites(self.table, self.predictors, study.ordered_levels, unordered)

    def geoseries(self) -> "geopandas.GeoSeries":
        import geopandas

        return geopandas.GeoSeries.from_wkb(self.geometry["wkb"], crs=self.crs)

    def summary(self) -> dict[str, Any]:
        return {"sites": len(self.table)} | self.notices | self.facts


def _observation_files(results: Results) -> SourceFiles:
    return replace(results.files, sources=results.study.observation_sources)


def _read_observations(context: Context, on_progress: OnProgress) -> SiteTable:
    files = _observation_files(context).fetch()
    from geoxai_app.study.observations import read_observations

    return SiteTable.of(read_observations(context.study, context.target, files, on_progress))


def _read_places(context: Context, on_progress: OnProgress) -> SiteTable:
    from geoxai_app.study.places import read_places

    files, geometry = context.files.fetch(), context[OBSERVATIONS].geoseries()
    return SiteTable.of(read_places(context.study, files, context.main_table, geometry, on_progress))


def _join(context: Context, _: OnProgress) -> SiteTable:
    main = context[OBSERVATIONS]
    if not context.study.has_places:
        return main
    places = context[PLACES]
    notices = {kind: list(main.notices.get(kind, [])) for kind in main.notices | places.notices}
    for kind, added in places.notices.items():
        notices[kind] += [notice for notice in added if notice not in main.notices.get(kind, [])]
    return replace(
        main,
        table=pd.concat([main.table, places.table], ignore_index=True),
        predictors=pd.concat([main.predictors, places.predictors], ignore_index=True),
        geometry=pd.concat([main.geometry, places.geometry], ignore_index=True),
        shapes=main.shapes + places.shapes if main.shapes and places.shapes else None,
        notices=notices,
        facts=main.facts | places.facts,
    )


OBSERVATIONS = Step(
    "observations",
    "Reading the data",
    SiteTable,
    _read_observations,
    settings=lambda results: [
        _observation_files(results).fingerprints(),
        results.study.observation_settings(results.target),
        [predictor.ordered for predictor in results.study.predictors],
    ],
    version=2,
)
PLACES = Step(
    "places",
    "Reading the places to predict at",
    SiteTable,
    _read_places,
    needs=lambda _: [OBSERVATIONS],
    settings=lambda results: [results.files.fingerprints(), results.study.place_settings()],
    applies=lambda results: results.study.has_places,
)
SITES = Step(
    "sites",
    "Reading the data",
    SiteTable,
    _join,
    needs=lambda results: [OBSERVATIONS, PLACES] if results.study.has_places else [OBSERVATIONS],
    stored=False,
)
