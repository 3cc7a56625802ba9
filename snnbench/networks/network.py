"""A trained network as plain data. A ReLU follows every layer with weights but the last, which is dense."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snnbench.space import Array

Shape = tuple[int, int, int]  # channels, height, width. A sequence has height 1, and a plain vector is (n, 1, 1).
Sides = tuple[int, int]
CHUNK_VALUES = 2**22  # activations of one layer that are held at a time


@dataclass(frozen=True)
class Dense:
    weights: Array  # (outputs, inputs), the inputs in the order channel, row, column
    bias: Array

    def shape_after(self, shape: Shape) -> Shape:
        return len(self.bias), 1, 1

    def __call__(self, x: Array) -> Array:
        return (x.reshape(len(x), -1) @ self.weights.T + self.bias)[:, :, None, None]


@dataclass(frozen=True)
class Convolution:
    weights: Array  # (outputs, inputs, height, width)
    bias: Array
    stride: Sides = (1, 1)
    padding: Sides = (0, 0)  # zeros on both sides

    def shape_after(self, shape: Shape) -> Shape:
        sides = zip(shape[1:], self.weights.shape[2:], self.stride, self.padding, strict=True)
        height, width = ((side + 2 * pad - size) // stride + 1 for side, size, stride, pad in sides)
        return len(self.bias), height, width

    def __call__(self, x: Array) -> Array:
        padded = np.pad(x, [(0, 0), (0, 0), *((pad, pad) for pad in self.padding)])
        windows = _windows(padded, self.weights.shape[2:], self.stride)
        return np.moveaxis(np.tensordot(windows, self.weights, ([1, 4, 5], [1, 2, 3])) + self.bias, 3, 1)


@dataclass(frozen=True)
class AveragePool:
    size: Sides
    stride: Sides

    def shape_after(self, shape: Shape) -> Shape:
        height, width = (
            (side - size) // step + 1 for side, size, step in zip(shape[1:], self.size, self.stride, strict=True)
        )
        return shape[0], height, width

    def __call__(self, x: Array) -> Array:
        windows = _windows(x, self.size, self.stride)
        return np.mean([windows[..., row, column] for row, column in np.ndindex(self.size)], axis=0)


def _windows(x: Array, size: tuple[int, ...], stride: Sides) -> Array:
    return sliding_window_view(x, size, axis=(2, 3))[:, :, :: stride[0], :: stride[1]]


Layer = Dense | Convolution | AveragePool


@dataclass(frozen=True)
class Stage:
    """A layer with weights, and the pooling in front of it."""

    source: Shape
    pools: tuple[AveragePool, ...]
    layer: Dense | Convolution
    target: Shape


@dataclass(frozen=True, eq=False)
class Network:
    shape: Shape  # of one input
    layers: tuple[Layer, ...]

    def stages(self) -> Iterator[Stage]:
        source = shape = self.shape
        pools: list[AveragePool] = []
        for layer in self.layers:
            shape = layer.shape_after(shape)
            if isinstance(layer, AveragePool):
                pools.append(layer)
            else:
                yield Stage(source, tuple(pools), layer, shape)
                source, pools = shape, []

    def activations(self, x: Array) -> list[Array]:
        """Each stage's outputs (rows, neurons) for inputs (rows, values). The last are the logits."""
        x = x.astype(np.float32, copy=False).reshape(len(x), *self.shape)
        outputs = []
        for layer in self.layers:
            x = layer(x)
            if not isinstance(layer, AveragePool):
                x = x if layer is self.layers[-1] else np.maximum(x, 0)
                outputs.append(x.reshape(len(x), -1))
        return outputs

    def chunks(self, x: Array, copies: int = 1) -> list[Array]:
        """Rows in pieces whose activations, held `copies` times, take little memory."""
        widest = max(math.prod(shape) for stage in self.stages() for shape in (stage.source, stage.target))
        rows = max(CHUNK_VALUES // (widest * copies), 1)
        return [x[first : first + rows] for first in range(0, len(x), rows)]

    def logits(self, x: Array) -> Array:
        return np.concatenate([self.activations(chunk)[-1] for chunk in self.chunks(x)])

    def multiplications(self) -> list[int]:
        """What each stage costs a row, run as an ordinary network."""
        return [stage.layer.weights.size * stage.target[1] * stage.target[2] for stage in self.stages()]


def softmax(logits: Array) -> Array:
    odds = np.exp(logits.astype(float) - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
