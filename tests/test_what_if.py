"""Changed sites, and studies too large to explain in advance."""

import numpy as np
import pytest

from geoxai_app import GeoXAIError
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.models import explain_by, models_of
from geoxai_app.service.subject import subject
from geoxai_app.service.summary import site_report, summary
from geoxai_app.service.trust import trust_in
from geoxai_app.study import sites as sampling
from tests.support import synthetic_table, write_study


@pytest.mark.parametrize("model", ["forest", "network"])
def test_a_test_site_given_anothers_values_is_explained_as_that_one(ozone, model):
    one, other = ozone.row_of("8756"), ozone.row_of("6952")
    changed = subject(ozone, one, ozone.sites.predictors.iloc[other].to_dict())
    (found, mates), (expected, their_mates) = explain_by(ozone, changed, model), explain_by(ozone, other, model)
    assert found.predicted == pytest.approx(expected.predicted)
    np.testing.assert_allclose(found.contributions, expected.contributions, atol=1e-4)
    assert trust_in(ozone, found).high == pytest.approx(trust_in(ozone, expected).high)
    assert model == "network" or mates.rows.tolist() == their_mates.rows.tolist()


def test_every_model_follows_a_change_and_still_adds_up(georgia):
    for model in models_of(georgia):
        before, after = (
            site_report(georgia, "13001", model, changes) for changes in (None, {"PctFB": 99, "PctPov": None})
        )
        assert after["predicted"] != before["predicted"] and after["out_of_range"] == ["PctFB"]
        assert after["base_value"] + sum(after["contributions"].values()) == pytest.approx(after["predicted"])
        if "influential" in after:
            assert sum(s["weight"] * s["observed"] for s in after["influential"]) == pytest.approx(after["predicted"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"x": 1}, "no predictor"), ({"alt": "high"}, "not a number"), ({"climatic_zone": "x"}, "no level")],
)
def test_a_bad_change_is_named(ozone, changes, message):
    with pytest.raises(GeoXAIError, match=message):
        subject(ozone, 0, changes)


def test_a_large_study_samples_and_explains_the_rest_exactly_on_request(tmp_path, monkeypatch):
    path = write_study(tmp_path, synthetic_table(400))
    whole = open_results(path)
    whole.run(["forest_shap"])
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "home"))
    for name, value in (("MOST_EXPLAINED", 200), ("EXPLAINED_SAMPLE", 50), ("CORE_SITES", 150)):
        monkeypatch.setattr(sampling, name, value)
    results = open_results(path)
    results.run()
    assert summary(results)["explained"] == {"forest": 50, "network": 50} and len(results.sites.core) == 150
    row = int(np.setdiff1d(np.arange(400), [*results.sites.explained, *results.sites.core])[0])
    np.testing.assert_allclose(
        explain_by(results, row, "forest")[0].contributions, whole.result("forest_shap").arrays["values"][row]
    )
    network = explain_by(results, row, "network")[0]
    assert network.held_out and network.base_value + network.contributions.sum() == pytest.approx(network.predicted)
