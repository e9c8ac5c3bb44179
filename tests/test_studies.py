"""The built-in studies, end to end."""

import csv

import numpy as np
import pytest

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.service.summary import computed_figures, site_report, summary
from geoxai_app.study.loading import built_in_studies, load_study
from tests.support import ROOT, explained, of, predicted, shared


def test_every_models_contributions_add_up_at_every_site(built_in):
    for model in built_in.models_with():
        shap = built_in[SHAP(model)]
        np.testing.assert_allclose(
            shap.base + shap.values.sum(axis=1), built_in.predicted(model), atol=1e-8, rtol=1e-12
        )


def test_weights_times_observations_give_every_prediction(built_in):
    sites, predictions = built_in.sites, predicted(built_in, "forest")
    for row in range(len(sites)):
        mates = explained(built_in, row, "forest").influence
        assert abs(mates.weights @ sites.observed[mates.rows] - predictions[row]) < 1e-8
        assert abs(mates.weights.sum() - 1) < 1e-12
        assert row not in mates.rows
        if sites.splits[row] == "train":
            assert sites.places[row] not in sites.places[mates.rows[mates.weights > 0]]


@pytest.mark.parametrize("model", ["forest", "network"])
def test_every_site_has_eleven_other_training_sites_as_neighbours(built_in, model):
    neighbours = of(built_in, SIMILAR, model).rows
    assert (built_in.sites.splits[neighbours] == "train").all()
    assert all(len(set(mates) - {row}) == 11 for row, mates in enumerate(neighbours))


def test_ozone_has_the_papers_table(ozone):
    sites = ozone.sites
    assert [len(sites.rows(split)) for split in ("train", "validation", "test")] == [3348, 1114, 1115]
    assert [len(layer) for layer in site_report(ozone, "6952", "network")["activations"]] == [31, 20, 5, 1]
    assert sites.predictors["lat"].min() >= 0 > sites.table["lat"].min()
    assert sites.X[:, -12:].sum(axis=1).tolist().count(0) == 12


def test_ozone_scores_and_drivers(ozone):
    report = summary(ozone)
    assert report["scores"]["forest"]["test"]["r2"] >= 0.50
    assert report["scores"]["network"]["test"]["r2"] >= 0.47
    importance = report["importance"]["forest"]
    assert sorted(importance, key=importance.get, reverse=True)[:3] == ["lat", "relative_alt", "alt"]
    assert sum(report["cases"]["forest"].values()) == 1115


@pytest.mark.parametrize("model", ["forest", "network"])
def test_the_papers_two_stations(ozone, model):
    spain, greece = (site_report(ozone, site, model) for site in ("6952", "8756"))
    assert abs(spain["observed"] - spain["predicted"]) < 1.5 and spain["case"] == "III-A"
    assert 9 < greece["observed"] - greece["predicted"] < 14 and greece["case"] == "II-A"


def test_the_missed_station_leans_on_more_stations(ozone):
    spain, greece = (site_report(ozone, site, "forest")["leaf_mates"] for site in ("6952", "8756"))
    assert 45 < spain < 85 < greece < 140


def test_only_the_network_admits_to_having_seen_a_training_site(town):
    training, test = town.sites.training[0], town.sites.rows("test")[0]
    held_out = [explained(town, row, model).held_out for row in (training, test) for model in ("forest", "network")]
    assert held_out == [True, False, True, True]


def test_every_published_figure_has_a_computed_one(built_in):
    assert None not in computed_figures(built_in)


def test_a_published_figure_is_looked_up_in_the_summary(town):
    assert list(computed_figures(town)) == [summary(town)["scores"]["forest"]["test"]["r2"]]


def test_sources_are_those_of_the_manifest():
    with shared("mirror/manifest.csv").open(encoding="utf-8") as manifest:
        listed = {(row["study"], row["file"], row["url"], row["sha256"]) for row in csv.DictReader(manifest)}
    for name, path in built_in_studies().items():
        assert {(name, s.file, s.url, s.sha256) for s in load_study(path).sources if s.url} <= listed


def test_no_code_knows_a_studys_name():
    code = [*ROOT.glob("geoxai_app/**/*.py"), *ROOT.glob("geoxai_app/**/*.html"), *ROOT.glob("assets/*.js")]
    for path in code:
        text = path.read_text(encoding="utf-8").lower()
        assert "recipes" in path.parts or not [name for name in built_in_studies() if name in text], path
