"""The methods paragraph says what a reviewer needs, and gives no advice."""

import re

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from geoxai_app import explain
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import summary
from geoxai_app.service.warnings import warnings_for
from geoxai_app.web.export import methods_text
from tests.support import station_days, synthetic_table, write_station_study, write_study


def test_the_methods_quote_the_studys_score_and_list_what_they_cite(georgia):
    for model in georgia.models_with():
        paragraph, references = methods_text(georgia, model.name).split("\n\nReferences\n")
        assert f"R² {summary(georgia)['scores'][model.name]['matched']['r2']:.2f}" in paragraph
        for year in re.findall(r"\b20[012]\d(?=\))", paragraph):
            assert f"({year})" in references, model.name
        assert "Linnenbrink" in references and "seed 0" in paragraph
        assert ("slightly optimistic" in paragraph) == (model is georgia.model())


def test_it_accounts_for_every_row_and_keeps_only_the_facts_of_a_warning(tmp_path):
    table = synthetic_table(60).assign(split=["train"] * 40 + ["test"] * 20)
    table.loc[59, ["lon", "lat"]] = table.loc[0, ["lon", "lat"]]
    table.loc[1, "lon"], table.loc[[2, 3], "y"], table.loc[4, "y"] = np.nan, np.nan, 9000
    results = open_results(write_study(tmp_path, table, data={"split": "split"}), effort="quick")
    paragraph = methods_text(results, None)
    assert "with 38 training and 19 test sites, and predicted for 2 without a measurement." in paragraph
    assert "One row was left out" in paragraph and "One row was moved" in paragraph
    assert "before the test" in paragraph and "optimistic" not in paragraph
    assert "typing error" in warnings_for(results, results.model())[0]
    assert "of “y” is 9,000" in paragraph and "typing error" not in paragraph


def test_over_time_it_gives_the_stations_and_the_period(tmp_path):
    results = open_results(write_station_study(tmp_path, station_days(days=12)), effort="quick")
    paragraph = methods_text(results, None)
    assert "24 stations and 12 times, from 1 Mar 2005 to 12 Mar 2005" in paragraph and "earlier ones" in paragraph


def test_it_gives_the_settings_of_a_users_model():
    table = synthetic_table(40)
    model = RandomForestRegressor(7, max_depth=3).fit(table[["a", "b"]], table.y)
    explained = explain(table, "y", model=model, effort="quick")
    assert explained.site("0003")["trust"]["high"] > explained.site("0003")["predicted"]
    assert "RandomForestRegressor(max_depth=3, n_estimators=7), fitted to 40 rows" in explained.methods()
    assert {"noise", "kind", "lon"} <= set(explained.left_out.index) and "y" not in explained.left_out
