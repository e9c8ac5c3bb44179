from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.notices import data_notices
from geoxai_app.inputs.mortality.ratios import ratios
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import summary
from geoxai_app.service.trust import interval_bounds
from tests.support import synthetic_table, write_study

WIDE = {"deaths": ["d0", "d1"], "population": ["p0", "p1"]}


def test_a_worked_example():
    areas = ratios(np.array([[1.0, 9], [3, 1]]), np.array([[100.0, 100], [300, 100]]), None, False)
    assert areas["expected"].tolist() == pytest.approx([1 + 5, 3 + 5])
    assert areas["ratio"].tolist() == pytest.approx([10 / 6, 4 / 8])


def test_the_interval_is_exact():
    areas = ratios(np.array([[8.0], [0]]), np.array([[100.0], [100]]), np.array([0.05]), False)
    assert poisson.sf(7, 5 * areas["low"][0]) == pytest.approx(0.025)
    assert poisson.cdf([8, 0], 5 * areas["high"]) == pytest.approx(0.025) and areas["low"][1] == 0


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
    read = sites(tmp_path, table, WIDE)
    assert read["split"][3] == "unmeasured" and read["expected"].drop(3).sum() == pytest.approx(read["deaths"].sum())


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


AGES = {"0-64": 0.001, "65-74": 0.01, "75+": 0.05}
LONG = {"file": "ages.csv", "key": "area", "age": "age", "deaths": "deaths", "population": "people"}


def by_age_and_sex():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(product(synthetic_table(30).id, AGES, "MF"), columns=["area", "age", "sex"])
    rows["people"] = rng.integers(500, 3000, len(rows))
    return rows.assign(deaths=rng.poisson(rows.people * rows.age.map(AGES)))


def with_totals(rows, over, label, among=slice(None)):
    totals = rows[among].drop(columns=over).groupby(["area", *({"age", "sex"} - {over})], as_index=False).sum()
    return pd.concat([rows, totals.assign(**{over: label})])


def from_file(folder, rows, **data):
    rows.to_csv(folder / "ages.csv", sep=";", index=False)
    results = open_results(write_study(folder, synthetic_table(30), targets=["smr"], mortality=LONG, data=data))
    results.run(["sites"])
    return results


@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t.assign(people=t.people.map("{:,}".format).str.replace(",", ".")),
        lambda t: t.assign(area=t.area.mask(t.area.duplicated())),
        lambda t: t.assign(age=t.age.mask((t.age == "75+") & (t.area == "0003"), "75 and over")),
        lambda t: with_totals(t, "sex", "Both sexes"),
        lambda t: with_totals(t, "age", "Total, all ages"),
        lambda t: with_totals(t, "age", "Everyone"),
        lambda t: with_totals(t, "age", "65+", t.age != "0-64"),
        lambda t: pd.concat([t, t[:6].assign(area=""), t[:1].assign(age="Not stated", people=0)]),
    ],
)
def test_counts_as_offices_print_them_give_the_same_ratios(tmp_path, saved):
    rows = by_age_and_sex()
    rates = rows.groupby("age").deaths.transform("sum") / rows.groupby("age").people.transform("sum")
    expected = rows.assign(expected=rows.people * rates).groupby("area")[["deaths", "expected"]].sum()
    np.testing.assert_allclose(from_file(tmp_path, saved(rows)).sites.table[["deaths", "expected"]], expected)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda t: t[t.deaths > 0], "also those with no deaths"),
        (lambda t: t.assign(deaths=t.deaths.astype(str).replace("0", "-")), "none or not known"),
        (lambda t: t.assign(deaths=t.people * 9, people=t.deaths), "deaths among"),
        (lambda t: t.assign(deaths=t.groupby("area").deaths.transform("sum")), "same in all"),
        (lambda t: t.assign(deaths=t.deaths.astype(str).mask(t.deaths < 5, "<5")), "wider age groups"),
        (lambda t: pd.concat([t, t[t.area == "0002"]]), "“0002” are in ages.csv twice"),
        (lambda t: with_totals(t, "sex", "9"), "sum of the others"),
        (lambda t: t.replace({"65-74": "65+"}), "“65\\+” and “75\\+” overlap"),
    ],
)
def test_counts_that_cannot_be_trusted_are_named(tmp_path, saved, message):
    with pytest.raises(GeoXAIError, match=message):
        from_file(tmp_path, saved(by_age_and_sex()))


def test_areas_without_a_ratio_are_listed_and_no_interval_is_negative(tmp_path):
    rows = by_age_and_sex().drop(7)
    rows["deaths"] = (rows.deaths // 90).mask(rows.index == 0, 777)
    results = from_file(tmp_path, rows, missing=[777])
    assert "missing or suppressed: 0000, 0001." in " ".join(data_notices(summary(results)))
    results.run(["forest_intervals"])
    assert interval_bounds(results, results.model("forest"))[0].min() == 0
