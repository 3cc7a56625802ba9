"""A channel's encoding as a problem for the optimisers."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from snnbench.data.signals import Channel
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Encoder, Train
from snnbench.errors import RunError, located
from snnbench.experiments.config import Method, OptimizerConfig, one_of, setting_data
from snnbench.experiments.sources import Signals
from snnbench.metrics import LOWER_IS_BETTER, SIGNAL_METRICS, error_metrics, signal_metrics
from snnbench.optimizers import loop
from snnbench.runner.plan import Outcome
from snnbench.space import Array, Space, candidate, settle

PREVIEW = 1001  # samples of each run's reconstruction that are kept for plots
Objective = Annotated[str, one_of("objective", (name for name in SIGNAL_METRICS if name != "afr"))]


class EncoderConfig(Method):
    name: Annotated[str, one_of("encoder", ENCODERS)] = "bsa"

    @property
    def encoder(self) -> Encoder:
        return ENCODERS[self.name]

    @model_validator(mode="after")
    def _settled(self) -> Self:
        return self._keep(settle(self.encoder.parameters, self.given))


@dataclass(frozen=True)
class Task:
    """One channel, one encoder, and what to aim for."""

    channel: Channel
    encoder: Encoder
    space: Space
    objective: str
    max_afr: float | None

    @property
    def rate(self) -> float:
        return self.channel.rate or 1.0

    @cached_property
    def signal(self) -> Array:
        return self.channel.samples()

    @cached_property
    def _of_error(self) -> Callable[[Array], Array] | None:
        return error_metrics(self.signal).get(self.objective)

    def measure(self, points: Array) -> tuple[Array, Array]:
        """The points' scores and firing rates."""
        population = self.space.population(points)
        if self._of_error:
            errors, counts = self.encoder.score(self.signal, self.rate, population)
            return self._of_error(errors), counts / len(self.signal)
        # sMAPE needs each reconstruction, which the compiled scorers never form.
        trains = (self.encoder.encode(self.signal, self.rate, candidate(population, i)) for i in range(len(points)))
        found = [self.judge(train)[1] for train in trains]
        return np.array([m[self.objective] for m in found]), np.array([m["afr"] for m in found])

    def problem(self, measure: loop.Evaluate) -> loop.Problem:
        def evaluate(points: Array) -> tuple[Array, Array | float]:
            scores, rates = measure(points)
            return scores, 0.0 if self.max_afr is None else np.maximum(rates - self.max_afr, 0)

        return loop.Problem(self.space, evaluate, self.objective not in LOWER_IS_BETTER)

    def judge(self, train: Train) -> tuple[Array, dict[str, float]]:
        rebuilt = self.encoder.decode(train, len(self.signal), self.rate)
        return rebuilt, signal_metrics(self.signal, rebuilt, len(train.sample))

    def outcome(self, optimum: loop.Optimum, keep_spikes: bool = False) -> Outcome:
        """The best point's figures, measured anew on its decoded spikes."""
        signal = self.signal
        if not optimum.feasible:
            raise RunError(
                f"none of the {optimum.evaluations} candidates kept the firing rate at or below {self.max_afr}. "
                "Raise --max-afr, or widen the parameters' ranges."
            )
        train = self.encoder.encode(signal, self.rate, optimum.parameters)
        rebuilt, metrics = self.judge(train)
        details: dict[str, Any] = {
            "encoder": self.encoder.name,
            "rate": self.channel.rate,
            "unit": self.channel.unit,
            "start": self.channel.start,
            "length": len(signal),
            "at_edge": self.space.at_edge(optimum.parameters) if np.ptp(signal) else [],
        }
        shown = min(len(signal), PREVIEW)
        arrays = {"preview": np.array([signal[:shown], rebuilt[:shown], train.dense(0, shown)])}
        if keep_spikes:
            details["decoder"] = train.parameters
            arrays |= {"sample": train.sample.astype(np.int32), "polarity": train.polarity}
        score = metrics[self.objective]
        return Outcome(score, optimum.evaluations, metrics, optimum.parameters, optimum.trace, details, arrays)


def search(problem: loop.Problem, optimizer: OptimizerConfig, evaluations: int, seed: int) -> loop.Optimum:
    return loop.run(problem, optimizer.optimizer, optimizer.settings, evaluations, seed)


def survey(signals: Signals, encoder: EncoderConfig) -> tuple[dict[str, Space], dict[str, str], EncoderConfig]:
    """Check every channel before any work. Gives their spaces, their fingerprints, and the encoder in full."""
    spaces, fingerprints = {}, {}
    for channel in signals.channels:
        with located(signals.places[channel.name]):
            signal = channel.samples()
            spaces[channel.name] = encoder.encoder.space(signal, channel.rate, encoder.given)
        fingerprints[channel.name] = hashlib.sha256(signal.data).hexdigest()[:16]
    # A default range can be written down where it is the same for every channel, and in Hz if it is a frequency.
    first, *others = (space.entries for space in spaces.values())
    common = {name: entry for name, entry in first.items() if all(other[name] == entry for other in others)}
    if not all(channel.rate for channel in signals.channels):
        common.pop("cutoff", None)
    filled = EncoderConfig(name=encoder.name, **{name: setting_data(entry) for name, entry in common.items()})
    return spaces, fingerprints, filled
