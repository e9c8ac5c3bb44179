"""The network as SVG: activations and signals at one site, or its weights and biases."""

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures import theme
from geoxai_app.figures.formats import SMALL_TIPS, Formats, fixed, level_name, wrapped
from geoxai_app.figures.kept import kept
from geoxai_app.figures.paper.lettering import broken, width_of
from geoxai_app.methods.network import Network
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Model, core_models
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject

WIDTH, LABEL_WIDTH, RIGHT_MARGIN, TOP, KEY_HEIGHT = 390, 150, 30, 24, 34
HEIGHT = 470  # of a column of nodes
MOST_INPUTS = 20
MOST_EDGES = 60
CLASS_MARGIN, CLASS_LENGTH = 92, 13
LABEL_LENGTH, LINE_HEIGHT = 25, 11


@dataclass(frozen=True)
class Layer:
    names: list[str]
    tips: list[str]
    shades: np.ndarray  # from -1 to 1


def drawn_network(results: StudyResults) -> tuple[Model, Network]:
    """Of the core model that has activations."""
    return next((model, network) for model in core_models(results) if (network := results[FIT(model)].activations))


def _activations(network: Network, subject: Subject) -> list[np.ndarray]:
    return [layer[0] for layer in network.activations(subject.place.X)]


def network_diagram(
    results: StudyResults, subject: Subject, show_weights: bool = False, width: int | None = None
) -> str:
    """With a `width`, it is laid out for print: as tall as its whole labels need."""
    model, network = drawn_network(results)
    names = _node_names(results, network)
    layers, edges, limits = _parameters(network, names) if show_weights else _signals(results, network, names, subject)
    # Inputs keep one order at every site, so that two patterns can be compared.
    importance = results[SHAP(model)].importance[results.sites.owners]
    is_level = [level is not None for _, level in results.sites.encoder.inputs]
    order = np.lexsort((-importance, is_level))
    inputs = order[np.sort(np.argsort(-np.abs(edges[0][order]).sum(axis=1), kind="stable")[:MOST_INPUTS])]
    shown = [inputs, *(np.arange(len(layer.names)) for layer in layers[1:])]

    n_outputs = len(layers[-1].names)
    labels, left, height = _labels({node: layers[0].names[node] for node in inputs}, width)
    height = max(height, 40 * n_outputs) if width else height
    is_printed, width = width is not None, width or WIDTH
    xs = np.linspace(left, width - (RIGHT_MARGIN if n_outputs == 1 else CLASS_MARGIN), len(layers)).round(1).tolist()
    gaps = [min(height / len(nodes), 52) for nodes in shown]
    ys = [
        (TOP + height / 2 + gap * (np.arange(len(n)) - (len(n) - 1) / 2)).round(1).tolist()
        for n, gap in zip(shown, gaps, strict=True)
    ]
    kind = "weight" if show_weights else "signal"
    parts = []
    edges = [values[nodes] for values, nodes in zip(edges, shown, strict=False)]
    for k, strongest in enumerate(strongest_paths(edges)):
        limit = max(limits[k], float(np.abs(edges[k]).max())) or 1
        for a, b in strongest:
            source, value = shown[k].item(a), edges[k].item(a, b)
            tip = f"{layers[k].names[source]} → {layers[k + 1].names[b]}\n{kind} {value:+.3f}"
            line = f"M{xs[k]} {ys[k][a]}L{xs[k + 1]} {ys[k + 1][b]}"
            parts.append(_edge(line, value / limit, f"{k}.{source}", f"{k + 1}.{b}", tip))
    for k, (layer, nodes) in enumerate(zip(layers, shown, strict=True)):
        radius = 13 if k == len(layers) - 1 and n_outputs == 1 else min(gaps[k] * 0.38, 10)
        for node, y, step in zip(nodes, ys[k], theme.steps_of(layer.shades[nodes], -1, 1), strict=True):
            text = _label(labels[node], xs[k] - radius - 5, y) if k == 0 else ""
            parts.append(
                f'<g class="node" data-node="{k}.{node}" data-tip="{escape(layer.tips[node])}">'
                f'{text}<circle cx="{xs[k]}" cy="{y}" '
                f'r="{radius:.1f}" fill="{theme.DIVERGING[step]}" stroke="{theme.MUTED}" stroke-width=".7"/></g>'
            )
    count = len(layers[0].names)
    headings = [f"{len(inputs)} of {count} inputs" if len(inputs) < count else f"{count} inputs"]
    headings += [f"{len(layer.names)}{' nodes' if xs[1] - xs[0] > 50 else ''}" for layer in layers[1:-1]] + ["Output"]
    parts.append(_note(xs[0] + 8, 12, headings[0], "end"))
    parts += [_note(x, 12, heading) for x, heading in zip(xs[1:], headings[1:], strict=True)]
    values = [""] * n_outputs if show_weights else _outputs(results, network, subject)
    parts += _output_labels(results, values, xs[-1], ys[-1], is_printed)
    title = "The network's weights and biases" if show_weights else "The network's activations and signals"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {TOP + height + KEY_HEIGHT}" role="img" '
        f'data-subject="{"" if show_weights else escape(Formats(results).subject(subject, model.label))}" '
        f'aria-label="{title}" font-family="{theme.FONT}" font-size="10.5" fill="{theme.INK}">'
        f"{''.join(parts)}{_key(kind, width, height)}</svg>"
    )


