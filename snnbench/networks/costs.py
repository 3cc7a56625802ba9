"""What a network costs to run, by the measures of NeuroBench (Yik et al., 2025). Biases are no operations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from snnbench.networks.connections import Connection
from snnbench.networks.network import MaxPool, Network
from snnbench.space import Array

BYTES = 4  # of a weight, a bias or a potential
# Picojoules of 32-bit floats in a 45 nm process (Horowitz, ISSCC 2014). Memory, which often costs more, is left out.
ACCUMULATE_PJ = 0.9
MULTIPLY_ACCUMULATE_PJ = 4.6
NEURON_WORK = 50  # a neuron's step takes our simulator about as long as this many of the ANN's multiply-adds


def energy_pj(accumulates: float, multiply_accumulates: float) -> float:
    return ACCUMULATE_PJ * accumulates + MULTIPLY_ACCUMULATE_PJ * multiply_accumulates


def simulation_work(network: Network, steps: int) -> int:
    """A measure of the time that one row takes to simulate, which budgets are set by. It is the same on any machine."""
    neurons = sum(map(math.prod, network.shapes[1:]))
    return steps * (dense_macs(network, network.connections) + NEURON_WORK * neurons)


@dataclass(frozen=True)
class Operations:
    """The weights of an ANN as its author wrote it. Our graph repeats those whose sum reaches several ReLUs."""

    connections: tuple[Connection, ...]
    others: tuple[tuple[Array, int], ...] = ()  # weights whose input is a sum, which is never 0; and their places

    @property
    def weights(self) -> list[Array]:
        return [one.weights for one in self.connections if one.taps is None] + [weights for weights, _ in self.others]

    @property
    def other_macs(self) -> int:
        return sum(weights.size * places for weights, places in self.others)


def dense_macs(network: Network, connections: Sequence[Connection]) -> int:
    """The multiply-adds of a row, zeros and padding included. A skip connection only adds."""
    weighted = (one for one in connections if one.taps is None)
    return sum(one.weights.size * math.prod(one.shape_after(network.shapes[one.source])[1:]) for one in weighted)


def _crossings(connection: Connection, events: Array) -> float:
    """How often the events of a map (height, width, channels) meet a weight that is not 0."""
    synapses = (connection.weights != 0).astype(float)
    if connection.taps is None:
        synapses = synapses.sum(axis=0, keepdims=True)
    return float(replace(connection, weights=synapses)(events[None].astype(float)).sum())


def effective_macs(connections: Sequence[Connection], source: int, values: Array) -> float:
    """The products of two numbers that are not 0, which these connections take of a source's map, over all its rows."""
    weighted = (one for one in connections if one.source == source and one.taps is None)
    return sum(_crossings(replace(one, pools=()), np.count_nonzero(one.pooled(values), axis=0)) for one in weighted)


def effective_acs(network: Network, spikes: dict[int, Array]) -> float:
    """One for each weight, other than 0, that a spike meets. `spikes` has each source's counts, as a map.

    Average pooling has no neurons, so each spike in a window goes on by itself.
    """
    heard = (one for one in network.connections if one.source in spikes)
    return sum(_crossings(one, spikes[one.source]) * math.prod(pool.area for pool in one.pools) for one in heard)


def footprint(network: Network, operations: Operations, states: int) -> int:
    """The bytes of the weights and biases, and of so many numbers that the neurons keep."""
    skips = (one.weights for one in operations.connections if one.taps is not None)
    weights = sum(own.size for own in operations.weights) + sum(
        int(np.isin(own, (0, 1), invert=True).sum()) for own in skips
    )
    return BYTES * (weights + sum(layer.bias.size for layer in network.layers.values()) + states)


def pooling_states(network: Network) -> int:
    """Max pooling on spikes keeps a count for each of its inputs and outputs."""
    pools = ((number, node.source) for number, node in enumerate(network.nodes, 1) if isinstance(node, MaxPool))
    return sum(math.prod(network.shapes[own]) for pair in pools for own in pair)


def connection_sparsity(operations: Operations) -> float:
    """The share of weights that are 0."""
    weights = operations.weights
    return float(1 - sum(map(np.count_nonzero, weights)) / sum(own.size for own in weights))
