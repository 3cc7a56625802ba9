"""Test functions as tasks for the optimisers."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from snnbench.config.base import Section, one_of
from snnbench.experiments.task import Measure, Measured
from snnbench.files import Data
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.optimizers.loop import Optimum
from snnbench.runner.plan import Details, Outcome
from snnbench.space import Space


class FunctionConfig(Section):
    name: Annotated[str, one_of("function", FUNCTIONS)] = Field(description=", ".join(FUNCTIONS))
    dimensions: int = Field(30, ge=1, le=10_000, description="variables")
    shifted: bool = Field(False, description="move the optimum off the origin")
    target: float | None = Field(None, description="the value that counts as solved; by default the paper's")

    @classmethod
    def from_text(cls, text: str) -> Data:
        return {"name": text.casefold().removesuffix("-shifted"), "shifted": text.casefold().endswith("-shifted")}

    @property
    def problem_name(self) -> str:
        shift = "-shifted" if self.shifted else ""
        size = "" if self.dimensions == 30 else f"-{self.dimensions}d"
        return self.name + shift + size


class FunctionDetails(Details):
    target: float


@dataclass(frozen=True)
class FunctionTask:
    config: FunctionConfig
    space: Space
    maximize: bool = False

    def measure(self) -> Measure:
        function = FUNCTIONS[self.config.name]
        optimum = function.shift(self.config.dimensions) if self.config.shifted else 0
        return lambda points: Measured(function.cost(points - optimum))

    def outcome(self, optimum: Optimum) -> Outcome:
        target = FUNCTIONS[self.config.name].target if self.config.target is None else self.config.target
        reached = next((spent for spent, score in optimum.trace if score <= target), math.nan)
        metrics, details = {"evaluations_to_target": reached}, FunctionDetails(target=target)
        return Outcome(optimum.score, optimum.evaluations, metrics, optimum.parameters, optimum.trace, details)

    def comparable(self, score: float) -> float:
        """A test function's cost spans many orders of magnitude."""
        return float(np.log10(max(score, 1e-12)))
