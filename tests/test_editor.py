"""The study editor's routes. The browser tests walk through it."""

import io
from dataclasses import replace

import pytest

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.settings import Settings
from geoxai_app.web.factory import create_server
from tests.support import synthetic_table, write_study

CSV = synthetic_table().to_csv(index=False).encode()
CHOICES = {"title": "Mine", "target": "y", "x": "lon", "y": "lat", "predictor": ["a", "b"], "run": ""}


@pytest.fixture
def client(empty_home):
    return create_server(Catalogue([], Settings.from_environment())).test_client()


def upload(client, name="mine.csv", content=CSV, **options):
    return client.post("/new", data={"file": (io.BytesIO(content), name)}, **options)


def test_names_stay_inside_the_library_and_replace_nothing(client, empty_home):
    names = [upload(client, name).location for name in ("../../Mine.csv", "mine.csv", "ozone.csv", "数据.csv")]
    assert names == ["/edit/mine", "/edit/mine-2", "/edit/ozone-2", "/edit/csv"]
    assert {path.parent.parent for path in empty_home.parent.rglob("*.csv")} == {empty_home / "studies"}
    assert client.post("/edit/ozone/delete").status_code == 404


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", CSV, "Save it as"),
        ("a.shp", CSV, "Zip the"),
        ("a.xlsx", CSV, "could not be read"),
        ("a.csv", b"", "empty"),
    ],
)
def test_an_unusable_upload_is_explained(client, empty_home, name, content, message):
    assert message in upload(client, name, content).text
    assert not list(empty_home.glob("studies/*"))


def test_a_failed_run_keeps_the_upload_the_choices_and_the_working_study(client, empty_home):
    upload(client)
    assert client.post("/edit/mine", data=CHOICES).location == "/study/mine"
    working = client.get("/edit/mine/study.toml").text
    assert "Only regression" in client.post("/edit/mine", data=CHOICES | {"target": "kind", "title": "kept"}).text
    assert 'value="kept"' in client.get("/edit/mine").text
    assert client.get("/edit/mine/study.toml").text == working
    assert (empty_home / "studies" / "mine" / "mine.csv").read_bytes() == CSV


def test_further_methods_are_ticked_on_and_off(client):
    upload(client)
    for ticked in (["selection", "repeated"], ["local"]):
        client.post("/edit/mine", data=CHOICES | {"analysis": ticked})
        study = client.get("/edit/mine/study.toml").text
        assert [name for name in ("selection", "repeated", "local") if f"[{name}]" in study] == ticked


def test_an_upload_keeps_its_name_when_a_built_in_study_takes_it(client, empty_home):
    write_study(empty_home / "studies" / "italy", name="italy")
    assert "Synthetic" in client.get("/").text


def test_the_form_names_no_file_and_no_free_form_crs(client):
    upload(client)
    assert "not a CRS code" in client.post("/edit/mine", data=CHOICES | {"crs": "+init=../other:1"}).text
    client.post("/edit/mine", data=CHOICES | {"boundaries": "../other.gpkg", "file": "../other.csv"})
    assert "other" not in client.get("/edit/mine/study.toml").text


@pytest.mark.parametrize("headers", [{"Origin": "http://elsewhere.example"}, {"Sec-Fetch-Site": "cross-site"}])
def test_another_site_cannot_write(client, headers):
    assert upload(client, headers=headers).status_code == 403


def test_a_public_dashboard_has_no_editor_and_hides_uploads(client):
    upload(client)
    client.post("/edit/mine", data=CHOICES)
    catalogue = Catalogue(["mine"], Settings.from_environment())
    catalogue.open("mine").run()
    upload(client, "private.csv")
    client.post("/edit/private", data=CHOICES)
    public = create_server(Catalogue(["mine"], replace(catalogue.settings, public=True))).test_client()
    assert "private" not in public.get("/").text and "Drop your" not in public.get("/").text
    for answer in (
        upload(public),
        public.get("/edit/mine"),
        public.post("/edit/mine/delete"),
        public.get("/study/private"),
    ):
        assert answer.status_code == 404
