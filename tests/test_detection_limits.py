"""Values beyond a detection limit, and numbers that must not become classes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoxai_app import GeoXAIError
from geoxai_app.figures.notices import data_notices
from geoxai_app.inputs.measurements import parse_measurements
from geoxai_app.inputs.tables import read_table
from tests.reading import from_table, prepared
from tests.support import synthetic_table

BELOW = (
    "<0.5|< 0.5|<.5|<=0.5|≤0.5|＜0.5|＜０.５|&lt;0.5|<5e-1"
    "|ND <0.5|ND (0.5)|<LOD (0.5)|< LOQ=0.5|<0.5 mg/kg|0.5 U|(<0.5)"
)
UNSTATED = (
    "n.d.|ND|N/D|bdl|B.D.L.|<LOD|< LOQ|<DL|LOD|<|not detected|Non-detect|below detection limit"
    "|n.n.|<NG|未检出|trace|>ULOQ"
)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *((cell, 0.25) for cell in BELOW.split("|")),
        *((cell, 100) for cell in (">100", "> 100", "≥100", "＞100")),
        *((cell, np.nan) for cell in UNSTATED.split("|")),
        (">2,400", 2400),
        ("<-4", -4),
    ],
)
def test_a_limit_is_read(cell, value):
    read = parse_measurements(pd.Series(["1.5", cell, "2", ""]))
    np.testing.assert_array_equal(read.numbers, [1.5, value, 2, np.nan])
    assert read.censored.index.tolist() == [1] and not read.unreadable.any() and not read.holds_words


@pytest.mark.parametrize(
    "cells", [["<18", "18-65", ">65", "<18"], ["<5", ">=5"], ["0", "0", "1-5", ">5", ">5"], ["ND", "SD", "ND"]]
)
def test_classes_stay_classes(cells):
    assert parse_measurements(pd.Series(cells)).holds_words


def test_limits_are_counted_said_and_marked(tmp_path):
    table = synthetic_table(40).astype(object)
    table.loc[:24, "y"], table.loc[25, "y"], table.loc[[0, 30], "a"] = "<8", "n.d.", ">1.5"
    (tmp_path / "sites.csv").write_text(table.to_csv(sep=";", index=False).replace(".", ",").replace("n,d,", "n.d."))
    sites, notices = prepared(tmp_path / "sites.csv")
    assert (sites.observed[0], sites.predictors.a[30], sites.splits[25]) == (4, 1.5, "unmeasured")
    assert sites.table.censored[[0, 25, 39]].tolist() == [
        "y below 8, read as 4; a above 1.5, read as 1.5",
        "y below its limit, read as missing",
        "",
    ]
    warning, *said = data_notices(notices)
    assert warning.startswith("Most of the target is beyond a detection limit: 26 of 40")
    assert "25 values of “y” are below a detection limit (8), and read as half the limit." in said


@pytest.mark.parametrize("filler", ["<6", "n.d.", "－", "not measured"])
def test_a_few_numbers_among_fillers_stay_numbers(tmp_path, filler):
    table = synthetic_table(60).astype(object)
    table.loc[12:, "a"] = filler
    assert from_table(tmp_path, table)[0].predictors.a[:12].tolist() == table.a[:12].tolist()


@pytest.mark.parametrize(
    "written", [lambda a: a.mask(a.index > 12, "broken"), lambda a: (a.index % 20).astype(str) + " m"]
)
def test_numbers_with_words_are_left_out_or_refused_but_are_no_category(tmp_path, written):
    table = synthetic_table(60).astype(object)
    table["a"] = written(table.a)
    assert "a" not in from_table(tmp_path, table)[0].predictors
    with pytest.raises(GeoXAIError, match="cannot be read as a number"):
        from_table(tmp_path, table, predictors=[{"column": "a"}])


def test_percentages_are_numbers(tmp_path):
    table = synthetic_table(40).assign(a=[f"{k % 8}.5%" for k in range(40)])
    assert from_table(tmp_path, table)[0].predictors.a[3] == 3.5


@given(st.decimals("0.01", 9999, places=2), st.sampled_from(["<{}", "< {}", "≤{}", "ND ({})"]), st.sampled_from(".,"))
def test_any_limit_is_halved_with_either_decimal_mark(tmp_path_factory, limit, form, mark):
    path = tmp_path_factory.mktemp("limit") / "t.csv"
    path.write_text(f"a;b\n{form.format(limit)};1.5\n2.25;1.5".replace(".", mark), "utf-8")
    assert parse_measurements(read_table(path)["a"]).numbers.tolist() == [float(limit) / 2, 2.25]
