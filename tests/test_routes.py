import re
from dataclasses import replace

import pytest

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.settings import Settings
from geoxai_app.web.factory import create_server
from tests.support import write_study


@pytest.fixture
def client(georgia):
    return create_server(Catalogue([], Settings.from_environment())).test_client()


def test_home_lists_the_studies_with_their_state(client):
    assert client.get("/health").json == {"status": "ok"}
    home = client.get("/").text
    assert "Education in Georgia" in home and "Global ozone" in home and "Ready" in home
    assert client.get("/data/georgia/thumbnail.svg").text.count("<path") == 2 + 159


def test_the_papers_come_first_and_offline_examples_are_marked(client):
    cards = re.findall(r'<li>\s*<a href="/study/(\w+)"(.*?)</li>', client.get("/").text, re.DOTALL)
    assert [name for name, _ in cards] == ["ozone", "berlin", "italy", "income", "valley", "georgia", "prenzlauer"]
    assert [name for name, card in cards if "Works offline" in card] == ["valley", "georgia", "prenzlauer"]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("/study/<b>nowhere", "There is no study “&lt;b&gt;nowhere”"),
        ("/study/georgia?target=x", "not a target"),
        ("/data/nowhere/geometry", "There is no study"),
        ("/elsewhere", "Page not found"),
    ],
)
def test_unknown_addresses_are_404_with_a_reason(client, address, message):
    answer = client.get(address)
    assert answer.status_code == 404 and message in answer.text


@pytest.mark.parametrize("address", ["/", "/study/georgia", "/study/nowhere", "/data/georgia/geometry"])
def test_a_foreign_host_header_gets_nothing(client, address):
    answer = client.get(address, headers={"Host": "elsewhere.example"})
    assert answer.status_code == 400 and "georgia" not in answer.text.lower()


@pytest.mark.parametrize(
    "options", [{"environ_base": {"REMOTE_ADDR": "192.0.2.1"}}, {"headers": {"Forwarded": "for=x"}}]
)
def test_another_machine_gets_nothing_unless_public(client, options):
    assert client.get("/data/georgia/geometry", **options).status_code == 403


def test_a_public_dashboard_shows_only_the_named_studies(georgia):
    client = create_server(Catalogue(["georgia"], replace(Settings.from_environment(), public=True))).test_client()
    headers = {"Host": "lab.example"}
    assert len(client.get("/data/georgia/geometry", headers=headers).json["shapes"]) == 159
    assert client.get("/study/prenzlauer", headers=headers).status_code == 404


def test_a_study_broken_while_serving_says_so(tmp_path):
    path = write_study(tmp_path)
    client = create_server(Catalogue([path], Settings.from_environment())).test_client()
    path.write_text("title = 3")
    assert "Needs correcting" in client.get("/").text
    assert "targets is required" in client.get("/study/synthetic").text
