"""Fitting tanh layers by L-BFGS, with the loss, starting weights and stopping rules of scikit-learn's MLP.

On a small table nearly all of scikit-learn's time is Python's, which also keeps other threads waiting.
All parameters are one vector: each layer's weights, then its biases.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from geoxai_app.threads import one_blas_thread

ITERATIONS = 400
BLOCK = 128  # rows that pass through all layers and back while they are in the processor's cache
MEMORY = 10  # past steps, from which the curvature is estimated
FLAT_GRADIENT, LEAST_GAIN = 1e-4, 2.2e-9  # either ends the search
ENOUGH_DESCENT, ENOUGH_FLATTENING, MOST_TRIALS = 1e-3, 0.9, 30  # Wolfe's conditions on a step's length

kernel = njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Problem(NamedTuple):
    sizes: np.ndarray  # of the layers, from the inputs to the outputs
    inputs: np.ndarray
    wanted: np.ndarray  # rows × outputs
    of_classes: bool
    penalty: float
    # Room to work on a block of rows:
    signals: np.ndarray  # each layer's rows × nodes
    errors: np.ndarray  # two layers' derivatives
    of_block: np.ndarray  # its part of a layer's gradient


def train_layers(
    inputs: np.ndarray, wanted: np.ndarray, hidden: list[int], penalty: float, seed: int, of_classes: bool
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each layer's weights and biases. Of classes, one output is logistic and several are a softmax."""
    sizes, rng = np.array([inputs.shape[1], *hidden, wanted.shape[1]]), np.random.RandomState(seed)
    layers = [rng.uniform(-1, 1, (fed + 1, nodes)) * np.sqrt(6 / (fed + nodes)) for fed, nodes in pairwise(sizes)]
    parameters = np.concatenate(layers, axis=None)
    table = np.array(inputs, float, order="C"), np.array(wanted, float, order="C")
    room = np.empty((len(layers), BLOCK * sizes[1:].max())), np.empty((2, BLOCK * sizes[1:].max())), parameters.copy()
    problem = Problem(sizes, *table, of_classes, float(penalty), *room)
    with one_blas_thread():
        _minimise(problem, parameters, np.zeros((4, len(parameters))), np.zeros((2, MEMORY, len(parameters))))
    parts = np.split(parameters, np.cumsum([layer.size for layer in layers[:-1]], dtype=int))
    layers = [part.reshape(layer.shape) for part, layer in zip(parts, layers, strict=True)]
    return [layer[:-1] for layer in layers], [layer[-1] for layer in layers]


@kernel
def _minimise(problem: Problem, parameters: np.ndarray, room: np.ndarray, past: np.ndarray) -> None:
    gradient, direction, trial, trial_gradient, steps, changes = room[0], room[1], room[2], room[3], past[0], past[1]
    loss, remembered = _loss(problem, parameters, gradient), np.int64(0)
    for _ in range(ITERATIONS):
        steepest = 0.0
        for slope in gradient:
            steepest = max(steepest, abs(slope))
        if steepest <= FLAT_GRADIENT:
            return
        _choose_direction(gradient, steps, changes, remembered, direction)
        slope, length, too_short, too_long = _dot(gradient, direction), 1.0, 0.0, np.inf
        for _ in range(MOST_TRIALS):
            for k in range(len(trial)):
                trial[k] = parameters[k] + length * direction[k]
            trial_loss = _loss(problem, trial, trial_gradient)
            if not trial_loss <= loss + ENOUGH_DESCENT * length * slope:
                too_long = length
            elif _dot(trial_gradient, direction) < ENOUGH_FLATTENING * slope:
                too_short = length
            else:
                break
            length = min(4 * length, (too_short + too_long) / 2)
        else:
            return
        slot, gain = remembered % MEMORY, loss - trial_loss
        for k in range(len(trial)):
            steps[slot, k], changes[slot, k] = trial[k] - parameters[k], trial_gradient[k] - gradient[k]
            parameters[k], gradient[k] = trial[k], trial_gradient[k]
        if gain <= LEAST_GAIN * max(loss, 1.0):
            return
        loss, remembered = trial_loss, remembered + 1


@kernel
def _choose_direction(
    gradient: np.ndarray, steps: np.ndarray, changes: np.ndarray, remembered: int, direction: np.ndarray
) -> None:
    """The two-loop recursion (Nocedal and Wright 2006, Algorithm 7.4). The first direction has length 1."""
    oldest, last = max(remembered - MEMORY, 0), (remembered - 1) % MEMORY
    shares, curvatures = np.empty(MEMORY), np.empty(MEMORY)
    for k in range(len(direction)):
        direction[k] = -gradient[k]
    for age in range(remembered - 1, oldest - 1, -1):
        slot = age % MEMORY
        curvatures[slot] = _dot(steps[slot], changes[slot])
        shares[slot] = _dot(steps[slot], direction) / curvatures[slot]
        _add(direction, -shares[slot], changes[slot])
    scale = curvatures[last] / _dot(changes[last], changes[last]) if remembered else _dot(gradient, gradient) ** -0.5
    for k in range(len(direction)):
        direction[k] *= scale
    for age in range(oldest, remembered):
        slot = age % MEMORY
        _add(direction, shares[slot] - _dot(changes[slot], direction) / curvatures[slot], steps[slot])


