"""`optimize`: optimisers x problems x seeded runs."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from snnbench.config.base import MOST_RUNS, Experiment, OptimizerConfig, Several, distinct
from snnbench.errors import InputError
from snnbench.experiments.functions import FunctionConfig, FunctionTask
from snnbench.experiments.self_tuning import SelfTuning, SelfTuningConfig, TunableOptimizer
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import Results
from snnbench.signal_encoding.scorer import Goal
from snnbench.signal_encoding.sources import SignalSource, open_signals
from snnbench.signal_encoding.task import EncoderConfig, Objective, Task, in_full, search, survey

AnyTask = Task | FunctionTask


class OptimizeConfig(Experiment):
    signals: Several[SignalSource] | None = Field(None, min_length=1, description="recordings or synthetic signals")
    functions: Several[FunctionConfig] | None = Field(
        None, min_length=1, description="test functions, in place of signals: [{name: sphere, dimensions: 30}]"
    )
    encoder: EncoderConfig | None = Field(None, description="a number fixes a parameter; a range searches it (bsa)")
    objective: Objective | None = Field(None, description="the signal metric to optimise (snr_centered)")
    max_afr: float | None = Field(None, gt=0, description="most spikes a sample; by default no limit")
    min_snr: float | None = Field(None, description="seek the fewest spikes that reach this SNR about the mean, in dB")
    optimizers: Several[TunableOptimizer] = Field(
        [TunableOptimizer(name=name) for name in ("de", "ga", "pso")],
        min_length=1,
        description="the methods to compare",
    )
    self_tuning: SelfTuningConfig | None = Field(
        None, description="where an optimiser's settings that are ranges get tuned"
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


def _self_tuned(tuning: SelfTuning, task: AnyTask, seed: int) -> Outcome:
    outcome = tune(task, tuning.inner.at(tuning.best), tuning.evaluations, seed)
    chosen = {f"optimizer.{name}": tuning.best[name] for name in tuning.inner.space.ranges}
    return replace(outcome, parameters=outcome.parameters | chosen)


@dataclass(frozen=True)
class _Problems:
    tasks: dict[str, AnyTask]
    fingerprints: dict[str, str]
    inputs: dict[str, Path]


def _problems(source: OptimizeConfig | SelfTuningConfig, encoder: EncoderConfig, goal: Goal) -> _Problems:
    if not source.signals:
        tasks: dict[str, AnyTask] = {
            f.problem_name: FunctionTask(f, FUNCTIONS[f.name].space(f.dimensions)) for f in source.functions or ()
        }
        return _Problems(tasks, {name: name for name in tasks}, {})
    signals = open_signals(source.signals)
    spaces, fingerprints = survey(signals, [encoder.encoder], encoder.given)
    return _Problems(
        {c.name: Task(c, encoder.encoder, spaces[c.name], goal) for c in signals.channels}, fingerprints, signals.inputs
    )


def _lessons(config: OptimizeConfig, problems: _Problems, encoder: EncoderConfig, goal: Goal) -> _Problems:
    """The problems that an optimiser's settings are tuned on."""
    own = config.self_tuning
    if own is None or not (own.signals if config.signals else own.functions) or (own.signals and own.functions):
        kind = "signals" if config.signals else "functions"
        raise InputError(f"an optimiser's setting is a range, so give other {kind} to tune it on: self_tuning.{kind}.")
    lessons = _problems(own, encoder, goal)
    if seen := [name for name, mark in lessons.fingerprints.items() if mark in problems.fingerprints.values()]:
        raise InputError(
            f"{seen[0]} is both tuned on and judged on, which would flatter the result. Keep it to one side."
        )
    return lessons


def plan(config: OptimizeConfig, command: str = "optimize", work: Callable[..., Outcome] = tune) -> Plan:
    encoder, goal = (
        config.encoder or EncoderConfig(),
        Goal(config.objective or Goal.objective, config.max_afr, config.min_snr),
    )
    problems = _problems(config, encoder, goal)
    if len(problems.tasks) * len(config.optimizers) * config.runs > MOST_RUNS:
        raise InputError(f"this makes more than {MOST_RUNS:,} runs, the limit. Split the experiment.")
    tunable = [optimizer for optimizer in config.optimizers if optimizer.space.ranges]
    lessons = _lessons(config, problems, encoder, goal) if tunable else _Problems({}, {}, {})

    runs = []
    for (name, task), optimizer in itertools.product(problems.tasks.items(), config.optimizers):
        if optimizer not in tunable:
            optimizer.optimizer.own_budget(task.space, optimizer.settings)  # refuses a grid past the limit
            one = partial(work, task, optimizer, config.evaluations)
            runs += [Run(Key(name, optimizer.method, run), one) for run in range(config.runs)]
    for optimizer in tunable:  # each is tuned once, for all its runs, which so start first
        tuning = SelfTuning(
            optimizer,
            config.evaluations,
            list(lessons.tasks.values()),
            config.self_tuning or SelfTuningConfig(),
            config.seed,
        )
        pairs = itertools.product(problems.tasks.items(), range(config.runs))
        runs[:0] = [
            Run(Key(name, optimizer.method, run), partial(_self_tuned, tuning, task), tuning)
            for (name, task), run in pairs
        ]

    if signals := [task for task in (*problems.tasks.values(), *lessons.tasks.values()) if isinstance(task, Task)]:
        encoder = in_full(encoder, [task.space for task in signals], all(task.channel.rate for task in signals))
        config = config.model_copy(update={"encoder": encoder, "objective": goal.objective})
    metric = goal.metric if signals else "cost"
    methods = {optimizer.method: optimizer.model_dump() for optimizer in config.optimizers}
    inputs = problems.inputs | {f"self_tuning: {name}": path for name, path in lessons.inputs.items()}
    unaffected = {optimizer.method: {"self_tuning"} for optimizer in config.optimizers if optimizer not in tunable}
    for optimizer in config.optimizers:
        if optimizer.name == "grid":
            unaffected[optimizer.method] |= {"evaluations", "seed"}
    facts = {"methods": methods, "problems": problems.fingerprints, "inputs": inputs, "unaffected": unaffected}
    return config.to_plan(command, runs, {"optimizers", "runs"}, metric, metric not in LOWER_IS_BETTER, **facts)


def to_match_grid(results: Results) -> dict[str, list[float]]:
    """Where the grid is among the methods: the evaluations after which each other run was as good, or infinity."""
    found: dict[str, list[float]] = {}
    sign = 1 if results.maximize else -1
    for methods in results.groups.values():
        grids = [method for method in methods if method.split()[0] == "grid"]
        for record in (record for method in methods if grids and method not in grids for record in methods[method]):
            mark = sign * methods[grids[0]][0].outcome.trace[-1][1]
            spent = next((spent for spent, score in record.outcome.trace if sign * score >= mark), math.inf)
            found.setdefault(record.key.method, []).append(spent)
    return found


def finish(results: Results, folder: Path) -> None:
    pass


Config = OptimizeConfig
