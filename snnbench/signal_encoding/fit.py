"""Finds an encoder's parameters for a goal: a search on excerpts, then a choice on the whole signals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from snnbench.config.methods import OptimizerConfig
from snnbench.encoders.base import Encoder
from snnbench.optimizers.loop import Problem
from snnbench.signal_encoding.dial import turn_dial
from snnbench.signal_encoding.goal import Fidelity, Goal
from snnbench.signal_encoding.scorer import Scorer
from snnbench.space import Array, Range, Space, Trace, Value, Values, alone

EXCERPT = 6144, 32_768  # an evaluation sees two fifths of the samples, within these limits
SIGNALS = 8, 48  # that a search for shared parameters sees: more if they are short
START_WIDTH = 0.025  # of each range, on either side of an encoder's best guess
FINALISTS = 24


@dataclass(frozen=True)
class Fit:
    encoder: Encoder
    values: Values
    fidelity: Fidelity  # on the whole signals, of this one candidate
    evaluations: int = 1
    trace: Trace = field(default_factory=list)
    at_edge: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SearchEffort:
    """How to search. What is None follows from the encoder and the signals' length."""

    optimizer: OptimizerConfig | None = None
    evaluations: int | None = None

    def settled(self, encoder: Encoder, space: Space, samples: int) -> tuple[OptimizerConfig, int]:
        if encoder.guess:  # a good start calls for a local search, and short signals leave time for a long one
            optimizer = OptimizerConfig.model_validate({"name": "cmaes", "population": 24})
            budget = _within(5_000_000 // samples, (600, 3600))
        else:
            optimizer = OptimizerConfig(name="lshade")
            budget = _within(10_000_000 // samples, (1000, 3200)) * min(len(space.ranges), 3)
        return self.optimizer or optimizer, self.evaluations or budget


@dataclass(frozen=True)
class _Search:
    """Every candidate that a search has scored."""

    points: Array
    fidelity: Fidelity
    evaluations: int
    trace: Trace


def _within(count: int, limits: tuple[int, int]) -> int:
    return min(max(count, limits[0]), limits[1])


def fit(
    encoder: Encoder,
    signals: Sequence[Array],
    rate: float | None,
    given: Mapping[str, Value | Range],
    goal: Goal,
    effort: SearchEffort,
    seed: int,
) -> Fit:
    """One set of parameters for all the signals. If it can, it keeps the budget on their mean, and the SNR on each."""
    signals = sorted([signal for signal in signals if np.ptp(signal)] or signals[:1], key=np.std)
    space = encoder.space(signals[-1], rate, given)
    whole = Scorer(encoder, signals, rate or 1.0, goal.objective)
    if not space.ranges or not np.ptp(signals[-1]):
        values = space.values((space.low + space.high) / 2)
        return Fit(encoder, values, whole(alone(values)))

    def fitted_on(scorer: Scorer) -> Fit:
        search = _search(scorer, whole, space, goal, effort, seed)
        final = {name: value for name, value in encoder.final.items() if name not in given}
        tried, fidelity = _finals(search, scorer is whole, whole, space, final, goal)
        winner = goal.ranking(fidelity)[0]
        values = tried[winner]
        return Fit(encoder, values, fidelity.of(winner), search.evaluations, search.trace, space.at_edge(values))

    excerpts = _excerpts(whole)
    found = fitted_on(excerpts)
    were_misleading = np.any(goal.judge(found.fidelity)[1]) and excerpts.size < whole.size and not encoder.dial
    return fitted_on(whole) if were_misleading else found


def _excerpts(whole: Scorer) -> Scorer:
    """Of signals that are spread evenly from the quietest to the loudest."""
    total = len(whole.signals)
    count = min(_within(EXCERPT[0] * total // whole.size, SIGNALS), total)
    seen = [whole.signals[(2 * index + 1) * total // (2 * count)] for index in range(count)]
    length = _within(2 * sum(map(len, seen)) // 5, EXCERPT)
    return Scorer(whole.encoder, seen, whole.rate, whole.objective, max(length // count, 2048))


def _search(scorer: Scorer, whole: Scorer, space: Space, goal: Goal, effort: SearchEffort, seed: int) -> _Search:
    encoder = scorer.encoder
    optimizer, budget = effort.settled(encoder, space, scorer.size)
    points: list[Array] = []
    found: list[Fidelity] = []

    def evaluate(candidates: Array) -> tuple[Array, Array | float]:
        points.append(candidates)
        found.append(scorer(space.population(candidates)))
        return goal.judge(found[-1])

    start, spent = space, 0
    if encoder.guess and np.ptp(loudest := scorer.signals[-1]):
        if goal.min_snr is None:
            population = encoder.guess(loudest, goal.max_afr, None)
        else:
            population = encoder.guess(loudest, None, whole.signals[-1].var() * 10 ** (-goal.min_snr / 10))
        guesses = space.point(population).clip(space.low, space.high)
        guesses = guesses[:: math.ceil(len(guesses) / max(budget // 3, 1))]  # a third of the budget at most
        evaluate(guesses)
        start, spent = space.around(guesses[goal.ranking(found[0])[0]], START_WIDTH), len(guesses)
    trace: Trace = []
    if budget > spent:
        problem = Problem(start, evaluate, goal.maximize)
        optimum = optimizer.search(problem, budget - spent, seed)
        if not (optimum.feasible or encoder.dial):  # it may have settled on a plateau, so look around before giving up
            spent += optimum.evaluations
            optimum = OptimizerConfig(name="random").search(problem, budget, seed)
        trace = [(spent + count, score) for count, score in optimum.trace]
        spent += optimum.evaluations
    return _Search(np.concatenate(points), Fidelity.joined(found), spent, trace)


def _finals(
    search: _Search, saw_whole: bool, whole: Scorer, space: Space, final: Values, goal: Goal
) -> tuple[list[Values], Fidelity]:
    """The few candidates that are tried on the whole signals. With a dial, they get the `final` settings."""
    best = goal.ranking(search.fidelity)[0]
    if whole.encoder.dial in space.ranges:
        values = space.values(search.points[best])
        limits = space.ranges[str(whole.encoder.dial)]
        tried = [(values, whole(alone(values))), *turn_dial(whole, values | final, limits, goal)]
        return [values for values, _ in tried], Fidelity.joined(fidelity for _, fidelity in tried)
    finalists = search.points[[best] if saw_whole else _finalists(search.fidelity, best, goal)]
    return space.each(finalists), whole(space.population(finalists))


def _finalists(fidelity: Fidelity, best: int, goal: Goal) -> Array:
    """The best candidate, and the best under tighter and looser limits, since excerpts only estimate."""
    steps = np.sinh(np.linspace(-4, 4, FINALISTS)) / 12
    if goal.min_snr is None:
        goals = [replace(goal, max_afr=(goal.max_afr or 1) * math.exp(step)) for step in steps]
    else:
        goals = [replace(goal, min_snr=goal.min_snr + 4 * step) for step in steps]
    return np.unique([best, *(other.ranking(fidelity)[0] for other in goals)])
