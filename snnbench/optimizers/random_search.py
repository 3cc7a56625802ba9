"""Uniform random search: the baseline that any optimiser should beat."""

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps
from snnbench.space import Space

BATCH = 256


def steps(space: Space, budget: int, rng: np.random.Generator) -> Steps:
    while True:
        yield space.sample(BATCH, rng)


OPTIMIZER = Optimizer("random", "Uniform random search, as a baseline", (), steps)
