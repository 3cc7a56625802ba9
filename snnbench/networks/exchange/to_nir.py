"""Hands a spiking network to other tools as NIR, whose IF neuron is plainer than ours.

It has no starting potential, so that is spread over the steps as a constant current. It fires strictly above its
threshold. And tools differ on its reset: NIR and SpikingJelly reset to 0, snnTorch and Sinabs subtract.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from snnbench.errors import InputError
from snnbench.networks.network import AveragePool, Convolution, Dense, Layer, Network
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.simulator import SpikingLayer

RESETS = ("hard", "subtract")
_SNNTORCH_STEP = 1e-4  # seconds; fixed in its importer


def obstacle(layers: Sequence[SpikingLayer], coding: str) -> str | None:
    """What NIR cannot express, if anything."""
    if not layers:
        return "an ANN, which does not spike"
    if coding in ("latency", "phase"):
        return f"{coding} coding, whose weights change with time"
    for neuron in (layer.neuron for layer in layers):
        if neuron.tau or neuron.leak != 1 or neuron.adaptation:
            return "srm neurons" if neuron.tau else "a dynamic threshold" if neuron.adaptation else "lif neurons"
    return None


def within_limits(layers: Sequence[SpikingLayer], steps: int, reset: str) -> list[SpikingLayer]:
    def plain(neuron: Neuron) -> Neuron:
        drive = neuron.drive + neuron.start * neuron.threshold / steps
        return neuron._replace(start=0.0, drive=drive, hard_reset=reset == "hard")

    return [replace(layer, neuron=plain(layer.neuron)) for layer in layers]


def folded(
    network: Network, layers: Sequence[SpikingLayer], steps: int, reset: str
) -> tuple[Network, list[SpikingLayer]]:
    """The network as exported: every scale in the weights, and a threshold just above 1."""
    layers = within_limits(layers, steps, reset)
    gains, neurons = iter([1, *(layer.gain for layer in layers)]), iter([*(layer.neuron for layer in layers), Neuron()])
    parts: list[Layer] = []
    for part in network.layers:
        if not isinstance(part, AveragePool):
            gain, neuron = next(gains), next(neurons)
            weights, bias = part.weights * (gain / neuron.threshold), (part.bias + neuron.drive) / neuron.threshold
            part = replace(part, weights=weights.astype(np.float32), bias=bias.astype(np.float32))
        parts.append(part)
    strict = Neuron(float(np.nextafter(np.float32(1), np.float32(2))), hard_reset=reset == "hard")
    return Network(network.shape, tuple(parts)), [SpikingLayer(strict, 1.0)] * len(layers)


def write_nir(path: Path, network: Network, for_snntorch: bool, metadata: dict[str, str]) -> None:
    """Write a network that `folded` gave. Its output, averaged over the steps, is the logits."""
    import nir

    def neurons(shape: tuple[int, ...]) -> nir.NIRNode:
        ones = np.ones(shape, np.float32)
        if not for_snntorch:
            return nir.IF(r=ones, v_threshold=ones)
        # snnTorch 1.0 gives an IF node a leak of 0.9, but takes a LIF node that never leaks as it is.
        tau = np.full(shape, 2.0**40 * _SNNTORCH_STEP)
        return nir.LIF(tau=tau, r=tau / _SNNTORCH_STEP, v_leak=0 * ones, v_threshold=ones)

    shape: tuple[int, ...] = (
        network.shape if not isinstance(network.layers[0], Dense) else (int(np.prod(network.shape)),)
    )
    nodes = [nir.Input(np.array(shape))]
    for layer in network.layers:
        if isinstance(layer, Dense):
            if len(shape) > 1:  # axes from the end mean the same with and without a batch
                nodes.append(nir.Flatten({"input": np.array(shape)}, -3, -1))
            nodes.append(nir.Affine(layer.weights, layer.bias))
            shape = (len(layer.bias),)
        else:
            if isinstance(layer, Convolution):
                nodes.append(nir.Conv2d(shape[1:], layer.weights, layer.stride, layer.padding, 1, 1, layer.bias))
            else:
                nodes.append(nir.AvgPool2d(np.array(layer.size), np.array(layer.stride), np.zeros(2, int)))
            shape = layer.shape_after(shape)  # type: ignore[arg-type]
        if not isinstance(layer, AveragePool):
            nodes.append(nir.Output(np.array(shape)) if layer is network.layers[-1] else neurons(shape))
    names = [f"{index:02}_{type(node).__name__.lower()}" for index, node in enumerate(nodes)]
    edges = list(pairwise(names))
    nir.write(path, nir.NIRGraph(dict(zip(names, nodes, strict=True)), edges, metadata=metadata))


def require_exportable(layers: Sequence[SpikingLayer], coding: str) -> None:
    if reason := obstacle(layers, coding):
        raise InputError(f"NIR's IF neuron cannot stand for {reason}. Use `if` neurons, as `--set nir=hard` ensures.")
