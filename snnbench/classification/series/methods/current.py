"""The network of delays, fed the values themselves. Its lead over the others is what encoding costs."""

import numpy as np

from snnbench.classification.method import Classifier, Method
from snnbench.classification.series.fold import SeriesFold
from snnbench.classification.series.model import respond
from snnbench.classification.series.settings import ENCODER_KEYS
from snnbench.networks.simulation.batch import Batch
from snnbench.space import Array


def fit(fold: SeriesFold, seed: int) -> Classifier[list[Array]]:
    def currents(trials: list[Array]) -> Batch:
        """The dendrites integrate, so a signal enters as its changes."""
        return Batch.of([np.diff(fold.scaling(trial), axis=0, prepend=0) for trial in trials])

    network, readout = fold.learn_delays(currents(fold.trials))
    return Classifier(lambda trials: respond(network, readout.weights, readout.bias, trials, currents), readout.loss)


METHOD = Method("current", "The network of delays, fed the values themselves", fit, ENCODER_KEYS)
