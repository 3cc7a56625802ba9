"""Runs a network as spikes. Hidden layers spike; the last layer sums its input, and that mean current is its logit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snnbench.networks.codings import SPIKE_CODINGS
from snnbench.networks.network import Network, Shape
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation import kernels
from snnbench.networks.simulation.wiring import WIDTH, slots, wire
from snnbench.space import Array


@dataclass(frozen=True)
class SpikingLayer:
    """A hidden layer's neurons, and what one of its spikes is worth to the next layer."""

    neuron: Neuron
    gain: float


@dataclass(frozen=True)
class Stimulus:
    """Rows as the first layer receives them. They do not depend on the neurons, so a tuner makes them once."""

    base: Array
    spikes: Array
    gains: Array


@dataclass(frozen=True)
class Activity:
    logits: Array  # (rows, classes)
    spikes: float  # mean a row, those of the input coding included
    synops: float  # mean a row: one for each synapse that a spike crosses
    trains: list[Array]  # each hidden layer's spike bits, where they were kept


class Simulator:
    def __init__(self, network: Network, coding: str = "current") -> None:
        self.network, self.coding = network, coding
        self._stages = list(network.stages())
        self._wirings = [wire(stage) for stage in self._stages]

    @cached_property
    def _inputs(self) -> tuple[Array, int]:
        return slots(self.network.shape)

    def stimulus(self, x: Array, steps: int) -> Stimulus:
        """From rows (rows, inputs), which lie in 0 to 1 unless the coding is `current`."""
        places, count = self._inputs
        if self.coding == "current":
            x = np.pad(x, [(0, 0), (0, -len(places) % WIDTH)]) if len(places) % WIDTH else x
            base = kernels.drive(self._wirings[0], np.require(x, np.float32, ["C", "W"]), places)
            return Stimulus(base, np.empty((len(x), steps, 0), np.uint64), np.ones(steps))
        spikes, gains = SPIKE_CODINGS[self.coding](x, steps)
        placed = np.zeros((len(x), steps, count), bool)
        placed[:, :, places] = spikes
        return Stimulus(
            self._wirings[0].bias[None], np.packbits(placed, axis=2, bitorder="little").view(np.uint64), gains
        )

    def stimuli(self, x: Array, steps: int) -> list[Stimulus]:
        return [self.stimulus(chunk, steps) for chunk in self._chunks(x, steps)]

    def _chunks(self, x: Array, steps: int) -> list[Array]:
        return self.network.chunks(x, 8 + steps // 32 if self.coding == "current" else steps)

    def respond(self, stimulus: Stimulus, layers: Sequence[SpikingLayer], keep: bool = False) -> Activity:
        base: Array | None = stimulus.base
        spikes, gains = stimulus.spikes, stimulus.gains
        trains, count, operations = [], 0.0, 0.0
        for wiring, layer in zip(self._wirings, [*layers, None], strict=True):
            base = wiring.bias[None] if base is None else base
            heard = kernels.count_spikes(spikes.view(np.uint16))
            totals = heard.sum(axis=0).astype(float)
            count, operations = count + totals.sum(), operations + totals @ wiring.fan_out[: len(totals)]
            if layer:
                base = base + np.float32(layer.neuron.drive) if layer.neuron.drive else base
                spikes = kernels.run_layer(wiring, typed(layer.neuron), base, spikes, gains)
                base, gains = None, np.full(len(gains), float(layer.gain))
                if keep:
                    trains.append(spikes)
        # The last layer only sums, so each source's spikes can be added up first.
        currents = kernels.drive(wiring, heard * np.float32(gains[0] / len(gains)), np.arange(heard.shape[1]))
        logits = currents.reshape(len(spikes), -1)[:, : self._stages[-1].target[0]]
        return Activity(logits, count / len(logits), operations / len(logits), trains)

    def run(self, x: Array, steps: int, layers: Sequence[SpikingLayer]) -> Activity:
        return joined([self.respond(self.stimulus(chunk, steps), layers) for chunk in self._chunks(x, steps)])

    def rasters(self, x: Array, steps: int, layers: Sequence[SpikingLayer]) -> list[Array]:
        """Each hidden layer's spikes as 0 and 1, (rows, steps, neurons), the neurons in the network's order."""
        trains = self.respond(self.stimulus(x, steps), layers, keep=True).trains
        return [_unpacked(train, stage.target) for train, stage in zip(trains, self._stages, strict=False)]


def joined(parts: list[Activity]) -> Activity:
    rows = [len(part.logits) for part in parts]
    spikes, synops = np.average([(part.spikes, part.synops) for part in parts], axis=0, weights=rows)
    return Activity(np.concatenate([part.logits for part in parts]), float(spikes), float(synops), [])


def _unpacked(train: Array, shape: Shape) -> Array:
    return np.unpackbits(train.view(np.uint8), axis=2, bitorder="little")[:, :, slots(shape)[0]]


def typed(neuron: Neuron) -> Neuron:
    """With every field in its declared type, so that one compiled kernel serves."""
    return Neuron(*(type(default)(value) for default, value in zip(Neuron(), neuron, strict=True)))  # type: ignore[arg-type]
