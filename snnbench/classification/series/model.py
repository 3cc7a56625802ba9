"""A classifier of time series: an encoder, a spiking reservoir and a linear read-out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from snnbench.classification.tables.model import FORMAT_VERSION
from snnbench.data.archive import write_archive
from snnbench.data.labelled.series import Trials, trials_of
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Train
from snnbench.errors import lookup
from snnbench.networks.network import softmax
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.reservoir import Reservoir
from snnbench.space import Array, Values, settle


@dataclass(frozen=True, eq=False)
class InputEncoder:
    """Turns trials into spikes. One set of values, calibration included, serves every channel and trial."""

    channels: list[str]
    rate: float | None
    center: Array  # of each channel in the training trials
    scale: Array
    encoder: str
    values: Values
    label_column: str | None = None  # if the training trials were the rows of a table
    left_out: Sequence[str] = ()  # that table's identifiers

    def standard(self, series: Array) -> Array:
        return (series - self.center) / self.scale

    def spikes(self, series: Array) -> Array:
        """(steps, channels) of -1, 0 and 1, from the encoder's first slot on."""
        encoder, columns = ENCODERS[self.encoder], np.ascontiguousarray(self.standard(series).T)
        spikes = np.zeros((encoder.lead(self.values) + len(series), len(columns)), np.int8)
        for train, column in zip(spikes.T, columns, strict=True):
            slots = encoder.stepper(self.values, self.rate or 1.0)(column, True)
            train[: len(slots)] = slots
        return spikes

    def fidelity(self, trials: Sequence[Array]) -> dict[str, float]:
        """Over all channels, each as standard scores."""
        encoder, error, power, count = ENCODERS[self.encoder], 0.0, 0.0, 0
        for series in trials:
            for column, slots in zip(self.standard(series).T, self.spikes(series).T, strict=True):
                train = Train.from_dense(slots, self.values, -encoder.lead(self.values))
                error += np.square(column - encoder.decode(train, len(column), self.rate or 1.0)).sum()
                power, count = power + np.square(column).sum(), count + len(train.sample)
        snr = 10 * np.log10(power / error) if error else np.inf
        return {"snr_centered": float(snr), "afr": count / sum(series.size for series in trials)}


@dataclass(frozen=True, eq=False)
class SeriesModel:
    method: str
    classes: list[str]
    front: InputEncoder
    reservoir: Reservoir
    weights: Array  # (classes, segments * neurons), on the square roots of the firing rates
    bias: Array

    def probabilities(self, trials: Sequence[ArrayLike] | Trials) -> Array:
        """(trials, classes). Each trial is (samples,) or (samples, channels)."""
        trials = trials if isinstance(trials, Trials) else trials_of([np.asarray(one, dtype=float) for one in trials])
        response = self.reservoir.run(
            [self.front.spikes(one) for one in trials.like(self.front.channels, self.front.rate)]
        )
        return softmax(np.sqrt(response.rates) @ self.weights.T + self.bias)

    def predict(self, trials: Sequence[ArrayLike] | Trials) -> Array:
        """Each trial's class, as text."""
        return np.array(self.classes)[self.probabilities(trials).argmax(axis=1)]

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        parts = {
            **vars(self.front),
            **{name: getattr(self.reservoir, name) for name in ("inputs", "recurrent", "bias")},
        }
        arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        meta = {"kind": "model", "format_version": FORMAT_VERSION, "method": self.method, "classes": self.classes}
        meta |= {"front": {name: part for name, part in parts.items() if name not in arrays}}
        meta |= {"reservoir": {"neuron": self.reservoir.neuron._asdict(), "segments": self.reservoir.segments}}
        return meta, arrays | {"readout.weights": self.weights, "readout.bias": self.bias}

    @classmethod
    def unpack(cls, meta: dict[str, Any], arrays: Any) -> Self:
        front, facts = InputEncoder(center=arrays["center"], scale=arrays["scale"], **meta["front"]), meta["reservoir"]
        reservoir = Reservoir(
            arrays["inputs"], arrays["recurrent"], arrays["bias"], Neuron(**facts["neuron"]), facts["segments"]
        )
        return cls(meta["method"], meta["classes"], front, reservoir, arrays["readout.weights"], arrays["readout.bias"])

    def save(self, path: str | Path) -> None:
        write_archive(Path(path), *self.pack())

    def check(self) -> None:
        """The compiled code trusts its shapes and parameters."""
        encoder, own, neurons = (
            lookup("encoder", self.front.encoder, ENCODERS),
            self.reservoir,
            len(self.reservoir.bias),
        )
        settle(encoder.parameters, {p.name: self.front.values[p.name] for p in encoder.parameters})
        wanted = (
            (neurons, 2 * len(self.front.channels)),
            (neurons, neurons),
            (len(self.classes), own.segments * neurons),
        )
        if (own.inputs.shape, own.recurrent.shape, self.weights.shape) != wanted or own.segments < 1:
            raise ValueError("its parts do not match")
