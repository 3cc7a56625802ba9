"""L-SHADE (Tanabe and Fukunaga, 2014): DE that learns its own F and CR, with a population that shrinks to four."""

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps, probability
from snnbench.optimizers.de import binomial_crossover
from snnbench.space import Array, Parameter, Space

SMALLEST = 4


def _lehmer_mean(values: Array, weights: Array) -> float:
    return float(weights @ values**2 / (weights @ values))


def _scale_factors(centers: Array, rng: np.random.Generator) -> Array:
    """Cauchy about the centres, drawn again until positive, and at most 1."""
    factors = np.zeros(len(centers))
    while (again := factors <= 0).any():
        factors[again] = centers[again] + 0.1 * rng.standard_cauchy(again.sum())
    return np.minimum(factors, 1)


def steps(
    space: Space, budget: int, rng: np.random.Generator, population: int, memory: int, p_best: float, archive: float
) -> Steps:
    # The paper's 18 members a dimension suit its 10,000 evaluations a dimension. Smaller budgets need fewer.
    first_size = max(population or min(18 * len(space.low), max(round(0.4 * budget**0.5), 10)), SMALLEST)
    members = space.initial(first_size, rng)
    costs = yield members
    spent, retired = first_size, members[:0]
    past_cr, past_f, slot = np.full(memory, 0.5), np.full(memory, 0.5), 0  # a CR of NaN stays at 0 for good
    while True:
        size, own = len(members), np.arange(len(members))
        drawn = rng.integers(memory, size=size)
        cr, f = np.nan_to_num(rng.normal(past_cr[drawn], 0.1)).clip(0, 1), _scale_factors(past_f[drawn], rng)

        # current-to-pbest/1, the last vector from the population or the archive, and all three distinct
        best = members[costs.argsort(kind="stable")[rng.integers(max(round(p_best * size), 2), size=size)]]
        first, second = (own + rng.integers(1, size, size)) % size, rng.integers(size + len(retired) - 2, size=size)
        second += second >= np.minimum(own, first)
        second += second >= np.maximum(own, first)
        mutants = members + f[:, None] * (best - members + members[first] - np.concatenate([members, retired])[second])
        mutants = np.where(space.outside(mutants), (mutants.clip(space.low, space.high) + members) / 2, mutants)
        trials = np.where(binomial_crossover(members.shape, cr[:, None], rng), mutants, members)
        trial_costs = yield trials

        if (won := trial_costs < costs).any():
            gains = (costs - trial_costs)[won] / (costs - trial_costs)[won].max()
            is_spent = np.isnan(past_cr[slot]) or not gains @ cr[won]
            past_cr[slot], past_f[slot] = (
                np.nan if is_spent else _lehmer_mean(cr[won], gains),
                _lehmer_mean(f[won], gains),
            )
            slot, retired = (slot + 1) % memory, np.concatenate([retired, members[won]])
        kept = trial_costs <= costs
        members[kept], costs[kept], spent = trials[kept], trial_costs[kept], spent + size

        size = max(round(first_size + (SMALLEST - first_size) * spent / budget), SMALLEST)
        survivors = costs.argsort(kind="stable")[:size]
        members, costs, retired = (
            members[survivors],
            costs[survivors],
            rng.permutation(retired)[: round(archive * size)],
        )


OPTIMIZER = Optimizer(
    "lshade",
    "Self-adapting differential evolution with a shrinking population",
    (
        Parameter(
            "population",
            "at the start; 0 for 18 a range, or fewer on a small budget",
            0,
            least=0,
            most=100_000,
            integer=True,
        ),
        Parameter("memory", "past means of F and CR that are kept", 6, least=1, most=1000, integer=True),
        probability("p_best", "the share of the population that counts as best", 0.11),
        Parameter("archive", "replaced members that are kept, over the population", 2.6, least=0, most=100),
    ),
    steps,
)
