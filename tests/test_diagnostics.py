"""The diagnostics of whole studies."""

import numpy as np
import pandas as pd
import pytest

from geoxai_app import GeoXAIError
from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.pruning import PRUNING
from geoxai_app.analyses.siting import SITING
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from geoxai_app.service.trust import flags
from geoxai_app.steps.folds import SPATIAL_FOLDS
from tests.support import of, synthetic_table, write_study

MODELS = ("forest", "network")


def run(folder, table, only=None, **keys):
    results = open_results(write_study(folder, table, **keys))
    results.run(only)
    return results


def test_pruning_costs_the_ozone_forest_little(ozone):
    report = summary(ozone)
    pruning = report["pruning"]["forest"]
    assert pruning["before"] == report["scores"]["forest"]["test"]
    assert pruning["before"]["r2"] - pruning["chosen"]["r2"] <= 0.03
    unused = flags(ozone)["non_influential"]
    assert (unused["forest"] | unused["both"]).sum() == 335
    assert set(ozone.sites.splits[unused["both"]]) == {"train"}


@pytest.mark.parametrize("model", MODELS)
def test_ozones_stated_coverage_is_that_of_the_intervals_shown(ozone, model):
    test, widths = ozone.sites.rows("test"), of(ozone, INTERVALS, model).half_width
    stated = summary(ozone)["intervals"][model]
    assert stated["coverage"] == np.mean(np.abs(of(ozone, HELD_OUT, model).errors[test]) <= widths[test])
    assert sum(region["sites"] for region in stated["regions"].values()) == len(test)
    outside = of(ozone, APPLICABILITY, model).outside
    assert widths[outside].mean() > widths[~outside].mean() and 0.87 <= stated["coverage"] <= 0.93
    errors = summary(ozone)["applicability"][model]["errors"]["test"]
    assert errors["outside"]["rmse"] > errors["inside"]["rmse"]


def test_ozones_candidates_are_validation_stations_and_are_checked(ozone):
    siting = summary(ozone)["siting"]
    assert {ozone.sites.splits[ozone.row_of(site)] for site in siting["picks"]} == {"validation"}
    assert siting["check"]["test"]["forest"]["random"]["draws"] == 3


def test_pruning_and_siting_are_checked_on_the_test_split(town):
    report = summary(town)
    assert report["pruning"]["forest"]["before"] == report["scores"]["forest"]["test"]
    unused = flags(town)["non_influential"]
    assert town.sites.splits[unused["forest"] | unused["both"]].tolist() == ["train"] * 6


def test_validation_sites_are_the_candidates_where_none_is_unmeasured(tmp_path):
    table = synthetic_table(150).assign(split=["train", "validation", "test"] * 50)
    table.loc[[1, 2], "a"] = 6
    results = run(tmp_path, table, ["siting"], data={"split": "split"})
    siting = summary(results)["siting"]
    assert {results.sites.splits[results.row_of(site)] for site in siting["picks"]} == {"validation"}
    assert siting["check"]["test"]["forest"]["random"]["draws"] == 3


@pytest.mark.parametrize("model", MODELS)
def test_the_stated_coverage_is_that_of_the_intervals_shown(town, model):
    test, widths = town.sites.rows("test"), of(town, INTERVALS, model).half_width
    covered = np.abs(of(town, HELD_OUT, model).errors[test]) <= widths[test]
    assert summary(town)["intervals"][model]["coverage"] == np.mean(covered)


def test_every_ozone_metric_can_be_the_target(ozone):
    assert len(ozone.study.targets) == 15
    for target in ozone.study.targets[1:]:
        results = open_results("ozone", target.column)
        results.run(["sites"])
        assert np.nanmin(results.sites.observed) >= 0 and 0 < len(results.sites.rows("unmeasured")) <= 1130


def test_intervals_cover_nine_in_ten_independent_sites(tmp_path):
    table = synthetic_table(6000).assign(split=["train"] * 2000 + ["test"] * 4000)
    steps = [f"{model}_intervals" for model in MODELS]
    stated = summary(run(tmp_path, table, steps, data={"split": "split"}))["intervals"]
    assert all(0.88 <= stated[model]["coverage"] <= 0.92 for model in MODELS), stated


def test_no_observation_of_a_small_test_split_reaches_an_interval_or_a_ranking(tmp_path):
    table = synthetic_table(300).assign(split=["train", "validation", "test"] * 100)
    altered = table.assign(y=table.y.mask(table.split == "test", -table.y))
    one, other = (run(tmp_path / name, t, data={"split": "split"}) for name, t in (("a", table), ("b", altered)))
    for model in MODELS:
        for step, field in (
            (INTERVALS, "half_width"),
            (APPLICABILITY, "index"),
            (APPLICABILITY, "outside"),
            (PRUNING, "unused"),
        ):
            np.testing.assert_array_equal(*(getattr(of(results, step, model), field) for results in (one, other)))
    np.testing.assert_array_equal(one[SITING].poorly_covered, other[SITING].poorly_covered)
    assert summary(one)["siting"]["picks"] == summary(other)["siting"]["picks"] != []


