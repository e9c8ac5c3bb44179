"""The study editor's routes. The browser tests walk through it."""

import gzip
import io
import json
import re
import tomllib
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
import tomli_w

from geoxai_app.service.catalogue import Catalogue, open_results
from geoxai_app.service.runner import Runner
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
    assert names == ["/edit/mine", "/edit/mine-2", "/edit/ozone-2", "/edit/study"]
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
    assert (
        "holds text"
        in client.post("/edit/mine", data=CHOICES | {"target": "kind", "task": "number", "title": "kept"}).text
    )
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
    Runner.of(catalogue.open("mine")).run()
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


class Form:
    """The editor as a browser holds it: posts its fields, and takes those of the answer."""

    def __init__(self, client, name="mine"):
        self.client, self.address = client, f"/edit/{name}"
        self._read(client.get(self.address))

    def _read(self, answer):
        self.text, self.ran = answer.text, answer.status_code == 303
        if self.ran:
            return
        self.fields = {"predictor": [], "category": [], "analysis": []}
        for tag in re.findall(r"<input ([^>]*)>", answer.text):
            given = {key: unescape(value) for key, value in re.findall(r'(\w+)="([^"]*)"', tag)}
            if given.get("type") in (None, "hidden"):
                self.fields[given["name"]] = given["value"]
            elif " checked" in tag and " disabled" not in tag:
                self.fields.setdefault(given["name"], []).append(given.get("value", "on"))
        for name, options in re.findall(r'<select name="(\w+)"(.*?)</select>', answer.text, re.DOTALL):
            self.fields[name] = (re.findall(r'value="([^"]*)" selected', options) or [""])[0]

    def send(self, **changed):
        self._read(self.client.post(self.address, data=self.fields | changed))
        return self

    def untick(self, column):
        return self.send(predictor=[name for name in self.fields["predictor"] if name != column])


@pytest.fixture
def study_file(client, empty_home):
    upload(client)
    client.post("/edit/mine", data=CHOICES | {"predictor": ["a", "b", "noise"]})
    return empty_home / "studies" / "mine" / "mine.toml"


def edit_by_hand(path, **keys):
    path.write_text("# My note\n" + tomli_w.dumps(tomllib.loads(path.read_text()) | keys))


@pytest.mark.parametrize("first", ["2019", "Codebook"])
def test_another_sheet_gets_guesses_and_keeps_the_next_choices(client, first):
    table, sheet = synthetic_table(60).rename(columns={"a": "elev", "b": "om", "y": "zinc"}), "2020"
    codebook = pd.DataFrame({"variable": table.columns, "meaning": "Synthetic", "unit": "m"})
    with pd.ExcelWriter(workbook := io.BytesIO()) as writer:
        (codebook if first == "Codebook" else table[:30]).to_excel(writer, sheet_name=first, index=False)
        table.to_excel(writer, sheet_name=sheet, index=False)
    upload(client, "mine.xlsx", workbook.getvalue())
    form = Form(client).send(sheet=sheet)
    assert 'class="problem" role' not in form.text and (form.fields["x"], form.fields["id"]) == ("lon", "id")
    form.send(target="om").untick("elev")
    assert Form(client).fields | {"version": ""} == form.fields | {"version": ""} and form.send(run="").ran
    study = open_results("mine").study
    assert (study.data.sheet, study.targets[0].column) == (sheet, "om")
    assert [p.column for p in study.predictors] == sorted(form.fields["predictor"])
    assert "elev" not in form.fields["predictor"]


@pytest.mark.parametrize("run_between", [False, True])
def test_removing_the_second_file_ticks_no_declined_predictor(client, study_file, run_between):
    grid = synthetic_table(30, seed=1)[["lon", "lat", "a"]].to_csv(index=False).encode()
    form = Form(client).send(**{"unit:b": "m"}).untick("noise").send(predict_at=(io.BytesIO(grid), "grid.csv"))
    assert form.fields["predictor"] == ["a"]
    if run_between:
        assert form.send(run="").ran
        assert Form(client).send(remove="predict_at").fields["predictor"] == ["a", "b"]
    else:
        assert form.send(remove="predict_at").fields["predictor"] == ["a", "b"] and form.fields["unit:b"] == "m"


