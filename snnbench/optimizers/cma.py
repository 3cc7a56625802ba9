"""CMA-ES, which restarts with twice the population when it has converged (IPOP).

Equation numbers are those of Hansen's tutorial, "The CMA Evolution Strategy" (2016).
"""

import math

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps
from snnbench.space import Array, Parameter, Space

STALL = 10  # generations with all costs equal, after which it restarts
TINY = 1e-12  # a spread of steps or of costs, at which it has converged
WORST_CONDITION = 1e14


class Distribution:
    """The normal distribution that a generation of `size` is drawn from."""

    def __init__(self, mean: Array, sigma: float, size: int) -> None:
        n, self.parents = len(mean), size // 2
        self.mean, self.sigma, self.generation = mean, sigma, 0
        self.covariance, self.axes, self.lengths = np.eye(n), np.eye(n), np.ones(n)
        self.step_path, self.shape_path = np.zeros(n), np.zeros(n)

        raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))  # Eq. 49
        better, worse = raw[: self.parents], raw[self.parents :]
        mass, negative_mass = (part.sum() ** 2 / np.square(part).sum() for part in (better, worse))
        self.mass = mass
        self.step_rate = (mass + 2) / (n + mass + 5)  # Eq. 55
        self.damping = 1 + 2 * max(math.sqrt((mass - 1) / (n + 1)) - 1, 0) + self.step_rate
        self.shape_rate = (4 + mass / n) / (n + 4 + 2 * mass / n)  # Eq. 56
        self.c_one = 2 / ((n + 1.3) ** 2 + mass)  # Eq. 57
        self.c_mu = min(1 - self.c_one, 2 * (mass - 2 + 1 / mass) / ((n + 2) ** 2 + mass))  # Eq. 58
        negative_sum = min(
            1 + self.c_one / self.c_mu,  # Eq. 50
            1 + 2 * negative_mass / (mass + 2),  # Eq. 51
            (1 - self.c_one - self.c_mu) / (n * self.c_mu),  # Eq. 52
        )
        self.weights = np.r_[better / better.sum(), -negative_sum * worse / worse.sum()]  # Eq. 53

    def sample(self, rng: np.random.Generator) -> Array:
        normal = rng.standard_normal((len(self.weights), len(self.mean)))
        return self.mean + self.sigma * (normal * self.lengths) @ self.axes.T  # Eq. 38 to 40

    def update(self, ranked: Array) -> None:
        """From a generation's points, best first."""
        n, parents = len(self.mean), self.parents
        self.generation += 1
        steps = (ranked - self.mean) / self.sigma
        whitened = steps @ self.axes / self.lengths
        move = self.weights[:parents] @ steps[:parents]  # Eq. 41
        self.mean = self.mean + self.sigma * move  # Eq. 42

        white_move = self.axes @ (self.weights[:parents] @ whitened[:parents])
        self.step_path = self._followed(self.step_path, self.step_rate, white_move)  # Eq. 43
        by_chance = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))
        stride = math.sqrt(self.step_path @ self.step_path) / by_chance
        self.sigma *= math.exp(min(self.step_rate / self.damping * (stride - 1), 10))  # Eq. 44

        is_steady = stride < (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - self.step_rate) ** (2 * self.generation + 2))
        self.shape_path = self._followed(self.shape_path, self.shape_rate, move if is_steady else 0 * move)  # Eq. 45
        weights = self.weights.copy()
        weights[parents:] *= n / (np.square(whitened[parents:]).sum(axis=1) + TINY)  # Eq. 46
        made_up = 0 if is_steady else self.shape_rate * (2 - self.shape_rate)
        kept = 1 + self.c_one * (made_up - 1) - self.c_mu * self.weights.sum()
        rank_one, rank_mu = np.outer(self.shape_path, self.shape_path), (weights * steps.T) @ steps
        self.covariance = kept * self.covariance + self.c_one * rank_one + self.c_mu * rank_mu  # Eq. 47
        variances, self.axes = np.linalg.eigh(self.covariance)
        self.lengths = np.sqrt(np.maximum(variances, variances[-1] / WORST_CONDITION / 2))

    def _followed(self, path: Array, rate: float, move: Array) -> Array:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * self.mass) * move

    @property
    def is_spent(self) -> bool:
        """It has shrunk to a point, collapsed to a plane, or burst."""
        narrowest, widest = self.lengths[0], self.lengths[-1]
        return not (TINY < self.sigma * widest < 1e4 and widest**2 < WORST_CONDITION * narrowest**2)


def steps(space: Space, budget: int, rng: np.random.Generator, population: int, sigma: float) -> Steps:
    start = space.start or space
    unit = start.high - start.low  # the search runs in units of the starting ranges
    size = max(population or 4 + int(3 * np.log(len(unit))), 4)
    mean = np.full(len(unit), 0.5)
    while True:
        distribution, flat = Distribution(mean, sigma, size), 0
        while flat < STALL:
            samples = distribution.sample(rng)
            costs = yield space.reflect(start.low + unit * samples)
            order = costs.argsort(kind="stable")
            distribution.update(samples[order])
            best, worst = costs[order[0]], costs[order[-1]]
            flat = STALL if distribution.is_spent else flat + 1 if worst - best <= TINY * abs(best) else 0
        mean, size = rng.random(len(unit)), min(2 * size, 4096)


OPTIMIZER = Optimizer(
    "cmaes",
    "Covariance matrix adaptation, with restarts",
    (
        Parameter(
            "population", "candidates in a generation; 0 for 4 + 3 ln(ranges)", 0, least=0, most=4096, integer=True
        ),
        Parameter("sigma", "the first spread, as a share of the starting ranges", 0.3, positive=True),
    ),
    steps,
)
