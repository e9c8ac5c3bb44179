"""The score to quote holds where the model is used, and the warnings name what is wrong."""

import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from click.testing import CliRunner
from scipy.spatial.distance import cdist

from geoxai_app import explain
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.cli import main
from geoxai_app.methods.validation.matched_folds import km_across_folds, matched_folds
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from geoxai_app.service.trust import interval_bounds
from geoxai_app.sphere import EARTH_KM, unit_vectors
from geoxai_app.steps.folds import MATCHED_FOLDS
from geoxai_app.study.areas import Areas
from geoxai_app.study.domain import domain_of
from geoxai_app.study.near_duplicates import merged_places
from geoxai_app.study.sites import Sites
from tests.designs import draw, judged, study_of
from tests.support import of, shared, synthetic_table, write_study

METRE = 1 / 111_195  # in degrees of latitude


def computed(folder, table, only, **keys):
    (results := open_results(write_study(folder, table, **keys))).run(only)
    return results


@pytest.mark.parametrize("design", ["even", "clustered", "jittered"])
def test_the_headline_error_is_the_true_one(tmp_path, design):
    runs = [judged(tmp_path / str(seed), design, seed) for seed in range(5)]
    assert 0.8 <= np.mean([run.quoted_rmse / run.true_rmse for run in runs]) <= 1.25
    assert 0.85 <= np.mean([run.true_coverage for run in runs]) <= 0.95


def test_intervals_cover_the_noisy_part(tmp_path):
    assert np.mean([judged(tmp_path / str(seed), "uneven noise", seed).noisy_coverage for seed in range(3)]) >= 0.8


def test_a_model_that_recognises_clusters_is_said_to_first_of_all(tmp_path):
    path = study_of(tmp_path, "clustered", 0, with_places=False)[0].path
    printed, as_json = (
        CliRunner().invoke(main, ["run", str(path), "--only", "cross_validation", *more]).stdout
        for more in ([], ["--json"])
    )
    everything = json.loads(as_json)
    headline = everything["headline"]
    assert next(iter(everything)) == "headline" and headline["split"] == "matched"
    assert headline["rmse"] == everything["scores"][headline["model"]]["matched"]["rmse"]
    scores = everything["scores"]["forest"]
    assert scores["matched"]["rmse"] > 3 * scores["held_out"]["rmse"]
    assert "Forest mostly recognises places" in everything["warnings"]["forest"][0]
    assert "at new places (matched folds)" in " ".join(printed.split("Scored on")[0].split())


def test_a_test_split_is_the_headline_and_the_domain(tmp_path):
    table = synthetic_table().assign(split=lambda t: np.where(t.lon > 12, "test", "train"))
    results = computed(tmp_path, table, ["cross_validation"], data={"split": "split"})
    assert summary(results)["headline"]["split"] == results[MATCHED_FOLDS].domain == "test"


def test_matched_folds_keep_clusters_whole_and_are_random_for_even_places():
    rng = np.random.default_rng(0)
    domain, random = unit_vectors(*rng.uniform(0, 10, (2, 1000))), np.arange(240) % 5
    clustered = unit_vectors(*(rng.uniform(0, 10, (20, 2)).repeat(12, axis=0) + rng.normal(0, 0.01, (240, 2))).T)
    match = matched_folds(clustered, np.ones(240), domain, random, seed=0)
    assert (np.ptp(match.folds.reshape(20, 12), axis=1) == 0).all() and np.bincount(match.folds).max() <= 120
    assert np.median(match.matched_km) == pytest.approx(np.median(match.to_predict_km), rel=0.3)
    chords = np.where(match.folds[:, None] == match.folds, 2, cdist(clustered, clustered)).min(axis=1)
    np.testing.assert_allclose(km_across_folds(clustered, match.folds, np.arange(240)), EARTH_KM * chords, rtol=1e-3)
    even = unit_vectors(*rng.uniform(0, 10, (2, 240)))
    assert (matched_folds(even, np.ones(240), None, random, seed=0).folds == random).all()
    match = matched_folds(even, np.ones(240), domain, random, seed=0)
    assert np.median(match.matched_km) == pytest.approx(np.median(match.random_km), rel=0.2)


def sites_at(lon, lat, split="train"):
    return Sites(pd.DataFrame({"lon": lon, "lat": lat, "split": split, "place": range(len(lon))}), pd.DataFrame())


def test_the_domain_is_the_hull_over_land_unless_the_study_says_more(georgia):
    round_the_adriatic = sites_at([12.5, 16.2, 20.5, 14.5], [43.0, 40.7, 41.5, 46.0])
    points = domain_of(round_the_adriatic, 4, None, None).coordinates
    assert len(points) > 500 and not shapely.contains_xy(shapely.box(16.5, 42.1, 17.5, 42.5), *points.T).any()
    at_sea = domain_of(sites_at([179.0, -179.0, 179.5], [30.0, 30.0, 32.0]), 3, None, None)
    assert at_sea.kind == "hull" and (np.abs(at_sea.coordinates[:, 0]) >= 179).all()
    outlined = domain_of(
        round_the_adriatic, 4, None, Areas.of(geopandas.GeoSeries([shapely.box(0, 0, 1, 1)], crs=4326))
    )
    assert outlined.kind == "outline" and outlined.coordinates.max() <= 1
    assert domain_of(sites_at([1.0, 2.0, 3.0], [1.0, 2.0, 3.0]), 3, None, None).kind == "sites"
    assert georgia[MATCHED_FOLDS].domain == "sites" and georgia[MATCHED_FOLDS].is_random


