"""Differential evolution, DE/rand/1/bin. The defaults are Table 2b of the BSA-tuning paper."""

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps, population_size, probability
from snnbench.space import Array, Parameter, Space


def three_others(size: int, rng: np.random.Generator) -> Array:
    """For each member, three distinct other members, (3, size)."""
    # Draw from the offsets that are left, then step over the ones taken.
    a, b, c = (1 + rng.random((3, size)) * [[size - 1], [size - 2], [size - 3]]).astype(int)
    b += b >= a
    c += c >= np.minimum(a, b)
    c += c >= np.maximum(a, b)
    return (np.arange(size) + np.array([a, b, c])) % size


def binomial_crossover(parents: Array, mutants: Array, rate: Array | float, rng: np.random.Generator) -> Array:
    size, dimensions = parents.shape
    from_mutant = rng.random((size, dimensions)) < rate
    from_mutant[np.arange(size), (rng.random(size) * dimensions).astype(int)] = True
    return np.where(from_mutant, mutants, parents)


def steps(space: Space, budget: int, rng: np.random.Generator, population: int, cr: float, f: float) -> Steps:
    members = space.initial(population, rng)
    costs = yield members
    while True:
        base, plus, minus = members[three_others(population, rng)]
        mutants = base + f * (plus - minus)
        trials = space.redraw(binomial_crossover(members, mutants, cr, rng), rng)
        trial_costs = yield trials
        kept = trial_costs <= costs
        members[kept], costs[kept] = trials[kept], trial_costs[kept]


OPTIMIZER = Optimizer(
    "de",
    "Differential evolution, DE/rand/1/bin",
    (
        population_size(least=4),
        probability("cr", "crossover rate", 0.8),
        Parameter("f", "weight of the difference vector", 0.5, positive=True, most=2),
    ),
    steps,
)
