"""Whatever changes the sites changes their key in the store, and wording does not."""

import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoxai_app.inputs.keys import BufferLayer
from geoxai_app.inputs.sources import Source, SourceFiles
from geoxai_app.settings import Settings
from geoxai_app.study.schema import Data, Study

LAYER = ("buffers", "layers", 0)
STUDY = {
    "title": "Synthetic",
    "seed": 0,
    "targets": [{"column": "y", "years": [2020]}],
    "predictors": [{"column": "a"}],
    "data": {
        "file": "a.csv",
        "x": "x",
        "y": "y2",
        "year": "year",
        "test_share": 0.2,
        "boundaries": "b.gpkg",
        "key": "k",
    },
    "buffers": {"radii": [100], "layers": [{"name": "roads", "file": "roads.gpkg"}]},
}
WORDING = [("title",), ("summary",), ("citation",), ("site_noun",), ("first_site",), ("first_model",)]
WORDING += [(*where, key) for where in (("targets", 0), ("predictors", 0), LAYER) for key in ("label", "unit")]
WORDING += [("predictors", 0, "group")]


def settings_of(study):
    return json.dumps(study.observation_settings(study.targets[0])), json.dumps(study.place_settings())


def changed(path, value):
    study = node = deepcopy(STUDY)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return Study.model_validate(study)


BASE = Study.model_validate(STUDY)


@given(st.sampled_from(WORDING), st.text(min_size=1, max_size=8))
def test_wording_changes_no_key(path, text):
    assert settings_of(changed(path, text)) == settings_of(BASE)


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_every_key_of_the_data_and_of_a_layer_counts():
    for key in Data.model_fields:
        observations, places = settings_of(BASE.model_copy(update={"data": BASE.data.model_copy(update={key: "?"})}))
        assert (observations == settings_of(BASE)[0]) == key.startswith("predict_"), key
        assert places != settings_of(BASE)[1] or not key.startswith("predict_"), key
    for key in set(BufferLayer.model_fields) - {"label", "unit", "statistics", "radii"}:
        buffers = BASE.buffers.model_copy(update={"layers": (BASE.buffers.layers[0].model_copy(update={key: "?"}),)})
        assert not set(settings_of(BASE.model_copy(update={"buffers": buffers}))) & set(settings_of(BASE)), key


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("seed",), 1),
        (("targets", 0, "log"), True),
        (("targets", 0, "years"), [2021]),
        (("targets", 0, "column"), "z"),
        (("predictors", 0, "kind"), "category"),
        (("predictors", 0, "levels"), ["low", "high"]),
        (("buffers", "radii"), [200]),
        (("buffers", "crs"), "EPSG:25833"),
        ((*LAYER, "statistics"), ["max"]),
        (("mortality",), {"target": "y", "deaths": "d", "population": "p"}),
    ],
)
def test_what_changes_the_observations_changes_their_key(path, value):
    assert settings_of(changed(path, value))[0] != settings_of(BASE)[0]


def test_the_grid_and_the_second_file_belong_to_the_places_alone():
    plain = STUDY | {"predictors": []}
    studies = [
        Study.model_validate(plain | more) for more in ({}, {"grid": {"spacing": 50}}, {"grid": {"spacing": 60}})
    ]
    assert [len(set(keys)) for keys in zip(*map(settings_of, studies), strict=True)] == [1, 3]
    assert changed(("data", "predict_at"), "new.csv").observation_sources == BASE.all_sources
    assert changed(("data", "predict_at"), "roads.gpkg").observation_sources == BASE.all_sources


@given(
    st.sampled_from(
        [("p.shp", f"p{part}") for part in (".shp", ".shx", ".dbf", ".prj", ".cpg")]
        + [("p.tif", part) for part in ("p.tif", "p.tfw", "p.tif.aux.xml")]
        + [("p.gpkg", "p.gpkg-wal"), ("p.csv", "p.csv")]
    ),
    st.booleans(),
    st.lists(st.binary(min_size=1, max_size=8), min_size=2, max_size=2, unique_by=len),
)
def test_a_fingerprint_follows_every_file_that_is_read(tmp_path_factory, names, capitals, contents):
    folder = tmp_path_factory.mktemp("parts")
    main, part = (
        name.replace(name[1:5], name[1:5].upper()) if capitals and "gpkg" not in name else name for name in names
    )
    (folder / main).write_bytes(b"main")
    files, prints = SourceFiles((Source(file=main),), folder / "study.toml", Settings(folder)), []
    for content in [*contents, contents[0]]:
        (folder / part).write_bytes(content)
        (folder / "other.dbf").write_bytes(bytes(len(prints)))
        prints.append(files.fingerprints())
    assert prints[0] == prints[2] != prints[1]
