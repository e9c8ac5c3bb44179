"""The similarity network on the map: one site's links, and every site's centralities."""

from functools import partial
from typing import Any

import numpy as np

from geoxai_app.analyses.similarity import SIMILARITY
from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Layer, scale
from geoxai_app.methods.selection.similarity_network import CENTRALITIES
from geoxai_app.models.base import Model
from geoxai_app.service.results import StudyResults


def links_of(results: StudyResults, row: int) -> dict[str, list[Any]]:
    """Weakest first, so that strong links lie on top."""
    similarity = results[SIMILARITY]
    correlation = similarity.correlation[row]
    rows = np.argsort(np.abs(correlation), kind="stable")
    rows = rows[(np.abs(correlation[rows]) >= similarity.threshold) & (rows != row)]
    return {
        "rows": rows.tolist(),
        "strengths": np.abs(correlation[rows]).round(3).tolist(),
        "colours": [theme.RAISES if value > 0 else theme.LOWERS for value in correlation[rows]],
        "correlations": correlation[rows].tolist(),
    }


def _centrality(position: int, results: StudyResults, _: Model) -> Colouring:
    values = results[SIMILARITY].centralities[:, position]
    return scale(f"Network {CENTRALITIES[position]}", values, note="In the network of sites with similar predictors.")


CENTRALITY_LAYERS = {
    name: Layer(f"Network {name}", partial(_centrality, position), needs=[SIMILARITY])
    for position, name in enumerate(CENTRALITIES)
}
