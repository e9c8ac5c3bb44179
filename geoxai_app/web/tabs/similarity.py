"""The Similarity tab: the network of sites with similar predictors."""

from typing import Any

import numpy as np

from geoxai_app.analyses.repeated import repeated_settings
from geoxai_app.figures import repeated
from geoxai_app.figures.formats import Formats, capital, fixed, number
from geoxai_app.figures.links import links_of
from geoxai_app.methods.selection.similarity_network import CENTRALITIES
from geoxai_app.service.explanation import NEEDS
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import graph, macro, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.tabs.repeated import scores
from geoxai_app.web.view import View


def one_site(results: StudyResults, view: View) -> Any:
    row, formats, arrays = view.row(results), Formats(results), results.result("similarity").arrays
    linked, values = links_of(results, row)["rows"][::-1], arrays["centralities"]
    measures = [
        [
            macro("link", capital(name), {"colour": name}),
            number(values[row, k]),
            f"{np.sum(values[:, k] > values[row, k]) + 1} of {len(values)}",
        ]
        for k, name in enumerate(CENTRALITIES)
    ]
    rows = [
        [
            macro("site_link", results.sites.ids[other], formats.site(other), other),
            fixed(arrays["correlation"][row, other], 2),
            formats.value(results.sites.observed[other]),
        ]
        for other in linked
    ]
    caption = (
        f"The map draws its {len(linked):,} links: red to {results.study.sites_noun} whose predictors rank alike, blue "
        "to their opposites, and bolder the stronger. Click another, or a centrality to map it."
    )
    return [
        part("heading", formats.site(row), caption),
        part("table", ["Centrality", "Value", "Rank"], measures),
        part("table", ["Linked to", "Correlation", formats.titled("Observed")], rows, scroll=True),
    ]


def threshold(results: StudyResults, _: View) -> Any:
    found, count = results.result("similarity").facts["summary"]["similarity"], len(results.sites)
    chosen = "the study's own" if repeated_settings(results).link_from else "where betweenness is spread most evenly"
    linked = 2 * found["links"] / count / (count - 1)
    caption = f"The threshold is {found['threshold']:g}, {chosen}. It links {linked:.0%} of all pairs."
    caption += " With so many, the centralities say little; link_from sets another threshold." * (linked > 0.5)
    return [part("heading", "How similar is linked?", caption), graph(repeated.entropy_curve(results))]


def matrix(results: StudyResults, _: View) -> Any:
    caption = f"Spearman's correlation between two places' {repeated_settings(results).similarity} predictors."
    caption += f" A random {repeated.MOST_IN_MATRIX} are drawn." * (len(results.sites) > repeated.MOST_IN_MATRIX)
    return [part("heading", "Which places are alike?", caption), graph(repeated.correlation_matrix(results))]


SIMILARITY = Tab(
    "similarity",
    "Similarity",
    (
        Section("links", one_site, (*NEEDS, "similarity"), ("site",), reported=False),
        Section("entropy", threshold, ("similarity",), half=True),
        Section("matrix", matrix, ("similarity",), half=True),
        Section("with-centralities", scores, ("centralities",), reported=False),
    ),
)
