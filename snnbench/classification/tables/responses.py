"""A network's answers to some rows, with what they cost."""

import math
from collections.abc import Sequence

import numpy as np

from snnbench.classification.saved_model import Response
from snnbench.networks import costs
from snnbench.networks.network import Network, softmax
from snnbench.networks.simulation.simulator import Simulator, SpikingLayer
from snnbench.space import Array


def _neurons(network: Network) -> list[int]:
    return [math.prod(network.shapes[number]) for number in network.hidden]


def ann_response(network: Network, x: Array, written: costs.Operations | None = None) -> Response:
    written = written or costs.Operations(tuple(network.connections))
    logits, products, active = [], 0.0, 0
    for chunk in network.chunks(x, copies=8):
        for number, values in enumerate(network.walk(chunk)):
            products += costs.effective_macs(written.connections, number, values)
            active += int(np.count_nonzero(values)) if number in network.hidden else 0
        logits.append(values.reshape(len(chunk), -1))
    return Response(
        softmax(np.concatenate(logits)),
        macs=costs.dense_macs(network, written.connections) + written.other_macs,
        effective_macs=products / len(x) + written.other_macs,
        footprint_bytes=costs.footprint(network, written, states=0),
        connection_sparsity=costs.connection_sparsity(written),
        activation_sparsity=1 - active / (len(x) * sum(_neurons(network))),
    )


def spiking_response(simulator: Simulator, x: Array, steps: int, layers: Sequence[SpikingLayer]) -> Response:
    """An input that is a current is the same at every step, so its products are taken once."""
    network, activity = simulator.network, simulator.run(x, steps, layers)
    driven = [one for one in network.connections if one.source == 0 and simulator.coding == "current"]
    products = sum(costs.effective_macs(driven, 0, network.as_map(chunk)) for chunk in network.chunks(x))
    neurons, written = _neurons(network), costs.Operations(tuple(network.connections))
    firing_rate = float(sum(activity.totals[number].sum() for number in network.hidden)) / (
        len(x) * steps * sum(neurons)
    )
    states = sum(count * layer.neuron.states for count, layer in zip(neurons, layers, strict=True))
    return Response(
        softmax(activity.logits),
        spikes=activity.spikes,
        synops=costs.effective_acs(network, activity.totals) / len(x),
        macs=costs.dense_macs(network, driven),
        firing_rate=firing_rate,
        effective_macs=products / len(x),
        footprint_bytes=costs.footprint(network, written, states + costs.pooling_states(network)),
        connection_sparsity=costs.connection_sparsity(written),
        activation_sparsity=max(1 - firing_rate, 0),
    )
