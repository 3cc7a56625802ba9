"""Tunes a converted network. The fitness is Eq. 27 of the ABFO-DSNN paper, guarded against a small validation set.

Accuracy on a few dozen rows moves in coarse steps, and a search soon finds settings that are merely lucky on them. So
accuracy counts only up to the ANN's own, which a conversion can pass by luck alone. And the fitness prices the distance
from the ANN's class probabilities, which is smooth and needs no labels, so training rows can help to measure it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from snnbench.classification.method import Classifier, Method
from snnbench.classification.tables.converted import converted
from snnbench.classification.tables.fold import TableFold
from snnbench.config.methods import OptimizerConfig
from snnbench.data.labelled.columns import Features
from snnbench.networks.network import softmax
from snnbench.networks.simulation.simulator import Activity, joined
from snnbench.optimizers.loop import Problem
from snnbench.space import Values

START_WIDTH = 0.25  # of each range, on either side of the settings of dsnn-percentile


def tuned_method(optimizer: OptimizerConfig) -> Method[TableFold]:
    name = f"{optimizer.method}-dsnn"
    about = f"Each layer tuned by {optimizer.name}"
    return Method(name, about, partial(_fit, name, optimizer), saves_model=True, optimizer=optimizer)


def _fit(name: str, optimizer: OptimizerConfig, fold: TableFold, seed: int) -> Classifier[Features]:
    """With the best settings found, or those of `dsnn-percentile` if none beats them."""
    space, plain = fold.space, fold.untuned(start=0.5)
    fitness = _fitness(fold, plain)
    if space.ranges:
        space = space.around(np.nan_to_num(space.point(plain)).clip(space.low, space.high), START_WIDTH)
    best = optimizer.search(Problem.from_function(space, fitness, maximize=True), fold.settings.evaluations, seed)
    values = best.parameters if best.score > fitness(plain) else plain
    classifier = converted(fold, name, fold.levels.percentile, values)
    return replace(classifier, evaluations=best.evaluations, trace=best.trace)


def _fitness(fold: TableFold, plain: Values) -> Callable[[Values], float]:
    """Spikes count in proportion to those that the `plain` settings fire."""
    weights = fold.settings.fitness
    validation = fold.validation.at_most(weights.rows)
    labelled = len(validation.y)
    x = np.concatenate([validation.x, fold.train.x[: weights.rows - labelled]])
    stimuli = fold.simulator.stimuli(x, fold.settings.timesteps)
    ann_logits = fold.network.logits(x)
    ann_probabilities = softmax(ann_logits)
    ann_accuracy = validation.accuracy(ann_logits[:labelled])

    def simulate(values: Values) -> Activity:
        layers = fold.convert(fold.levels.percentile, values)
        return joined([fold.simulator.respond(stimulus, layers) for stimulus in stimuli])

    plain_spikes = max(simulate(plain).spikes, 1)

    def fitness(values: Values) -> float:
        activity = simulate(values)
        accuracy = min(validation.accuracy(activity.logits[:labelled]), ann_accuracy)
        distance = np.abs(softmax(activity.logits) - ann_probabilities).sum(axis=1).mean() / 2
        return float(
            weights.accuracy * accuracy - weights.spikes * activity.spikes / plain_spikes - weights.agreement * distance
        )

    return fitness
