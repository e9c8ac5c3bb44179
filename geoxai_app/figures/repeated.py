"""Repeated cross-validation, Boruta and the similarity network (Fania et al. 2024)."""

import numpy as np

from geoxai_app.analyses.similarity import SIMILARITY, WITH_CENTRALITIES
from geoxai_app.figures import theme
from geoxai_app.figures.drivers import labels_of
from geoxai_app.figures.formats import Formats, capital
from geoxai_app.figures.theme import Figure
from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.selection.similarity_network import CENTRALITIES, THRESHOLDS
from geoxai_app.models.repeats import COMPARED, REPEATS, Setup
from geoxai_app.service.results import StudyResults

CHOSEN, COMPARED_COLOURS = "#a8558a", (theme.FAINT, "#2a3140")
SETUP_NAMES = {"all": "All predictors", "boruta": "Chosen by Boruta", "centralities": "With centralities"}
SETUP_COLOURS = {"all": "#8fb8d6", "boruta": CHOSEN, "centralities": "#e69f00"}
QUANTILES = [0, 0.25, 0.5, 0.75, 1]
MOST_ROWS = 16
MOST_IN_MATRIX = 150


def setups_of(results: StudyResults) -> dict[str, Setup]:
    """Those finished so far."""
    with_centralities = {"centralities": results[WITH_CENTRALITIES].setup} if results.has(WITH_CENTRALITIES) else {}
    return results[REPEATS].setups | with_centralities


def score_bars(results: StudyResults, measure: str) -> Figure:
    scores = {name: setup.scores for name, setup in setups_of(results).items()}
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": [SETUP_NAMES[setup].replace(" ", "<br>", 1) for setup in scores],
            "y": [by_model[model][measure] for by_model in scores.values()],
            "error_y": theme.error_bars([by_model[model]["sd"][measure] for by_model in scores.values()]),
            "marker": {"color": colour},
            "hovertemplate": "%{y:.3~r}",
        }
        for (model, name), colour in zip(COMPARED.items(), COMPARED_COLOURS, strict=True)
    ]
    title = "Correlation (higher is better)" if measure == "r" else f"{Formats(results).titled('MAE')}, lower is better"
    return theme.chart(
        bars,
        250,
        xaxis=theme.axis(fixedrange=True),
        yaxis=theme.axis(title, fixedrange=True),
        showlegend=True,
        bargap=0.3,
    )


def impurity_bars(results: StudyResults) -> Figure:
    setups = setups_of(results)
    count = max(len(setup.impurity) for setup in setups.values())
    labels = labels_of(results, np.arange(len(results.study.predictors))) + [f"Network {name}" for name in CENTRALITIES]
    means = {name: np.append(setup.impurity, [np.nan] * count)[:count] for name, setup in setups.items()}
    order = np.argsort(-np.nansum(list(means.values()), axis=0), kind="stable")
    shown = order[:MOST_ROWS]
    table = [[labels[j], *(shares[j].item() for shares in means.values())] for j in order]
    return theme.chart(
        [theme.row_bars(SETUP_NAMES[name], shares[shown], SETUP_COLOURS[name], "%") for name, shares in means.items()],
        theme.rows_height(len(shown), 24),
        xaxis=theme.axis("Mean impurity importance (%)", fixedrange=True),
        yaxis=theme.label_axis([labels[j] for j in shown]),
        showlegend=True,
        bargap=0.25,
        meta={"table": [["Predictor", *(f"{SETUP_NAMES[name]} (%)" for name in means)], *table]},
    )


