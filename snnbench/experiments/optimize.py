"""`optimize`: optimisers x problems x seeded runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from snnbench.errors import InputError
from snnbench.experiments.config import MOST_RUNS, Experiment, OptimizerConfig, Several, distinct
from snnbench.experiments.functions import FunctionConfig, FunctionTask
from snnbench.experiments.meter import Goal
from snnbench.experiments.sources import SignalSource, open_signals
from snnbench.experiments.tuning import EncoderConfig, Objective, Task, in_full, search, survey
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import Results

AnyTask = Task | FunctionTask


class Config(Experiment):
    signals: Several[SignalSource] | None = Field(None, min_length=1, description="recordings or synthetic signals")
    functions: Several[FunctionConfig] | None = Field(
        None, min_length=1, description="test functions, in place of signals: [{name: sphere, dimensions: 30}]"
    )
    encoder: EncoderConfig | None = Field(None, description="a number fixes a parameter; a range searches it (bsa)")
    objective: Objective | None = Field(None, description="the signal metric to optimise (snr_centered)")
    max_afr: float | None = Field(None, gt=0, description="most spikes a sample; by default no limit")
    min_snr: float | None = Field(None, description="seek the fewest spikes that reach this SNR about the mean, in dB")
    optimizers: Several[OptimizerConfig] = Field(
        [OptimizerConfig(name=name) for name in ("de", "ga", "pso")], min_length=1, description="the methods to compare"
    )
    evaluations: int = Field(10_050, ge=1, le=10**10, description="each run's exact budget")
    runs: int = Field(10, ge=1, le=MOST_RUNS, description="seeded runs of each optimiser on each problem")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        distinct("optimiser", (optimizer.method for optimizer in self.optimizers), "Give each a label.")
        distinct("function", (function.problem_name for function in self.functions or ()), "List it once.")
        if (self.signals is None) == (self.functions is None):
            raise InputError("a config needs either signals or functions.")
        if self.functions and (self.encoder or self.objective or self.max_afr or self.min_snr is not None):
            raise InputError(
                "encoder, objective, max_afr and min_snr belong to signals. Remove them, or the functions."
            )
        return self


def tune(task: AnyTask, optimizer: OptimizerConfig, evaluations: int, seed: int) -> Outcome:
    task = replace(task)  # a copy, so that the plan does not keep the signal in memory
    return task.outcome(search(task.problem(task.measure), optimizer, evaluations, seed))


def plan(config: Config, command: str = "optimize", work: Callable[..., Outcome] = tune) -> Plan:
    tasks: dict[str, AnyTask]
    if config.signals:
        signals = open_signals(config.signals)
        encoder, goal = (
            config.encoder or EncoderConfig(),
            Goal(config.objective or Goal.objective, config.max_afr, config.min_snr),
        )
        spaces, fingerprints = survey(signals, [encoder.encoder], encoder.given)
        encoder = in_full(encoder, list(spaces.values()), all(channel.rate for channel in signals.channels))
        metric, inputs = goal.metric, signals.inputs
        config = config.model_copy(update={"encoder": encoder, "objective": goal.objective})
        tasks = {
            channel.name: Task(channel, encoder.encoder, spaces[channel.name], goal) for channel in signals.channels
        }
    else:
        tasks = {f.problem_name: FunctionTask(f, FUNCTIONS[f.name].space(f.dimensions)) for f in config.functions or ()}
        metric, inputs, fingerprints = "cost", {}, {name: name for name in tasks}
    if len(tasks) * len(config.optimizers) * config.runs > MOST_RUNS:
        raise InputError(f"this makes more than {MOST_RUNS:,} runs, the limit. Split the experiment.")
    runs = []
    for name, task in tasks.items():
        for optimizer in config.optimizers:
            optimizer.optimizer.own_budget(task.space, optimizer.settings)  # refuses a grid past the limit
            one = partial(work, task, optimizer, config.evaluations)
            runs += [Run(Key(name, optimizer.method, run), one) for run in range(config.runs)]
    methods = {optimizer.method: optimizer.model_dump() for optimizer in config.optimizers}
    facts = {"methods": methods, "problems": fingerprints, "inputs": inputs}
    return config.to_plan(command, runs, {"optimizers", "runs"}, metric, metric not in LOWER_IS_BETTER, **facts)


def finish(results: Results) -> list[Path]:
    return []
