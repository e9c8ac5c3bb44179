"""What a draft's choices make of its files so far, quickly enough to follow a form."""

from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import codes_in, decimal_question
from geoxai_app.methods.samples import sample_of
from geoxai_app.sphere import degrees
from geoxai_app.study.areas import Areas
from geoxai_app.study.assembling import Part
from geoxai_app.study.cells import check_size, surface_obstacle
from geoxai_app.study.censoring import Censoring, mostly_censored
from geoxai_app.study.classes import read_target
from geoxai_app.study.drafting import Draft
from geoxai_app.study.loading import validated
from geoxai_app.study.locations import centres
from geoxai_app.study.notices import merged_notices
from geoxai_app.study.places import second_part
from geoxai_app.study.sampling import OUTSIDE, stack_of, with_rasters
from geoxai_app.study.schema import Study, Target
from geoxai_app.study.splits import read_splits
from geoxai_app.study.stations import station_columns, timed
from geoxai_app.study.timeline import Timeline
from geoxai_app.towns import near

DRAWN = 3000
SHOWN_CELLS = 2500


@dataclass
class Preview:
    points: np.ndarray
    shapes: Areas | None
    sentence: str
    notices: dict[str, list[Any]]
    second_points: np.ndarray | None = None
    second_sentence: str = ""
    class_counts: dict[str, int] | None = None


def preview(draft: Draft, problems: list[str]) -> Preview:
    """Raises if the rows cannot be placed. Any other fault is added to `problems`, as the map can still be drawn."""
    part = draft.places()
    shown = _sample(part)
    points = centres(shown)[["lon", "lat"]].to_numpy()
    sentence = f"{len(part.geometry):,} rows have a place, {_where(points)} ({shown.crs.name})."
    drawn = Preview(points, Areas.of(shown), sentence, part.notices())
    for step in (_add_times, _add_columns, _add_second_file, _add_rasters):
        try:
            step(drawn, draft, part)
        except GeoXAIError as error:
            problems.append(str(error))
    return drawn


def _sample(part: Part) -> geopandas.GeoSeries:
    return part.geometry.iloc[sample_of(np.arange(len(part.geometry)), DRAWN)]


def _where(points: np.ndarray) -> str:
    lon, lat = np.median(points, axis=0)
    return ", ".join(filter(None, [f"around {degrees(lon, lat)}", near(lon, lat)[0]]))


def _add_times(drawn: Preview, draft: Draft, part: Part) -> None:
    if not (data := draft.checked_data()).time:
        return
    part, times = timed(part, data)
    stations = station_columns(part, data, centres(part.geometry)["place"], times)["station"]
    timeline = Timeline(stations.to_numpy(), times.to_numpy())
    drawn.sentence += (
        f" They are {stations.nunique():,} stations at {len(timeline.steps):,} times, from {timeline.label(0)} to "
        f"{timeline.label(-1)}."
    )
    drawn.notices |= part.notices()


def _add_columns(drawn: Preview, draft: Draft, part: Part) -> None:
    if not draft.target:
        return
    data, columns, censoring = draft.checked_data(), draft.profile.columns, Censoring()
    target = validated(Target, draft.study["targets"][0], "The target needs")
    codes = codes_in(columns[target.column].measurements.numbers, data.missing)
    observed, classes = read_target(part.table[target.column], target, codes)
    drawn.class_counts = {name: int((observed == k).sum()) for k, name in enumerate(classes)}
    numeric = [entry["column"] for entry in draft.study.get("predictors", []) if entry.get("kind") != "category"]
    for name in (target.column, *numeric):
        if name not in columns:
            continue
        if question := decimal_question(columns[name].cells):
            raise GeoXAIError(question)
        if columns[name].numbers is not None:
            censoring.add(name, columns[name].measurements, part.table.index)
    drawn.notices |= {
        "censored": censoring.counts(),
        "mostly_censored": mostly_censored(censoring, observed, target.column),
    }
    if data.split:
        drawn.notices |= read_splits(part.table, data, observed, centres(part.geometry)["place"], seed=0)[1]


def _add_rasters(drawn: Preview, draft: Draft, part: Part) -> None:
    if not draft.study.get("rasters") or not draft.target or not draft.study["predictors"]:
        return
    study = validated(Study, draft.contents(), "The choices need")
    notices = with_rasters(study, part, draft.files).notices()
    drawn.notices = merged_notices(drawn.notices, {"notes": notices["notes"]})
    drawn.notices["dropped"] += [row for row in notices["dropped"] if row["reason"] == OUTSIDE]
    if obstacle := surface_obstacle(study, stack := stack_of(study, draft.files)):
        drawn.second_sentence = obstacle
        return
    check_size(study, stack)
    points = stack.finest.grid.coordinates(stack.finest.grid.lattice(SHOWN_CELLS))
    drawn.second_points = points[stack.values_at(points).notna().all(axis=1)]
    covered = stack.values_at(drawn.points).notna().all(axis=1).mean()
    drawn.second_sentence = f"Every cell of {stack.finest.path.name} is mapped. {covered:.0%} of the rows lie on it."


def _add_second_file(drawn: Preview, draft: Draft, main: Part) -> None:
    if second := draft.second:
        part = second_part(draft.checked_data(), draft.files, second.table, main.geometry.crs, set(main.ids))
        drawn.second_points = centres(_sample(part))[["lon", "lat"]].to_numpy()
        first = " ".join(filter(None, [part.ids.iloc[0], part.names(None).iloc[0]]))
        drawn.second_sentence = (
            f"{len(part.ids):,} unmeasured places lie {_where(drawn.second_points)}. The first is {first}."
        )
        drawn.notices = merged_notices(drawn.notices, {key: part.notices()[key] for key in ("dropped", "notes")})
