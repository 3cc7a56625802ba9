"""Differential evolution, DE/rand/1/bin. The defaults are Table 2b of the BSA-tuning paper."""

from collections.abc import Iterator

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps, population_size, probability
from snnbench.space import Array, Parameter, Space

DRAWS = 4096  # random numbers are drawn for many generations at once, since each call costs more than its numbers


def three_others(generations: int, size: int, rng: np.random.Generator) -> Array:
    """Three distinct other members for each member, (generations, 3, size)."""
    # Draw from the offsets that are left, then step over the ones taken.
    a, b, c = (1 + rng.random((3, generations, size)) * [[[size - 1]], [[size - 2]], [[size - 3]]]).astype(int)
    b += b >= a
    c += c >= np.minimum(a, b)
    c += c >= np.maximum(a, b)
    return (np.arange(size) + np.stack([a, b, c], axis=1)) % size


def binomial_crossover(shape: tuple[int, ...], rate: Array | float, rng: np.random.Generator) -> Array:
    """Which coordinates, along the last axis, come from the mutant. One of them always does."""
    is_forced = rng.integers(shape[-1], size=(*shape[:-1], 1)) == np.arange(shape[-1])
    return is_forced | (rng.random(shape) < rate)


def _draws(size: int, dimensions: int, cr: float, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    count = 1 + DRAWS // (size * dimensions)
    while True:
        yield from zip(
            three_others(count, size, rng), binomial_crossover((count, size, dimensions), cr, rng), strict=True
        )


def steps(space: Space, budget: int, rng: np.random.Generator, population: int, cr: float, f: float) -> Steps:
    members = space.initial(population, rng)
    costs = yield members
    for others, from_mutant in _draws(population, len(space.low), cr, rng):
        base, plus, minus = members[others]
        mutants = base + f * (plus - minus)
        trials = space.redraw(np.where(from_mutant, mutants, members), rng)
        trial_costs = yield trials
        kept = trial_costs <= costs
        members = np.where(kept[:, None], trials, members)
        costs = np.minimum(trial_costs, costs)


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
