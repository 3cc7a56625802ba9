"""Tunes the encoder for the task: for the least validated error, plus a price for the spikes."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from snnbench.classification.method import Classifier, Method
from snnbench.classification.series.fold import SeriesFold
from snnbench.config.methods import OptimizerConfig
from snnbench.optimizers.loop import Problem
from snnbench.space import Array, Values

TUNING_TRIALS = {"delays": 200, "reservoir": 1000}  # at most, in one evaluation
LUCK = 0.025  # the chance that some candidate which is no better than the start replaces it


@dataclass(frozen=True)
class _Evaluation:
    costs: Array  # of each training trial: its error while left out, plus the price of the spikes
    breach: float  # spikes per sample over the budget


def task_tuned_method(optimizer: OptimizerConfig) -> Method[SeriesFold]:
    name = f"{optimizer.method}-tuned"
    about = f"The encoder tuned for the task by {optimizer.name}"
    return Method(name, about, partial(_fit, name, optimizer), saves_model=True, optimizer=optimizer)


def _tried(fold: SeriesFold, values: Values) -> _Evaluation:
    settings, encoder = fold.settings, fold.input_encoder(values)
    scaled = fold.scaled.head(TUNING_TRIALS[settings.network])
    trains = encoder.spikes(scaled)
    afr = np.abs(trains.steps).sum() / scaled.steps.size
    return _Evaluation(fold.probe(trains).errors + settings.price * afr, max(afr - settings.budget, 0))


def _start(fold: SeriesFold) -> tuple[Values, _Evaluation]:
    """Most of an encoder's ranges fires always or never. Its custom is a safe start; so is its best fidelity."""
    has_custom = fold.space.ranges.keys() <= fold.usual.keys()
    if has_custom and not (customary := _tried(fold, fold.customary)).breach:
        return fold.customary, customary
    return fold.most_faithful.values, _tried(fold, fold.most_faithful.values)


def _is_surely_better(candidate: _Evaluation, start: _Evaluation, candidates: int) -> bool:
    """A paired test over the trials, with Bonferroni's correction: the best of many leads by luck alone."""
    if candidate.breach or start.breach:
        return candidate.breach < start.breach
    gains = start.costs - candidate.costs
    return bool(gains.mean() > NormalDist().inv_cdf(1 - LUCK / candidates) * gains.std(ddof=1) / np.sqrt(len(gains)))


def _fit(name: str, optimizer: OptimizerConfig, fold: SeriesFold, seed: int) -> Classifier[list[Array]]:
    values, start = _start(fold)
    space = fold.space.around(fold.space.point(values), 0.025 if fold.encoder.guess else 0.12)
    tried: dict[tuple[object, ...], _Evaluation] = {}

    def cost_and_breach(values: Values) -> tuple[float, float]:
        found = tried[tuple(values.values())] = _tried(fold, values)
        return found.costs.mean(), found.breach

    best = optimizer.search(Problem.from_function(space, cost_and_breach), fold.settings.effort, seed)
    if _is_surely_better(tried[tuple(best.parameters.values())], start, len(tried)):
        values = best.parameters
    return replace(fold.classifier(name, values), evaluations=best.evaluations, trace=best.trace)
