"""A fold's ANN with spiking neurons, as a classifier, and what the test rows show of the conversion."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from snnbench.classification.method import Classifier, Diagnosis, LayerActivity
from snnbench.classification.saved_model import Response
from snnbench.classification.tables.fold import TableFold
from snnbench.classification.tables.model import TableModel
from snnbench.data.labelled.columns import Features
from snnbench.networks.exchange import to_nir
from snnbench.networks.simulation.simulator import SpikingLayer
from snnbench.networks.training.examples import Examples
from snnbench.space import Array, Values

CURVE_ROWS = 2000  # test rows behind the plot of accuracy against time steps
LAYER_VALUES = 2**24  # spike slots behind each layer's firing rate and agreement


def converted(fold: TableFold, method: str, levels: list[float], values: Values) -> Classifier[Features]:
    """`levels` are the activations that a neuron firing at every step stands for, and `values` its settings."""
    layers = fold.convert(levels, values)
    model = fold.model(method, layers)
    validation = fold.simulator.run(fold.validation.x, fold.settings.timesteps, layers)
    parameters = {"features": len(fold.preprocessor.column), **{name: values[name] for name in fold.space.ranges}}
    loss = fold.validation.loss(validation.logits)
    return Classifier(model.respond, loss, model, parameters, diagnose=partial(_diagnose, fold, model))


def with_test_scores(fold: TableFold, model: TableModel, test: Examples, response: Response) -> TableModel:
    """`export` prints them: the model's own score, and those that it gets within NIR's limits."""
    scores: Values = {"metric": fold.settings.objective, "own": test.accuracy(response.probabilities)}
    if not to_nir.obstacle(model.spiking, model.coding):
        scores |= {reset: test.accuracy(model.as_exported(reset).logits(test.x)) for reset in to_nir.RESETS}
    return replace(model, tested=scores)


def _diagnose(fold: TableFold, model: TableModel, rows: Features, y: Array, response: Response) -> Diagnosis:
    test = fold.examples_of(rows, y)
    agrees = response.probabilities.argmax(axis=1) == fold.network.logits(test.x).argmax(axis=1)
    layers = _layer_activity(fold, model.spiking, test)
    return Diagnosis(
        metrics={
            "firing_rate": float(np.average([one.rate for one in layers], weights=[one.neurons for one in layers]))
        },
        layers=layers,
        agreement=float(agrees.mean()),
        curve=_curve(fold, model.spiking, test),
        model=with_test_scores(fold, model, test, response),
    )


def _layer_activity(fold: TableFold, layers: list[SpikingLayer], test: Examples) -> list[LayerActivity]:
    steps = fold.settings.timesteps
    widest = max(math.prod(stage.target) for stage in fold.network.stages())
    x = test.at_most(min(max(LAYER_VALUES // (widest * steps), 1), CURVE_ROWS)).x
    found = []
    for raster, activations in zip(fold.simulator.rasters(x, steps, layers), fold.network.activations(x), strict=False):
        rates = raster.mean(axis=1).ravel()
        agreement = np.corrcoef(rates, activations.ravel())[0, 1] if rates.std() and activations.std() else 0
        found.append(LayerActivity(raster.shape[2], float(rates.mean()), float(agreement)))
    return found


def _curve(fold: TableFold, layers: list[SpikingLayer], test: Examples) -> list[tuple[int, float]]:
    """The test score of this same network, run for fewer and for more steps."""
    test, own = test.at_most(CURVE_ROWS), fold.settings.timesteps
    powers_of_two = [2**power for power in range(max(2 * own, 16).bit_length())]
    counts = sorted({own, *powers_of_two})
    return [(steps, test.accuracy(fold.simulator.run(test.x, steps, layers).logits)) for steps in counts]
