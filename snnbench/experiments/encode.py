"""`encode`: each channel to spikes, with the parameters that were not given tuned for it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from snnbench.data import excerpts
from snnbench.data.signals import Channel
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Encoder, Train
from snnbench.errors import InputError, RunError, located
from snnbench.experiments.config import ConfigPath, Experiment, Method, OptimizerConfig, Several, one_of
from snnbench.experiments.fitting import Effort, Fit, fit
from snnbench.experiments.meter import Goal, Reading
from snnbench.experiments.sources import Signals, SignalSource, open_signals
from snnbench.experiments.spikes import EncodedChannel, Encoding
from snnbench.experiments.tuning import Objective, described, survey
from snnbench.files import file_name
from snnbench.metrics import signal_metrics
from snnbench.runner.plan import Key, Outcome, Plan, Run, seed_for
from snnbench.runner.results import Results
from snnbench.space import Array, Range, Values, settle

DEFAULT_AFR = 1 / 3
# What `auto` tries. The others win on none of the signals in docs/performance.md.
PROMISING = ("lsq", "sf")
PROMISING_CAUSAL = ("sf", "lif", "mhsa", "pwm")


class EncoderChoice(Method):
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

    @model_validator(mode="after")
    def _settled(self) -> Self:
        settled = settle(self.encoders(causal=False)[0].parameters, self.given)
        return self._keep({name: value for name, value in settled.items() if name in self.given})


class Tuning(Experiment):
    """What `encode` and `compare` share."""

    objective: Objective = Field("snr_centered", description="the signal metric to optimise")
    causal: bool = Field(False, description="only encoders that can run on a live signal")
    clip_artefacts: bool = Field(True, description="do not spend the spikes on up to three short, huge artefacts")
    optimizer: OptimizerConfig | None = Field(None, description="by default cmaes for lsq, and lshade for the others")
    evaluations: int | None = Field(
        None, ge=1, le=10**8, description="for each encoder and channel; by default as needed"
    )

    @property
    def effort(self) -> Effort:
        return Effort(self.optimizer, self.evaluations)


class Settings(Tuning):
    encoder: EncoderChoice = Field(EncoderChoice(), description="a number fixes a parameter; a range searches it")
    max_afr: float | None = Field(None, gt=0, description="most spikes a sample, wherever a parameter is tuned (1/3)")
    min_snr: float | None = Field(None, description="use the fewest spikes that reach this SNR about the mean, in dB")
    shared: bool = Field(False, description="one encoder and one set of parameters for all channels and files")

    @property
    def goal(self) -> Goal:
        return Goal(self.objective, self.max_afr or (DEFAULT_AFR if self.min_snr is None else None), self.min_snr)


class Config(Settings):
    signals: Several[SignalSource] = Field(min_length=1, description="recordings or synthetic signals")
    parameters_from: ConfigPath | None = Field(
        None, description="an earlier result, whose parameters are used as they are"
    )


@dataclass(frozen=True, eq=False)
class Selection:
    """Chooses the encoder and parameters for some channels: one channel, or all that share them."""

    channels: list[Channel]
    choice: EncoderChoice
    goal: Goal
    tuning: Tuning

    def samples(self, channel: Channel) -> tuple[Array, Array, list[tuple[int, int]]]:
        """The signal, the signal to encode, and the artefacts that part them."""
        signal = channel.samples()
        stretches = excerpts.artefacts(signal) if self.tuning.clip_artefacts and self.tunes else []
        return signal, excerpts.tamed(signal, stretches), stretches

    @property
    def tunes(self) -> bool:
        given, encoders = self.choice.given, self.choice.encoders(self.tuning.causal)
        return any(isinstance(given.get(p.name, p.default), Range | None) for e in encoders for p in e.parameters)

    @cached_property
    def fits(self) -> list[Fit]:
        """Each encoder's best, the winner first."""
        signals, rate = [self.samples(channel)[1] for channel in self.channels], self.channels[0].rate
        seed = seed_for(self.tuning.seed, *(channel.name for channel in self.channels))
        encoders = self.choice.encoders(self.tuning.causal)
        fits = [fit(e, signals, rate, self.choice.given, self.goal, self.tuning.effort, seed) for e in encoders]
        order = self.goal.ranking(Reading(*np.concatenate([one.reading for one in fits], axis=1)))
        return [fits[index] for index in order]

    @property
    def shortfall(self) -> str | None:
        """Why the winner does not meet the goal, if it was tuned and does not."""
        reading, goal = self.fits[0].reading, self.goal
        if not (self.tunes and np.any(goal.judge(reading)[1])):
            return None
        if goal.min_snr is not None and not reading.snr[0] >= goal.min_snr:
            return f"the best SNR found is {reading.snr[0]:.2f} dB, below {goal.min_snr:g}. Lower --min-snr."
        return f"the lowest firing rate found is {reading.afr[0]:.4g}, above {goal.max_afr:.4g}. Raise --max-afr."

    def outcome(self, channel: Channel, keep_spikes: bool) -> Outcome:
        best, (signal, tamed, stretches) = self.fits[0], self.samples(channel)
        train = best.encoder.encode(tamed, channel.rate or 1.0, best.values)
        outcome, rebuilt = described(channel, signal, best.encoder, train, self.goal.metric, keep_spikes)
        details: dict[str, Any] = {"at_edge": best.at_edge, "goal": asdict(self.goal)}
        details["tried"] = {
            one.encoder.name: [float(one.reading.snr[0]), float(one.reading.afr[0])] for one in self.fits
        }
        if stretches:
            calm = excerpts.outside(len(signal), stretches)
            snr = signal_metrics(signal[calm], rebuilt[calm], 0)["snr_centered"]
            details["artefacts"] = {"samples": stretches, "snr_elsewhere": snr}
        return replace(
            outcome,
            evaluations=sum(one.evaluations for one in self.fits),
            parameters={"encoder": best.encoder.name, **best.values},
            trace=best.trace,
            details=outcome.details | details,
        )


