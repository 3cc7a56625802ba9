"""A channel's encoding as a problem for the optimisers."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from snnbench.config.base import MethodConfig, OptimizerConfig, one_of, setting_data
from snnbench.data.signals.channel import Channel
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Encoder, Train
from snnbench.errors import RunError, located
from snnbench.metrics import SIGNAL_METRICS, signal_metrics
from snnbench.optimizers import loop
from snnbench.runner.plan import Outcome
from snnbench.signal_encoding.scorer import Fidelity, Goal, Scorer
from snnbench.signal_encoding.sources import Signals
from snnbench.space import Array, Space, Values, settle

PREVIEW = 1001  # samples of each run's reconstruction that are kept for plots
Objective = Annotated[str, one_of("objective", [name for name in SIGNAL_METRICS if name != "afr"])]


class EncoderConfig(MethodConfig):
    name: Annotated[str, one_of("encoder", ENCODERS)] = "bsa"

    @property
    def encoder(self) -> Encoder:
        return ENCODERS[self.name]

    @model_validator(mode="after")
    def _settled(self) -> Self:
        return self._keep(settle(self.encoder.parameters, self.given))


def described(
    channel: Channel, signal: Array, encoder: Encoder, train: Train, metric: str, keep_spikes: bool
) -> tuple[Outcome, Array]:
    """A train's figures, measured on what it decodes to, and that reconstruction."""
    rebuilt = encoder.decode(train, len(signal), channel.rate or 1.0)
    metrics = signal_metrics(signal, rebuilt, len(train.sample))
    details: dict[str, Any] = {"encoder": encoder.name, "length": len(signal)}
    details |= {"rate": channel.rate, "unit": channel.unit, "start": channel.start}
    shown = min(len(signal), PREVIEW)
    arrays = {"preview": np.array([signal[:shown], rebuilt[:shown], train.dense(0, shown)])}
    if keep_spikes:
        details["decoder"] = train.parameters
        arrays |= {"sample": train.sample.astype(np.int32), "polarity": train.polarity}
    return Outcome(metrics[metric], 1, metrics, details=details, arrays=arrays), rebuilt


@dataclass(frozen=True)
class Task:
    """One whole channel, one encoder, and what to aim for."""

    channel: Channel
    encoder: Encoder
    space: Space
    goal: Goal

    @cached_property
    def meter(self) -> Scorer:
        return Scorer(self.encoder, [self.channel.samples()], self.channel.rate or 1.0, self.goal.objective)

    def measure(self, points: Array) -> Fidelity:
        return self.meter(self.space.population(points))

    def problem(self, measure: Callable[[Array], Fidelity]) -> loop.Problem:
        return loop.Problem(self.space, lambda points: self.goal.judge(measure(points)), self.goal.maximize)

    def outcome(self, optimum: loop.Optimum) -> Outcome:
        if not optimum.feasible:
            raise RunError(
                f"none of the {optimum.evaluations} candidates kept the limit of --max-afr or --min-snr. "
                "Loosen it, or widen the parameters' ranges."
            )
        signal = self.meter.signals[0]
        train = self.encoder.encode(signal, self.meter.rate, optimum.parameters)
        outcome = described(self.channel, signal, self.encoder, train, self.goal.metric, keep_spikes=False)[0]
        outcome.details["at_edge"] = self.space.at_edge(optimum.parameters) if np.ptp(signal) else []
        return replace(outcome, evaluations=optimum.evaluations, parameters=optimum.parameters, trace=optimum.trace)


def search(problem: loop.Problem, optimizer: OptimizerConfig, evaluations: int, seed: int) -> loop.Optimum:
    return loop.run(problem, optimizer.optimizer, optimizer.settings, evaluations, seed)


def survey(signals: Signals, encoders: list[Encoder], given: Values) -> tuple[dict[str, Space], dict[str, str]]:
    """Check every channel before any work. Gives their spaces under the first encoder, and their fingerprints."""
    spaces, fingerprints = {}, {}
    for channel in signals.channels:
        with located(signals.places[channel.name]):
            signal = channel.samples()
            spaces[channel.name], *_ = [encoder.space(signal, channel.rate, given) for encoder in encoders]
        fingerprints[channel.name] = hashlib.sha256(signal.data).hexdigest()[:16]
    return spaces, fingerprints


def in_full(encoder: EncoderConfig, spaces: list[Space], has_rate: bool) -> EncoderConfig:
    """With the default ranges written down that are the same for every channel, and in Hz if they are frequencies."""
    common = {name: entry for name, entry in spaces[0].entries.items() if all(s.entries[name] == entry for s in spaces)}
    return EncoderConfig(
        name=encoder.name, **{n: setting_data(e) for n, e in common.items() if has_rate or n != "cutoff"}
    )
