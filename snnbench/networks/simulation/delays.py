"""A spiking network that tells shapes apart through synaptic delays. docs/methods.md describes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from snnbench.compiled.lanes import aligned
from snnbench.networks.simulation.counts import Counts
from snnbench.networks.simulation.delay_kernels import NEURONS, TAPS, WIDTH, count_spikes, sample_thresholds
from snnbench.space import Array

DENDRITES = 10  # in a column
CHANNELS_A_COLUMN = 2
WEIGHTS = np.array([-7, -3, -1, 0, 1, 3, 7], np.float32)  # in a random order. They sum to 0, so an offset is not heard
LEVEL_SHARE = 0.15  # of the columns get random signs, and so do hear the offset
SLOPE_SHARE = 0.2  # do not integrate
WAITING_SHARE = 1 / 3
SAMPLES = 4, 32  # a threshold is the extreme of so many potentials, so its neuron fires at about a tenth of the steps
CALIBRATION_TRIALS = 256


@dataclass(frozen=True, eq=False)
class DelayNetwork:
    """Columns of dendrites. Those of a column hear the same channels, at delays of 0 to 6 times the column's own."""

    channels: Array  # (columns, sources)
    delays: Array  # (columns,)
    integrates: Array  # (columns,). If so it hears the signal, and else its slope
    waits: Array  # (columns,). If so it fires only while all its delays lie within the trial
    weights: Array  # (columns, dendrites, sources, taps)
    thresholds: Array  # (columns, dendrites, 2): to fire above, and to fire below

    @classmethod
    def draw(cls, channels: int, length: float, columns: int, seed: int) -> "DelayNetwork":
        """For trials of about this `length`. Its thresholds are 0 until it is `calibrated`."""
        rng = np.random.default_rng(seed)
        sources = min(channels, CHANNELS_A_COLUMN)
        longest = max((length - 1) / (TAPS - 1), 1)
        weights = rng.permuted(np.tile(WEIGHTS, (columns, DENDRITES, sources, 1)), axis=3)
        hears_level = rng.random(columns) < LEVEL_SHARE
        weights[hears_level] *= rng.choice([-1, 1], weights[hears_level].shape)
        return cls(
            channels=rng.integers(channels, size=(columns, sources)),
            delays=((longest + 1) ** rng.random(columns)).astype(np.int64),
            integrates=rng.random(columns) >= SLOPE_SHARE,
            waits=rng.random(columns) < WAITING_SHARE,
            weights=weights,
            thresholds=np.zeros((columns, DENDRITES, 2), np.float32),
        )

    @property
    def neurons(self) -> int:
        return NEURONS * self.weights.shape[0] * self.weights.shape[1]

    @property
    def counters(self) -> int:
        return self.neurons

    def fits(self, channels: int) -> bool:
        """Whether its arrays match one another, and trials with so many channels."""
        columns, dendrites, sources = self.weights.shape[:3]
        shapes = [(columns, sources), (columns,), (columns,), (columns,), (columns, dendrites, sources, TAPS)]
        own = [getattr(self, field.name) for field in fields(self)]
        return (
            [array.shape for array in own] == [*shapes, (columns, dendrites, 2)]
            and [array.dtype.name for array in own] == ["int64", "int64", "bool", "bool", "float32", "float32"]
            and 0 <= self.channels.min() <= self.channels.max() < channels
            and 1 <= self.delays.min() <= self.delays.max() < 2**24
        )

    def calibrated(self, trains: Sequence[Array], seed: int) -> "DelayNetwork":
        """With each threshold taken from its dendrite's potential in one of these trials."""
        rng, trains = np.random.default_rng([seed, 1]), trains[:CALIBRATION_TRIALS]
        thresholds = np.empty_like(self.thresholds)
        trials = rng.integers(len(trains), size=thresholds.shape)
        samples = (SAMPLES[0] * (SAMPLES[1] / SAMPLES[0]) ** rng.random(thresholds.shape)).astype(np.int64)
        moments = rng.random((*thresholds.shape, SAMPLES[1]))
        heard = self._heard(trains)
        for first in range(0, len(trains), WIDTH):
            block = trains[first : first + WIDTH]
            wiring = _tracks(block), heard, self.delays, self.weights
            sample_thresholds(*wiring, *self._windows(block), trials - first, samples, moments, thresholds)
        return replace(self, thresholds=thresholds)

    def run(self, trains: Sequence[Array]) -> Counts:
        """For each trial, its signed spike counts (steps, channels)."""
        rates, totals = np.empty((len(trains), self.neurons), np.float32), np.zeros(self.neurons)
        heard = self._heard(trains)
        for trials in _blocks(trains):
            block = [trains[trial] for trial in trials]
            opens, closes = self._windows(block)
            counts = count_spikes(_tracks(block), heard, self.delays, self.weights, self.thresholds, opens, closes)
            totals += counts.reshape(-1, WIDTH) @ np.ones(WIDTH, np.float32)
            counts /= np.maximum(closes - opens, 1)[:, None]
            rates[trials] = counts.reshape(-1, WIDTH).T[: len(block)]
        wins = totals.reshape(-1, NEURONS)[:, 2:].sum()  # each inhibits its rivals
        inputs = np.abs(np.concatenate(trains)).sum(axis=0) @ self._fan_out(trains[0].shape[1])
        return Counts(rates, float(totals.sum()), float(inputs), float(wins * (self.weights.shape[1] - 1)))

    def _fan_out(self, channels: int) -> Array:
        """The synapses on each channel."""
        return np.bincount(self.channels.ravel(), np.count_nonzero(self.weights, axis=(1, 3)).ravel(), channels)

    def _heard(self, trains: Sequence[Array]) -> Array:
        return self.channels + np.where(self.integrates, 0, trains[0].shape[1])[:, None]

    def _windows(self, block: Sequence[Array]) -> tuple[Array, Array]:
        """When each column starts and stops firing in each lane. One that does not wait, or whose delays outlast the
        trial, fires while its middle delay lies within the trial."""
        lengths = np.array([len(train) for train in block] + [0] * (WIDTH - len(block)))
        spans = (TAPS - 1) * self.delays[:, None]
        waits = self.waits[:, None] & (spans < lengths)
        opens, closes = np.where(waits, spans, spans // 2), np.where(waits, lengths, lengths + spans // 2)
        return opens.astype(np.float32), closes.astype(np.float32)


def _blocks(trains: Sequence[Array]) -> Iterator[Array]:
    """The trials' numbers, with those of like length together."""
    order = np.argsort([len(train) for train in trains], kind="stable")
    return (order[first : first + WIDTH] for first in range(0, len(order), WIDTH))


def _tracks(block: Sequence[Array]) -> Array:
    channels, rows = block[0].shape[1], max(map(len, block)) + 2
    tracks = aligned(2 * channels * rows, np.float32).reshape(2 * channels, rows, WIDTH)
    for lane, train in enumerate(block):
        tracks[channels:, 1 : len(train) + 1, lane] = train.T
    np.cumsum(tracks[channels:], axis=1, out=tracks[:channels])
    return tracks
