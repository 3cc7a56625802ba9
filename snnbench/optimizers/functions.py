"""The test functions of the ABFO-DSNN paper's Table 1. Each maps points (candidates, dimensions) to costs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from snnbench.space import Array, Range, Space


def sphere(x: Array) -> Array:
    return np.square(x).sum(axis=1)


def rastrigin(x: Array) -> Array:
    return (np.square(x) - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def griewank(x: Array) -> Array:
    return np.square(x).sum(axis=1) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1) + 1


@dataclass(frozen=True)
class Function:
    cost: Callable[[Array], Array]
    bound: float
    target: float  # the accuracy that counts as solved

    def space(self, dimensions: int) -> Space:
        """Searches start in the top quarter of each range, away from the optimum on purpose."""
        names = [f"x{index + 1}" for index in range(dimensions)]
        start = Space(dict.fromkeys(names, Range(self.bound / 2, self.bound)))
        return Space(dict.fromkeys(names, Range(-self.bound, self.bound)), start)

    def shift(self, dimensions: int) -> Array:
        """Where the shifted optimum lies: a fixed point that is neither central nor in the starting range."""
        return 0.4 * self.bound * np.sin(2.4 * np.arange(1, dimensions + 1))


FUNCTIONS = {
    "sphere": Function(sphere, 100, 1e-5),
    "rastrigin": Function(rastrigin, 5.12, 100),
    "griewank": Function(griewank, 600, 0.05),
}
