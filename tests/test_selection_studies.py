"""The two published studies that select predictors, and the same steps on synthetic ones."""

import numpy as np
import pandas as pd
import pytest

from geoxai_app.analyses.cross_validation import IN_RANDOM_FOLDS
from geoxai_app.analyses.predictions import FIT
from geoxai_app.analyses.selection import SELECTION
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.validation.scores import score
from geoxai_app.models import selection
from geoxai_app.models.data import Observations, Places
from geoxai_app.models.forest import training_table
from geoxai_app.models.repeats import REPEATS, Design
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.estimate import Estimate, time_left
from geoxai_app.service.summary import site_report, summary
from geoxai_app.steps.sites import SITES
from geoxai_app.study.holdout import stratified_test
from tests.support import of, on_studies, shared, synthetic_table, write_study

SELECTED = ("rfe", "rfecv", "rfecv_parsimonious", "sobol", "sobol_forced")


def test_berlin_has_the_expected_sites(berlin):
    sites = berlin.sites
    assert [len(sites.rows(split)) for split in ("train", "test", "reference")] == [176, 75, 16]
    assert sites.observed[np.append(sites.training, sites.rows("test"))].mean() == pytest.approx(23.8, abs=0.05)
    assert len(sites.rows("unmeasured")) * 0.25 == pytest.approx(891, rel=0.01)  # km²


def test_buffers_agree_with_the_independent_table(berlin):
    theirs = pd.read_csv(shared("expected/berlin_reference_stations.csv"), index_col="station_id")
    rows, names = [berlin.row_of(station) for station in theirs.index], berlin.sites.predictors.columns
    assert (
        set(names) == set(theirs.columns[5:])
        and berlin.sites.table["type"][rows].str.lower().tolist() == theirs["type"].tolist()
    )
    ours = pd.DataFrame(berlin.sites.X[rows] + names.str.startswith("LCZ"), theirs.index, names)
    gaps = (ours - theirs[names]).abs()
    assert (gaps.filter(like="street") == 0).all(axis=None)
    # Theirs are from polygons inscribed in the circles, and from cells whose centre is inside.
    assert (gaps.filter(like="DTV") <= 0.01 * theirs[names].filter(like="DTV")).mean(axis=None) > 0.99
    assert (gaps.filter(like="LCZ") == 0).mean(axis=None) > 0.95
    assert (gaps.filter(regex="mean_(250|500|750|1000)").mean() / theirs[names].std()).max() < 0.02
    assert (gaps.filter(regex="PD|tree|imperv|green|water").mean() / theirs[names].std()).replace(
        np.inf, 0
    ).max() < 0.25


def test_the_baseline_over_repeated_splits(berlin):
    table, scores = (
        training_table(
            Observations.of(berlin.sites, np.append(berlin.sites.training, berlin.sites.rows("test"))),
            berlin.study.forest,
        ),
        [],
    )
    for seed in range(20):
        held = stratified_test(table.y, table.places, 0.3, seed)
        scores.append(score(table.y[held], table.rows(~held).grow(seed).predict(table.X[held]))["r2"])
    assert 0.33 <= np.mean(scores) <= 0.5


@pytest.mark.parametrize("model", SELECTED)
@on_studies("town", "berlin")
def test_each_selected_model_explains_every_kind_of_site(computed_study, model):
    kept = summary(computed_study)["selection"][model]
    for split in ("train", "test", "reference", "unmeasured"):
        report = site_report(computed_study, computed_study.sites.ids[computed_study.sites.rows(split)[0]], model)
        assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(report["predicted"])
        assert sum(mate["weight"] * mate["observed"] for mate in report["influential"]) == pytest.approx(
            report["predicted"]
        )
        assert {name for name, value in report["contributions"].items() if value} <= set(kept)
        assert report["held_out"] == (split != "train") and report["trust"]["low"] < report["predicted"]


def test_the_forced_extras_are_the_street_types(berlin):
    kept = summary(berlin)["selection"]
    streets = {name for name in berlin.sites.predictors if name.startswith("street")}
    assert set(kept["sobol_forced"]) == set(kept["sobol"]) | streets and "DTV_max_100" in kept["sobol"]


def test_forced_predictors_join_those_that_sobol_keeps(town):
    kept = summary(town)["selection"]
    assert "traffic_max_100" in kept["sobol"]
    assert set(kept["sobol_forced"]) == {*kept["sobol"], "street_cat_max_100", "street_cat_max_300"}


def small_study(folder, table=None, **keys):
    table = synthetic_table(80) if table is None else table
    return open_results(write_study(folder, table, forest={"trees": 50}, **keys))


def test_held_out_observations_have_no_say_in_the_selection(tmp_path):
    table = synthetic_table(80).assign(split=["train", "train", "test", "reference"] * 20)
    outcomes = []
    for name, rows in (
        ("real", table),
        ("changed", table.assign(y=table.y.where(table.split == "train", table.noise))),
    ):
        results = small_study(tmp_path / name, rows, data={"split": "split"}, selection={"runs": 2})
        results.run(["selection"])
        outcomes.append(vars(results[selection.SELECTION_RUNS].runs) | results[SELECTION].predicted)
    for name in outcomes[0]:
        np.testing.assert_array_equal(outcomes[0][name], outcomes[1][name])


