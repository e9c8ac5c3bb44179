"""What an exported dashboard leaves out of a large study changes nothing that a reader sees."""

from base64 import b64decode, b64encode

import numpy as np
import pytest

from geoxai_app.web.offline.records import as_drawn, as_shown


def test_the_maps_values_keep_the_digits_of_its_tips():
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=2000) * 10.0 ** rng.integers(-5, 7, 2000), np.nan).astype("<f4")
    kept = np.frombuffer(b64decode(as_shown(b64encode(values.tobytes()).decode())), "<f4")
    assert [f"{value:.4g}" for value in kept] == [f"{value:.4g}" for value in values]


@pytest.mark.parametrize("values", [[1013.2137, 1013.4519, 1012.9871], [0.001234567, 9876.54321, 0.0]])
def test_a_narrow_range_and_a_logarithmic_one_are_drawn_where_they_were(values):
    *drawn, gap = as_drawn({"x": [*values, None]}, digits=3)["x"]
    assert gap is None and drawn == pytest.approx(values, rel=0.005)
    assert drawn == pytest.approx(values, abs=0.005 * np.ptp(values))
