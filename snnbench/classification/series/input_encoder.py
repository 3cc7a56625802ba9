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

    @classmethod
    def of(cls, trials: Sequence[Array]) -> "Scaling":
        samples = np.concatenate(trials)
        return cls(samples.mean(axis=0), np.where(np.ptp(samples, axis=0) > 0, samples.std(axis=0), 1))

    def __call__(self, trial: Array) -> Array:
        return (trial - self.center) / self.scale


@dataclass(frozen=True, eq=False)
class InputEncoder:
    """One set of values, calibration included, serves every channel and trial."""

    scaling: Scaling
    encoder: str
    values: Values
    rate: float | None

    def spikes(self, trial: Array) -> Array:
        """(steps, channels) of -1, 0 and 1, from the encoder's first slot on."""
        encoder, channels = ENCODERS[self.encoder], np.ascontiguousarray(self.scaling(trial).T)
        spikes = np.zeros((encoder.lead(self.values) + len(trial), len(channels)), np.int8)
        for train, channel in zip(spikes.T, channels, strict=True):
            slots = encoder.stepper(self.values, self.rate or 1.0)(channel, True)
            train[: len(slots)] = slots
        return spikes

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
        return {"snr_centered": float(snr), "afr": count / sum(trial.size for trial in trials)}
