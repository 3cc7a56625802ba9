"""Tunes an optimiser's own settings with an outer optimiser, on problems and seeds that its runs never see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from snnbench.config.base import OptimizerConfig, Section, Several, setting_data
from snnbench.experiments.functions import FunctionConfig, FunctionTask
from snnbench.optimizers.loop import Problem
from snnbench.runner.plan import seed_for
from snnbench.signal_encoding.sources import SignalSource
from snnbench.signal_encoding.task import Task, search
from snnbench.space import Array, Space, Values, settle


class TunableOptimizer(OptimizerConfig):
    may_be_tuned: ClassVar[bool] = True

    @property
    def space(self) -> Space:
        return Space(settle(self.optimizer.parameters, self.given))

    def at(self, values: Values) -> OptimizerConfig:
        return OptimizerConfig.model_validate({"name": self.name, **{n: setting_data(v) for n, v in values.items()}})


class SelfTuningConfig(Section):
    signals: Several[SignalSource] | None = Field(
        None, min_length=1, description="to tune on; none of the experiment's own"
    )
    functions: Several[FunctionConfig] | None = Field(None, min_length=1, description="in place of signals")
    optimizer: OptimizerConfig = Field(OptimizerConfig(name="cmaes"), description="the outer one")
    evaluations: int = Field(60, ge=1, le=10**6, description="settings to try")
    runs: int = Field(2, ge=1, le=1000, description="seeds for each setting and problem")


@dataclass(frozen=True, eq=False)
class SelfTuning:
    inner: TunableOptimizer
    evaluations: int  # of each inner run
    tasks: list[Task | FunctionTask]
    config: SelfTuningConfig
    seed: int

    @cached_property
    def best(self) -> Values:
        """Every setting meets the same seeds, so that luck does not choose between them."""
        problems = [task.problem(task.measure) for task in map(replace, self.tasks)]
        trials = [
            (problem, seed_for(self.seed, "self-tuning", index, run))
            for index, problem in enumerate(problems)
            for run in range(self.config.runs)
        ]
        space = self.inner.space

        def mean_score(values: Values) -> float:
            found = [search(problem, self.inner.at(values), self.evaluations, seed) for problem, seed in trials]
            scores = np.array([optimum.score if optimum.feasible else np.nan for optimum in found])
            # A test function's cost spans many orders of magnitude.
            return float(
                np.mean(np.log10(scores.clip(min=1e-12)) if isinstance(self.tasks[0], FunctionTask) else scores)
            )

        def evaluate(points: Array) -> tuple[Array, float]:
            return np.array([mean_score(values) for values in space.each(points)]), 0.0

        outer = Problem(space, evaluate, problems[0].maximize)
        return search(
            outer, self.config.optimizer, self.config.evaluations, seed_for(self.seed, "self-tuning")
        ).parameters
