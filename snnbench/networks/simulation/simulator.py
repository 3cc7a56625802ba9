"""Runs a network as spikes. Hidden layers spike; the last layer sums its input, and that mean current is its logit.

All layers run in the same time steps: what a layer fires in a step, the next one hears in that step.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from snnbench.networks.codings import SPIKE_CODINGS
from snnbench.networks.connections import Shape
from snnbench.networks.network import Layer, MaxPool, Network
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation import kernels
from snnbench.networks.simulation.trains import Train
from snnbench.networks.simulation.wiring import WIDTH, Wiring, as_map, bias_vectors, in_slots, slot_count, wire
from snnbench.space import Array


@dataclass(frozen=True)
class SpikingLayer:
    """A hidden layer's neurons, and what one of its spikes is worth to the next layer."""

    neuron: Neuron
    gain: float


@dataclass(frozen=True)
class Stimulus:
    """Rows as the network receives them. They do not depend on the neurons, so a tuner makes them once."""

    rows: int
    steps: int
    currents: dict[int, Array]  # the constant current of each layer that the rows drive directly, its bias included
    train: Train | None  # with a spike coding


@dataclass(frozen=True)
class Activity:
    logits: Array  # (rows, classes)
    totals: dict[int, Array]  # the spikes of each node, and of a coded input, in all rows: (height, width, channels)

    @property
    def spikes(self) -> float:
        """The mean of a row."""
        return float(sum(own.sum() for own in self.totals.values())) / len(self.logits)


def coded(x: Array, shape: Shape, coding: str, steps: int) -> tuple[Array, Train | None]:
    """The values that rows (rows, inputs) carry in the mean over the steps, and their spikes, if they have any."""
    if coding == "current":
        return x, None
    spikes, gains = SPIKE_CODINGS[coding](x, steps)
    return np.float32(gains / steps) @ spikes, Train.of(spikes, shape, gains if np.ptp(gains) else gains[:1])


