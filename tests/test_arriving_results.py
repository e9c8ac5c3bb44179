"""While a study is computed, each part of the page is asked again whenever its answer changes."""

import pytest

from geoxai_app.service.results import StudyResults
from geoxai_app.service.store import Store
from geoxai_app.web.offline.page import Page
from geoxai_app.web.offline.records import json_of
from geoxai_app.web.view import View
from tests.support import computed, on_studies, station_days, write_station_study, write_study


@pytest.fixture
def two_classes(tmp_path):
    return computed(write_study(tmp_path, targets=[{"column": "y", "above": 22}]), "quick")


@pytest.fixture
def over_time(tmp_path):
    return computed(write_station_study(tmp_path, station_days(days=12)), "quick")


@on_studies("districts", "two_classes", "over_time")
def test_no_part_misses_a_result_that_changes_it(computed_study, monkeypatch):
    stored, ready, answers, missed = set(), set(), {}, []
    monkeypatch.setattr(Store, "has", lambda _, key: key in stored)
    results = StudyResults(computed_study.path, computed_study.study, None, computed_study.settings)
    page = Page(results)
    with page.open():
        for key in results.keys.values():
            stored.add(key)
            arrived = {name for name in results.keys if results.has(name)} - ready
            ready |= arrived
            for part in (part for part in page.parts if part["needs"] is not None and arrived):
                answer = json_of(page.answer(part, View(editing="1")))
                if answer != answers.get(part["id"], answer) and arrived.isdisjoint(part["needs"]):
                    missed.append((part["id"], sorted(arrived)))
                answers[part["id"]] = answer
    assert ready == set(results.keys)
    assert missed == []
