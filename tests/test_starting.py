"""What a process loads, and how it shares its cores."""

import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from geoxai_app.methods import neighbours
from geoxai_app.threads import one_blas_thread
from tests.support import write_study


def test_a_small_study_is_clickable_without_the_slowest_imports(tmp_path, empty_home):
    command = [sys.executable, "-X", "importtime", "-m", "geoxai_app", "run", write_study(tmp_path), "--only", "click"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numba" in imported and not imported & {"sklearn", "scipy.stats", "scipy.optimize", "dash", "rasterio"}


def test_blas_keeps_to_one_thread_until_the_last_user_has_finished():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with one_blas_thread():  # loads every BLAS
        pass
    with threadpool_limits(2):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == before


@pytest.mark.parametrize("columns", [2, 25])
def test_small_and_large_searches_find_the_same_neighbours(columns, monkeypatch):
    training, places = np.random.default_rng(0).normal(size=(90, columns)), np.arange(90) // 3
    positions, distances = neighbours.nearest(training, training, 4, places, places)
    monkeypatch.setattr(neighbours, "SMALL_SEARCH", 0)
    expected_positions, expected_distances = neighbours.nearest(training, training, 4, places, places)
    np.testing.assert_array_equal(positions, expected_positions)
    np.testing.assert_allclose(distances, expected_distances)
