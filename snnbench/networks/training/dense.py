"""Trains dense networks with scikit-learn, and holds what all trainers share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from snnbench.networks.network import Dense, Network, softmax
from snnbench.space import Array

T = TypeVar("T")
EPOCH_UPDATES = 10  # at least, between two looks at the validation rows


@dataclass(frozen=True)
class Rows:
    x: Array  # (rows, inputs), float32
    y: Array  # class numbers
    weights: Array  # of each row in a loss or a score; their mean is 1

    @classmethod
    def weighted(cls, x: Array, y: Array, balanced: bool) -> "Rows":
        """If `balanced`, every class weighs the same in all."""
        weights = 1 / np.bincount(y)[y] if balanced else np.ones(len(y))
        return cls(x, y, weights / weights.mean())

    def loss(self, logits: Array) -> float:
        """The weighted Brier score. Unlike the log loss, it does not let a few confident mistakes decide."""
        errors = softmax(logits)
        errors[np.arange(len(self.y)), self.y] -= 1
        return float(np.average(np.square(errors).sum(axis=1), weights=self.weights))

    def accuracy(self, logits: Array) -> float:
        return float(np.average(logits.argmax(axis=1) == self.y, weights=self.weights))


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    learning_rate: float
    decay: float  # L2 penalty, as scikit-learn's alpha

    def batch_size(self, rows: int) -> int:
        return min(max(rows // EPOCH_UPDATES, 8), 128, rows)


def stop_early(epoch: Callable[[], tuple[float, T]], schedule: Schedule) -> tuple[float, T]:
    """The best of the (validation loss, model) pairs that `epoch` gives, until they stop improving."""
    best, waited = epoch(), 0
    for _ in range(schedule.epochs - 1):
        latest = epoch()
        waited = 0 if latest[0] < 0.995 * best[0] - 1e-4 else waited + 1
        if latest[0] < best[0] or math.isnan(best[0]):
            best = latest
        if waited >= schedule.patience:
            break
    return best


def train_dense(
    train: Rows, validation: Rows, classes: int, hidden: Sequence[int], schedule: Schedule, seed: int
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
        layers = [Dense(w.T, b) for w, b in zip(mean[: len(now) // 2], mean[len(now) // 2 :], strict=True)]
        if classes == 2:  # scikit-learn keeps one logit
            half = np.array([-0.5, 0.5], np.float32)
            layers[-1] = Dense(half[:, None] * layers[-1].weights, half * layers[-1].bias)
        network = Network((train.x.shape[1], 1, 1), tuple(layers))
        return validation.loss(network.logits(validation.x)), network

    return stop_early(epoch, schedule)