@kernel
def _loss(problem: Problem, parameters: np.ndarray, gradient: np.ndarray) -> float:
    """The penalised mean loss. Its gradient is filled in."""
    sizes, n_rows, loss, at = problem.sizes, len(problem.inputs), 0.0, np.int64(0)
    for k in range(len(gradient)):
        gradient[k] = 0
    for start in range(0, n_rows, BLOCK):
        inputs = problem.inputs[start : start + BLOCK]
        outputs = _forward(problem, parameters, inputs)
        loss += _output_loss(outputs, problem.wanted[start : start + BLOCK], problem.of_classes, problem.errors[0])
        _backward(problem, parameters, inputs, gradient)
    for layer in range(len(sizes) - 1):
        weights = parameters[at : at + sizes[layer] * sizes[layer + 1]]
        loss += problem.penalty / 2 * _dot(weights, weights)
        _add(gradient[at:], problem.penalty, weights)
        at += len(weights) + sizes[layer + 1]
    for k in range(len(gradient)):
        gradient[k] /= n_rows
    return loss / n_rows


@kernel
def _forward(problem: Problem, parameters: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Fills `problem.signals`, and gives the last layer's."""
    sizes, below, at = problem.sizes, inputs, np.int64(0)
    for layer in range(len(sizes) - 1):
        fed, nodes, signal = sizes[layer], sizes[layer + 1], problem.signals[layer]
        above, of_layer = _matrix(signal, len(inputs), nodes), _matrix(parameters[at:], fed + 1, nodes)
        np.dot(below, of_layer[:fed], above)
        for row in range(len(inputs)):
            for node in range(nodes):
                above[row, node] += of_layer[fed, node]
        if layer < len(sizes) - 2:
            for k in range(above.size):
                signal[k] = _tanh(signal[k])
        below, at = above, at + of_layer.size
    return below


@kernel
def _backward(problem: Problem, parameters: np.ndarray, inputs: np.ndarray, gradient: np.ndarray) -> None:
    """Adds to the gradient by backpropagation, from the outputs' derivatives in `problem.errors`."""
    sizes, errors, spare, at = problem.sizes, problem.errors[0], problem.errors[1], len(parameters)
    for layer in range(len(sizes) - 2, -1, -1):
        fed, nodes, signal = sizes[layer], sizes[layer + 1], problem.signals[layer - 1]
        error, of_layer = _matrix(errors, len(inputs), nodes), _matrix(problem.of_block, fed + 1, nodes)
        below, at = _matrix(signal, len(inputs), fed) if layer else inputs, at - of_layer.size
        np.dot(below.T, error, of_layer[:fed])
        for node in range(nodes):
            total = 0.0
            for row in range(len(inputs)):
                total += error[row, node]
            of_layer[fed, node] = total
        _add(gradient[at:], 1.0, problem.of_block[: of_layer.size])
        if layer:
            np.dot(error, _matrix(parameters[at:], fed, nodes).T, _matrix(spare, len(inputs), fed))
            for k in range(below.size):
                errors[k] = spare[k] * (1 - signal[k] * signal[k])


@kernel
def _output_loss(outputs: np.ndarray, wanted: np.ndarray, of_classes: bool, errors: np.ndarray) -> float:
    """Half the squared error, or the log loss, summed over the rows. `errors` get its derivatives."""
    (n_rows, nodes), loss = outputs.shape, 0.0
    for row in range(n_rows):
        if not of_classes:
            errors[row] = outputs[row, 0] - wanted[row, 0]
            loss += errors[row] * errors[row] / 2
            continue
        highest = 0.0 if nodes == 1 else -np.inf  # a lone node is measured against a class whose output is 0
        for node in range(nodes):
            highest = max(highest, outputs[row, node])
        total = np.exp(-highest) if nodes == 1 else 0.0
        for node in range(nodes):
            errors[row * nodes + node] = np.exp(outputs[row, node] - highest)
            total += errors[row * nodes + node]
        loss += highest + np.log(total)
        for node in range(nodes):
            errors[row * nodes + node] = errors[row * nodes + node] / total - wanted[row, node]
            loss -= wanted[row, node] * outputs[row, node]
    return loss


@kernel
def _tanh(x: float) -> float:
    """Within rounding, in arithmetic that vectorises: Lambert's fraction at x / 16, then four doublings."""
    small = min(max(x, -20.0), 20.0) / 16
    square = small * small
    above, below = small * (945 + square * (105 + square)), 945 + square * (420 + 15 * square)
    for _ in range(4):
        above, below = 2 * above * below, above * above + below * below
    return above / below


@kernel
def _matrix(flat: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    return flat[: n_rows * n_columns].reshape(n_rows, n_columns)


@kernel
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@kernel
def _add(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    for k in range(len(values)):
        total[k] += factor * values[k]
