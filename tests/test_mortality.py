import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.mortality.ratios import ratios
from geoxai_app.service.catalogue import open_results
from tests.support import synthetic_table, write_study

WIDE = {"deaths": ["d0", "d1"], "population": ["p0", "p1"]}


def test_a_worked_example():
    found = ratios(np.array([[1.0, 9], [3, 1]]), np.array([[100.0, 100], [300, 100]]), None, False)
    assert found["expected"].tolist() == pytest.approx([1 + 5, 3 + 5])
    assert found["ratio"].tolist() == pytest.approx([10 / 6, 4 / 8])


def test_the_interval_is_exact():
    found = ratios(np.array([[8.0], [0]]), np.array([[100.0], [100]]), np.array([0.05]), False)
    assert poisson.sf(7, 5 * found["low"][0]) == pytest.approx(0.025)
    assert poisson.cdf([8, 0], 5 * found["high"]) == pytest.approx(0.025) and found["low"][1] == 0


def areas():
    rng = np.random.default_rng(0)
    people = rng.integers(500, 3000, (30, 2))
    deaths = rng.poisson(people * [0.002, 0.01])
    return synthetic_table(30).assign(p0=people[:, 0], p1=people[:, 1], d0=deaths[:, 0], d1=deaths[:, 1])


def sites(folder, table, mortality):
    results = open_results(write_study(folder, table, targets=["smr"], mortality=mortality))
    results.run(["sites"])
    return results.sites.table


def test_a_file_of_areas_by_age_and_sex_gives_the_same_ratios(tmp_path):
    table = areas()
    wide = sites(tmp_path / "wide", table, WIDE)
    rows = [
        {"Area": int(area.id), "Age": age, "Deaths": deaths, "People": people}
        for area in table.itertuples()
        for age, deaths, people in [
            ("65–74", area.d0, area.p0),
            ("75+", 1, 100),
            ("75 +", area.d1 - 1, area.p1 - 100),
            ("All ages", area.d0 + area.d1, area.p0 + area.p1),
        ]
    ]
    pd.DataFrame(rows).sample(frac=1, random_state=0).to_csv(tmp_path / "ages.csv", sep=";", index=False)
    long = sites(
        tmp_path, table, {"file": "ages.csv", "key": "area", "age": "age", "deaths": "deaths", "population": "people"}
    )
    pd.testing.assert_frame_equal(long, wide)
    assert wide["expected"].sum() == pytest.approx(wide["deaths"].sum())
    assert wide["few"].tolist() == (table.d0 + table.d1 < 20).tolist()


def test_an_area_with_a_suppressed_count_is_unmeasured(tmp_path):
    table = areas().astype({"d0": float})
    table.loc[3, "d0"] = np.nan
    found = sites(tmp_path, table, WIDE)
    assert found["split"][3] == "unmeasured" and found["expected"].drop(3).sum() == pytest.approx(found["deaths"].sum())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rates": [200, 1000]}, "per person"),
        ({"deaths": "d0"}, "a total and rates"),
        ({"deaths": ["a", "d1"]}, "cannot predict"),
    ],
)
def test_mistakes_are_named(tmp_path, keys, message):
    with pytest.raises(GeoXAIError, match=message):
        sites(tmp_path, areas(), WIDE | keys)
