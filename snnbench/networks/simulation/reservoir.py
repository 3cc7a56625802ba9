"""A recurrent reservoir of spiking neurons with fixed random weights: a liquid state machine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snnbench.networks.connections import Connection
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation import kernels
from snnbench.networks.simulation.batch import Batch, Counts
from snnbench.networks.simulation.simulator import typed
from snnbench.networks.simulation.wiring import WORD, Wiring, bias_vectors, in_slots, wire
from snnbench.space import Array

EXCITATORY = 0.8
RECURRENT_DENSITY = 0.1
INPUTS_A_NEURON = 3  # channels that each neuron listens to, on average


@dataclass(frozen=True, eq=False)
class Reservoir:
    inputs: Array  # (neurons, 2 * channels): the weights of each channel's positive spikes, then of its negative ones
    recurrent: Array  # (neurons, neurons)
    bias: Array
    neuron: Neuron
    segments: int

    @classmethod
    def draw(
        cls,
        channels: int,
        neurons: int,
        input_gain: float,
        recurrent_gain: float,
        neuron: Neuron,
        segments: int,
        seed: int,
    ) -> "Reservoir":
        """Excitation and inhibition balance. A neuron's two weights from a channel are opposed for half the neurons,
        which so follow its level, and independent for the rest, which so follow its activity."""
        rng = np.random.default_rng(seed)
        heard = rng.random((neurons, channels)) < INPUTS_A_NEURON / channels
        up, down = (
            rng.normal(size=(2, neurons, channels)) * heard * input_gain / np.sqrt(min(channels, INPUTS_A_NEURON))
        )
        down[::2] = -up[::2]
        signs = np.where(rng.random(neurons) < EXCITATORY, 1, -EXCITATORY / (1 - EXCITATORY))
        links = (rng.random((neurons, neurons)) < RECURRENT_DENSITY) & ~np.eye(neurons, dtype=bool)
        recurrent = (
            links * rng.random((neurons, neurons)) * signs * recurrent_gain / np.sqrt(RECURRENT_DENSITY * neurons)
        )
        bias = rng.uniform(0, 0.15, neurons).astype(np.float32)
        return cls(np.hstack([up, down], dtype=np.float32), recurrent.astype(np.float32), bias, neuron, segments)

    @property
    def neurons(self) -> int:
        return len(self.bias)

    @property
    def counters(self) -> int:
        return self.segments * self.neurons

    def fits(self, channels: int) -> bool:
        """Whether its arrays match one another, and trials with so many channels."""
        shapes = self.inputs.shape, self.recurrent.shape
        return shapes == ((self.neurons, 2 * channels), (self.neurons, self.neurons)) and self.segments >= 1

    @cached_property
    def _wired(self) -> tuple[Wiring, Array, Array]:
        """The wiring, the bias and each source's synapses. The sources are the inputs, and then the reservoir."""
        shapes = [(self.inputs.shape[1], 1, 1), (self.neurons, 1, 1)]
        connections = [Connection.dense(0, self.inputs), Connection.dense(1, self.recurrent)]
        synapses = [np.count_nonzero(weights, axis=0) for weights in (self.inputs, self.recurrent)]
        fan_out = [in_slots(own, shape, dtype=np.int64) for own, shape in zip(synapses, shapes, strict=True)]
        return wire(connections, shapes), bias_vectors(self.bias, shapes[1]), np.concatenate(fan_out)

    def run(self, trains: Batch) -> Counts:
        """On input spikes of -1, 0 and 1."""
        signed, lengths = trains.steps, trains.lengths
        flags = np.pad(np.hstack([signed > 0, signed < 0]), [(0, 0), (0, -self.inputs.shape[1] % WORD)])
        words = np.ascontiguousarray(np.packbits(flags, axis=1, bitorder="little")).view(np.uint64)
        counts, operations = kernels.run_recurrent(*self._wired, typed(self.neuron), words, lengths, self.segments)
        counts = counts[:, :, : len(self.bias)]
        rates = (counts * (self.segments / lengths[:, None, None])).reshape(len(trains), -1)
        of_inputs = float(flags.sum(axis=0) @ self._wired[2][: flags.shape[1]])
        return Counts(rates, float(counts.sum()), of_inputs, operations - of_inputs)
