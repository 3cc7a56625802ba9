"""Test functions as problems for the optimisers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from snnbench.config.base import Section, one_of
from snnbench.optimizers import loop
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.runner.plan import Outcome
from snnbench.signal_encoding.scorer import Fidelity
from snnbench.space import Array, Space


class FunctionConfig(Section):
    name: Annotated[str, one_of("function", FUNCTIONS)] = Field(description=", ".join(FUNCTIONS))
    dimensions: int = Field(30, ge=1, le=10_000, description="variables")
    shifted: bool = Field(False, description="move the optimum off the origin")
    target: float | None = Field(None, description="the value that counts as solved; by default the paper's")

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        return {"name": text.casefold().removesuffix("-shifted"), "shifted": text.casefold().endswith("-shifted")}

    @property
    def problem_name(self) -> str:
        return self.name + "-shifted" * self.shifted + (f"-{self.dimensions}d" if self.dimensions != 30 else "")


@dataclass(frozen=True)
class FunctionTask:
    """Offers what a signal's `Task` does."""

    config: FunctionConfig
    space: Space

    def measure(self, points: Array) -> Fidelity:
        function, nothing = FUNCTIONS[self.config.name], np.zeros(len(points))
        return Fidelity(
            function.cost(points - self.config.shifted * function.shift(self.config.dimensions)), nothing, nothing
        )

    def problem(self, measure: Callable[[Array], Fidelity]) -> loop.Problem:
        return loop.Problem(self.space, lambda points: (measure(points).score, 0.0))

    def outcome(self, optimum: loop.Optimum) -> Outcome:
        target = FUNCTIONS[self.config.name].target if self.config.target is None else self.config.target
        reached = next((spent for spent, score in optimum.trace if score <= target), math.nan)
        metrics = {"evaluations_to_target": reached}
        return Outcome(
            optimum.score, optimum.evaluations, metrics, optimum.parameters, optimum.trace, {"target": target}
        )
