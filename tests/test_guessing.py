"""`geoxai new`, and the guesses behind it."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from geoxai_app.inputs.numbers import missing_codes
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report
from tests.support import shared, synthetic_table
from tests.test_cli import geoxai


def test_an_untidy_table_gets_a_short_study_file_that_runs(tmp_path):
    rng, table = np.random.default_rng(0), synthetic_table().rename(columns={"y": "PM2.5", "a": "% <5 m/s", "b": "=b"})
    table = table.assign(
        row=range(120), copy=table["PM2.5"] ** 2, utm_e=table.lon * 7e4, same=1, empty=None,
        note=[f"visit {k % 100}" for k in range(120)], soil_type=rng.choice([10, 20, 70], 120),
        set=["Train", "test"] * 60,
    )  # fmt: skip
    table.loc[::10, "noise"], table.loc[0, "kind"] = -999, "seen once"
    table.to_csv(tmp_path / "untidy.csv", index=False)
    done = geoxai("new", tmp_path / "untidy.csv", "--target", "pm2.5", "-o", tmp_path / "study.toml")
    text = (tmp_path / "study.toml").read_text(encoding="utf-8")
    study = tomllib.loads(text)
    assert study["data"] == {"file": "untidy.csv", "x": "lon", "y": "lat", "id": "id", "split": "set"}
    kinds = {predictor["column"]: predictor.get("kind") for predictor in study["predictors"]}
    assert kinds == {"% <5 m/s": None, "=b": None, "noise": None, "kind": "category", "soil_type": "category"}
    reasons = {
        "row": "identifier",
        "copy": "copy of the target",
        "utm_e": "coordinate",
        "same": "same",
        "empty": "empty",
    }
    for column, reason in (reasons | {"note": "too many"}).items():
        assert reason in next(line for line in text.splitlines() if line.startswith(f"#   {column}:"))
        assert reason in " ".join(done.stdout.split())
    results = open_results(tmp_path / "study.toml")
    results.run()
    assert results.sites.gaps.sum() == 12 and list(site_report(results, "0000", "network")["contributions"]) == list(
        kinds
    )


def test_new_keeps_an_existing_file_and_names_a_mistake(tmp_path):
    synthetic_table().to_csv(tmp_path / "sites.csv", index=False)
    (tmp_path / "mine.toml").write_text("# mine")
    for arguments, message in [
        (["--target", "y", "-o", tmp_path / "mine.toml"], "--force"),
        (["--target", "kind", "-o", tmp_path / "new.toml"], "Only regression"),
        (["--target", "y", "--predictors", "a,bb", "-o", tmp_path / "new.toml"], "no column “bb”"),
    ]:
        done = geoxai("new", tmp_path / "sites.csv", *arguments)
        assert done.exit_code == 1 and message in done.stderr
    assert (tmp_path / "mine.toml").read_text() == "# mine" and not (tmp_path / "new.toml").exists()


@pytest.mark.parametrize(
    ("file", "options", "sites", "predictors"),
    [
        ("california_housing/housing.csv", "--target median_house_value", 20640, 7),
        ("georgia/GData_utm.csv", "--target PctBach", 159, 6),
        ("georgia/G_utm.zip", "--target PctBach --crs EPSG:26916", 159, 8),
        ("meuse/meuse.xlsx", "--target zinc --log --crs EPSG:28992 --predict-sheet grid", 155 + 3103, 3),
        ("mobile_bengaluru/wards.geojson", "--target POP_TOTAL", 46, 1),
    ],
)
def test_the_sample_files(tmp_path, file, options, sites, predictors):
    assert geoxai("new", shared(f"samples/{file}"), *options.split(), "-o", tmp_path / "sample.toml").exit_code == 0
    results = open_results(tmp_path / "sample.toml")
    results.run(["sites"])
    assert results.sites.predictors.shape == (sites, predictors)


@pytest.mark.parametrize(
    ("column", "codes"),
    [([1, 5, -999], [-999]), ([20, 69, 999], [999]), ([-3000, 500, -999], []), ([9000, 9999, 12000], [])],
)
def test_a_code_is_missing_only_where_it_cannot_be_a_value(column, codes):
    assert missing_codes(pd.Series(column, dtype=float)) == codes