def test_unsaved_changes_are_marked_and_can_be_discarded(client, study_file):
    form = Form(client)
    assert "unsaved" not in form.send().text
    form.untick("b")
    assert "1 unsaved change" in Form(client).text and "Unsaved changes" in client.get("/").text
    assert form.send(discard="").fields["predictor"] == ["a", "b", "noise"]
    assert "unsaved" not in form.text + client.get("/").text


@pytest.mark.parametrize("first_runs", [False, True])
def test_a_second_editor_is_told_and_erases_nothing(client, study_file, first_runs):
    first, second = Form(client), Form(client)
    first.untick("b").send(title="First's")
    assert not first_runs or first.send(run="").ran
    assert not second.send(title="Second", unit="ppb", run="").ran
    assert "also changed elsewhere" in second.text and "<td>First&#39;s</td>" in second.text
    assert second.send(run="").ran
    study = open_results("mine").study
    assert (study.title, study.targets[0].unit, study.table_predictors) == ("Second", "ppb", ["a", "noise"])


def test_discard_spares_changes_that_the_form_has_not_shown(client, study_file):
    first, second = Form(client).send(title="First"), Form(client)
    second.untick("b")
    assert "also changed elsewhere" in first.send(discard="").text
    assert Form(client).fields["predictor"] == ["a", "noise"]


def test_an_abandoned_draft_does_not_overwrite_a_hand_edit(client, study_file):
    Form(client).send(title="Draft", unit="ppb")
    edit_by_hand(study_file, title="By hand", forest={"trees": 60}, predictors=[{"column": "b", "group": "Soil"}, "a"])
    form = Form(client)
    assert form.fields["title"] == "By hand" and "<td>Draft</td>" in form.text and form.send(run="").ran
    study = open_results("mine").study
    assert (study.title, study.forest.trees, study.targets[0].unit) == ("By hand", 60, "ppb")
    assert [(p.column, p.group) for p in study.predictors] == [("b", "Soil"), ("a", "")]
    assert "# My note" in study_file.with_suffix(".toml.bak").read_text()


def test_a_hand_edit_under_an_open_form_is_shown_before_it_runs(client, study_file):
    form = Form(client)
    edit_by_hand(study_file, predictors=["a"])
    assert not form.send(run="").ran and form.fields["predictor"] == ["a"]
    assert form.send(run="").ran and "# My note" in study_file.read_text()


def test_a_draft_of_the_released_version_opens_as_unsaved(client, study_file):
    draft = tomllib.loads(study_file.read_text()) | {"title": "Old draft"}
    draft["data"] |= {"sheet": "", "crs": "", "missing": None, "name": ""}
    study_file.with_name("choices.json").write_text(json.dumps(draft))
    edit_by_hand(study_file, forest={"trees": 60})
    form = Form(client)
    assert form.fields["title"] == "Old draft" and "1 unsaved change" in form.text and form.send(run="").ran
    assert open_results("mine").study.forest.trees == 60


def test_a_faulty_study_file_is_explained_and_can_be_deleted(client, study_file):
    edit_by_hand(study_file, predictors=["a", "gone"])
    assert "left out: gone" in Form(client).text
    study_file.write_text("title = ")
    assert "cannot be read" in client.post("/edit/mine", data=CHOICES).text and study_file.read_text() == "title = "
    assert client.post("/edit/mine/delete").status_code == 303


def file_of(table, name="new.csv", encoding="utf-8"):
    return io.BytesIO(table.to_csv(index=False).encode(encoding)), name


def test_a_former_target_is_no_predictor_until_it_is_ticked(client, study_file):
    form = Form(client).send(target="a")
    assert form.fields["predictor"] == ["b", "noise"] and "It was the target" in form.text
    assert form.send(predictor=["b", "y"]).send(run="").ran and open_results("mine").study.table_predictors == [
        "b",
        "y",
    ]


def test_a_target_that_was_only_guessed_or_tried_becomes_a_predictor(client):
    upload(client)
    form = Form(client)
    for target in ("a", "b", "y"):
        form.send(target=target)
    assert form.fields["predictor"] == ["a", "b", "noise", "kind"] and "It was the target" not in form.text


@pytest.mark.parametrize(
    ("away", "back"), [({"task": "above"}, {"task": "number"}), ({"target": "a"}, {"target": "y"})]
)
def test_a_change_of_mind_brings_back_the_logarithm_and_the_bounds(client, study_file, away, back):
    edit_by_hand(study_file, targets=[{"column": "y", "log": True, "maximum": 99}])
    assert Form(client).send(**away).send(**back).send(run="").ran
    target = open_results("mine").target
    assert (target.column, target.log, target.maximum) == ("y", True, 99)