def test_a_large_test_split_calibrates_but_no_site_sizes_its_own_interval(tmp_path):
    table = synthetic_table(500).assign(split=["train", "test"] * 250)
    altered = table.assign(y=table.y.mask(table.index == 1, 99))
    one, other = (
        of(run(tmp_path / name, rows, ["forest_intervals"], data={"split": "split"}), INTERVALS, "forest").half_width
        for name, rows in (("a", table), ("b", altered))
    )
    assert one[1] == other[1] and (other >= one).all() and (other > one).any()


@pytest.mark.parametrize("copies", [1, 3])
def test_noise_has_no_held_out_skill(tmp_path, copies):
    table = synthetic_table(200).assign(y=np.random.default_rng(1).normal(size=200))
    table = pd.concat([table] * copies).assign(id=range(200 * copies))
    report = summary(run(tmp_path, table, ["autocorrelation", "cross_validation"], network={"hidden": [6, 3]}))
    assert max(scores[split]["r2"] for scores in report["scores"].values() for split in ("held_out", "spatial")) < 0.1
    assert abs(report["autocorrelation"]["forest"]["moran"]) < 0.1


def test_spatial_folds_expose_a_model_that_only_interpolates(tmp_path):
    rng = np.random.default_rng(0)
    lon, lat = (rng.uniform(0, 10, (20, 2)).repeat(25, axis=0) + rng.normal(0, 0.1, (500, 2))).T
    table = synthetic_table(500).assign(lon=lon, lat=lat, y=np.sin(lon) + np.cos(1.3 * lat) + rng.normal(0, 0.1, 500))
    scores = summary(run(tmp_path, table, ["cross_validation"], predictors=["lon", "lat"]))["scores"]["forest"]
    assert scores["held_out"]["r2"] > 0.9 and scores["spatial"]["r2"] < scores["held_out"]["r2"] - 0.3


def test_a_group_column_sets_the_spatial_folds_and_regions(tmp_path):
    table = synthetic_table().assign(country=["NA", "de", "DE", "fr"] * 30)
    results = run(tmp_path, table, ["intervals"], data={"group": "country"})
    folds = results[SPATIAL_FOLDS].of_row
    assert pd.Series(folds).groupby(table.country.str.upper()).nunique().tolist() == [1, 1, 1]
    assert len(set(folds)) == len(summary(results)["intervals"]["forest"]["regions"]) == 3
    with pytest.raises(GeoXAIError, match="Change group under"):
        run(tmp_path, table.assign(country="x"), data={"group": "country"})


def test_unmeasured_places_get_a_verdict_and_are_ranked(tmp_path):
    table = synthetic_table(150)
    table.loc[140:, "y"], table.loc[147:, "a"] = np.nan, 9
    results = run(tmp_path, table)
    usual, strange = (site_report(results, site, "forest")["trust"] for site in ("0140", "0149"))
    assert (usual["applicable"], strange["applicable"]) == (True, False)
    assert strange["high"] - strange["low"] > usual["high"] - usual["low"]
    assert summary(results)["siting"]["picks"][0] in ("0147", "0148", "0149")


def test_a_place_is_never_both_trained_on_and_tested(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.concat([synthetic_table(100).assign(y=rng.normal(size=100))] * 4)
    table = table.assign(id=range(400), split=rng.choice(["train", "test"], 400, p=[0.7, 0.3]))
    results = run(tmp_path, table, ["cases"], data={"split": "split"})
    report, sites = summary(results), results.sites
    assert report["scores"]["forest"]["test"]["r2"] < 0.1 and report["rows_moved"]
    assert any("no better than the mean" in sentence for sentence in report["warnings"]["forest"])
    for model in MODELS:
        assert not (sites.places[of(results, SIMILAR, model).rows] == sites.places[:, None]).any()
    as_given = run(tmp_path, table, ["sites"], data={"split": "split", "split_places": "keep"})
    assert as_given.sites.splits.tolist() == table.split.tolist()


def test_an_interval_stops_at_the_minimum_and_no_predictors_means_no_trust(tmp_path):
    table = synthetic_table().assign(y=lambda t: np.maximum(t.y - 22, 0))
    table.loc[0, ["a", "b"]] = np.nan
    results = run(
        tmp_path, table, ["cases", "intervals"], predictors=["a", "b"], targets=[{"column": "y", "minimum": 0}]
    )
    trusts = [site_report(results, site, "forest")["trust"] for site in table.id]
    assert min(trust["low"] for trust in trusts) == 0 and not trusts[0]["applicable"]
