"""Tunes a converted network. The fitness is Eq. 27 of the ABFO-DSNN paper, guarded against a small validation set.

Accuracy on a few dozen rows moves in coarse steps, and a search soon finds settings that are merely lucky on them. So
accuracy counts only up to the ANN's own, which a conversion can pass by luck alone. And the fitness prices the distance
from the ANN's class probabilities, which is smooth and needs no labels, so training rows can help to measure it.
"""

from dataclasses import replace

import numpy as np

from snnbench.classification.tables.fold import TableFold
from snnbench.config.base import OptimizerConfig
from snnbench.networks.conversion import search_space, untuned
from snnbench.networks.network import softmax
from snnbench.networks.simulation.simulator import Activity, joined
from snnbench.optimizers.loop import Optimum, Problem
from snnbench.signal_encoding.task import search
from snnbench.space import Array, Values

START_WIDTH = 0.25  # of each range, on either side of the settings of dsnn-percentile


def tune_network(trial: TableFold, optimizer: OptimizerConfig, seed: int) -> Optimum:
    """The best settings found, or those of `dsnn-percentile` if none beats them."""
    settings, weights, levels = trial.settings, trial.settings.fitness, trial.levels.percentile
    size = len(trial.validation.y)
    chosen = np.linspace(0, size - 1, min(size, weights.rows), dtype=int)
    validation = trial.rows(trial.validation.x[chosen], trial.split.validation[chosen])
    x = np.concatenate([validation.x, trial.train.x[: weights.rows - len(chosen)]])
    stimuli = trial.simulator.stimuli(x, settings.timesteps)
    logits = trial.network.logits(x)
    probabilities, ceiling = softmax(logits), validation.accuracy(logits[: len(chosen)])

    def simulate(values: Values) -> Activity:
        layers = trial.convert(levels, values)
        return joined([trial.simulator.respond(stimulus, layers) for stimulus in stimuli])

    plain = untuned(settings.neuron.name, settings.neuron.given, len(levels))
    plain_spikes = max(simulate(plain).spikes, 1)

    def fitness(values: Values) -> float:
        activity = simulate(values)
        accuracy = min(validation.accuracy(activity.logits[: len(chosen)]), ceiling)
        distance = np.abs(softmax(activity.logits) - probabilities).sum(axis=1).mean() / 2
        return float(
            weights.accuracy * accuracy - weights.spikes * activity.spikes / plain_spikes - weights.agreement * distance
        )

    space = search_space(settings.neuron.name, settings.neuron.given, len(levels))

    if space.ranges:
        space = space.around(np.nan_to_num(space.point(plain)).clip(space.low, space.high), START_WIDTH)

    def evaluate(points: Array) -> tuple[Array, float]:
        return np.array([fitness(values) for values in space.each(points)]), 0.0

    best = search(Problem(space, evaluate, maximize=True), optimizer, settings.evaluations, seed)
    return best if best.score > fitness(plain) else replace(best, parameters=plain, score=fitness(plain))