def test_an_interrupted_run_resumes_and_gives_the_same(tmp_path, empty_home, monkeypatch):
    def stop(step, done):
        if step.name == "selection_runs" and done > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small_study(tmp_path, selection={"runs": 8}).run(["selection"], stop)
    runs, select = [], selection._select
    monkeypatch.setattr(selection, "_select", lambda *given: runs.append(given[-1]) or select(*given))
    (resumed := small_study(tmp_path, selection={"runs": 8})).run(["selection"])
    assert sorted(set(runs) & {0, 1, 2, 3}) == [] and not list(empty_home.glob("results/*/*.parts"))
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "other"))
    (whole := small_study(tmp_path, selection={"runs": 8})).run(["selection"])
    assert summary(whole) == summary(resumed)


def test_the_time_left_ignores_what_an_earlier_run_had_done(monkeypatch):
    clock, estimate = iter([0, 0, 60, 60]), Estimate()
    monkeypatch.setattr("geoxai_app.service.estimate.time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    assert estimate.seconds_left("step", 0.5) is None
    assert time_left(estimate.seconds_left("step", 0.6)) == "about 4 min left"


def test_italys_ratios_are_the_expected_ones(italy):
    theirs = pd.read_csv(shared("expected/italy_smr_2017.csv"), index_col="Territorio")["ad_smr_approx"]
    ours = italy.sites.table.set_index("name")
    assert len(ours) == len(italy[SITES].shapes) == 107 and ours["id"]["Napoli"] == "NA"
    np.testing.assert_allclose(ours["observed"][theirs.index], theirs, atol=0.001)
    assert round(ours["deaths"].min()) == 8 and ours["few"][ours["deaths"].idxmin()]


@pytest.mark.parametrize("year", [2015, 2018])
def test_each_year_has_its_own_predictors_with_the_filled_values_blanked(italy, year):
    results = open_results("italy", f"dementia:{year}")
    results.run(["sites"])
    theirs = pd.read_csv(shared("expected/italy_predictors.csv")).query(f"year == {year}").set_index("Territorio")
    pollutants = ["AQI", "PM2.5", "PM10", "NO2", "O3", "CO", "SO2", "Benzene"]
    np.testing.assert_allclose(results.sites.predictors[pollutants], theirs.loc[results.sites.names, pollutants])
    assert len(results.sites.training) == 107


def test_the_forest_beats_the_linear_model(italy):
    for setup in summary(italy)["repeated"].values():
        assert setup["forest"]["r"] > setup["linear"]["r"] and setup["forest"]["mae"] < setup["linear"]["mae"]


@on_studies("districts", "italy")
def test_cross_validated_explanations_add_up_and_never_use_the_site(computed_study):
    for site in computed_study.sites.ids:
        report = site_report(computed_study, site, "repeated")
        assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(
            report["predicted"], abs=1e-9
        )
        assert sum(m["weight"] * m["observed"] for m in report["influential"]) == pytest.approx(
            report["predicted"], abs=1e-9
        )
        assert site not in [mate["site"] for mate in report["influential"]] and max(report["spread"].values()) > 0


@on_studies("districts", "italy")
def test_regrown_forests_give_the_stored_explanation(computed_study):
    row = int(np.argmax(computed_study.sites.gaps))
    fitted, place = of(computed_study, FIT, "repeated"), Places.of(computed_study.sites, [row])
    regrown, stored = fitted.regrown_answers(place), computed_study[REPEATS].averaged
    for name in ("predicted", "base", "values", "spread"):
        np.testing.assert_allclose(getattr(regrown, name)[0], getattr(stored, name)[row], atol=1e-12)
    np.testing.assert_allclose(regrown.weights, stored.weights[stored.starts[row] : stored.starts[row + 1]], atol=1e-12)


def test_a_sites_own_observation_does_not_move_its_explanation(tmp_path):
    table, contributions = synthetic_table(60), []
    for name, rows in (("real", table), ("changed", table.assign(y=table.y + 50 * (table.index == 5)))):
        results = small_study(tmp_path / name, rows, repeated={"repeats": 2, "trees": 50, "boruta_trees": 50})
        results.run(["repeated"])
        contributions.append(results[REPEATS].averaged.values)
    assert (contributions[0][5] == contributions[1][5]).all() and (contributions[0][6] != contributions[1][6]).any()
    assert all(
        sum(5 in trial.held for trial in Design.of(results).trials(repeat, Places.of(results.sites))) == 1
        for repeat in range(2)
    )


def test_the_random_folds_are_the_first_repeat(tmp_path):
    results = small_study(
        tmp_path / "one", synthetic_table(60), repeated={"repeats": 1, "trees": 50, "boruta_trees": 50}
    )
    results.run([in_folds := IN_RANDOM_FOLDS(results.model("repeated"))])
    np.testing.assert_allclose(results[in_folds].predicted, results[REPEATS].averaged.predicted)


def test_years_are_targets_and_share_their_results(tmp_path):
    table = pd.concat(
        [synthetic_table(40).assign(year=2020), synthetic_table(40, 1).assign(year=2021, y=lambda t: t.noise)]
    )
    path = write_study(tmp_path, table, data={"year": "year"}, targets=[{"column": "y", "years": [2020, 2021]}])
    (results := open_results(path, "y")).run(["years"])
    leaders = {year: max(shares, key=shares.get) for year, shares in summary(results)["importance_by_year"].items()}
    assert leaders == {"2020": "a", "2021": "noise"} and open_results(path, "y:2021").has("forest_shap")
    with pytest.raises(GeoXAIError, match="y:2020, y:2021"):
        open_results(path, "y:2019")
