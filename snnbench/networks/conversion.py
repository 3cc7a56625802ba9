"""From a ReLU network to spikes: a neuron that fires at every step stands for an activation equal to its level."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from snnbench.networks.network import Network
from snnbench.networks.neurons import NEURONS, Neuron, response_gain
from snnbench.networks.simulation.simulator import SpikingLayer
from snnbench.space import Array, Range, Space, Value, Values

PERCENTILE = 99.9
# Each setting of a layer that a tuner searches unless it is given: its value without tuning, and its range.
TUNED = {
    "threshold": (1.0, Range(0.5, 4.0, log=True)),
    "scale": (1.0, Range(0.7, 1.4, log=True)),
    "start": (0.5, Range(0.0, 1.0)),
    "leak": (0.9, Range(0.6, 0.999)),
}


@dataclass(frozen=True)
class Levels:
    """Each hidden layer's activations on training rows."""

    maximum: list[float]
    percentile: list[float]


def measure_levels(network: Network, x: Array) -> Levels:
    sizes = [len(x) * math.prod(network.shapes[number]) for number in network.hidden]
    tops: list[list[Array]] = [[] for _ in sizes]
    for chunk in network.chunks(x, copies=8):
        hidden = (values for number, values in enumerate(network.walk(chunk)) if number in network.hidden)
        for values, size, top in zip(hidden, sizes, tops, strict=True):
            # Only the largest thousandth matters, so no more than that many are kept.
            floor = top[0].min() if top and len(top[0]) == _rank(size) else -1
            candidates = np.concatenate([*top, values[values > floor]])
            kept = min(_rank(size), len(candidates))
            top[:] = [np.partition(candidates, -kept)[-kept:].copy()]
    ordered = [np.sort(top[0]) for top in tops]
    maxima = [float(values[-1]) or 1.0 for values in ordered]
    return Levels(maxima, [float(v[-_rank(size)]) or top for v, size, top in zip(ordered, sizes, maxima, strict=True)])


def _rank(size: int) -> int:
    return 1 + int(size * (100 - PERCENTILE) / 100)


def untuned(model: str, given: Mapping[str, Value | Range], layers: int, start: float = 0.5) -> Values:
    """Every layer's settings, named like `threshold_1`: what is fixed, and plain values for what is searched."""
    plain = {p.name: TUNED[p.name][0] if p.name in TUNED else p.default for p in NEURONS[model].parameters}
    fixed = {name: value for name, value in given.items() if not isinstance(value, Range)}
    return _by_layer({**plain, "start": start, **fixed}, layers)


def search_space(model: str, given: Mapping[str, Value | Range], layers: int) -> Space:
    return Space(
        _by_layer(
            {p.name: given[p.name] if p.name in given else TUNED[p.name][1] for p in NEURONS[model].parameters}, layers
        )
    )


def _by_layer(settings: Values, layers: int) -> Values:
    return {f"{name}_{layer + 1}": value for layer in range(layers) for name, value in settings.items()}


def convert(model: str, levels: Sequence[float], settings: Values, steps: int) -> list[SpikingLayer]:
    layers = []
    for index, level in enumerate(levels, 1):
        own = {name.rpartition("_")[0]: value for name, value in settings.items() if name.endswith(f"_{index}")}
        level *= own["threshold"]
        leak, tau = own.get("leak", 1.0), own.get("tau", 0.0)
        neuron = Neuron(
            threshold=level * response_gain(tau, leak, steps) if tau else level,
            start=own["start"],
            leak=leak,
            hard_reset=own.get("reset") == "hard",
            adaptation=own.get("adaptation", 0.0),
            adaptation_decay=own.get("adaptation_decay", 0.0),
            tau=tau,
            delay=own.get("delay", 0),
            signed=model == "signed-if",
        )
        layers.append(SpikingLayer(neuron, level * own["scale"]))
    return layers
