"""Tunes the encoder for the task: for cross-validated accuracy, less a weight on the spikes."""

from dataclasses import replace
from functools import partial

import numpy as np

from snnbench.classification.method import Classifier, Method
from snnbench.classification.series.fold import TUNING_TRIALS, SeriesFold
from snnbench.config.methods import OptimizerConfig
from snnbench.optimizers.loop import Problem
from snnbench.space import Array, Values


def task_tuned_method(optimizer: OptimizerConfig) -> Method[SeriesFold]:
    name = f"{optimizer.method}-tuned"
    about = f"The encoder tuned for the task by {optimizer.name}"
    return Method(name, about, partial(_fit, name, optimizer), saves_model=True, optimizer=optimizer)


def _fit(name: str, optimizer: OptimizerConfig, fold: SeriesFold, seed: int) -> Classifier[list[Array]]:
    settings, space, rows = fold.settings, fold.space, fold.train_rows[:TUNING_TRIALS]
    trials = fold.dataset.at(rows)
    if space.ranges:  # much of the default ranges fires always or never
        space = space.around(space.point(fold.most_faithful.values), 0.025 if fold.encoder.guess else 0.2)

    def fitness_and_breach(values: Values) -> tuple[float, float]:
        """The read-out's error breaks the ties of its accuracy."""
        encoder = fold.input_encoder(values)
        trains = [encoder.spikes(trial) for trial in trials]
        afr = sum(map(np.count_nonzero, trains)) / sum(trial.size for trial in trials)
        readout = fold.learn(trains, rows)[1]
        return readout.accuracy - readout.loss - settings.spike_cost * afr, max(afr - settings.max_afr, 0)

    best = optimizer.search(Problem.from_function(space, fitness_and_breach, maximize=True), settings.evaluations, seed)
    return replace(fold.classifier(name, best.parameters), evaluations=best.evaluations, trace=best.trace)
