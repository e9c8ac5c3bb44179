"""What the cards say, at every site."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.figures.formats import distance
from geoxai_app.figures.leaf_map import LARGEST_RADIUS, MOST_AREA, MOST_OF_TWO_KINDS, leaf_map
from geoxai_app.figures.verdict import verdict_on
from geoxai_app.figures.verdict_scale import scales
from geoxai_app.figures.whereabouts import town_of, where_the_weight_lies
from geoxai_app.models.base import core_models
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.explanation import explain_site
from geoxai_app.service.subject import subject_at
from geoxai_app.service.warnings import lacks_skill
from geoxai_app.sphere import great_circle_km, unit_vectors
from tests.support import explained, synthetic_table, write_study

PRAISE = ("can be trusted", "Accurate", "accurate.")
DOUBT = ("do not rely", "take care", "by luck", "too low", "too high", "too narrow", "Outside the area", "unlike this")


def computed(folder, table):
    results = open_results(str(write_study(folder, table)), effort="quick")
    results.run([step(model) for step in (CASES, CROSS_VALIDATION, INTERVALS) for model in core_models(results)])
    return results


@pytest.fixture(scope="module")
def noise(environment, tmp_path_factory):
    """A synthetic target that no predictor explains."""
    return computed(tmp_path_factory.mktemp("noise"), synthetic_table().assign(y=synthetic_table(seed=1)["y"]))


@pytest.fixture(scope="module")
def partly_measured(environment, tmp_path_factory):
    table = synthetic_table(200)
    table.loc[150:, "y"] = np.nan
    table.loc[195:, "a"] = 30
    return computed(tmp_path_factory.mktemp("unmeasured"), table)


def check(results, verdict):
    """Asserts that the card agrees with itself and with its numbers. Yields the hard situations that it is in."""
    explanation, case, trust = verdict.explanation, verdict.case, verdict.trust
    card = " ".join([verdict.sentence, verdict.title, *verdict.figures.values()]).replace("counts as unlike", "")
    praises = any(words in card for words in PRAISE)
    assert not (praises and any(words in card for words in DOUBT)), card
    assert "nan" not in card.split() and verdict.sentence.count(";") == 1
    if lacks_skill(results, explanation.model) or not trust.applicable:
        assert "do not rely" in verdict.advice and not praises and "resemble" not in card, card
        yield "no skill" if lacks_skill(results, explanation.model) else "outside"
        return
    if not case.label:
        assert "close" not in verdict.advice and not verdict.title
        yield "unmeasured"
        return
    is_inside = trust.low <= explanation.observed <= trust.high
    assert is_inside or not praises, card
    if 2 * np.sum(np.abs(case.neighbour_errors) >= case.tolerance) > len(case.neighbours):
        assert "share no such bias" not in card and "Unexpected" not in card and "predicted well" not in card, card
    if abs(case.error) >= case.tolerance:
        assert not praises and ("too low" if case.error > 0 else "too high") in verdict.advice, card
        if explanation.held_out and is_inside:
            assert "a miss that its interval allows for" in verdict.advice and "Unexpected" not in card, card
            yield "miss inside its interval"
        if not explanation.held_out:
            assert "fitted to this" in verdict.advice and "when held out" in card, card
            yield "miss when held out"
    elif verdict.tone == "good":
        yield "trusted"


def test_no_two_statements_on_a_card_pull_against_each_other(georgia, prenzlauer, noise, partly_measured):
    met = Counter()
    for results in (georgia, prenzlauer, noise, partly_measured):
        for model in core_models(results):
            for row in range(len(results.sites)):
                met.update(check(results, verdict_on(results, explain_site(results, row, model))))
    assert set(met) == {
        "no skill",
        "outside",
        "unmeasured",
        "miss inside its interval",
        "miss when held out",
        "trusted",
    }


def test_the_sentence_gives_the_prediction_and_what_moved_it_most(prenzlauer):
    explanation = explained(prenzlauer, 3, "forest")
    most = np.abs(explanation.contributions).argmax()
    moved = "raised" if explanation.contributions[most] > 0 else "lowered"
    verdict = verdict_on(prenzlauer, explanation)
    assert float(verdict.predicted) == pytest.approx(np.exp(explanation.predicted), rel=0.005)
    assert f", {moved} most by {prenzlauer.study.predictors[most].label};" in verdict.sentence


def test_a_value_beyond_the_data_is_not_to_be_relied_on_but_their_end_may_be(partly_measured):
    end = partly_measured.sites.predictors["a"].iloc[partly_measured.sites.training].max()
    at_end, beyond = (
        verdict_on(partly_measured, explained(partly_measured, subject_at(partly_measured, 0, {"a": a}), "forest"))
        for a in (end, end + 1)
    )
    assert "hold no such a" in beyond.advice and "hold no such" not in at_end.advice


def test_two_cards_share_one_scale(georgia):
    verdicts = [verdict_on(georgia, explained(georgia, 5, model)) for model in ("forest", "network")]
    forest, network = scales(georgia, verdicts)
    assert forest.observed == network.observed and network.held_out and not forest.held_out
    assert forest.interval[0].at < forest.predicted.at < forest.interval[1].at
    assert [mark.row for mark in forest.neighbours] == verdicts[0].case.neighbours.tolist()
    assert all(0 < mark.at < 100 for mark in (*forest.neighbours, *network.neighbours, *network.interval))


def test_half_the_weight_lies_within_the_distance_named(georgia):
    influence, points = explained(georgia, 5, "forest").influence, unit_vectors(*georgia.sites.coordinates.T)
    km = great_circle_km(np.linalg.norm(points[influence.rows] - points[5], axis=1))
    half = min(reach for reach in km if influence.weights[km <= reach].sum() >= 0.5)
    assert f"within {distance(half)};" in where_the_weight_lies(georgia, 5, influence)


def test_weights_for_being_near_and_alike_are_told_apart(prenzlauer):
    explanation, count = explained(prenzlauer, 5, "forest"), 400
    weights = np.linspace(2, 0.1, count) / np.linspace(2, 0.1, count).sum()
    near = np.where(np.arange(count) % 2, weights, 0)
    vars(explanation)["influence"] = influence = replace(
        explanation.influence, rows=np.arange(10, 10 + count), weights=weights, shared=np.ones(count, int), near=near
    )
    circles = leaf_map(prenzlauer, explanation).circles
    assert circles["kinds"] == ["alike", "near"] * (MOST_OF_TWO_KINDS // 2)
    assert np.square(circles["radii"]).sum() == pytest.approx(MOST_AREA * LARGEST_RADIUS**2, rel=0.01)
    np.testing.assert_allclose(circles["shares"], weights[:MOST_OF_TWO_KINDS], atol=1e-5)
    assert "for being near (◆)" in where_the_weight_lies(prenzlauer, 5, influence)


def test_only_a_site_without_a_name_is_placed_by_its_town(prenzlauer, georgia):
    assert town_of(prenzlauer, 0).endswith("Berlin")
    assert {town_of(georgia, row) for row in np.flatnonzero(georgia.sites.names != "")} <= {""}


def test_a_prediction_beyond_the_targets_bounds_says_so(tmp_path):
    results = open_results(write_study(tmp_path, targets=[{"column": "y", "minimum": 19}]), effort="quick")
    results.run(["click"])
    predicted = results.predicted(results.model("forest"))
    lowest, highest = (
        verdict_on(results, explain_site(results, int(row), results.model("forest")))
        for row in (predicted.argmin(), predicted.argmax())
    )
    assert "no value can lie below 19" in lowest.advice and "no value" not in highest.advice
