"""A trained network as plain data: a graph whose nodes name their sources.

Only ReLUs and max pooling are nodes, since only they become neurons. Whatever is linear lies in the connections: a
residual block's sum is a layer with two of them, and a concatenation is one from each of its parts.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from snnbench.errors import InputError
from snnbench.networks.connections import Connection, Shape, Window
from snnbench.space import Array

CHUNK_VALUES = 2**22  # activations that are held at a time
TWO_CLASSES = np.array([[-0.5], [0.5]])  # makes a logit for each of them from a single one


@dataclass(frozen=True, eq=False)
class Layer:
    """The sum of its connections and its bias. A ReLU follows, unless it is the network's last node."""

    connections: tuple[Connection, ...]
    bias: Array  # (channels,), or (height, width, channels) where it differs from place to place

    @property
    def sources(self) -> list[int]:
        return [connection.source for connection in self.connections]

    def shape_after(self, shapes: Sequence[Shape]) -> Shape:
        return self.connections[0].shape_after(shapes[self.sources[0]])

    def __call__(self, maps: Mapping[int, Array]) -> Array:
        return sum((connection(maps[connection.source]) for connection in self.connections), self.bias)


@dataclass(frozen=True)
class MaxPool:
    source: int  # a node; its values are never negative, so zeros serve as padding
    window: Window

    @property
    def sources(self) -> list[int]:
        return [self.source]

    def shape_after(self, shapes: Sequence[Shape]) -> Shape:
        return self.window.shape_after(shapes[self.source])

    def __call__(self, maps: Mapping[int, Array]) -> Array:
        return self.window.reduce(np.maximum, maps[self.source])


Node = Layer | MaxPool


@dataclass(frozen=True, eq=False)
class Network:
    shape: Shape  # of one input
    nodes: tuple[Node, ...]  # numbered from 1, each after its sources. The last is a layer, and gives the logits

    @classmethod
    def dense(cls, weights: Sequence[Array], biases: Sequence[Array]) -> "Network":
        """A chain, from weights (outputs, inputs)."""
        pairs = enumerate(zip(weights, biases, strict=True))
        layers = tuple(Layer((Connection.dense(source, own),), bias) for source, (own, bias) in pairs)
        return cls((weights[0].shape[1], 1, 1), layers)

    @cached_property
    def shapes(self) -> list[Shape]:
        """Of the input, and of each node."""
        shapes = [self.shape]
        for node in self.nodes:
            shapes.append(node.shape_after(shapes))
        return shapes

    @property
    def input_sides(self) -> tuple[int, ...]:
        """As other tools take one input: a vector, or (channels, height, width)."""
        return self.shape[:1] if self.shape[1:] == (1, 1) else self.shape

    @cached_property
    def layers(self) -> dict[int, Layer]:
        """By their numbers."""
        return {number: node for number, node in enumerate(self.nodes, 1) if isinstance(node, Layer)}

    @property
    def hidden(self) -> list[int]:
        """The numbers of the layers with a ReLU."""
        return list(self.layers)[:-1]

    @property
    def output(self) -> Layer:
        return self.layers[len(self.nodes)]

    @property
    def connections(self) -> list[Connection]:
        return [connection for layer in self.layers.values() for connection in layer.connections]

    def with_layers(self, layers: dict[int, Layer]) -> "Network":
        return replace(self, nodes=tuple(layers.get(number, node) for number, node in enumerate(self.nodes, 1)))

    def as_map(self, x: Array) -> Array:
        """Rows (rows, values), in the order channel, row, column, as (rows, height, width, channels)."""
        return np.moveaxis(x.astype(np.float32, copy=False).reshape(len(x), *self.shape), 1, 3)

    def walk(self, x: Array) -> Iterator[Array]:
        """The map of the rows `x`, and then each node's. A map is let go once no later node needs it."""
        last_use = {source: number for number, node in enumerate(self.nodes, 1) for source in node.sources}
        maps = {0: self.as_map(x)}
        yield maps[0]
        for number, node in enumerate(self.nodes, 1):
            maps[number] = node(maps) if number == len(self.nodes) else np.maximum(node(maps), 0)
            maps = {own: values for own, values in maps.items() if last_use.get(own, 0) > number or own == number}
            yield maps[number]

    def chunks(self, x: Array, copies: int = 1) -> list[Array]:
        """Rows in pieces whose widest map, held `copies` times, takes little memory."""
        rows = max(CHUNK_VALUES // (max(map(math.prod, self.shapes)) * copies), 1)
        return [x[first : first + rows] for first in range(0, len(x), rows)]

    def logits(self, x: Array) -> Array:
        parts = []
        for chunk in self.chunks(x, copies=8):  # a convolution copies each value into several windows
            for values in self.walk(chunk):  # noqa: B007
                pass
            parts.append(values.reshape(len(chunk), -1))
        return np.concatenate(parts)

    def with_outputs(self, matrix: Array) -> "Network":
        """Whose logits are `matrix` (new, old) times these."""
        connections = []
        for connection in self.output.connections:
            kernel = connection.kernel(self.shapes[connection.source][0])
            connections.append(replace(connection, weights=single(np.tensordot(matrix, kernel, 1)), taps=None))
        return self.with_layers({len(self.nodes): Layer(tuple(connections), single(matrix @ self.output.bias))})

    def with_input_scaling(self, center: Array, scale: Array) -> "Network":
        """The network that gives for x what this one gives for (x - center) / scale. Both are (values,)."""
        layers = {}
        for number, layer in self.layers.items():
            own = [connection for connection in layer.connections if connection.source == 0]
            bias = Layer(tuple(own), layer.bias)({0: self.as_map((-center / scale)[None])})
            others = [connection for connection in layer.connections if connection.source]
            if own:
                layers[number] = Layer((*(self._divided(one, scale) for one in own), *others), compact(bias[0]))
        return self.with_layers(layers)

    def _divided(self, connection: Connection, scale: Array) -> Connection:
        by_channel = scale.reshape(self.shape[0], -1)
        if (by_channel == by_channel[:, :1]).all():
            return connection.scaled(inputs=1 / by_channel[:, 0])
        if connection.pools or connection.window != Window(self.shape[1:]):
            raise InputError("a scale for each pixel cannot be moved into a convolution. Use current coding.")
        weights = connection.kernel(self.shape[0]) / scale.reshape(self.shape)
        return replace(connection, weights=single(weights), taps=None)


def single(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


def is_by_channel(values: Array) -> bool:
    """Whether a map (height, width, channels) is the same in every place, rounding aside."""
    return bool(np.allclose(values, values[0, 0], rtol=1e-6, atol=1e-9))


def compact(bias: Array) -> Array:
    """A map (height, width, channels) as a layer's bias."""
    return single(bias[0, 0] if is_by_channel(bias) else bias)


def softmax(logits: Array) -> Array:
    by_class = logits.T.astype(float, order="C")  # numpy is slow along a short last axis
    odds = np.exp(by_class - by_class.max(axis=0))
    return (odds / odds.sum(axis=0)).T
