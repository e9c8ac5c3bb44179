"""Seeded properties: any input gives a result that holds together, or a message. Never a traceback."""

import json
import tempfile
import tomllib
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from geoxai_app import GeoXAIError
from geoxai_app.inputs.numbers import to_numbers
from geoxai_app.inputs.tables import read_table
from geoxai_app.service.authoring import write_study as draft_study
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from geoxai_app.settings import COMPRESSED_SUFFIXES, SUFFIXES, TEXT_SUFFIXES
from geoxai_app.study.loading import built_in_studies
from geoxai_app.web.export import export
from tests.support import synthetic_table, write_study

ANYTHING = st.recursive(
    st.sampled_from(["", "y", "a", "kind", "lon", "*", 0, -1, 1, 0.5, 10**12, float("nan"), True])
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["column", "file", "x"]), inner),
    max_leaves=3,
)
CELLS = st.sampled_from(
    [
        "",
        " ",
        "NA",
        "-999",
        "1,5",
        "1e400",
        "∞",
        '"',
        "=1+1",
        "<0.1",
        "n.d.",
        ">",
        "5°3'N",
        "POINT (1 2)",
        "－",
        "0",
        "-0",
        "2020-01-01",
        "\0",
    ]
)


def places_in(value, path=()):
    """The path of every key and item."""
    children = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places_in(child, (*path, key))


def changed(study, data):
    study = node = deepcopy(study)
    *parents, last = data.draw(st.sampled_from(list(places_in(study))))
    for key in parents:
        node = node[key]
    if data.draw(st.booleans()):
        node[last] = data.draw(ANYTHING)
    else:
        del node[last]
    return tomli_w.dumps(study)


@settings(max_examples=200)
@given(st.sampled_from(sorted(built_in_studies().values())), st.data())
def test_a_changed_study_file_opens_or_is_explained(path, data):
    with tempfile.TemporaryDirectory() as folder, suppress(GeoXAIError):
        (Path(folder) / "s.toml").write_text(changed(tomllib.loads(path.read_text("utf-8")), data), "utf-8")
        assert open_results(Path(folder) / "s.toml").offers("sites", "forest_cases")


@settings(max_examples=100)
@given(st.data())
def test_a_changed_study_reads_its_table_or_is_explained(data):
    columns = {"name": "id", "group": "kind", "region": "kind", "folds": "kind", "site_type": "kind"}
    keys = columns | {"crs": "EPSG:4326", "test_share": 0.2, "exclude": ["0001"], "missing": [-999]}
    with tempfile.TemporaryDirectory() as folder, suppress(GeoXAIError):
        path = write_study(Path(folder), synthetic_table(40), data=keys)
        path.write_text(changed(tomllib.loads(path.read_text("utf-8")), data), "utf-8")
        (results := open_results(path)).run(["sites"])
        assert len(results.sites.training) >= 20


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2).map(float), min_size=3, max_size=12),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "Messwerte für 2020\n", "Title\n\nSource: x\n\n"]),
)
def test_numbers_survive_however_they_are_saved(numbers, marks, encoding, title):
    table = pd.DataFrame({"Größe": numbers, "b": 1.5, "name": "a; b, c"})
    with tempfile.TemporaryDirectory() as folder:
        text = title + table.to_csv(index=False, sep=marks[0], decimal=marks[1], float_format="%.2f", quoting=1)
        (path := Path(folder) / "t.csv").write_bytes(text.encode(encoding))
        assert to_numbers(read_table(path, ["größe"])["größe"]).tolist() == numbers


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 7), CELLS | st.text(max_size=4)), max_size=12))
def test_a_damaged_table_becomes_a_study_or_is_explained(damage):
    rows = [line.split(",") for line in synthetic_table(30).to_csv(index=False).splitlines()]
    for row, column, cell in damage:
        rows[row][column] = cell
    with tempfile.TemporaryDirectory() as folder, suppress(GeoXAIError):
        (path := Path(folder) / "t.csv").write_text("\n".join(map(",".join, rows)), "utf-8")
        draft_study(path.with_suffix(".toml"), {"file": path}, {"column": "y"}, None, [])
        (results := open_results(path.with_suffix(".toml"))).run(["sites"])
        assert np.isfinite(results.sites.observed[results.sites.training]).all()


@given(st.binary(max_size=60), st.sampled_from(SUFFIXES))
def test_any_bytes_are_a_table_or_are_explained(content, suffix):
    with tempfile.TemporaryDirectory() as folder, suppress(GeoXAIError):
        (path := Path(folder) / f"t{suffix}").write_bytes(content)
        assert not read_table(path).empty and suffix in (*TEXT_SUFFIXES, *COMPRESSED_SUFFIXES)


def noise(shape):
    """The target is unrelated to everything else."""
    rng, rows = np.random.default_rng(0), 20 if shape == "tiny" else 60
    table = pd.DataFrame(rng.normal(size=(rows, 90 if shape == "wide" else 5)).round(3)).add_prefix("p")
    if shape == "constant":
        table.iloc[:, 1:] = 1.0
    if shape == "mostly missing":
        table = table.mask(rng.random(table.shape) < 0.85)
    table = table.join(synthetic_table(rows)[["lon", "lat"]]).assign(y=rng.normal(size=rows))
    table = pd.concat([table] * 3) if shape == "duplicated" else table
    return table.assign(id=range(len(table)))


@pytest.mark.parametrize("shape", ["tiny", "wide", "constant", "duplicated", "mostly missing"])
def test_every_model_keeps_the_identities_and_finds_nothing_in_noise(tmp_path, shape):
    table = noise(shape)
    path = write_study(
        tmp_path,
        table,
        predictors=list(table.filter(regex=r"^p\d")),
        selection={"runs": 2, "step": 0.5, "samples": 64},
        repeated={"repeats": 2, "trees": 50, "boruta_trees": 50, "iterations": 15, "similarity": "standardised"},
        local={"trees": 30, "search": [8, 12]},
        forest={"trees": 50},
    )
    export(results := open_results(path, effort="quick"), tmp_path / "report.html")
    assert 'class="problem"' not in (tmp_path / "report.html").read_text("utf-8")
    for model in [model.name for model in results.models_with()]:
        for site in results.sites.ids[:5]:
            report = json.loads(json.dumps(site_report(results, site, model), allow_nan=False))
            assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(report["predicted"])
            if mates := report.get("influential"):
                assert sum(mate["weight"] * mate["observed"] for mate in mates) == pytest.approx(report["predicted"])
    report = json.loads(json.dumps(summary(results), allow_nan=False))
    held_out = {model: scores["held_out"]["r2"] for model, scores in report["scores"].items() if "held_out" in scores}
    assert len(held_out) > 8 and max(held_out.values()) < 0.1, held_out
