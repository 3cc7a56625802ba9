"""Functions as tasks for the optimisers: our test functions, the BBOB suite, and the user's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from snnbench.config.base import Section, validate
from snnbench.config.methods import RangeConfig
from snnbench.errors import InputError, RunError, located, lookup, require
from snnbench.experiments.task import Measure, Measured
from snnbench.experiments.user_function import Call, UserFunction
from snnbench.files import Data
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.optimizers.loop import Optimum
from snnbench.runner.plan import Details, Outcome
from snnbench.space import Array, Range, Space, Value

BBOB = "bbob"
BBOB_FUNCTIONS = 24
BBOB_PRECISION = 1e-8  # at which a BBOB function counts as solved, so that all such runs tie
NAMES = [*FUNCTIONS, BBOB]
Costs = Callable[[Array], Array]  # of points (candidates, ranges)


class Variable(RangeConfig):
    integer: bool = Field(False, description="take whole numbers only")


class FunctionConfig(Section):
    name: str | None = Field(None, description=f"{', '.join(NAMES)}; with call, any name for the results")
    dimensions: int = Field(30, ge=1, le=10_000, description="variables")
    shifted: bool = Field(False, description="move the optimum off the origin")
    instance: int = Field(1, ge=1, le=10**6, description="of bbob: which shift and rotation")
    call: Call | None = Field(None, description="your own function, as mine.py:cost")
    space: dict[str, Variable | int | float | str] | None = Field(
        None, description="its parameters: ranges, or fixed values"
    )
    maximize: bool = Field(False, description="a higher value of it is better")
    target: float | None = Field(
        None, description="the value that counts as solved; by default the function's usual one"
    )

    @classmethod
    def from_text(cls, text: str) -> Data:
        return {"name": text.casefold().removesuffix("-shifted"), "shifted": text.casefold().endswith("-shifted")}

    @field_validator("space", mode="before")
    @classmethod
    def _ranges(cls, space: object) -> object:
        """A fault in a range is named as that, not as a misfit of every type that a parameter may have."""
        if not isinstance(space, dict):
            return space
        checked = {}
        for name, entry in space.items():
            if isinstance(entry, list):
                raise InputError(f"{name} takes a value, or a range such as {{min: 1, max: 5}}, not {entry}.")
            with located(name):
                checked[name] = validate(Variable, entry) if isinstance(entry, dict) else entry
        return checked

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.call:
            kind, foreign = "call", self.changed("dimensions", "shifted", "instance")
            if not self.own_space.ranges:
                raise InputError("call needs a space with a range to search, such as {x: {min: -5, max: 5}}.")
        elif self.name is None:
            raise InputError("a function needs a name, or a call such as mine.py:cost.")
        else:
            kind = lookup("function", self.name, {name: name for name in NAMES})
            foreign = self.changed("space", "maximize", "shifted" if kind == BBOB else "instance")
            object.__setattr__(self, "name", kind)
        if foreign:
            raise InputError(f"{foreign[0]} does not go with {kind}. Remove it.")
        if kind == BBOB and not 2 <= self.dimensions <= 640:
            raise InputError("bbob takes 2 to 640 dimensions.")
        return self

    @property
    def own_space(self) -> Space:
        entries: dict[str, Value | Range] = {}
        for name, entry in (self.space or {}).items():
            entries[name] = Range(**entry.model_dump()) if isinstance(entry, Variable) else entry
            if isinstance(entry, Variable) and entry.integer and (entry.min % 1 or entry.max % 1):
                raise InputError(f"space.{name} takes whole numbers, so its min and max must be whole.")
        return Space(entries)

    @property
    def problem_name(self) -> str:
        if self.call:
            return self.name or self.call.function
        shift = "-shifted" if self.shifted else "" if self.instance == 1 else f"-i{self.instance}"
        size = "" if self.dimensions == 30 else f"-{self.dimensions}d"
        return f"{self.name}{shift}{size}"


class FunctionDetails(Details):
    target: float | None = None
    is_own: bool = False  # the user's function. Any other has a lowest cost of 0


@dataclass(frozen=True)
class FunctionTask:
    load: Callable[[], Costs]
    space: Space
    fingerprint: str
    details: FunctionDetails
    maximize: bool = False
    files: dict[str, Path] = field(default_factory=dict)

    def measure(self) -> Measure:
        costs = self.load()
        return lambda points: Measured(costs(points))

    def outcome(self, optimum: Optimum) -> Outcome:
        if not math.isfinite(optimum.score):
            raise RunError(f"the best of its {optimum.evaluations} values is {optimum.score}.")
        target, sign = self.details.target, -1 if self.maximize else 1
        reaching = (spent for spent, score in optimum.trace if target is not None and sign * score <= sign * target)
        metrics = {} if target is None else {"evaluations_to_target": next(reaching, math.nan)}
        return Outcome(optimum.score, optimum.evaluations, metrics, optimum.parameters, optimum.trace, self.details)

    def comparable(self, score: float) -> float:
        """A test function's cost spans many orders of magnitude."""
        return score if self.details.is_own else float(np.log10(max(score, 1e-12)))


def _built_in(name: str, optimum: Array | float) -> Costs:
    return lambda points: FUNCTIONS[name].cost(points - optimum)


def _bbob(number: int, instance: int, dimensions: int) -> Costs:
    """The distance from the best value."""
    import ioh

    problem = ioh.get_problem(number, instance, dimensions, ioh.ProblemClass.BBOB)
    return lambda points: np.maximum(np.array(problem(points.tolist())) - problem.optimum.y, BBOB_PRECISION)


def tasks_of(config: FunctionConfig) -> dict[str, FunctionTask]:
    """By their problems' names."""
    name, size = config.problem_name, config.dimensions
    if config.call:
        function, space = UserFunction.read(config.call), config.own_space
        details = FunctionDetails(target=config.target, is_own=True)
        load = partial(function.on, space)
        return {name: FunctionTask(load, space, function.fingerprint, details, config.maximize, function.files)}
    if config.name == BBOB:
        require("ioh", "bbob", "The BBOB suite")
        space = Space({f"x{index + 1}": Range(-5, 5) for index in range(size)})
        details = FunctionDetails(target=BBOB_PRECISION if config.target is None else config.target)
        names = {number: name.replace(BBOB, f"{BBOB}-f{number:02}") for number in range(1, BBOB_FUNCTIONS + 1)}
        return {
            own: FunctionTask(partial(_bbob, n, config.instance, size), space, own, details) for n, own in names.items()
        }
    known = FUNCTIONS[str(config.name)]
    built_in = partial(_built_in, str(config.name), known.shift(size) if config.shifted else 0)
    details = FunctionDetails(target=known.target if config.target is None else config.target)
    return {name: FunctionTask(built_in, known.space(size), name, details)}
