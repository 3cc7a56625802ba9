"""Turns trials into the spikes that enter a network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Train
from snnbench.space import Array, Values


@dataclass(frozen=True)
class Scaling:
    """To standard scores, with each channel's mean and spread in the training trials."""

    center: Array
    scale: Array
    mixing: Array | None = None  # (channels, patterns): spatial filters, which come first

    @classmethod
    def of(cls, trials: Sequence[Array], mixing: Array | None = None) -> "Scaling":
        samples = np.concatenate(trials) if mixing is None else np.concatenate([trial @ mixing for trial in trials])
        return cls(samples.mean(axis=0), np.where(np.ptp(samples, axis=0) > 0, samples.std(axis=0), 1), mixing)

    def __call__(self, trial: Array) -> Array:
        return ((trial if self.mixing is None else trial @ self.mixing) - self.center) / self.scale


@dataclass(frozen=True, eq=False)
class InputEncoder:
    """One set of values, calibration included, serves every channel and trial."""

    scaling: Scaling
    encoder: str
    values: Values
    rate: float | None

    def spikes(self, trial: Array) -> Array:
        """Signed counts (steps, channels), from the encoder's first slot on."""
        encoder, channels = ENCODERS[self.encoder], np.ascontiguousarray(self.scaling(trial).T)
        spikes = np.zeros((len(channels), encoder.lead(self.values) + len(trial)), np.int16)
        for index in range(len(channels)):
            slots = encoder.stepper(self.values, self.rate or 1.0)(channels[index], True)
            spikes[index, : len(slots)] = slots
        return spikes.T

    def fidelity(self, trials: Sequence[Array]) -> dict[str, float]:
        """Over all channels, each as standard scores."""
        encoder = ENCODERS[self.encoder]
        error = power = count = 0.0
        for trial in trials:
            for channel, slots in zip(self.scaling(trial).T, self.spikes(trial).T, strict=True):
                train = Train.from_dense(slots, self.values, -encoder.lead(self.values))
                error += np.square(channel - encoder.decode(train, len(channel), self.rate or 1.0)).sum()
                power += np.square(channel).sum()
                count += len(train.sample)
        snr = 10 * np.log10(power / error) if error else np.inf
        return {"snr_centered": float(snr), "afr": count / (sum(map(len, trials)) * len(self.scaling.center))}