def test_discarding_removes_the_files_added_since_and_no_others(client, study_file):
    Form(client).send(file=file_of(synthetic_table(50))).send(discard="")
    assert [path.name for path in study_file.parent.glob("*.csv")] == ["mine.csv"]


def test_a_replaced_table_keeps_the_choices_and_names_what_it_lacks(client, study_file):
    form = Form(client).send(unit="ppb", **{"label:a": "Alpha"})
    form.send(file=file_of(synthetic_table(50, seed=3).drop(columns="noise").assign(extra=range(0, 150, 3))))
    assert "left out: noise" in form.text and form.fields["predictor"] == ["a", "b"] and form.send(run="").ran
    study = open_results("mine").study
    assert (study.data.file, study.targets[0].unit, study.predictors[0].label) == ("new.csv", "ppb", "Alpha")


def test_the_header_row_and_the_encoding_are_shown_and_chosen(client):
    table = synthetic_table().assign(kind=["Győr", "a"] * 60)
    upload(client, "mine.csv", ("Title\n" + table.to_csv(index=False)).encode("cp1250"))
    form = Form(client)
    assert "Found: row 2" in form.text and "Found: Windows-125" in form.text
    assert "is not UTF-8" in form.send(encoding="utf-8").text and "Győr" in form.send(encoding="cp1250").text
    assert form.send(header_row="3").fields["x"] == ""
    assert form.send(header_row="2").fields["x"] == "lon" and form.send(target="y").send(run="").ran
    assert open_results("mine").study.data.layout == {
        "sheet": None,
        "header_row": 2,
        "encoding": "cp1250",
        "decimal": None,
    }


def test_a_country_gives_a_choice_of_crs(client):
    table = synthetic_table()
    upload(
        client, content=file_of(table.assign(lon=150_000 + 1000 * table.lon, lat=400_000 + 1000 * table.lat))[0].read()
    )
    form = Form(client)
    assert "which country" in form.text and 'value="EPSG:28992"' in form.send(country="Netherlands").text
    assert form.send(crs_choice="EPSG:28992").fields["crs"] == "EPSG:28992" and form.send(run="").ran


def test_the_second_file_is_previewed_with_its_own_columns(client, study_file):
    places = synthetic_table(9, seed=1).rename(columns={"lon": "Longitude", "lat": "Latitude", "id": "school_id"})
    form = Form(client).send(predict_at=file_of(places))
    assert (form.fields["predict_x"], form.fields["predict_id"]) == ("Longitude", "school_id")
    assert "9 unmeasured places lie around" in form.text
    assert "(new.csv): Are the coordinates degrees?" in form.send(predict_crs="25833").text
    assert form.send(remove="predict_at").send(run="").ran and "predict_" not in study_file.read_text()


def test_a_name_in_another_script_stays_the_title(client):
    upload(client, "监测数据.csv.gz", gzip.compress(CSV))
    form = Form(client, "study").send(title="Other").send(discard="")
    assert form.fields["title"] == "监测数据" and "监测数据.csv.gz: 120 rows" in form.text


def test_codes_wait_for_an_answer_but_a_saved_study_stays_a_number(client, empty_home):
    upload(client, content=synthetic_table().assign(y=[0, 1, 1] * 40, z=[112, 211, 311] * 40).to_csv().encode())
    assert "codes of classes?" in client.post("/edit/mine", data=CHOICES | {"target": "z"}).text
    assert client.post("/edit/mine", data=CHOICES | {"task": "number"}).location == "/study/mine"
    path = empty_home / "studies" / "mine" / "mine.toml"
    path.write_text(path.read_text("utf-8").replace(', task = "number" }', " }"), "utf-8")
    assert client.post("/edit/mine", data=CHOICES | {"task": ""}).location == "/study/mine"
    assert tomllib.loads(path.read_text("utf-8"))["targets"] == [{"column": "y"}]
    assert "not a limit" in client.post("/edit/mine", data=CHOICES | {"task": "above", "above": "4O"}).text
    assert client.post("/edit/mine", data=CHOICES | {"task": "above", "above": "0"}).location == "/study/mine"
    assert tomllib.loads(path.read_text("utf-8"))["targets"] == [{"column": "y", "above": 0}]
