"""`geoxai new`, and the guesses behind it."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geoxai_app import explain
from geoxai_app.inputs.numbers import missing_codes
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report
from geoxai_app.study.guessing import Profile
from tests.support import shared, synthetic_table
from tests.synthetic_studies import GEORGIA, zipped_counties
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
        (["--target", "kind", "--task", "number", "-o", tmp_path / "new.toml"], "holds text"),
        (["--target", "y", "--predictors", "a,bb", "-o", tmp_path / "new.toml"], "no column “bb”"),
    ]:
        done = geoxai("new", tmp_path / "sites.csv", *arguments)
        assert done.exit_code == 1 and message in done.stderr
    assert (tmp_path / "mine.toml").read_text() == "# mine" and not (tmp_path / "new.toml").exists()


def guessed_shape(folder, file, options):
    path = folder / f"{file.stem}.toml"
    assert geoxai("new", file, *options.split(), "-o", path).exit_code == 0
    (results := open_results(path)).run(["sites"])
    return results.sites.predictors.shape


@pytest.mark.parametrize(
    ("file", "options", "sites", "predictors"),
    [
        ("california_housing/housing.csv", "--target median_house_value", 20640, 7),
        ("meuse/meuse.xlsx", "--target zinc --log --crs EPSG:28992 --predict-sheet grid", 155 + 3103, 3),
        ("mobile_bengaluru/wards.geojson", "--target POP_TOTAL", 46, 1),
    ],
)
def test_the_sample_files(tmp_path, file, options, sites, predictors):
    assert guessed_shape(tmp_path, shared(f"samples/{file}"), options) == (sites, predictors)


def test_georgia_as_a_table_and_as_a_zipped_shapefile(tmp_path):
    assert guessed_shape(tmp_path, GEORGIA / "GData_utm.csv", "--target PctBach") == (159, 6)
    assert guessed_shape(tmp_path, zipped_counties(tmp_path), "--target PctBach --crs EPSG:26916") == (159, 8)


@pytest.mark.parametrize(
    ("column", "codes"),
    [([1, 5, -999], [-999]), ([20, 69, 999], [999]), ([-3000, 500, -999], []), ([9000, 9999, 12000], [])],
)
def test_a_code_is_missing_only_where_it_cannot_be_a_value(column, codes):
    assert missing_codes(pd.Series(column, dtype=float)) == codes


RNG = np.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "values", "is_predictor"),
    [
        ("NO", RNG.integers(1, 90, 120), True),
        ("deprivation_index", RNG.integers(1, 900, 120), True),
        ("deprivation_rank", RNG.permutation(120), True),
        ("dist_to_station", RNG.integers(100, 9000, 120), True),
        ("tract_population", RNG.integers(1000, 9000, 120), True),
        ("COD", RNG.integers(10, 99, 120), True),
        ("soil_Cd", RNG.integers(1, 400, 120), True),
        ("cases", RNG.integers(1, 400, 120), True),
        ("wells", RNG.integers(1, 40, 120), True),
        ("key_workers", RNG.integers(1, 400, 120), True),
        ("area", RNG.integers(10**7, 10**8, 120), True),
        ("pressure", RNG.integers(100_000, 103_000, 120), True),
        ("landuse_code", RNG.choice([111, 211, 312], 120), True),
        ("location", RNG.choice(["roadside", "background"], 120), True),
        ("No", range(120), False),
        ("index", RNG.permutation(120), False),
        ("Census tract code", RNG.integers(41000, 49000, 120), False),
        ("COUNTYFP", RNG.integers(1, 9, 120), False),
        ("zip", RNG.integers(10000, 10040, 120), False),
        ("cod_municipio", RNG.integers(3500000, 3500020, 120), False),
        ("nuts3", RNG.choice(["DE111", "DE112"], 120), False),
        ("unnamed", RNG.integers(41_000_000_000, 41_000_900_000, 120), False),
        ("station", RNG.integers(100, 130, 120), False),
        ("Site Num", RNG.integers(1, 9, 120), False),
        ("station_id", RNG.choice(["DEBE010", "DEBE034", "DEBE065"], 120), False),
        ("站点编号", RNG.integers(1001, 1030, 120), False),
    ],
)
def test_codes_are_no_predictors_and_measurements_are(name, values, is_predictor):
    profile = Profile(synthetic_table().assign(**{name: values}))
    assert (name not in profile.left_out({}, "y")) == is_predictor


def test_the_name_is_the_column_that_tells_sites_apart():
    table = pd.concat([synthetic_table(30)] * 3, ignore_index=True)
    table = table.assign(country_name="Freedonia", county_name=table.kind, station_name="Mast " + table.id)
    assert Profile(table).label({"x": "lon", "y": "lat"}) == "station_name"
    assert Profile(table.drop(columns="station_name")).label({"x": "lon", "y": "lat"}) is None


def test_explain_says_what_it_left_out(recwarn):
    table = synthetic_table(40).assign(NO=RNG.integers(1, 90, 40), zip=RNG.integers(10000, 10040, 40))
    explain(table, "y", predictors=["a", "zip"])
    assert not [warning for warning in recwarn if warning.category is UserWarning]
    with pytest.warns(UserWarning, match=r"^Not used as predictors: zip \(it looks like an area code\)\. To use"):
        explain(table, "y")


def test_a_failed_write_keeps_the_old_study_file(tmp_path, monkeypatch):
    def disk_full(path, _):
        path.open("wb").close()
        raise OSError(28, "No space left on device")

    synthetic_table().to_csv(tmp_path / "sites.csv", index=False)
    (tmp_path / "mine.toml").write_text("# mine")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    done = geoxai("new", tmp_path / "sites.csv", "--target", "y", "-o", tmp_path / "mine.toml", "--force")
    assert "No space left" in done.stderr and (tmp_path / "mine.toml").read_text() == "# mine"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("names", "target", "coordinates"), [("Y", None, ""), ("x", "a", ""), ("xy", "y", ""), ("xy", "a", "xy")]
)
def test_x_or_y_is_a_coordinate_only_beside_the_other(names, target, coordinates):
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 3 + len(names))), columns=["lon", "lat", "a", *names]
    )
    assert set(Profile(table).left_out({"x": "lon", "y": "lat"}, target)) == {"lon", "lat", *coordinates}
