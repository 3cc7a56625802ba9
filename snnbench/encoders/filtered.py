"""What the BSA family shares: a signal is its minimum plus one low-pass filter for each spike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from snnbench.encoders.base import Train
from snnbench.encoders.deconvolution import MARGIN, SIZE, deconvolve, low_pass
from snnbench.space import Array, Parameter, Population, Values, alone

FILTER_SIZE = Parameter("filter_size", "taps of the low-pass filter", least=1, most=4096, integer=True)
CUTOFF = Parameter("cutoff", "cutoff of the filter, in Hz", positive=True)
THRESHOLD = Parameter("threshold", "a factor, or with the additive rule a margin in the signal's units")
RULE = Parameter("rule", "how the threshold applies", "multiplicative", choices=("multiplicative", "additive"))


def bsa_rule(population: Population) -> tuple[Array | float, Array | float]:
    """Spike where e1 <= threshold * e2, or where e1 <= e2 - threshold."""
    return (1.0, population["threshold"]) if population["rule"] == "additive" else (population["threshold"], 0.0)


@dataclass(frozen=True)
class FilterCode:
    """Encoding, decoding and scoring for one member of the family. The filter sums to gain * (max - min)."""

    rule: Callable[[Population], tuple[Array | float, Array | float]]  # -> the kernel's FACTOR and MARGIN
    toolbox: bool = False

    def _gain(self, values: Values) -> Array | float:
        return 2.0 if self.toolbox else values["gain"]

    def _candidates(self, population: Population, span: float, rate: float) -> Array:
        columns = population["filter_size"], population["cutoff"] / rate, self._gain(population) * span
        candidates = np.empty((len(columns[0]), 5))
        for index, column in enumerate((*columns, *self.rule(population))):
            candidates[:, index] = column
        if span == 0:
            candidates[:, MARGIN] = np.inf  # a flat signal needs no spikes
        return candidates

    def score(self, signal: Array, rate: float, population: Population) -> tuple[Array, Array]:
        shifted = signal - signal.min()
        candidates = self._candidates(population, shifted.max(), rate)
        order = candidates[:, SIZE].argsort()
        errors, counts = np.empty((2, len(order)))
        errors[order], counts[order] = deconvolve(shifted, candidates[order], self.toolbox, np.empty(0, np.int8))
        return errors, counts

    def encode(self, signal: Array, rate: float, values: Values) -> Train:
        offset, span = float(signal.min()), float(np.ptp(signal))
        first = 0 if self.toolbox else 1 - values["filter_size"]
        spikes = np.zeros(len(signal) - first, np.int8)
        deconvolve(signal - offset, self._candidates(alone(values), span, rate), self.toolbox, spikes)
        return Train.from_dense(spikes, {**values, "offset": offset, "span": span}, first)

    def decode(self, train: Train, length: int, rate: float) -> Array:
        values = train.parameters
        taps = np.empty(values["filter_size"])
        low_pass(taps, values["cutoff"] / rate, self._gain(values) * values["span"])
        return np.convolve(train.dense(1 - len(taps), length), taps, "valid") + values["offset"]
