"""`optimize`: optimisers x problems x seeded runs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from snnbench.errors import InputError
from snnbench.experiments.config import MOST_RUNS, Experiment, OptimizerConfig, Several, distinct
from snnbench.experiments.sources import SignalSource, open_signals
from snnbench.experiments.tuning import EncoderConfig, Objective, Task, search, survey
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import Results


class Config(Experiment):
    signals: Several[SignalSource] = Field(min_length=1, description="recordings or synthetic signals")
    encoder: EncoderConfig = Field(EncoderConfig(), description="a number fixes a parameter; a range searches it")
    objective: Objective = Field("snr_centered", description="the signal metric to optimise")
    max_afr: float | None = Field(None, gt=0, description="most spikes a sample; by default no limit")
    optimizers: Several[OptimizerConfig] = Field(
        [OptimizerConfig(name=name) for name in ("de", "ga", "pso")], min_length=1, description="the methods to compare"
    )
    evaluations: int = Field(10_050, ge=1, le=10**10, description="each run's exact budget")
    runs: int = Field(10, ge=1, le=MOST_RUNS, description="seeded runs of each optimiser on each problem")

    @model_validator(mode="after")
    def _distinct_methods(self) -> Self:
        distinct("optimiser", (optimizer.method for optimizer in self.optimizers), "Give each a label.")
        return self


def tune(task: Task, optimizer: OptimizerConfig, evaluations: int, seed: int) -> Outcome:
    signal = task.channel.samples()
    return task.outcome(signal, search(task.problem(task.measure(signal)), optimizer, evaluations, seed))[0]


def plan(config: Config, command: str = "optimize", work: Callable[..., Outcome] = tune) -> Plan:
    signals = open_signals(config.signals)
    spaces, fingerprints, encoder = survey(signals, config.encoder)
    if len(spaces) * len(config.optimizers) * config.runs > MOST_RUNS:
        raise InputError(f"this makes more than {MOST_RUNS:,} runs, the limit. Split the experiment.")
    runs = []
    for channel in signals.channels:
        task = Task(channel, encoder.encoder, spaces[channel.name], config.objective, config.max_afr)
        for optimizer in config.optimizers:
            if optimizer.optimizer.own_budget:
                optimizer.optimizer.own_budget(task.space)  # refuses a grid past the limit
            one = partial(work, task, optimizer, config.evaluations)
            runs += [Run(Key(channel.name, optimizer.method, run), one) for run in range(config.runs)]
    return config.model_copy(update={"encoder": encoder}).to_plan(
        command,
        runs,
        {"optimizers", "runs"},
        config.objective,
        config.objective not in LOWER_IS_BETTER,
        methods={optimizer.method: optimizer.model_dump() for optimizer in config.optimizers},
        problems=fingerprints,
        inputs=signals.inputs,
    )


def finish(results: Results) -> list[Path]:
    return []