def test_gps_error_is_merged_but_a_fine_grid_and_a_route_are_not():
    rng = np.random.default_rng(0)
    visits = rng.uniform(0, 0.1, (40, 2)).repeat(6, axis=0) + rng.normal(0, 3 * METRE, (240, 2))
    assert merged_places(*visits.T).tolist() == np.arange(40).repeat(6).tolist()
    grid = np.indices((20, 20)).reshape(2, -1) * 2 * METRE
    route = np.c_[np.zeros(300), np.arange(300) * 8 * METRE].T
    assert [merged_places(*points).max() + 1 for points in (grid, route)] == [400, 300]


@pytest.mark.parametrize(
    ("values", "target", "bounds"),
    [
        (lambda t: np.maximum(t.y - 21, 0).round(), {}, (0, None)),
        (lambda t: np.clip(t.y - 18, 0, 6) / 6, {}, (0, 1)),
        (lambda t: np.clip(t.y - 18, 0, 6) * 100 / 6, {"unit": "%"}, (0, 100)),
        (lambda t: np.clip(t.y, 19, 23), {"minimum": 19, "maximum": 23}, (19, 23)),
        (lambda t: np.maximum(t.y - 21, 0), {"minimum": -np.inf}, (None, None)),
    ],
)
def test_intervals_respect_the_bounds_that_the_data_show(tmp_path, values, target, bounds):
    results = computed(
        tmp_path, synthetic_table().assign(y=values), ["linear_intervals"], targets=[{"column": "y"} | target]
    )
    low, high = interval_bounds(results, results.model("linear"))
    assert low.min() < 0 if bounds[0] is None else low.min() == bounds[0]
    assert bounds[1] in (None, high.max())


def test_a_level_that_the_sample_cannot_support_is_not_claimed(tmp_path):
    results = computed(tmp_path, synthetic_table(20), ["forest_intervals"], validation={"level": 0.99})
    assert site_report(results, "0001", "forest")["trust"]["level"] == 0.95
    assert "Too few places for 99% intervals" in summary(results)["warnings"]["forest"][-1]


def test_plant_richness_is_covered_at_both_ends(tmp_path):
    plots = pd.read_csv(shared("samples/plant_richness/plots.csv")).assign(id=lambda t: t.index)
    keys = {"targets": ["Species_richness"], "predictors": [*plots.filter(regex="^bio|elev")]}
    results = computed(tmp_path, plots, ["forest_intervals"], **keys)
    low, high = interval_bounds(results, results.model("forest"))
    covered = (
        plots["Species_richness"].between(low, high).groupby(pd.qcut(results.predicted(results.model("forest")), 5))
    )
    assert low.min() >= 0 and covered.mean().min() >= 0.85
    fifths = of(results, INTERVALS, "forest").calibration.fifths
    assert fifths[-1].half_width > 1.5 * fifths[0].half_width


def test_one_wild_value_does_not_make_every_site_accurate(tmp_path):
    table = synthetic_table(200)
    clean, wild = (
        summary(computed(tmp_path / name, rows, ["forest_cases"]))
        for name, rows in (("clean", table), ("wild", table.assign(y=table.y.mask(table.index == 7, 20_000))))
    )
    assert wild["tolerance"] < 2 * clean["tolerance"] and wild["accurate"]["forest"] < 170


def rate_beside_cases(table):
    people = np.random.default_rng(0).integers(2000, 90_000, len(table))
    return table.assign(a=(table.y * people / 1000).round(), b=people)


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (lambda t: t.assign(y=t.y.mask(t.index == 7, 20_000)), "Row 9 of “y” is 20,000"),
        (lambda t: t.assign(b=t.b.mask(t.index == 3, -4321)), "Row 5 of “b” is -4,321"),
        (lambda t: t.assign(y=np.exp(t.y / 4)), "logarithm"),
        (lambda t: t.assign(noise=t.y**3), "“noise” all but gives “y” away"),
        (lambda t: t.assign(noise=t.y - 2 * t.a), "“a” and “noise” all but give “y” away"),
        (rate_beside_cases, "“a” and “b” all but give “y” away"),
        (lambda t: t.assign(noise=70_000 * t.lon + 9000 * t.lat), "“noise” is a copy of the coordinates"),
    ],
)
def test_a_warning_names_its_row_or_column(tmp_path, spoil, warning):
    [sentence] = computed(tmp_path, spoil(synthetic_table()), [DATA_WARNINGS])[DATA_WARNINGS].sentences
    assert warning in sentence


def test_clean_data_get_no_warning_and_explain_gives_the_others(tmp_path):
    for seed in range(20):
        results = computed(tmp_path / str(seed), synthetic_table(30 + 20 * seed, seed), [DATA_WARNINGS])
        assert results[DATA_WARNINGS].sentences == []
    assert explain(synthetic_table(), "y", effort="quick").warnings == []
    with pytest.warns(UserWarning, match="of “y” is 20,000"):
        explain(synthetic_table().assign(y=lambda t: t.y.mask(t.index == 7, 20_000)), "y")


def test_near_duplicates_are_one_place_in_bags_folds_and_neighbours(tmp_path):
    table = draw("jittered", 0)[0]
    results = computed(tmp_path, table, ["cases", "cross_validation"], predictors=["a", "b", "c", "d"])
    everything = summary(results)
    assert len(set(results.sites.places)) == 40 and any("240 locations" in note for note in everything["notes"])
    table[["lon", "lat"]] = table.groupby(table.index // 6)[["lon", "lat"]].transform("first")
    exact = summary(computed(tmp_path / "exact", table, ["cross_validation"], predictors=["a", "b", "c", "d"]))
    for split in ("out_of_bag", "held_out"):
        assert everything["scores"]["forest"][split] == pytest.approx(exact["scores"]["forest"][split])
    site = site_report(results, "0", "forest")
    assert min(int(other["site"]) for other in [*site["neighbours"], *site["influential"]]) >= 6
