"""What is left of a spiking network in NIR, whose IF neuron is plainer than ours.

It has no starting potential, so that is spread over the steps as a constant current. And tools differ on what it does
when it fires: see `RESETS`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from snnbench.errors import InputError
from snnbench.networks.network import Layer, MaxPool, Network, single
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.simulator import SpikingLayer

RESETS = {
    "hard": "where a spike resets the potential to 0, as the file says",
    "subtract": "where a spike subtracts the threshold",
    "sinabs": "in Sinabs, which subtracts, fires several spikes in a step and keeps the potential above -1",
}


def neuron_obstacle(neuron: Neuron) -> str | None:
    features = {
        "srm neurons": neuron.tau,
        "signed-if neurons": neuron.signed,
        "a dynamic threshold": neuron.adaptation,
        "lif neurons": neuron.leak != 1,
    }
    return next((name for name, is_used in features.items() if is_used), None)


def network_obstacle(network: Network) -> str | None:
    if any(isinstance(node, MaxPool) for node in network.nodes):
        return "max pooling"
    if any(layer.bias.ndim > 1 for layer in network.layers.values()):
        return "a bias that differs from place to place, as a shift in front of a padded convolution makes it"
    return None


def obstacle(network: Network, layers: Sequence[SpikingLayer], coding: str) -> str | None:
    """What NIR cannot express, if anything."""
    if not layers:
        return "an ANN, which does not spike"
    if coding in ("latency", "phase"):
        return f"{coding} coding, whose weights change with time"
    return network_obstacle(network) or next(filter(None, (neuron_obstacle(one.neuron) for one in layers)), None)


def require_exportable(network: Network, layers: Sequence[SpikingLayer], coding: str) -> None:
    if reason := obstacle(network, layers, coding):
        advice = "" if network_obstacle(network) else " Use `if` neurons, as `--set nir=hard` ensures."
        raise InputError(f"NIR cannot hold {reason}.{advice}")


def within_limits(layers: Sequence[SpikingLayer], steps: int, reset: str) -> list[SpikingLayer]:
    def plain(neuron: Neuron) -> Neuron:
        drive = neuron.drive + neuron.start * neuron.threshold / steps
        return neuron._replace(start=0.0, drive=drive, hard_reset=reset == "hard", multiple=reset == "sinabs")

    return [replace(layer, neuron=plain(layer.neuron)) for layer in layers]


def folded(
    network: Network, layers: Sequence[SpikingLayer], steps: int, reset: str
) -> tuple[Network, list[SpikingLayer]]:
    """The network as exported: every scale in the weights, and a threshold of 1."""
    spiking = dict(zip(network.hidden, within_limits(layers, steps, reset), strict=True))
    gains = {0: 1.0} | {number: own.gain for number, own in spiking.items()}
    scaled = {}
    for number, layer in network.layers.items():
        neuron = spiking[number].neuron if number in spiking else Neuron()
        connections = tuple(one.scaled(gains[one.source] / neuron.threshold) for one in layer.connections)
        scaled[number] = Layer(connections, single((layer.bias + neuron.drive) / neuron.threshold))
    threshold = 1.0 if reset == "sinabs" else float(np.nextafter(np.float32(1), np.float32(2)))  # NIR fires above it
    plain = within_limits([SpikingLayer(Neuron(threshold), 1.0)], steps, reset)
    return network.with_layers(scaled), plain * len(layers)
