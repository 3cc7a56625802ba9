"""Passino's bacterial foraging optimisation. Equation numbers are those of the ABFO-DSNN paper.

Steps and distances are shares of each range, and the swarming term is in units of the colony's spread of costs, so
that the same settings suit any problem.
"""

import itertools
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass

import numpy as np

from snnbench.optimizers.base import Optimizer, Steps, population_size, probability
from snnbench.space import Array, Parameter, Space, Values

LIFE_CYCLE = (
    population_size(least=2),
    Parameter("swim", "most steps onward after a tumble that pays", 4, least=0, most=1000, integer=True),
    Parameter("lifetime", "iterations between reproductions", 10, least=1, integer=True),
    Parameter("generations", "reproductions between dispersals", 4, least=1, integer=True),
    probability("dispersal", "chance that a dispersal moves a bacterium anywhere", 0.25),
    Parameter("d_attract", "depth of the attraction", 0.1, least=0),
    Parameter("w_attract", "its fall with squared distance", 0.2, least=0),
    Parameter("h_repellant", "height of the repulsion", 0.1, least=0),
    Parameter("w_repellant", "its fall with squared distance", 10, least=0),
    Parameter("iterations", "stop after this many, whatever the budget; 0 spends the budget", 0, least=0, integer=True),
)


@dataclass
class Colony:
    """The bacteria, and the operations that BFO and ABFO share. `settings` are those of LIFE_CYCLE."""

    space: Space
    rng: np.random.Generator
    settings: Values
    positions: Array
    costs: Array
    health: Array
    spent: int

    @classmethod
    def found(cls, space: Space, rng: np.random.Generator, settings: Values) -> Generator[Array, Array, "Colony"]:
        positions = space.initial(settings["population"], rng)  # Eq. 10
        costs = yield positions
        return cls(space, rng, settings, positions, costs, np.zeros(len(costs)), len(costs))

    @property
    def widths(self) -> Array:
        """Of the ranges; 1 for one that has none."""
        widths = self.space.high - self.space.low
        return np.where(widths > 0, widths, 1)

    def iterations(self) -> Iterable[int]:
        return range(self.settings["iterations"]) if self.settings["iterations"] else itertools.count()

    def swarming(self) -> Callable[[Array], Array]:
        """Eq. 12 to 14: what the colony, as it stands now, adds to the cost of any points."""
        width = self.widths
        others, s = (self.positions - self.space.low) / width, self.settings
        ordered = np.sort(self.costs)
        unit = ordered[len(ordered) // 2] - ordered[0]

        def added(points: Array) -> Array:
            own = (points - self.space.low) / width
            squared = (
                np.square(own).sum(1)[:, None] + np.square(others).sum(1) - 2 * np.einsum("id,jd->ij", own, others)
            )
            attraction = -s["d_attract"] * np.exp(-s["w_attract"] * squared)
            repulsion = s["h_repellant"] * np.exp(-s["w_repellant"] * squared)  # printed with a minus, by mistake
            return unit * (attraction + repulsion).mean(axis=1)

        return added

    def chemotaxis(self, moves: Array, greedy: bool) -> Steps:
        """Tumble by `moves` (Eq. 11), then swim on while that pays. If `greedy`, a step that does not pay is undone."""
        swarming = self.swarming()
        moves = moves * (self.space.high - self.space.low)
        felt = self.costs + swarming(self.positions)
        moving = np.arange(len(moves))
        for _ in range(1 + self.settings["swim"]):
            points = self.space.reflect(self.positions[moving] + moves[moving])
            self.spent += len(points)
            costs = yield points
            new_felt = costs + swarming(points)
            pays = new_felt < felt[moving]
            taken = pays if greedy else np.ones_like(pays)
            self.positions[moving[taken]], self.costs[moving[taken]] = points[taken], costs[taken]
            felt[moving[taken]] = new_felt[taken]
            if not len(moving := moving[pays]):
                break
        self.health += felt  # Eq. 15

    def relocate(self, chosen: Array, points: Array) -> Steps:
        if chosen.any():
            self.spent += int(chosen.sum())
            self.positions[chosen] = points[chosen]
            self.costs[chosen] = yield points[chosen]

    def age(self, iteration: int) -> Generator[Array, Array, Array]:
        """Reproduce and disperse when it is time. Gives each bacterium's parent, which is mostly itself."""
        size = len(self.costs)
        parents = np.arange(size)
        if (iteration + 1) % self.settings["lifetime"] == 0:
            parents = np.resize(
                self.health.argsort(kind="stable")[: (size + 1) // 2], size
            )  # the healthier half splits
            self.positions, self.costs, self.health = self.positions[parents], self.costs[parents], np.zeros(size)
        if (iteration + 1) % (self.settings["lifetime"] * self.settings["generations"]) == 0:
            yield from self.relocate(
                self.rng.random(size) < self.settings["dispersal"], self.space.sample(size, self.rng)
            )
        return parents


def budget_of_iterations(space: Space, settings: Values) -> int | None:
    """With a number of iterations, the method stops itself."""
    return 2**62 if settings.get("iterations") else None


def steps(space: Space, budget: int, rng: np.random.Generator, step: float, **settings: float) -> Steps:
    colony = yield from Colony.found(space, rng, settings)
    for iteration in colony.iterations():
        directions = rng.uniform(-1, 1, colony.positions.shape)
        yield from colony.chemotaxis(
            step * directions / np.linalg.norm(directions, axis=1, keepdims=True), greedy=False
        )
        yield from colony.age(iteration)


OPTIMIZER = Optimizer(
    "bfo",
    "Bacterial foraging",
    (*LIFE_CYCLE, Parameter("step", "length of a step, as a share of the ranges", 0.05, positive=True, most=1)),
    steps,
    budget_of_iterations,
)
