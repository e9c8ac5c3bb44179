import hashlib
from contextlib import nullcontext
from functools import partialmethod
from types import SimpleNamespace

import pytest

from geoxai_app import GeoXAIError
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.runner import Runner
from tests.support import file_host, published, synthetic_table, write_study

CONTENT = synthetic_table().to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))


def remote_study(folder, host):
    source = {"file": "remote.csv", "url": f"{host}/remote.csv", "sha256": hashlib.sha256(CONTENT).hexdigest()}
    return write_study(folder, data={"file": "remote.csv"}, sources=[source])


def test_a_file_is_fetched_on_first_use_and_again_if_damaged(tmp_path, empty_home):
    with file_host(lambda _: CONTENT) as (host, requests):
        results = open_results(remote_study(tmp_path, host))
        assert requests == []
        path = results.files.fetch()["remote.csv"]
        results.files.fetch()
        assert len(requests) == 1
        path.write_bytes(b"damaged")
        results.run(["sites"])
    assert (len(requests), len(results.sites)) == (2, 120)


@pytest.mark.parametrize(("body", "cause"), [(None, "answered 404"), (CONTENT[:-9], "SHA-256 differs")])
def test_a_bad_download_says_what_to_do_and_keeps_nothing(tmp_path, empty_home, body, cause):
    with file_host(lambda _: body) as (host, _), pytest.raises(GeoXAIError, match=cause) as raised:
        open_results(remote_study(tmp_path, host)).run()
    target = empty_home / "downloads" / "synthetic" / "remote.csv"
    assert f"{host}/remote.csv" in str(raised.value) and str(target) in str(raised.value)
    assert not target.exists()


def test_a_file_saved_by_hand_is_used_when_the_host_is_gone(tmp_path, empty_home):
    with file_host(lambda _: None) as (host, _):
        results = open_results(remote_study(tmp_path, host))
    with pytest.raises(GeoXAIError, match="connection failed"):
        results.run(["sites"])
    (empty_home / "downloads" / "synthetic" / "remote.csv").write_bytes(CONTENT)
    results.run(["sites"])
    assert len(results.sites) == 120


def test_a_file_in_geoxai_data_is_used_as_it_is(tmp_path, empty_home, monkeypatch):
    (tmp_path / "mirror" / "synthetic").mkdir(parents=True)
    synthetic_table(50).to_csv(tmp_path / "mirror" / "synthetic" / "remote.csv")
    monkeypatch.setenv("GEOXAI_DATA", str(tmp_path / "mirror"))
    with file_host(lambda _: CONTENT) as (host, requests):
        results = open_results(remote_study(tmp_path, host))
        results.run(["sites"])
    assert (requests, len(results.sites)) == ([], 50)


def test_a_download_is_tried_again(tmp_path, empty_home):
    answers = iter([None, CONTENT[:50], CONTENT])
    with file_host(lambda _: next(answers)) as (host, requests):
        assert open_results(remote_study(tmp_path, host)).files.fetch()["remote.csv"].read_bytes() == CONTENT
    assert len(requests) == 3


@pytest.mark.parametrize(
    ("download", "ci", "mirrored", "outcome"),
    [
        (False, "", False, pytest.skip.Exception),
        (True, "true", False, pytest.fail.Exception),
        (True, "", True, None),
        (True, "", False, None),
    ],
)
def test_the_tests_download_a_study_only_on_request(
    tmp_path, empty_home, monkeypatch, pytestconfig, download, ci, mirrored, outcome
):
    monkeypatch.setattr(pytestconfig.option, "download", download)
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr("tests.support.SHARED", tmp_path)
    monkeypatch.setenv("GEOXAI_DATA", str(tmp_path / "mirror"))
    monkeypatch.setattr(Runner, "run", partialmethod(Runner.run, ["sites"]))
    if mirrored:
        (tmp_path / "mirror" / "synthetic").mkdir(parents=True)
        (tmp_path / "mirror" / "synthetic" / "remote.csv").write_bytes(CONTENT)
    with file_host(lambda _: CONTENT) as (host, requests), pytest.raises(outcome) if outcome else nullcontext():
        assert len(published(pytestconfig, remote_study(tmp_path, host)).sites) == 120
    assert requests == ([] if outcome or mirrored else ["/remote.csv"])