def _encode(selection: Selection, index: int, seed: int) -> Outcome:
    if selection.shortfall:
        raise RunError(selection.shortfall)
    return selection.outcome(selection.channels[index], keep_spikes=True)


def _earlier(channel: Channel, encoding: Encoding) -> EncoderChoice:
    """The encoder and parameters of the channel with this name, or of all channels where they are the same."""
    named = [old for old in encoding.channels if channel.name.rpartition("/")[2] == old.name.rpartition("/")[2]]
    named = [old for old in named if old.name == channel.name] or named
    sets: list[Values] = [{"name": old.encoder, **old.parameters} for old in named or encoding.channels]
    if any(other != sets[0] for other in sets):
        raise InputError(
            f"the earlier result has no single set of parameters for '{channel.name}'. Make it with --shared."
        )
    old = (named or encoding.channels)[0]
    if old.rate != channel.rate:
        rates = (f"{rate:g} Hz" if rate else "an unknown rate" for rate in (channel.rate, old.rate))
        raise InputError(
            "'{}' is sampled at {}, but the parameters are for {}. Check --rate.".format(channel.name, *rates)
        )
    return EncoderChoice.model_validate(sets[0])


def plan_channels(settings: Settings, signals: Signals, earlier: Encoding | None = None) -> Plan:
    channels, choice = signals.channels, settings.encoder
    if earlier and (choice != EncoderChoice() or settings.shared or settings.min_snr is not None):
        raise InputError("earlier parameters are used as they are, so drop --encoder, --param, --shared and --min-snr.")
    if settings.shared and len({channel.rate for channel in channels}) > 1:
        raise InputError("channels at different rates cannot share parameters. Choose some with --channel.")
    fingerprints = survey(signals, choice.encoders(settings.causal), choice.given)[1]
    runs = []
    for group in [channels] if settings.shared else [[channel] for channel in channels]:
        with located(signals.places[group[0].name]):
            selection = Selection(group, _earlier(group[0], earlier) if earlier else choice, settings.goal, settings)
            selection.choice.encoders(settings.causal)
        runs += [
            Run(Key(c.name, choice.name, 0), partial(_encode, selection, i), selection) for i, c in enumerate(group)
        ]
    goal, facts = settings.goal, {"methods": {choice.name: {}}, "problems": fingerprints, "inputs": signals.inputs}
    return settings.model_copy(update={"max_afr": goal.max_afr}).to_plan(
        "encode", runs, set(), goal.metric, goal.maximize, **facts
    )


def plan(config: Config) -> Plan:
    signals, path = open_signals(config.signals), config.parameters_from
    if path is None:
        return plan_channels(config, signals)
    path = path / "spikes.npz" if path.is_dir() else path
    earlier = Encoding.load(path)
    return plan_channels(config, replace(signals, inputs=signals.inputs | {"parameters_from": path}), earlier)


def encoded(name: str, outcome: Outcome) -> EncodedChannel:
    train = Train(outcome.arrays["sample"], outcome.arrays["polarity"], outcome.details["decoder"])
    facts = {fact: outcome.details[fact] for fact in ("encoder", "length", "rate", "unit", "start")}
    return EncodedChannel(name, train=train, metrics=outcome.metrics, **facts)


def finish(results: Results, folder: Path) -> None:
    """A sweep gets one file for each variant."""
    for number, (method, records) in enumerate(results.by_method.items(), 1):
        name = "spikes.npz" if len(results.by_method) == 1 else f"spikes-{number}-{file_name(method)}.npz"
        Encoding(tuple(encoded(record.key.problem, record.outcome) for record in records)).save(folder / name)
