"""Changed sites, and studies too large to explain in advance."""

import numpy as np
import pytest

from geoxai_app import GeoXAIError
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.subject import subject_at
from geoxai_app.service.summary import site_report, summary
from geoxai_app.service.trust import trust_in
from geoxai_app.study import sites as sampling
from geoxai_app.web.what_if import number_field
from tests.support import explained, of, synthetic_table, write_study


@pytest.mark.parametrize("model", ["forest", "network"])
def test_a_test_site_given_anothers_values_is_explained_as_that_one(town, model):
    one, other = town.sites.rows("test")[:2]
    changed = subject_at(town, one, town.sites.predictors.iloc[other].to_dict())
    what_if, expected = explained(town, changed, model), explained(town, other, model)
    assert what_if.predicted == pytest.approx(expected.predicted)
    np.testing.assert_allclose(what_if.contributions, expected.contributions, atol=1e-4)
    assert trust_in(town, what_if).dissimilarity == pytest.approx(trust_in(town, expected).dissimilarity)
    assert model == "network" or what_if.influence.rows.tolist() == expected.influence.rows.tolist()


def test_every_model_follows_a_change_and_still_adds_up(georgia):
    for model in [model.name for model in georgia.models_with()]:
        before, after = (
            site_report(georgia, "13001", model, changes) for changes in (None, {"PctFB": 99, "PctPov": None})
        )
        assert after["predicted"] != before["predicted"] and after["out_of_range"] == ["PctFB"]
        assert after["base_value"] + sum(after["contributions"].values()) == pytest.approx(after["predicted"])
        if "influential" in after:
            assert sum(s["weight"] * s["observed"] for s in after["influential"]) == pytest.approx(after["predicted"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": 1}, "no predictor"),
        ({"green_mean_100": "high"}, "not a number"),
        ({"street_cat_max_100": "x"}, "no level"),
    ],
)
def test_a_bad_change_is_named(town, changes, message):
    with pytest.raises(GeoXAIError, match=message):
        subject_at(town, 0, changes)


def test_a_large_study_samples_and_explains_the_rest_exactly_on_request(tmp_path, monkeypatch):
    path = write_study(tmp_path, synthetic_table(400))
    whole = open_results(path)
    whole.run(["forest_shap"])
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "home"))
    for name, value in (("MOST_EXPLAINED", 200), ("EXPLAINED_SAMPLE", 50), ("CORE_SITES", 150)):
        monkeypatch.setattr(sampling, name, value)
    results = open_results(path)
    results.run()
    assert (
        summary(results)["explained"] == {"forest": 50, "network": 50, "hybrid": 50, "linear": 50}
        and len(results.sites.core) == 150
    )
    row = int(np.setdiff1d(np.arange(400), [*results.sites.explained, *results.sites.core])[0])
    np.testing.assert_allclose(explained(results, row, "forest").contributions, of(whole, SHAP, "forest").values[row])
    network = explained(results, row, "network")
    assert network.held_out and network.base_value + network.contributions.sum() == pytest.approx(network.predicted)


@pytest.mark.parametrize(
    ("value", "seen", "own", "slider"),
    [
        (411.8835, [180.27, 702.9], "412", [181, 702, 1]),
        (0.3385805, [0.2113, 0.9277], "0.339", [0.212, 0.927, 0.001]),
        (10.10328, [0.4, 23_456.7], "10.1", [100, 23_400, 100]),
        (45.016421, [44.98, 45.07], "45.0164", [44.98, 45.07, 0.0001]),
        (2, [0, 3, np.nan], "2", [0, 3, 1]),
        (np.nan, [5, 5], "", [5, 5, 1]),
    ],
)
def test_a_field_shows_few_digits_and_slides_within_the_training_data(value, seen, own, slider):
    field = number_field(value, np.array(seen, float))
    assert field["own"] == own and [float(field[key]) for key in ("low", "high", "step")] == slider