def _outputs(results: StudyResults, network: Network, subject: Subject) -> list[str]:
    return list(map(Formats(results).level, np.ravel(network.predict(subject.place.X))))


def _output_labels(results: StudyResults, values: list[str], x: float, ys: list[float], is_printed: bool) -> list[str]:
    """Below a single output node, or beside each class's."""

    def text(x: float, y: float, words: str, anchor: str, weight: int) -> str:
        return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'

    classes = results.task.classes
    if len(values) == 1:
        name = classes[1] if classes else ""
        names = broken(name, 2 * RIGHT_MARGIN - 6) if is_printed or not name else wrapped(name, CLASS_LENGTH, 2)
        below = [text(x, ys[0] + 40 + LINE_HEIGHT * k, line, "middle", 400) for k, line in enumerate(names)]
        return [text(x, ys[0] + 28, values[0], "middle", 700), *below]
    labels = []
    for name, value, y in zip(classes, values, ys, strict=True):
        lines = (
            broken(name, CLASS_MARGIN - 15) if is_printed else wrapped(name, CLASS_LENGTH, 3 if len(values) < 10 else 1)
        )
        top = y + 3.5 - LINE_HEIGHT * len(lines) / 2
        labels += [text(x + 13, top + LINE_HEIGHT * k, line, "start", 400) for k, line in enumerate(lines)]
        labels.append(text(x + 13, top + LINE_HEIGHT * len(lines), value, "start", 700))
    return labels


def diagram_table(results: StudyResults, subject: Subject, show_weights: bool) -> pd.DataFrame:
    """Every node and every line, drawn or not."""
    _, network = drawn_network(results)
    names, here = _node_names(results, network), _activations(network, subject)
    nodes = zip(names[1:], network.biases, strict=True) if show_weights else zip(names, here, strict=True)
    kinds = ("bias", "weight") if show_weights else ("activation", "signal")
    rows = [(kinds[0], name, "", value) for layer in nodes for name, value in zip(*layer, strict=True)]
    for k, weights in enumerate(network.weights):
        lines = np.ndenumerate(weights if show_weights else here[k][:, None] * weights)
        rows += [(kinds[1], names[k][source], names[k + 1][target], value) for (source, target), value in lines]
    return pd.DataFrame(rows, columns=["kind", "node", "to", "value"])


def _node_names(results: StudyResults, network: Network) -> list[list[str]]:
    labels = [predictor.label for predictor in results.study.predictors]
    inputs = [
        labels[j] if level is None else f"{labels[j]}: {level_name(level)}" for j, level in results.sites.encoder.inputs
    ]
    hidden = [[f"Node {k}.{j + 1}" for j in range(len(biases))] for k, biases in enumerate(network.biases[:-1], 1)]
    classes = results.task.classes
    return [inputs, *hidden, [f"Output: {name}" for name in classes[-len(network.biases[-1]) :]] or ["Output"]]


@kept
def _usual_activations(results: StudyResults) -> list[np.ndarray]:
    some = results.sites.X[sample_of(results.sites.training, 200)]
    return [np.quantile(np.abs(layer), 0.95, axis=0) for layer in drawn_network(results)[1].activations(some)]


