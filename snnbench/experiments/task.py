"""What `optimize` and `gridsearch` work on: an encoder on a channel, or a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from snnbench.optimizers.loop import Optimum, Problem
from snnbench.runner.plan import Outcome
from snnbench.space import Array, Space


@dataclass(frozen=True)
class Measured:
    """One entry a candidate."""

    scores: Array
    breach: Array | float = 0.0  # how far each breaks the task's limits
    rates: Array | None = None  # spikes per sample, where there are spikes


Measure = Callable[[Array], Measured]  # of points (candidates, ranges)


class Task(Protocol):
    """It must pickle, and holds no data of its own, since a plan has one for every problem."""

    @property
    def space(self) -> Space: ...

    @property
    def maximize(self) -> bool: ...

    def measure(self) -> Measure:
        """Load what it takes to score candidates."""

    def outcome(self, optimum: Optimum) -> Outcome: ...

    def comparable(self, score: float) -> float:
        """A score on a scale on which those of several problems may be averaged."""


def problem_of(task: Task, measure: Measure | None = None) -> Problem:
    measure = measure or task.measure()

    def evaluate(points: Array) -> tuple[Array, Array | float]:
        measured = measure(points)
        return measured.scores, measured.breach

    return Problem(task.space, evaluate, task.maximize)
