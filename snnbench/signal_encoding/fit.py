"""Finds an encoder's parameters for a goal: a search on excerpts, then a choice on the whole signals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from snnbench.config.base import OptimizerConfig
from snnbench.encoders.base import Encoder
from snnbench.optimizers.loop import Problem
from snnbench.signal_encoding.scorer import Fidelity, Goal, Scorer
from snnbench.signal_encoding.task import search
from snnbench.space import Array, Range, Space, Value, Values, alone

EXCERPT = 6144, 32_768  # an evaluation sees two fifths of the samples, within these limits
SIGNALS = 8, 48  # that a search for shared parameters sees: more if they are short
START_WIDTH = 0.025  # of each range, on either side of an encoder's best guess
FINALISTS = 24
DIAL_PASSES = 12


@dataclass(frozen=True)
class Fit:
    encoder: Encoder
    values: Values
    reading: Fidelity  # on the whole signals, of this one candidate
    evaluations: int
    trace: list[tuple[int, float]]
    at_edge: list[str]


@dataclass(frozen=True)
class SearchEffort:
    """How to search. What is None follows from the encoder and the signals' length."""

    optimizer: OptimizerConfig | None = None
    evaluations: int | None = None

    def settled(self, encoder: Encoder, space: Space, samples: int) -> tuple[OptimizerConfig, int]:
        if encoder.guess:  # a good start calls for a local search, and short signals leave time for a long one
            default, budget = {"name": "cmaes", "population": 24}, min(max(5_000_000 // samples, 600), 3600)
        else:
            each = min(max(10_000_000 // samples, 1000), 3200)
            default, budget = {"name": "lshade"}, each * min(len(space.ranges), 3)
        return self.optimizer or OptimizerConfig.model_validate(default), self.evaluations or budget


def fit(
    encoder: Encoder,
    signals: Sequence[Array],
    rate: float | None,
    given: Mapping[str, Value | Range],
    goal: Goal,
    effort: SearchEffort,
    seed: int,
) -> Fit:
    """One set of parameters for all the signals. If any set found does, it keeps the budget of spikes over all of them,
    and the least SNR on each."""
    signals = sorted([signal for signal in signals if np.ptp(signal)] or signals[:1], key=np.std)
    space = encoder.space(signals[-1], rate, given)
    whole = Scorer(encoder, signals, rate or 1.0, goal.objective)
    if not space.ranges or not np.ptp(signals[-1]):
        values = space.values((space.low + space.high) / 2)
        return Fit(encoder, values, whole(alone(values)), 1, [], [])

    count = min(max(EXCERPT[0] * len(signals) // sum(map(len, signals)), SIGNALS[0]), SIGNALS[1], len(signals))
    seen = [signals[(2 * index + 1) * len(signals) // (2 * count)] for index in range(count)]
    length = min(max(2 * sum(map(len, seen)) // 5, EXCERPT[0]), EXCERPT[1])
    sample = Scorer(encoder, seen, rate or 1.0, goal.objective, max(length // len(seen), 2048))
    found = _search(sample, whole, space, given, goal, effort, seed)
    if (
        np.any(goal.judge(found.reading)[1])
        and sum(map(len, sample.signals)) < sum(map(len, signals))
        and not encoder.dial
    ):
        found = _search(whole, whole, space, given, goal, effort, seed)  # the excerpts misled
    return replace(found, at_edge=space.at_edge(found.values))


def _search(
    sample: Scorer,
    whole: Scorer,
    space: Space,
    given: Mapping[str, Value | Range],
    goal: Goal,
    effort: SearchEffort,
    seed: int,
) -> Fit:
    encoder = sample.encoder
    optimizer, budget = effort.settled(encoder, space, sum(map(len, sample.signals)))
    log: list[tuple[Array, Fidelity]] = []

    def evaluate(points: Array) -> tuple[Array, Array | float]:
        log.append((points, sample(space.population(points))))
        return goal.judge(log[-1][1])

    searched, spent = space, 0
    if encoder.guess and np.ptp(loudest := sample.signals[-1]):
        error = None if goal.min_snr is None else whole.signals[-1].var() * 10 ** (-goal.min_snr / 10)
        guesses = space.point(encoder.guess(loudest, goal.max_afr if error is None else None, error))
        guesses = guesses.clip(space.low, space.high)[:: math.ceil(len(guesses) / max(budget // 3, 1))]
        evaluate(guesses)
        searched, spent = space.around(guesses[goal.ranking(log[0][1])[0]], START_WIDTH), len(guesses)
    trace = []
    if budget > spent:
        problem = Problem(searched, evaluate, goal.maximize)
        optimum = search(problem, optimizer, budget - spent, seed)
        if not (optimum.feasible or encoder.dial):  # it may have settled on a plateau, so look around before giving up
            spent, optimum = spent + optimum.evaluations, search(problem, OptimizerConfig(name="random"), budget, seed)
        trace, spent = [(spent + count, score) for count, score in optimum.trace], spent + optimum.evaluations

    points = np.concatenate([points for points, _ in log])
    readings = Fidelity(*np.concatenate([reading for _, reading in log], axis=1))
    best = goal.ranking(readings)[0]
    if encoder.dial in space.ranges:
        final = {name: value for name, value in encoder.final.items() if name not in given}
        tried = [space.values(points[best])]
        results = [whole(alone(tried[0]))]
        for values, reading in _dialled(whole, tried[0] | final, space.ranges[str(encoder.dial)], goal):
            tried.append(values)
            results.append(reading)
        on_whole = Fidelity(*np.concatenate(results, axis=1))
    else:
        finalists = points[[best] if sample is whole else _finalists(readings, best, goal)]
        tried, on_whole = [space.values(point) for point in finalists], whole(space.population(finalists))
    winner = goal.ranking(on_whole)[0]
    return Fit(encoder, tried[winner], Fidelity(*np.array(on_whole)[:, [winner]]), spent, trace, [])


def _finalists(readings: Fidelity, best: int, goal: Goal) -> Array:
    """The best candidate, and the best under tighter and looser limits, since excerpts only estimate."""
    steps = np.sinh(np.linspace(-4, 4, FINALISTS)) / 12
    if goal.min_snr is None:
        goals = [replace(goal, max_afr=(goal.max_afr or 1) * math.exp(step)) for step in steps]
    else:
        goals = [replace(goal, min_snr=goal.min_snr + 4 * step) for step in steps]
    return np.unique([best, *(other.ranking(readings)[0] for other in goals)])


def _dialled(whole: Scorer, values: Values, limits: Range, goal: Goal) -> list[tuple[Values, Fidelity]]:
    """Turn the encoder's dial until the goal's limit is only just kept. A higher dial gives fewer spikes."""
    dial, tried = str(whole.encoder.dial), []
    position, ends = math.log(values[dial]), {}  # ends: the nearest (position, excess) on either side of the limit
    for attempt in range(3 * DIAL_PASSES):
        values = values | {dial: min(max(math.exp(position), limits.min), limits.max)}
        tried.append((values, reading := whole(alone(values))))
        if goal.min_snr is None:
            excess = math.log(max(reading.afr[0], 1e-9) / (goal.max_afr or 1))
        else:
            excess = float(np.nan_to_num(reading.snr[0] - goal.min_snr, nan=-30).clip(-30, 30)) / 4
        ends[excess > 0] = position, excess
        kept = [abs(gap) for _, gap in ends.values() if (gap <= 0) == (goal.min_snr is None)]
        # Short signals are cheap and erratic, so they get more passes, and the luckiest counts.
        is_settled = kept and kept[0] < 0.004 and sum(map(len, whole.signals)) * (attempt + 1) > 4 * EXCERPT[0]
        if is_settled or (kept and attempt + 1 >= DIAL_PASSES):
            break
        if len(ends) == 2:
            (low, over), (high, under) = ends[True], ends[False]
            aim = 0.002 if goal.min_snr is None else -0.002
            position = low + (high - low) * min(max((over + aim) / (over - under), 0.1), 0.9)
        else:
            position += math.copysign(min((2.5 * abs(excess) + 0.01) * 1.6**attempt, 3), excess or -1)
    return tried
