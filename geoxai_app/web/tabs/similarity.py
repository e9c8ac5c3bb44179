"""The Similarity tab: the network of sites with similar predictors."""

import numpy as np

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.similarity import SIMILARITY, WITH_CENTRALITIES
from geoxai_app.figures import repeated
from geoxai_app.figures.formats import capital, fixed, number, titled
from geoxai_app.figures.links import links_of
from geoxai_app.methods.selection.similarity_network import CENTRALITIES
from geoxai_app.models.repeats import repeated_settings
from geoxai_app.web.blocks import Chart, Heading, Table
from geoxai_app.web.components import macro
from geoxai_app.web.sections import Blocks, Scene, Section, Tab
from geoxai_app.web.tabs.repeated import scores


def one_site(scene: Scene) -> Blocks:
    results, formats, row = scene.results, scene.formats, scene.view.row(scene.results)
    linked, values = links_of(results, row)["rows"][::-1], results[SIMILARITY].centralities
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
            fixed(results[SIMILARITY].correlation[row, other], 2),
            formats.observed_level(results.sites.observed[other]),
        ]
        for other in linked
    ]
    caption = (
        f"The map draws its {len(linked):,} links: red to {results.study.sites_noun} whose predictors rank alike, blue "
        "to their opposites, and bolder the stronger."
    )
    return [
        Heading(
            formats.site(row), caption if rows else "It has no links.", "Click another, or a centrality to map it."
        ),
        Table(["Centrality", "Value", "Rank"], measures),
        *([Table(["Linked to", "Correlation", titled("Observed", formats.unit)], rows, scroll=True)] if rows else []),
    ]


def threshold(scene: Scene) -> Blocks:
    results, similarity, count = scene.results, scene.results[SIMILARITY], len(scene.results.sites)
    is_given = repeated_settings(results.study).link_from
    linked = 2 * similarity.n_links / count / (count - 1)
    caption = (
        f"The threshold is {similarity.threshold:g}, "
        f"{'as the study sets it' if is_given else 'where the entropy of betweenness is greatest'}. "
        f"It makes {similarity.n_links:,} links, {linked:.0%} of all pairs."
    )
    if linked > 0.5:
        caption += " With so many, the centralities say little; link_from sets another threshold."
    return [Heading("How similar is linked?", caption), Chart(repeated.entropy_curve(results))]


def matrix(scene: Scene) -> Blocks:
    results = scene.results
    caption = f"Spearman's correlation between two places' {repeated_settings(results.study).similarity} predictors."
    if len(results.sites) > repeated.MOST_IN_MATRIX:
        caption += f" A random {repeated.MOST_IN_MATRIX} are drawn."
    return [Heading("Which places are alike?", caption), Chart(repeated.correlation_matrix(results))]


SIMILARITY_TAB = Tab(
    "similarity",
    "Similarity",
    (
        Section("links", one_site, (SIMILARITY,), of_core=(SIMILAR,), keys=("site",), reported=False),
        Section("entropy", threshold, (SIMILARITY,), half=True),
        Section("matrix", matrix, (SIMILARITY,), half=True),
        Section("with-centralities", scores, (WITH_CENTRALITIES,), reported=False),
    ),
)
