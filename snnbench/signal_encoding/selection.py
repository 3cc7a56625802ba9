"""Chooses the encoder and the parameters of one channel, or of all that share them."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from snnbench.config.base import Experiment, MethodConfig, OptimizerConfig, one_of
from snnbench.data.signals import artefacts
from snnbench.data.signals.channel import Channel
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Encoder
from snnbench.errors import InputError
from snnbench.metrics import quiet_snr, signal_metrics
from snnbench.runner.plan import Outcome, seed_for
from snnbench.signal_encoding.fit import Fit, SearchEffort, fit
from snnbench.signal_encoding.scorer import Fidelity, Goal
from snnbench.signal_encoding.task import Objective, described
from snnbench.space import Array, Range, Values, settle

DEFAULT_AFR = 1 / 3
# What `auto` tries. The others win on none of the signals in docs/performance.md.
PROMISING = ("lsq", "sf")
PROMISING_CAUSAL = ("sf", "lif", "mhsa", "pwm")


class EncoderChoice(MethodConfig):
    name: Annotated[str, one_of("encoder", ["auto"], ENCODERS)] = "auto"

    def encoders(self, causal: bool) -> list[Encoder]:
        """For `auto`, the promising encoders that have the given parameters."""
        if self.name != "auto":
            if causal and not ENCODERS[self.name].delay:
                raise InputError(f"{self.name} is not causal. Choose another encoder, or drop --causal.")
            return [ENCODERS[self.name]]
        promising = [ENCODERS[name] for name in (PROMISING_CAUSAL if causal else PROMISING)]
        others = [ENCODERS["bsa"], *(encoder for encoder in ENCODERS.values() if encoder.delay or not causal)]
        able = [e for e in (*promising, *others) if set(self.given) <= {parameter.name for parameter in e.parameters}]
        if not able:
            settle([parameter for encoder in others for parameter in encoder.parameters], self.given)
            raise InputError(f"no encoder has all of {', '.join(self.given)}. Name one with --encoder.")
        return [encoder for encoder in promising if encoder in able] or able[:1]

    def is_tuned(self, causal: bool) -> bool:
        """Whether any parameter is left to search."""
        parameters = [parameter for encoder in self.encoders(causal) for parameter in encoder.parameters]
        return any(isinstance(self.given.get(p.name, p.default), Range | None) for p in parameters)

    @model_validator(mode="after")
    def _settled(self) -> Self:
        settled = settle(self.encoders(causal=False)[0].parameters, self.given)
        return self._keep({name: value for name, value in settled.items() if name in self.given})


class TuningSettings(Experiment):
    """What `encode` and `compare` share."""

    objective: Objective = Field("snr_centered", description="the signal metric to optimise")
    causal: bool = Field(False, description="only encoders that can run on a live signal")
    clip_artefacts: bool = Field(False, description="clip up to three short, huge stretches before encoding")
    optimizer: OptimizerConfig | None = Field(None, description="by default cmaes for lsq, and lshade for the others")
    evaluations: int | None = Field(
        None, ge=1, le=10**8, description="for each encoder and channel; by default as needed"
    )

    @property
    def effort(self) -> SearchEffort:
        return SearchEffort(self.optimizer, self.evaluations)

    def to_encode(self, signal: Array) -> Array:
        return artefacts.clipped(signal) if self.clip_artefacts else signal


@dataclass(frozen=True, eq=False)
class Selection:
    channels: list[Channel]
    choice: EncoderChoice
    goal: Goal
    tuning: TuningSettings

    @property
    def seed(self) -> int | None:
        """Of the search, if there is one. Every encoder and budget meets the same."""
        if not self.choice.is_tuned(self.tuning.causal):
            return None
        return seed_for(self.tuning.seed, *(channel.name for channel in self.channels))

    @cached_property
    def fits(self) -> list[Fit]:
        """Each encoder's best, the winner first."""
        signals = [self.tuning.to_encode(channel.samples()) for channel in self.channels]
        rate, given, effort = self.channels[0].rate, self.choice.given, self.tuning.effort
        encoders = self.choice.encoders(self.tuning.causal)
        fits = [fit(encoder, signals, rate, given, self.goal, effort, self.seed or 0) for encoder in encoders]
        order = self.goal.ranking(Fidelity(*np.concatenate([one.reading for one in fits], axis=1)))
        return [fits[index] for index in order]

    def outcome(self, channel: Channel, keep_spikes: bool) -> Outcome:
        best = self.fits[0]
        outcome = encode_channel(channel, best.encoder, best.values, self.goal, self.tuning, keep_spikes)
        tried = {one.encoder.name: [float(one.reading.snr[0]), float(one.reading.afr[0])] for one in self.fits}
        return replace(
            outcome,
            evaluations=sum(one.evaluations for one in self.fits),
            trace=best.trace,
            details=outcome.details | {"at_edge": best.at_edge, "tried": tried},
        )


def encode_channel(
    channel: Channel, encoder: Encoder, values: Values, goal: Goal, tuning: TuningSettings, keep_spikes: bool
) -> Outcome:
    """The figures are those of the signal as given, even where it is clipped before encoding."""
    signal = channel.samples()
    encoded = tuning.to_encode(signal)
    train = encoder.encode(encoded, channel.rate or 1.0, values)
    outcome, rebuilt = described(channel, signal, encoder, train, goal.metric, keep_spikes)
    metrics = outcome.metrics | {"snr_quiet": quiet_snr(signal, rebuilt)}
    details = outcome.details | {"goal": asdict(goal)}
    if tuning.clip_artefacts:
        metrics["clipped"] = int(np.count_nonzero(encoded != signal))
    if metrics.get("clipped"):
        stretches = artefacts.find(signal)
        calm = artefacts.outside(len(signal), stretches)
        snr = signal_metrics(signal[calm], rebuilt[calm], 0)["snr_centered"]
        details["artefacts"] = {"samples": stretches, "snr_elsewhere": snr}
    parameters = {parameter.name: values[parameter.name] for parameter in encoder.parameters}
    return replace(outcome, metrics=metrics, parameters={"encoder": encoder.name, **parameters}, details=details)
