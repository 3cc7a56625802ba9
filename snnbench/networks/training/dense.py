"""Trains dense networks with scikit-learn."""

from collections.abc import Sequence

import numpy as np

from snnbench.networks.network import TWO_CLASSES, Network
from snnbench.networks.training.examples import Examples, Schedule, stop_early
from snnbench.space import Array


def train_dense(
    train: Examples, validation: Examples, classes: int, hidden: Sequence[int], schedule: Schedule, seed: int
) -> tuple[float, Network]:
    """The validation loss and the network, whose weights are a running mean over the last epochs."""
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier(
        hidden,
        alpha=schedule.decay,
        batch_size=schedule.batch_size(len(train.y)),
        learning_rate_init=schedule.learning_rate,
        random_state=np.random.RandomState(seed % 2**32),
    )
    mean: list[Array] = []

    def epoch() -> tuple[float, Network]:
        model.partial_fit(train.x, train.y, sample_weight=train.weights.astype(np.float32), classes=range(classes))
        now = [*model.coefs_, *model.intercepts_]
        mean[:] = [0.6 * old + 0.4 * new for old, new in zip(mean or now, now, strict=True)]
        network = Network.dense([weights.T for weights in mean[: len(now) // 2]], mean[len(now) // 2 :])
        if classes == 2:  # scikit-learn keeps one logit
            network = network.with_outputs(TWO_CLASSES)
        return validation.loss(network.logits(validation.x)), network

    return stop_early(epoch, schedule)
