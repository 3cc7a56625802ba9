"""The one loop that runs every optimiser. It owns the budget, the direction, the constraint and the trace."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from snnbench.optimizers.base import Optimizer
from snnbench.space import Array, Space, Trace, Value, Values

# Costs stay finite for the optimisers' arithmetic. Any score beats any breach of the constraint, which beats NaN.
_SCORE_LIMIT, _BREACH, _NAN = 1e100, 1e110, 1e140

Evaluate = Callable[[Array], tuple[Array, Array | float]]


@dataclass(frozen=True)
class Problem:
    """`evaluate` maps points (candidates, ranges) to scores, and to how far each breaks a constraint (0 if not)."""

    space: Space
    evaluate: Evaluate
    maximize: bool = False

    @classmethod
    def from_function(
        cls, space: Space, function: Callable[[Values], float | tuple[float, float]], maximize: bool = False
    ) -> "Problem":
        """For a function of one candidate's values, which gives a score, or a score and a breach."""

        def evaluate(points: Array) -> tuple[Array, Array | float]:
            found = np.array([function(values) for values in space.each(points)], dtype=float)
            return (found, 0.0) if found.ndim == 1 else (found[:, 0], found[:, 1])

        return cls(space, evaluate, maximize)


@dataclass(frozen=True)
class Optimum:
    parameters: Values
    score: float
    evaluations: int
    trace: Trace  # of the candidates that keep the constraint

    @property
    def feasible(self) -> bool:
        return bool(self.trace)


def _costs(losses: Array, breach: Array | float) -> Array:
    costs = np.minimum(np.maximum(losses, -_SCORE_LIMIT), _SCORE_LIMIT)
    if isinstance(breach, np.ndarray) or breach:
        costs = np.where((breach > 0) & ~np.isnan(costs), _BREACH * (1 + breach), costs)
    return np.fmin(costs, _NAN)


def run(problem: Problem, optimizer: Optimizer, settings: Mapping[str, Value], budget: int, seed: int) -> Optimum:
    """Spend exactly `budget` evaluations. A space with nothing to search takes one."""
    space = problem.space
    budget = (optimizer.own_budget(space, dict(settings)) or budget) if space.ranges else 1
    search = optimizer.start(space, budget, seed, settings) if space.ranges else None

    spent, best_cost = 0, np.inf
    trace: Trace = []
    while spent < budget:
        points = search.ask()[: budget - spent] if search else np.empty((1, 0))
        if not len(points):
            break
        scores, breach = problem.evaluate(points)
        costs = _costs(-scores if problem.maximize else scores, breach)
        for index in (costs < best_cost).nonzero()[0]:
            if costs[index] < best_cost:
                best_cost, best_point, best_score = costs[index], points[index], float(scores[index])
                if best_cost <= _SCORE_LIMIT:
                    trace.append((spent + int(index) + 1, best_score))
        spent += len(points)
        if search and spent < budget:
            search.tell(costs)
    return Optimum(space.values(best_point), best_score, spent, trace)
