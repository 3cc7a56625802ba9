"""CMA-ES, from the cmaes library. When it has converged it restarts with twice the population (IPOP)."""

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps
from snnbench.space import Parameter, Space

STALL = 10  # generations with all costs equal, after which it restarts


def steps(space: Space, budget: int, rng: np.random.Generator, population: int, sigma: float) -> Steps:
    from cmaes import CMA

    start = space.start or space
    unit = start.high - start.low  # the search runs in units of the starting ranges
    size = max(population or 4 + int(3 * np.log(len(unit))), 4)
    mean = np.full(len(unit), 0.5)
    while True:
        search, flat = CMA(mean, sigma, seed=int(rng.integers(2**32)), population_size=size), 0
        while flat < STALL:
            samples = np.array([search.ask() for _ in range(size)])
            costs = yield space.reflect(start.low + unit * samples)
            search.tell(list(zip(samples, costs, strict=True)))
            flat = STALL if search.should_stop() else flat + 1 if costs.min() == costs.max() else 0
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