def boruta_boxes(results: StudyResults) -> Figure:
    """Each box spans the folds, and each fold gives its median Z-score."""
    repeats = results[REPEATS]
    assert repeats.z_scores is not None and repeats.shadows is not None
    scores, shadows, chosen = (
        np.concatenate(repeats.z_scores),
        np.concatenate(repeats.shadows),
        repeats.kept.mean((0, 1)),
    )
    ranking = np.argsort(-np.median(scores, axis=0), kind="stable")
    shown, rest = ranking[:MOST_ROWS], ranking[MOST_ROWS:]
    names = [*labels_of(results, shown), "Worst shadow", "Mean shadow", "Best shadow"]
    values = np.hstack([scores[:, shown], shadows])
    kinds = np.array([*np.where(chosen[shown] >= 0.5, "Usually chosen", "Usually not"), *["Shadows"] * 3])
    order = np.argsort(-np.median(values, axis=0), kind="stable")
    quantiles = np.quantile(values[:, order], QUANTILES, axis=0)
    colours = {"Usually chosen": CHOSEN, "Usually not": theme.MUTED, "Shadows": theme.LOWERS}
    boxes = [
        {"type": "box", "orientation": "h", "name": kind, "y": rows.tolist(), "width": 0.6, "hoverinfo": "x"}
        | dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), quantiles[:, rows].tolist(), strict=True))
        | {"line": {"color": colour, "width": 1.2}}
        for kind, colour in colours.items()
        if len(rows := np.flatnonzero(kinds[order] == kind))
    ]
    shares = [*(f"{share:.0%}" for share in chosen[shown]), "", "", ""]
    beside = {"type": "scatter", "x": [None], "y": [0], "yaxis": "y2", "hoverinfo": "skip", "showlegend": False}
    table = [[names[k], *quantiles[:, row].tolist(), shares[k]] for row, k in enumerate(order)]
    table += [
        [label, *np.quantile(scores[:, j], QUANTILES).tolist(), f"{chosen[j]:.0%}"]
        for label, j in zip(labels_of(results, rest), rest, strict=True)
    ]
    return theme.chart(
        [*boxes, beside],
        theme.rows_height(len(names)),
        xaxis=theme.axis("Z-score of permutation loss", fixedrange=True),
        yaxis=theme.label_axis([names[k] for k in order]),
        yaxis2=theme.label_axis([shares[k] for k in order], overlaying="y", side="right"),
        shapes=[theme.rule("x", float(np.median(shadows[:, 2])))],
        showlegend=True,
        meta={
            "table": [
                ["Predictor", "Least Z", "Lower quartile", "Median", "Upper quartile", "Greatest", "Chosen"],
                *table,
            ]
        },
    )


def entropy_curve(results: StudyResults) -> Figure:
    similarity = results[SIMILARITY]
    curve = {
        "type": "scatter",
        "mode": "lines",
        "name": "Entropy",
        "x": THRESHOLDS.tolist(),
        "y": similarity.entropy.tolist(),
        "line": {"color": theme.LOWERS, "width": 2},
        "hovertemplate": "Threshold %{x}: %{y:.3f} bits<extra></extra>",
    }
    return theme.chart(
        [curve],
        300,
        xaxis=theme.axis("Least |Spearman correlation| of a link", range=[-0.02, 1], zeroline=False),
        yaxis=theme.axis("Entropy of betweenness (bits)"),
        shapes=[theme.rule("x", similarity.threshold)],
    )


def correlation_matrix(results: StudyResults) -> Figure:
    sites = results.sites
    rows = sample_of(np.arange(len(sites)), MOST_IN_MATRIX)
    rows = rows[np.argsort(-sites.coordinates[rows, 1], kind="stable")]
    names = [theme.plain(f"{sites.names[row]} {sites.ids[row]}".strip()) for row in rows]
    cells = {
        "type": "heatmap",
        "name": "Spearman correlation",
        "z": results[SIMILARITY].correlation[np.ix_(rows, rows)].round(4).tolist(),
        "x": names,
        "y": names,
        "zmin": -1,
        "zmax": 1,
        "colorscale": theme.plotly_scale(theme.DIVERGING),
        "colorbar": {
            "title": {"text": "Spearman correlation", "side": "right", "font": {"size": 11, "color": theme.MUTED}},
            "thickness": 9,
            "outlinewidth": 0,
        },
        "hovertemplate": "%{y} and %{x}: %{z:.2f}<extra></extra>",
    }
    side = theme.axis(f"{capital(results.study.sites_noun)}, north to south", showticklabels=False, type="category")
    return theme.chart([cells], 300, xaxis=side, yaxis=side | {"autorange": "reversed"})
