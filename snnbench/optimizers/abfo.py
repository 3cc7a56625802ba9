"""Adaptive bacterial foraging: sections 3.2 and 4.2 of the ABFO-DSNN paper, on the life cycle of `bfo`."""

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps, probability
from snnbench.optimizers.bfo import LIFE_CYCLE, Colony, budget_of_iterations
from snnbench.space import Array, Parameter, Space


def shifted(costs: Array) -> Array:
    """Positive costs for the ratios of Eq. 16 and 19: 1 for the best, and 2 from the worst tenth on."""
    above = costs - costs.min()
    far = np.quantile(above, 0.9, method="lower")
    return 1 + (np.minimum(above, far) / far if far > 0 else above > 0)


def steps(
    space: Space,
    budget: int,
    rng: np.random.Generator,
    step: float,
    shrink: float,
    pull: float,
    mutation: float,
    gaussian: float,
    walk: float,
    patience: int,
    **settings: float,
) -> Steps:
    colony = yield from Colony.found(space, rng, settings)
    size, dimensions = colony.positions.shape
    first_steps = shifted(colony.costs) / shifted(colony.costs).max() * step * rng.random(size)  # Eq. 16
    stalled = np.zeros(size, int)
    for iteration in colony.iterations():
        progress = iteration / settings["iterations"] if settings["iterations"] else colony.spent / budget
        lengths = first_steps * shrink**progress  # Eq. 18, which multiplies by the same factor at each iteration
        eta = shifted(colony.costs) / shifted(colony.costs).mean()  # Eq. 19
        lengths = np.where(rng.random(size) < mutation, eta * (first_steps - lengths) + lengths, lengths)  # Eq. 20

        # Both kinds of move have the step's length on average.
        multi_step = np.less(rng.random(size), gaussian)
        single = rng.uniform(-1, 1, (size, dimensions)) * np.sqrt(3)  # Eq. 28
        directions = np.where(multi_step[:, None], rng.normal(size=(size, dimensions)), single)  # Eq. 29
        to_best = (colony.positions[colony.costs.argmin()] - colony.positions) / colony.widths
        social = pull * rng.random((size, dimensions)) * to_best  # line 5 of Algorithm 1
        before = colony.costs.copy()
        yield from colony.chemotaxis(
            lengths[:, None] * directions / np.sqrt(dimensions) + social, greedy=True
        )  # Eq. 17, 30

        # The best bacterium is spared the random walk and the reset.
        others = np.arange(size) != colony.costs.argmin()
        strides = lengths[:, None] * rng.uniform(-1, 1, (size, dimensions)) * colony.widths  # Eq. 31
        walkers = others & multi_step & (rng.random(size) < walk)
        yield from colony.relocate(walkers, space.reflect(colony.positions + strides))
        stalled = np.where(colony.costs < before, 0, stalled + 1)
        blasted = others & (stalled >= patience)  # step 6
        yield from colony.relocate(blasted, space.sample(size, rng))
        stalled[blasted] = 0

        parents = yield from colony.age(iteration)
        first_steps, stalled = first_steps[parents], stalled[parents]


OPTIMIZER = Optimizer(
    "abfo",
    "Adaptive bacterial foraging",
    (
        *LIFE_CYCLE,
        Parameter("step", "longest first step, as a share of the ranges", 0.25, positive=True, most=1),
        Parameter("shrink", "the last step, as a share of the first", 0.005, positive=True, most=1),
        Parameter("pull", "most of the way to the colony's best that a move adds", 1, least=0, most=4),
        probability("mutation", "chance Pm that a step's length mutates", 0.1),
        probability("gaussian", "chance of a Gaussian move in place of a uniform one", 0.8),
        probability("walk", "chance of a random walk after a Gaussian move", 0.02),
        Parameter("patience", "iterations without gain before a bacterium is reset", 30, least=1, integer=True),
    ),
    steps,
    budget_of_iterations,
)
