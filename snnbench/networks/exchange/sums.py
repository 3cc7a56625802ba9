"""A tensor in the middle of a user's network, as a linear function of the nodes before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from snnbench.errors import InputError
from snnbench.networks.connections import Connection, Shape, Window
from snnbench.networks.network import is_by_channel
from snnbench.space import Array

PADDING = -1  # in a view: a zero that was put around the values
INNER_ENDING = ", other than at the end, as in SiLU, a gate or attention,"


def refusal(operation: str, reason: str = "") -> InputError:
    return InputError(
        f"{operation}{reason} cannot be converted to spikes. A network may have linear layers, convolutions, average "
        "and max pooling, batch norm, ReLU, skip connections and concatenation, with a softmax at the end."
    )


def channels_first(shape: Shape) -> Array:
    """The view (1, channels, height, width) of a whole map."""
    channels, height, width = shape
    return np.arange(channels * height * width).reshape(1, height, width, channels).transpose(0, 3, 1, 2)


@dataclass(frozen=True, eq=False)
class Sum:
    """Connections and a bias make a map. The `view` says how the other library has arranged that map's values.

    So reshaping, transposing, slicing and padding change the view alone, whatever the order of the axes.
    """

    connections: tuple[Connection, ...]
    bias: Array  # (height, width, channels)
    view: Array  # of the tensor's shape, with one row: each value's place in the flattened map

    @classmethod
    def of_node(cls, number: int, shape: Shape) -> "Sum":
        skip = Connection(number, np.ones(shape[0]), taps=np.arange(shape[0]))
        return cls((skip,), np.zeros((*shape[1:], shape[0])), channels_first(shape))

    @classmethod
    def of_map(cls, connections: Sequence[Connection], bias: Array) -> "Sum":
        return cls(tuple(connections), bias, channels_first((bias.shape[2], *bias.shape[:2])))

    @property
    def shape(self) -> Shape:
        return self.bias.shape[2], self.bias.shape[0], self.bias.shape[1]

    @property
    def is_copy(self) -> bool:
        """Whether it only scales and adds channels of its sources, pooled or not."""
        return all(one.taps is not None and one.window == Window() for one in self.connections)

    @property
    def is_rising(self) -> bool:
        """Whether it rises with the ReLUs that it hears, and hears nothing else."""
        return all(one.taps is not None and one.source and one.weights.min() >= 0 for one in self.connections)

    @property
    def is_shared(self) -> bool:
        """Whether a channel is the sum of several, for a sum of skip connections."""
        return bool(np.count_nonzero([one.weights for one in self.connections], axis=0).max() > 1)

    def scaled(self, scale: Array, shift: Array) -> "Sum":
        """x * scale + shift, where both are maps."""
        if not is_by_channel(scale):
            return self.flattened("Scaling that is not by channel").scaled(*(_as_vector(one) for one in (scale, shift)))
        connections = tuple(connection.scaled(outputs=scale[0, 0]) for connection in self.connections)
        return Sum(connections, self.bias * scale + shift, self.view)

    def flattened(self, operation: str) -> "Sum":
        """The same tensor, with each value of the map a channel of its own."""
        _, height, width = self.shape
        if height == width == 1:
            return self
        if not self.is_copy:
            raise refusal(operation, ", straight after a convolution with no ReLU between,")
        places, window = np.arange(height * width)[:, None], Window((height, width))
        connections = tuple(
            replace(one, weights=np.tile(one.weights, len(places)), window=window, taps=taps.ravel())
            for one in self.connections
            for taps in [len(places) * np.asarray(one.taps) + places]
        )
        return Sum(connections, _as_vector(self.bias), self.view)

    def with_channels(self, channels: Array) -> "Sum":
        """The map of these channels, in this order. `PADDING` stands for a channel of zeros."""
        is_kept = channels != PADDING
        chosen = [
            replace(one, weights=one.weights[channels], taps=None if one.taps is None else one.taps[channels])
            for one in self.connections
        ]
        return Sum.of_map([one.scaled(outputs=is_kept) for one in chosen], self.bias[..., channels] * is_kept)

    def convolved(self, kernel: Array, window: Window, shapes: Sequence[Shape]) -> "Sum":
        """`kernel` is (outputs, channels, height, width), and `shapes` are those of the nodes."""
        if window != Window() and not self.is_copy:
            raise refusal("A convolution", " straight after another layer, with no ReLU between,")
        connections = []
        for one in self.connections:
            if one.taps is None:
                connections.append(replace(one, weights=np.tensordot(kernel[:, :, 0, 0], one.weights, 1)))
                continue
            inputs, heard = shapes[one.source][0], np.flatnonzero(one.weights)
            weights = np.zeros((inputs * one.window.area, len(kernel), *window.size))
            np.add.at(weights, one.taps[heard], kernel.swapaxes(0, 1)[heard] * one.weights[heard, None, None, None])
            joint = one.window if window == Window() else window
            weights = weights.swapaxes(0, 1).reshape(len(kernel), inputs, *joint.size)
            connections.append(Connection(one.source, weights, joint, one.pools))
        return Sum.of_map(connections, Connection(0, kernel, window)(self.bias[None])[0])

    def averaged(self, window: Window) -> "Sum":
        if window == Window():
            return self
        connections = [
            replace(one, pools=(*one.pools, window)) if one.window == Window() else _widened(one, window)
            for one in self.connections
        ]
        return Sum.of_map(connections, window.reduce(np.add, self.bias[None])[0] / window.area)


def _as_vector(values: Array) -> Array:
    return values.reshape(1, 1, -1)


def _widened(connection: Connection, pool: Window) -> Connection:
    """Before the ReLU, a convolution and its average pooling are one wider convolution."""
    if pool.is_padded or connection.taps is not None:
        raise refusal("Average pooling", " with padding, between a convolution and its ReLU,")
    (height, width), (down, across) = connection.window.size, connection.window.stride
    size = height + (pool.size[0] - 1) * down, width + (pool.size[1] - 1) * across
    weights = np.zeros((*connection.weights.shape[:2], *size))
    for y, x in np.array(list(np.ndindex(pool.size))) * (down, across):
        weights[:, :, y : y + height, x : x + width] += connection.weights / pool.area
    window = replace(connection.window, size=size, stride=(down * pool.stride[0], across * pool.stride[1]))
    return replace(connection, weights=weights, window=window)


def without_padding(view: Array) -> tuple[Array, list[tuple[int, int]]]:
    """The view within its padding, and the padding before and after each axis."""
    is_value, margins = view != PADDING, []
    for axis in range(view.ndim):
        inside = np.flatnonzero(is_value.any(axis=tuple(other for other in range(view.ndim) if other != axis)))
        margins.append((int(inside[0]), int(view.shape[axis] - 1 - inside[-1])))
    box = [slice(before, side - after) for (before, after), side in zip(margins, view.shape, strict=True)]
    return view[tuple(box)], margins


def as_seen(value: Sum, view: Array) -> tuple[Sum, Window]:
    """The map that `view` (channels, height, width) shows, and the padding around it.

    The view may pick channels, and every nth row and column.
    """
    channels, height, width = value.shape
    _, (_, rows, columns) = without_padding(view)
    view = view[:, rows[0] : view.shape[1] - rows[1], columns[0] : view.shape[2] - columns[1]]
    picked = np.where(view[:, 0, 0] == PADDING, PADDING, view[:, 0, 0] % channels)
    places = view[picked.argmax()] // channels
    down = max(int(places[1, 0]) // width, 1) if len(places) > 1 else height
    across = max(int(places[0, 1]), 1) if places.shape[1] > 1 else width
    expected = channels_first(value.shape)[0, picked, ::down, ::across]
    if not np.array_equal(view, np.where(picked[:, None, None] == PADDING, PADDING, expected)):
        raise refusal("Reshaping or cropping", " in the middle of a network, other than flattening,")
    seen = value.averaged(Window(stride=(down, across))).with_channels(picked)
    return seen, Window(before=(rows[0], columns[0]), after=(rows[1], columns[1]))
