"""Tunes a converted network. The fitness is Eq. 27 of the ABFO-DSNN paper, guarded against a small validation set.

Accuracy on a few dozen rows moves in coarse steps, and a search soon finds settings that are merely lucky on them. So
accuracy counts only up to the ANN's own, and a gain over the untuned network only as far as it passes luck. And the
fitness prices the distance from the ANN's class probabilities, which is smooth and needs no labels, so training rows
can help to measure it.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from snnbench.classification.method import Classifier, Method
from snnbench.classification.tables.converted import converted
from snnbench.classification.tables.fold import TableFold
from snnbench.config.methods import OptimizerConfig
from snnbench.data.labelled.columns import Features
from snnbench.networks.costs import simulation_work
from snnbench.networks.network import softmax
from snnbench.networks.simulation.simulator import Simulator
from snnbench.optimizers.loop import Problem
from snnbench.space import Array, Values

START_WIDTH = 0.25  # of each range, on either side of the settings of dsnn-calibrated
EVALUATIONS = 24, 300  # at least and at most, by default
ROWS = 64, 2000  # of one evaluation
WORK = 2e12  # of a search, as `simulation_work` counts it
SECOND_LOOK = 4  # times the search's rows, where it saw only some


def tuned_method(optimizer: OptimizerConfig) -> Method[TableFold]:
    name = f"{optimizer.method}-dsnn"
    about = f"Each layer tuned by {optimizer.name}"
    return Method(name, about, partial(_fit, name, optimizer), saves_model=True, optimizer=optimizer)


def budget(fold: TableFold) -> tuple[int, int]:
    """The evaluations, and the rows of each. A large network gets fewer of both, unless they are given."""
    affordable = WORK / simulation_work(fold.network, fold.settings.timesteps)
    share = min(math.sqrt(affordable / (EVALUATIONS[1] * ROWS[1])), 1)
    rows = min(
        fold.settings.fitness.rows or max(int(share * ROWS[1]), ROWS[0]),
        len(fold.train_rows) + len(fold.validation_rows),
    )
    return fold.settings.evaluations or int(np.clip(affordable / rows, *EVALUATIONS)), rows


def _fit(name: str, optimizer: OptimizerConfig, fold: TableFold, seed: int) -> Classifier[Features]:
    """With the best settings found, or those of `dsnn-calibrated` if none beats them."""
    space, plain = fold.space, fold.untuned(start=0.5)
    evaluations, rows = budget(fold)
    fitness = _fitness(fold, plain, rows)
    if space.ranges:
        space = space.around(np.nan_to_num(space.point(plain)).clip(space.low, space.high), START_WIDTH)
    best = optimizer.search(Problem.from_function(space, fitness, maximize=True), evaluations, seed)
    is_better = best.score > fitness(plain)
    if is_better and rows < len(fold.train_rows) + len(fold.validation_rows):
        fitness = _fitness(fold, plain, SECOND_LOOK * rows)
        is_better = fitness(best.parameters) > fitness(plain)
    classifier = converted(fold, name, fold.calibrated, fold.unit_levels, best.parameters if is_better else plain)
    return replace(classifier, evaluations=best.evaluations, trace=best.trace)


def _fitness(fold: TableFold, plain: Values, rows: int) -> Callable[[Values], float]:
    """Spikes count in proportion to those that the `plain` settings fire."""
    weights = fold.settings.fitness
    validation = fold.validation.at_most(rows)
    labelled = len(validation.y)
    x = np.concatenate([validation.x, fold.train.x[: rows - labelled]])
    simulator = Simulator(fold.calibrated, fold.settings.coding)
    stimuli = simulator.stimuli(x, fold.settings.timesteps)
    ann_logits = fold.network.logits(x)
    ann_probabilities = softmax(ann_logits)
    ann_accuracy = validation.accuracy(ann_logits[:labelled])

    def simulate(values: Values) -> tuple[Array, int]:
        """The logits, and the spikes of all rows."""
        layers, logits, spikes = fold.convert(fold.unit_levels, values), [], 0
        for stimulus in stimuli:
            trains = simulator.trains(stimulus, layers)
            logits.append(simulator.read_out(stimulus, trains))
            spikes += sum(train.count() for train in trains.values())
        return np.concatenate(logits), spikes

    plain_logits, plain_spikes = simulate(plain)
    plain_answers, plain_accuracy = plain_logits[:labelled].argmax(axis=1), validation.accuracy(plain_logits[:labelled])

    def fitness(values: Values) -> float:
        logits, spikes = simulate(values)
        accuracy = validation.accuracy(logits[:labelled])
        if accuracy > plain_accuracy:
            changed = validation.weights[logits[:labelled].argmax(axis=1) != plain_answers]
            luck = 2 * float(np.linalg.norm(changed)) / labelled  # two standard errors
            accuracy = max(accuracy - luck, plain_accuracy)
        accuracy = min(accuracy, ann_accuracy)
        relative_spikes = spikes / max(plain_spikes, len(x))
        distance = np.abs(softmax(logits) - ann_probabilities).sum() / (2 * len(x))
        return float(weights.accuracy * accuracy - weights.spikes * relative_spikes - weights.agreement * distance)

    return fitness
