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
        shapes = [(outputs, inputs) for inputs, outputs in itertools.pairwise(widths)]
        ends = np.cumsum([*map(math.prod, shapes), *widths[1:]])
        self.all = np.zeros(ends[-1], np.float32)
        parts = np.split(self.all, ends[:-1])
        self.weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        self.biases = parts[len(shapes) :]
        self.weight_count = int(ends[len(shapes) - 1])


@kernel
def _output_errors(logits: Array, y: Array, weights: Array) -> None:
    """The logits become the slopes of the weighted mean log loss."""
    for row, own in enumerate(logits):
        own[:] = np.exp(own - own.max())
        own /= own.sum()
        own[y[row]] -= 1
        own *= weights[row] / weights.sum()


def backpropagate(model: Parameters, x: Array, y: Array, weights: Array, slopes: Parameters) -> None:
    """Fill in the `slopes` of the log loss on one batch."""
    values = [x]
    for layer, bias in zip(model.weights, model.biases, strict=True):
        if len(values) > 1:
            np.maximum(values[-1], 0, out=values[-1])
        values.append(values[-1] @ layer.T + bias)
    errors = values.pop()
    _output_errors(errors, y, weights)
    for index in reversed(range(len(values))):
        np.matmul(errors.T, values[index], out=slopes.weights[index])
        np.add.reduce(errors, axis=0, out=slopes.biases[index])
        if index:
            errors = (errors @ model.weights[index]) * (values[index] > 0)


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
            backpropagate(model, x, train.y[batch], weights[batch], slopes)
            adam_step(model.all, slopes.all, moments, mean.all, model.weight_count, next(steps), *constants)
        network = Network.dense([own.copy() for own in mean.weights], [own.copy() for own in mean.biases])
        return validation.loss(network.logits(validation.x)), network

    with np.errstate(over="ignore", invalid="ignore"):  # the caller sees from the loss if it diverged
        return stop_early(epoch, schedule)
