"""Global-best particle swarm optimisation. The defaults are Table 2c of the BSA-tuning paper."""

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps, population_size
from snnbench.space import Parameter, Space


def steps(
    space: Space, budget: int, rng: np.random.Generator, population: int, w: float, c1: float, c2: float
) -> Steps:
    positions = space.initial(population, rng)
    velocities = np.zeros_like(positions)
    own_best = positions.copy()
    own_costs = yield positions
    while True:
        swarm_best = own_best[own_costs.argmin()]
        r1, r2, r3 = rng.random((3, *positions.shape))
        velocities = w * velocities + c1 * r1 * (own_best - positions) + c2 * r2 * (swarm_best - positions)
        positions = positions + velocities
        velocities = np.where(space.outside(positions), -r3 * velocities, velocities)  # "RaB": random back
        positions = space.redraw(positions, rng)
        costs = yield positions
        better = costs < own_costs
        own_best[better], own_costs[better] = positions[better], costs[better]


OPTIMIZER = Optimizer(
    "pso",
    "Global-best particle swarm",
    (
        population_size(least=2),
        Parameter("w", "inertia", 0.65, least=0, most=2),
        Parameter("c1", "pull to a particle's own best", 1.2, least=0, most=10),
        Parameter("c2", "pull to the swarm's best", 1.4, least=0, most=10),
    ),
    steps,
)
