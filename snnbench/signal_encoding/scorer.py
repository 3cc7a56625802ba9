"""Scores an encoder's candidates on one or more signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snnbench.data.signals.excerpts import excerpt
from snnbench.encoders.base import Encoder
from snnbench.metrics import LOWER_IS_BETTER, error_metrics, signal_metrics
from snnbench.space import Array, Population, Values, candidate


class Fidelity(NamedTuple):
    """One entry a candidate. Over several signals: the mean score and rate, and the highest loss."""

    score: Array
    afr: Array
    loss: Array  # the squared error, over the signal's variation about its mean

    @property
    def snr(self) -> Array:
        with np.errstate(divide="ignore"):
            return -10 * np.log10(self.loss)


@dataclass(frozen=True)
class Goal:
    """The best `objective` within `max_afr`; or, with `min_snr`, the fewest spikes that reach it."""

    objective: str = "snr_centered"
    max_afr: float | None = None
    min_snr: float | None = None

    @property
    def metric(self) -> str:
        return self.objective if self.min_snr is None else "afr"

    @property
    def maximize(self) -> bool:
        return self.metric not in LOWER_IS_BETTER

    def judge(self, reading: Fidelity) -> tuple[Array, Array | float]:
        """Scores, and how far each candidate breaks the limits."""
        breach = 0.0 if self.max_afr is None else np.maximum(reading.afr - self.max_afr, 0)
        if self.min_snr is None:
            return reading.score, breach
        return reading.afr, breach + np.nan_to_num(self.min_snr - reading.snr, nan=1e3).clip(0, 1e3)

    def ranking(self, reading: Fidelity) -> Array:
        """Candidates' numbers, best first; those that keep the limits come before all others."""
        scores, breach = self.judge(reading)
        return np.lexsort((reading.afr, -scores if self.maximize else scores, np.broadcast_to(breach, len(scores))))


class Scorer:
    """With `length`, it scores excerpts of about that many samples, under the whole signals' calibration."""

    def __init__(
        self, encoder: Encoder, signals: Sequence[Array], rate: float, objective: str, length: int | None = None
    ) -> None:
        self.encoder, self.rate, self.objective = encoder, rate, objective
        self.signals = [excerpt(signal, length) if length else signal for signal in signals]
        self._wholes = [
            (len(signal), signal.var() or 1, encoder.calibrate(signal), error_metrics(signal)) for signal in signals
        ]

    def __call__(self, population: Population) -> Fidelity:
        readings = [self._read(index, population) for index in range(len(self.signals))]
        if len(readings) == 1:
            return readings[0]
        scores, rates, losses = np.array(readings).swapaxes(0, 1)
        lengths = [length for length, *_ in self._wholes]
        # Where lengths differ, the budget holds both for all samples together and for the mean of the signals' rates.
        rate = np.maximum(rates.mean(axis=0), np.average(rates, axis=0, weights=lengths))
        return Fidelity(scores.mean(axis=0), rate, losses.max(axis=0))

    def _read(self, index: int, population: Population) -> Fidelity:
        signal, (length, variance, calibration, of_error) = self.signals[index], self._wholes[index]
        size = next(len(column) for column in population.values() if not isinstance(column, str))
        population = population | {name: np.full(size, value) for name, value in calibration.items()}
        if self.encoder.score and self.objective in of_error:
            errors, counts = self.encoder.score(signal, self.rate, population)
            scores = of_error[self.objective](errors * (length / len(signal)))
        else:  # sMAPE needs each reconstruction, which the compiled scorers never form
            errors, counts, scores = np.array([self._decoded(signal, candidate(population, i)) for i in range(size)]).T
        return Fidelity(scores, counts / len(signal), errors / (len(signal) * variance))

    def _decoded(self, signal: Array, values: Values) -> tuple[float, int, float]:
        train = self.encoder.encode(signal, self.rate, values)
        metrics = signal_metrics(signal, self.encoder.decode(train, len(signal), self.rate), 0)
        return len(signal) * metrics["rmse"] ** 2, len(train.sample), metrics[self.objective]