def _signals(
    results: StudyResults, network: Network, names: list[list[str]], subject: Subject
) -> tuple[list[Layer], list[np.ndarray], list[float]]:
    """Scaled by what is large across the study, so that a quiet pattern looks quiet."""
    sites, formats = results.sites, Formats(results)
    here = _activations(network, subject)
    usual = _usual_activations(results)
    tips = [
        [f"{name}\nActivation {fixed(a, 3, True)}" for name, a in zip(n, layer, strict=True)]
        for n, layer in zip(names, here, strict=True)
    ]
    for k, (owner, level) in enumerate(sites.encoder.inputs):
        value = (
            formats.predictor_value(owner, subject.values[owner])
            if level is None
            else "yes"
            if subject.place.X[0, k]
            else "no"
        )
        tips[0][k] = f"{names[0][k]} = {value}\n{fixed(here[0][k], 2, True)} standard deviations from the mean"
    for k, value in enumerate(np.ravel(network.predict(subject.place.X))):
        tips[-1][k] += f"\n{'Probability' if network.n_classes else 'Prediction'} {formats.measured(value)}"
    layers = [Layer(n, t, a / (u.max() or 1)) for n, t, a, u in zip(names, tips, here, usual, strict=True)]
    edges = [a[:, None] * weights for a, weights in zip(here, network.weights, strict=False)]
    limits = [float(np.abs(u[:, None] * weights).max()) for u, weights in zip(usual, network.weights, strict=False)]
    return layers, edges, limits


def _parameters(network: Network, names: list[list[str]]) -> tuple[list[Layer], list[np.ndarray], list[float]]:
    layers = [Layer(names[0], [f"{name}\nAn input has no bias" for name in names[0]], np.zeros(len(names[0])))]
    largest = max(float(np.abs(biases).max()) for biases in network.biases) or 1
    for nodes, biases in zip(names[1:], network.biases, strict=True):
        tips = [f"{name}\nBias {fixed(bias, 3, True)}" for name, bias in zip(nodes, biases, strict=True)]
        layers.append(Layer(nodes, tips, biases / largest))
    return layers, network.weights, [float(np.abs(weights).max()) for weights in network.weights]


def strongest_paths(edges: list[np.ndarray]) -> list[list[tuple[int, int]]]:
    """Each layer's lines to draw, as (source, target), weakest first. Every one leads on to the output."""
    layers: list[list[tuple[int, int]]] = []
    room, leads_on = MOST_EDGES, np.arange(edges[-1].shape[1])
    for k in reversed(range(len(edges))):
        strength = np.abs(edges[k][:, leads_on])
        count = min(room // (k + 1), int(np.count_nonzero(strength)))
        sources, targets = np.unravel_index(np.argsort(-strength, axis=None)[:count][::-1], strength.shape)
        layers.insert(0, list(zip(sources.tolist(), leads_on[targets].tolist(), strict=True)))
        room, leads_on = room - count, np.unique(sources)
    return layers


def _edge(line: str, share: float, source: str, target: str, tip: str) -> str:
    strength, tipped = abs(share) ** 0.7, f' data-tip="{escape(tip)}"' if SMALL_TIPS.get() else ""
    return (
        f'<path d="{line}" stroke="{theme.RAISES if share > 0 else theme.LOWERS}" '
        f'stroke-opacity="{0.15 + 0.75 * strength:.2f}" stroke-width="{0.7 + 2.3 * strength:.1f}" '
        f'data-from="{source}" data-to="{target}"{tipped}/>'
    )


def _labels(names: dict[int, str], width: int | None) -> tuple[dict[int, list[str]], float, float]:
    """Each input's lines of text, where its node stands, and the height of their column."""
    if width is None:
        return {node: wrapped(name, LABEL_LENGTH, 2) for node, name in names.items()}, LABEL_WIDTH, HEIGHT
    labels = {node: broken(name, 0.42 * width) for node, name in names.items()}
    left = max(60, *(1.05 * width_of(line) for lines in labels.values() for line in lines)) + 16
    return labels, left, max(len(labels) * (LINE_HEIGHT * max(map(len, labels.values())) + 3), 240)


def _label(lines: list[str], x: float, y: float) -> str:
    top = y + 3.5 - LINE_HEIGHT * (len(lines) - 1) / 2
    return "".join(
        f'<text x="{x:.1f}" y="{top + LINE_HEIGHT * k:.1f}" text-anchor="end">{escape(line)}</text>'
        for k, line in enumerate(lines)
    )


def _note(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{theme.MUTED}">{text}</text>'


def _key(kind: str, width: int, height: float) -> str:
    left, y = width / 2 - 54, TOP + height + 14
    swatches = "".join(
        f'<rect x="{left + 12 * k}" y="{y}" width="12" height="8" fill="{colour}"/>'
        for k, colour in enumerate(theme.DIVERGING[::8])
    )
    return swatches + _note(left - 6, y + 8, f"negative {kind}", "end") + _note(left + 114, y + 8, "positive", "start")
