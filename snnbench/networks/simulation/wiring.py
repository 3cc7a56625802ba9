"""A stage's weights, laid out so that a spike is delivered by adding whole vectors.

Neurons are numbered position by position, with the channels of a position padded to whole vectors. Pooling is linear,
so it has no neurons: a spike goes straight to where its pooled position leads, with the weights divided.
"""

import math
from typing import NamedTuple

import numpy as np

from snnbench.compiled.lanes import aligned
from snnbench.networks.network import Convolution, Shape, Stage
from snnbench.space import Array

WIDTH = 16  # float32 in a vector
WORD = 64  # neurons in a word of spike bits


class Wiring(NamedTuple):
    weights: Array  # (vectors, WIDTH)
    first_weight: Array  # for each source neuron, where its channel's weights begin
    links: Array  # (links, 2): a vector of the target, and a vector of weights counted from `first_weight`
    position: Array  # of each source neuron in its map
    link_span: Array  # (source neurons, 2): the links of its position
    dense: bool  # each source neuron has one row of weights, from `first_weight` on; `links` is then unused
    bias: Array  # (target vectors, WIDTH)
    fan_out: Array  # synapses of each source neuron


def _padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def slots(shape: Shape) -> tuple[Array, int]:
    """Each neuron's number here, in the network's order (channel, row, column), and how many numbers there are."""
    channels, positions = shape[0], shape[1] * shape[2]
    stride = _padded(channels, WIDTH)
    return (np.arange(channels)[:, None] + stride * np.arange(positions)).ravel(), _padded(stride * positions, WORD)


def _reach(stage: Stage, axis: int, size: int) -> list[list[tuple[int, int]]]:
    """For each source row (axis 0) or column (axis 1), the target rows or columns that it feeds, and by which tap."""
    shape = stage.source
    reached = [[index] for index in range(shape[1 + axis])]
    for pool in stage.pools:
        shape = pool.shape_after(shape)
        window = pool.size[axis], pool.stride[axis], 0, shape[1 + axis]
        reached = [[out for index in indices for out, _ in _windows_over(index, *window)] for indices in reached]
    layer = stage.layer
    stride, padding = (layer.stride[axis], layer.padding[axis]) if isinstance(layer, Convolution) else (1, 0)
    window = size, stride, padding, stage.target[1 + axis]
    return [[hit for index in indices for hit in _windows_over(index, *window)] for indices in reached]


def _windows_over(index: int, size: int, stride: int, padding: int, count: int) -> list[tuple[int, int]]:
    first, last = max(-((size - 1 - index - padding) // stride), 0), min((index + padding) // stride, count - 1)
    return [(out, index + padding - out * stride) for out in range(first, last + 1)]


def wire(stage: Stage) -> Wiring:
    pooled = stage.source
    for pool in stage.pools:
        pooled = pool.shape_after(pooled)
    layer = stage.layer
    # A dense layer is a convolution whose kernel covers its input.
    kernel = layer.weights if isinstance(layer, Convolution) else layer.weights.reshape(-1, *pooled)
    outputs, inputs, height, width = kernel.shape
    (sources, source_count), (targets, target_count) = slots(stage.source), slots(stage.target)
    rows, columns = _reach(stage, 0, height), _reach(stage, 1, width)
    hits = [
        [(y * stage.target[2] + x, ky * width + kx) for y, ky in row for x, kx in column]
        for row in rows
        for column in columns
    ]
    dense = stage.target[1:] == (1, 1) and max(map(len, hits)) == 1
    vectors = (target_count if dense else _padded(outputs, WIDTH)) // WIDTH

    weights = aligned((inputs * height * width + 1) * vectors, np.float32)  # the last row of weights stays zero
    divisor = math.prod(side for pool in stage.pools for side in pool.size)
    weights.reshape(-1, vectors * WIDTH)[:-1, :outputs] = kernel.reshape(outputs, -1).T / divisor
    bias = aligned(target_count // WIDTH, np.float32)
    bias[:] = -1e30  # so that the padding never fires
    bias.ravel()[targets] = np.repeat(layer.bias, len(targets) // outputs)

    counts = np.array([len(own) for own in hits])
    flat = np.array([hit for own in hits for hit in own]).reshape(-1, 2)
    first = np.arange(inputs)[:, None] * height * width + np.zeros(len(hits), int)
    if dense:
        first = np.where(counts > 0, first + [own[0][1] if own else 0 for own in hits], inputs * height * width)
    first_weight, fan_out, position = np.zeros((3, source_count), np.int64)
    link_span = np.zeros((source_count, 2), np.uint32)
    first_weight[sources], fan_out[sources] = (first * vectors).ravel(), np.tile(counts * outputs, inputs)
    position[sources] = np.tile(np.arange(len(hits)), inputs)
    link_span[sources] = np.tile(np.column_stack([counts.cumsum() - counts, counts.cumsum()]) * vectors, (inputs, 1))
    links = (flat[:, None] * vectors + np.arange(vectors)[:, None]).reshape(-1, 2).astype(np.uint32)
    return Wiring(weights, first_weight, links, position, link_span, dense, bias, fan_out)
