"""A layer's weights, laid out so that a spike is delivered by adding whole vectors.

Neurons have slots, position by position, with the channels of a position padded to whole vectors. Average pooling is
linear, so it has no neurons: a spike goes straight to where its pooled position leads, with the weights divided.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snnbench.compiled.lanes import aligned
from snnbench.networks.connections import Connection, Shape, Window
from snnbench.space import Array

WIDTH = 16  # float32 in a vector
WORD = 64  # neurons in a word of spike bits


class Wiring(NamedTuple):
    """The slots of all sources follow one another."""

    weights: Array  # (vectors, WIDTH)
    first_weight: Array  # for each source slot, where its channel's weights begin
    links: Array  # (links, 2): a vector of the target, and a vector of weights counted from `first_weight`
    link_span: Array  # (source slots, 2): the links of its position
    dense: bool  # each source slot has one row of weights, from `first_weight` on; `links` is then unused


def _padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def slot_count(shape: Shape) -> int:
    return _padded(_padded(shape[0], WIDTH) * shape[1] * shape[2], WORD)


def as_map(slots: Array, shape: Shape) -> Array:
    """A view (..., height, width, channels) of values (..., slots)."""
    channels, height, width = shape
    stride = _padded(channels, WIDTH)
    return slots[..., : height * width * stride].reshape(*slots.shape[:-1], height, width, stride)[..., :channels]


def in_slots(values: Array | float, shape: Shape, rows: tuple[int, ...] = (), dtype: type = np.float32) -> Array:
    """The reverse of `as_map`, with zeros in the padding."""
    slots: Array = np.zeros((*rows, slot_count(shape)), dtype)
    as_map(slots, shape)[...] = values
    return slots


def bias_vectors(bias: Array, shape: Shape) -> Array:
    vectors = aligned(slot_count(shape) // WIDTH, np.float32)
    vectors[:] = -1e30  # so that the padding never fires
    as_map(vectors.ravel(), shape)[...] = bias
    return vectors


def _reach(windows: Sequence[Window], shape: Shape, axis: int) -> list[list[tuple[int, int]]]:
    """For each source row (axis 0) or column (axis 1), those that it feeds through the windows, and by which tap."""
    reached = [[(index, 0)] for index in range(shape[1 + axis])]
    for window in windows:
        shape = window.shape_after(shape)
        along = window.size[axis], window.stride[axis], window.before[axis], shape[1 + axis]
        reached = [[hit for index, _ in hits for hit in _windows_over(index, *along)] for hits in reached]
    return reached


def _windows_over(index: int, size: int, stride: int, padding: int, count: int) -> list[tuple[int, int]]:
    first, last = max(-((size - 1 - index - padding) // stride), 0), min((index + padding) // stride, count - 1)
    return [(out, index + padding - out * stride) for out in range(first, last + 1)]


def _hits(connection: Connection, source: Shape) -> tuple[Array, Array]:
    """How many links each source position has, and the (target position, tap) of each link."""
    rows, columns = (_reach([*connection.pools, connection.window], source, axis) for axis in (0, 1))
    target_width, kernel_width = connection.shape_after(source)[2], connection.window.size[1]
    counts = np.outer([*map(len, rows)], [*map(len, columns)]).ravel()
    hits = [
        (y * target_width + x, ky * kernel_width + kx)
        for row in rows
        for column in columns
        for y, ky in row
        for x, kx in column
    ]
    return counts, np.array(hits, np.int64).reshape(-1, 2)


def wire(connections: Sequence[Connection], shapes: Sequence[Shape], copies: Sequence[int]) -> Wiring:
    """`shapes` are those of all nodes. Each connection's source has its slots so many times, as its `copies` says."""
    target = connections[0].shape_after(shapes[connections[0].source])
    hits = [_hits(connection, shapes[connection.source]) for connection in connections]
    dense = target[1:] == (1, 1) and all(counts.max() <= 1 for counts, _ in hits)
    vectors = _padded(target[0], WORD if dense else WIDTH) // WIDTH
    sizes = [shapes[connection.source][0] * connection.window.area for connection in connections]
    weights = aligned((1 + sum(sizes)) * vectors, np.float32)
    weight_rows = weights.reshape(-1, vectors * WIDTH)  # the first stays zero

    first_weight, link_span, links = [], [], []
    first_row, first_link = 1, 0
    for connection, (counts, own), size, repeats in zip(connections, hits, sizes, copies, strict=True):
        source = channels, height, width = shapes[connection.source]
        divisor = math.prod(pool.area for pool in connection.pools)
        weight_rows[first_row : first_row + size, : target[0]] = (
            connection.kernel(channels).reshape(-1, size).T / divisor
        )
        rows = np.tile(first_row + np.arange(channels) * connection.window.area, (len(counts), 1))
        if dense:
            rows[counts > 0] += own[:, 1:]
            rows[counts == 0] = 0
        ends = first_link + counts.cumsum() * vectors
        spans = np.stack([ends - counts * vectors, ends]).reshape(2, height, width, 1)
        first_weight += [in_slots(rows.reshape(height, width, -1) * vectors, source, dtype=np.int64)] * repeats
        link_span += [in_slots(spans, source, (2,), np.uint32).T] * repeats
        links.append((own[:, None] * vectors + np.arange(vectors)[:, None]).reshape(-1, 2).astype(np.uint32))
        first_row, first_link = first_row + size, ends[-1]
    spans = np.ascontiguousarray(np.concatenate(link_span))
    return Wiring(weights, np.concatenate(first_weight), np.concatenate(links), spans, dense)


def pooled_vectors(window: Window, source: Shape) -> Array:
    """For each vector of a pooled map, the source's vectors in its window, (vectors, area); -1 stands for padding."""
    vectors = _padded(source[0], WIDTH) // WIDTH
    numbers = 1 + np.arange(source[1] * source[2] * vectors).reshape(1, *source[1:], vectors)
    found = window.over(numbers).reshape(-1, window.area)
    return np.pad(found, [(0, slot_count(window.shape_after(source)) // WIDTH - len(found)), (0, 0)]) - 1
