"""`encode`: each channel to spikes, with the parameters that were not given tuned for it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field

from snnbench.encoders.base import Train
from snnbench.experiments.config import Experiment, OptimizerConfig, Several
from snnbench.experiments.sources import Signals, SignalSource, open_signals
from snnbench.experiments.spikes import EncodedChannel, Encoding
from snnbench.experiments.tuning import EncoderConfig, Objective, Task, search, survey
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import Results


class Settings(Experiment):
    encoder: EncoderConfig = Field(EncoderConfig(), description="a number fixes a parameter; a range searches it")
    objective: Objective = Field("snr_centered", description="the signal metric to optimise")
    max_afr: float = Field(1 / 3, gt=0, description="most spikes a sample, wherever a parameter is tuned")
    optimizer: OptimizerConfig = Field(OptimizerConfig(name="de", population=32), description="tunes each channel")
    evaluations: int = Field(3200, ge=1, le=10**10, description="the budget for each channel")


class Config(Settings):
    signals: Several[SignalSource] = Field(min_length=1, description="recordings or synthetic signals")


def encode_channel(task: Task, settings: Settings, seed: int) -> Outcome:
    task = replace(task)  # a copy, so that the plan does not keep the signal in memory
    return task.outcome(search(task.problem(task.measure), settings.optimizer, settings.evaluations, seed), True)


def plan_channels(settings: Settings, signals: Signals) -> Plan:
    spaces, fingerprints, encoder = survey(signals, settings.encoder)
    runs = []
    for channel in signals.channels:
        space = spaces[channel.name]
        task = Task(channel, encoder.encoder, space, settings.objective, settings.max_afr if space.ranges else None)
        runs.append(Run(Key(channel.name, encoder.name, 0), partial(encode_channel, task, settings)))
    return settings.model_copy(update={"encoder": encoder}).to_plan(
        "encode",
        runs,
        set(),
        settings.objective,
        settings.objective not in LOWER_IS_BETTER,
        methods={encoder.name: {}},
        problems=fingerprints,
        inputs=signals.inputs,
    )


def plan(config: Config) -> Plan:
    return plan_channels(config, open_signals(config.signals))


def encoded(name: str, outcome: Outcome) -> EncodedChannel:
    train = Train(outcome.arrays["sample"], outcome.arrays["polarity"], outcome.details["decoder"])
    facts = {fact: outcome.details[fact] for fact in ("encoder", "length", "rate", "unit", "start")}
    return EncodedChannel(name, train=train, metrics=outcome.metrics, **facts)


def finish(results: Results) -> list[Path]:
    path = results.folder / "spikes.npz"
    Encoding(tuple(encoded(record.key.problem, record.outcome) for record in results.records)).save(path)
    return [path]