class WiredLayer:
    """A layer, ready to run. Its wiring is made on first use, once it is known how many planes its sources have."""

    def __init__(self, layer: Layer, shapes: Sequence[Shape]) -> None:
        self._layer, self._shapes = layer, shapes
        self.shape = layer.shape_after(shapes)
        self.bias = bias_vectors(layer.bias, self.shape)[None]
        self._wirings: dict[tuple[tuple[int, int], ...], Wiring] = {}

    def _wiring(self, planes: dict[int, int]) -> Wiring:
        """Of the connections from these sources."""
        key = tuple(planes.items())
        if key not in self._wirings:
            own = [connection for connection in self._layer.connections if connection.source in planes]
            self._wirings[key] = wire(own, self._shapes, [planes[connection.source] for connection in own])
        return self._wirings[key]

    def _driven(self, base: Array, values: dict[int, Array]) -> Array:
        """`base` plus the current from the sources' `values` (rows, slots)."""
        sources = [source for source in self._layer.sources if source in values]
        if not sources:
            return base
        joined = _joined([values[source] for source in sources])
        return kernels.drive(self._wiring(dict.fromkeys(sources, 1)), base, joined)

    def input_current(self, x: Array) -> Array:
        """(rows, vectors, 16), from rows (rows, inputs) and the bias."""
        shape = self._shapes[0]
        is_in_slots = shape[1:] == (1, 1) and shape[0] % WIDTH == 0 and self._layer.sources.count(0) == 1
        slots = x if is_in_slots else in_slots(np.moveaxis(x.reshape(len(x), *shape), 1, 3), shape, (len(x),))
        return self._driven(self.bias, {0: np.require(slots, np.float32, ["C", "W"])})

    def mean_current(self, base: Array, trains: dict[int, Train]) -> Array:
        """(rows, height, width, channels). It is linear, so each source's spikes are added up first."""
        means = {source: trains[source].means() for source in self._layer.sources if source}
        currents = self._driven(base, means)
        return as_map(currents.reshape(len(currents), -1), self.shape)

    def fire(self, spiking: SpikingLayer, base: Array, trains: dict[int, Train], steps: int) -> Train:
        """`base` is the constant current: the bias, or what `input_current` gave."""
        neuron = spiking.neuron
        base = base + np.float32(neuron.drive) if neuron.drive else base
        sources = [source for source in self._layer.sources if source in trains]
        if sources:
            wiring = self._wiring({source: len(trains[source].planes) for source in sources})
            heard = [trains[source] for source in sources]
            incoming = _joined([train.bits.reshape(len(train.bits), steps, -1) for train in heard]).view(np.uint64)
            changes = max(len(train.gains) for train in heard)
            worths = _joined([np.repeat(train.worths(), changes // len(train.gains), axis=0) for train in heard])
        else:
            wiring = self._wiring({0: 1})
            incoming, worths = np.empty((len(base), steps, 0), np.uint64), np.empty((1, 0), np.float32)
        bits = np.empty((len(incoming), steps, len(neuron.planes), slot_count(self.shape) // WIDTH), np.uint16)
        kernels.run_layer(wiring, typed(neuron), base, incoming, worths, bits)
        return Train(bits, self.shape, neuron.planes, np.array([spiking.gain], float))


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


class Simulator:
    def __init__(self, network: Network, coding: str = "current") -> None:
        self.network, self.coding = network, coding
        self._wired = {number: WiredLayer(layer, network.shapes) for number, layer in network.layers.items()}

    def stimulus(self, x: Array, steps: int) -> Stimulus:
        """From rows (rows, inputs), which lie in 0 to 1 unless the coding is `current`."""
        values, train = coded(x, self.network.shape, self.coding, steps)
        driven = [number for number, layer in self.network.layers.items() if 0 in layer.sources]
        if train:
            driven = [number for number in driven if number == len(self.network.nodes)]
        return Stimulus(len(x), steps, {number: self._wired[number].input_current(values) for number in driven}, train)

    def stimuli(self, x: Array, steps: int) -> list[Stimulus]:
        return [self.stimulus(chunk, steps) for chunk in self._chunks(x, steps)]

    def _chunks(self, x: Array, steps: int) -> list[Array]:
        return self.network.chunks(x, 8 + steps // 32 if self.coding == "current" else steps)

    def trains(self, stimulus: Stimulus, layers: Sequence[SpikingLayer]) -> dict[int, Train]:
        """The spikes of each node but the last, and of a coded input, by their numbers."""
        spiking = dict(zip(self.network.hidden, layers, strict=True))
        trains = {0: stimulus.train} if stimulus.train else {}
        for number, node in enumerate(self.network.nodes[:-1], 1):
            if isinstance(node, MaxPool):
                trains[number] = trains[node.source].max_pooled(node.window)
            else:
                wired = self._wired[number]
                base = stimulus.currents.get(number, wired.bias)
                trains[number] = wired.fire(spiking[number], base, trains, stimulus.steps)
        return trains

    def respond(self, stimulus: Stimulus, layers: Sequence[SpikingLayer]) -> Activity:
        trains, last = self.trains(stimulus, layers), len(self.network.nodes)
        output = self._wired[last]
        logits = output.mean_current(stimulus.currents.get(last, output.bias), trains)
        return Activity(logits.reshape(stimulus.rows, -1), {number: own.totals() for number, own in trains.items()})

    def run(self, x: Array, steps: int, layers: Sequence[SpikingLayer]) -> Activity:
        return joined(self.respond(self.stimulus(chunk, steps), layers) for chunk in self._chunks(x, steps))


def joined(parts: Iterable[Activity]) -> Activity:
    logits, totals = [], dict[int, Array]()
    for part in parts:
        logits.append(part.logits)
        totals = {number: own + totals.get(number, 0) for number, own in part.totals.items()}
    return Activity(np.concatenate(logits), totals)


def typed(neuron: Neuron) -> Neuron:
    """With every field in its declared type, so that one compiled kernel serves."""
    return Neuron(*(type(default)(value) for default, value in zip(Neuron(), neuron, strict=True)))  # type: ignore[arg-type]
