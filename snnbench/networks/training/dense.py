"""Trains dense networks with Adam. On a small table a library's trainer spends nine tenths of its time on itself."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from snnbench.compiled import kernel
from snnbench.networks.network import Network, single
from snnbench.networks.training.examples import Examples, Schedule, stop_early
from snnbench.space import Array

_f32 = np.float32


class Parameters:
    """Each layer's weights (outputs, inputs) and bias, as views of one vector that has all weights first."""

    def __init__(self, widths: Sequence[int]) -> None:
        self.widths = np.array(widths)
        self.weight_count = int(self.widths[:-1] @ self.widths[1:])
        self.all = np.zeros(self.weight_count + sum(widths[1:]), np.float32)
        self.weights, self.biases = _parts(self.all, self.widths)


@kernel
def _parts(vector: Array, widths: Array) -> tuple[list[Array], list[Array]]:
    weights, biases, start = [], [], 0
    for index in range(len(widths) - 1):
        inputs, outputs = widths[index], widths[index + 1]
        weights.append(vector[start : start + outputs * inputs].reshape(outputs, inputs))
        start += outputs * inputs
    for outputs in widths[1:]:
        biases.append(vector[start : start + outputs])
        start += outputs
    return weights, biases


@kernel
def _output_errors(logits: Array, y: Array, weights: Array) -> None:
    """The logits become the slopes of the weighted mean log loss."""
    total = weights.sum()
    for row, own in enumerate(logits):
        top = own.max()
        for i in range(len(own)):
            own[i] = np.exp(own[i] - top)
        odds = own.sum()
        for i in range(len(own)):
            own[i] = (own[i] / odds - (i == y[row])) * weights[row] / total


@kernel
def backpropagate(model: Array, widths: Array, x: Array, y: Array, weights: Array, slopes: Array) -> None:
    """Fill in the `slopes` of the log loss on one batch. They and the `model` are vectors of `Parameters`."""
    layers, biases = _parts(model, widths)
    layer_slopes, bias_slopes = _parts(slopes, widths)
    values = [x]
    for index, bias in enumerate(biases):
        floor = _f32(0 if index < len(biases) - 1 else -np.inf)
        values.append(values[-1] @ layers[index].T)
        for own in values[-1]:
            for i in range(len(own)):
                own[i] = max(own[i] + bias[i], floor)
    errors = values.pop()
    _output_errors(errors, y, weights)
    for index in range(len(values) - 1, -1, -1):
        np.dot(errors.T, values[index], layer_slopes[index])
        np.dot(np.ones(len(x), np.float32), errors, bias_slopes[index])
        if index:
            errors = errors @ layers[index]
            flat, active = errors.ravel(), values[index].ravel()
            for i in range(len(flat)):
                flat[i] *= active[i] > 0


@kernel
def adam_step(
    values: Array, slopes: Array, moments: Array, mean: Array, decayed: int, step: int, rate: float, decay: float
) -> None:
    """Kingma and Ba's update, with an L2 penalty on the first `decayed` values. `mean` is their running mean."""
    size = _f32(rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    share = _f32(max(0.01, 4 / (step + 3)))
    first, second = moments[0], moments[1]
    for i in range(len(values)):
        slope = slopes[i] + _f32(decay if i < decayed else 0) * values[i]
        slope = slope if abs(slope) > _f32(1e-15) else _f32(1e-15)  # denormal numbers are slow
        first[i] += _f32(0.1) * (slope - first[i])
        second[i] += _f32(0.001) * (slope * slope - second[i])
        values[i] -= size * first[i] / (np.sqrt(second[i]) + _f32(1e-8))
        mean[i] += share * (values[i] - mean[i])


def train_dense(
    train: Examples,
    validation: Examples,
    classes: int,
    hidden: Sequence[int],
    schedule: Schedule,
    seed: int,
    noise: float = 0,
) -> tuple[float, Network]:
    """The validation loss and the network, whose weights are a running mean over the last hundred updates.

    Each epoch sees the rows with new Gaussian `noise` of this standard deviation.
    """
    rng, widths = np.random.default_rng(seed), [train.x.shape[1], *hidden, classes]
    model, slopes, mean = (Parameters(widths) for _ in range(3))
    for layer, bias in zip(model.weights, model.biases, strict=True):
        reach = math.sqrt(6 / sum(layer.shape))  # Glorot's
        layer[:], bias[:] = rng.uniform(-reach, reach, layer.shape), rng.uniform(-reach, reach, bias.shape)
    moments, steps = np.zeros((2, len(model.all)), np.float32), itertools.count(1)
    size, weights = schedule.batch_size(len(train.y)), single(train.weights)
    constants = schedule.learning_rate, schedule.decay / size

    def epoch() -> tuple[float, Network]:
        order = rng.permutation(len(train.y))
        for batch in np.array_split(order, math.ceil(len(order) / size)):
            x = train.x[batch]
            if noise:
                x += noise * rng.standard_normal(x.shape, np.float32)
            backpropagate(model.all, model.widths, x, train.y[batch], weights[batch], slopes.all)
            adam_step(model.all, slopes.all, moments, mean.all, model.weight_count, next(steps), *constants)
        network = Network.dense([own.copy() for own in mean.weights], [own.copy() for own in mean.biases])
        return validation.loss(network.logits(validation.x)), network

    with np.errstate(over="ignore", invalid="ignore"):  # the caller sees from the loss if it diverged
        return stop_early(epoch, schedule)
