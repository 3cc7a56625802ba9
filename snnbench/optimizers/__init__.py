"""Optimisers. A new one is a file and a line here."""

from snnbench.optimizers import abfo, bfo, cma, de, ga, grid, pso, random_search
from snnbench.optimizers.base import Optimizer

OPTIMIZERS: dict[str, Optimizer] = {
    module.OPTIMIZER.name: module.OPTIMIZER
    for module in (
        de,
        ga,
        pso,
        bfo,
        abfo,
        cma,
        grid,
        random_search,
    )
}
