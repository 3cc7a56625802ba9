"""What all trainers share: weighted examples, and when to stop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from snnbench.networks.network import softmax
from snnbench.space import Array

T = TypeVar("T")
EPOCH_UPDATES = 10  # at least, between two looks at the validation rows
DIVERGED = "training diverged. Lower network.learning_rate."


@dataclass(frozen=True)
class Examples:
    x: Array  # (rows, inputs), float32
    y: Array  # class numbers
    balanced: bool = False  # every class weighs the same in all

    @cached_property
    def weights(self) -> Array:
        """Of each row in a loss or a score; their mean is 1."""
        weights = 1 / np.bincount(self.y)[self.y] if self.balanced else np.ones(len(self.y))
        return weights / weights.mean()

    def at_most(self, count: int) -> "Examples":
        """Rows that are spread evenly over these."""
        rows = np.linspace(0, len(self.y) - 1, min(len(self.y), count), dtype=int)
        return replace(self, x=self.x[rows], y=self.y[rows])

    def mean(self, values: Array) -> float:
        """Of one value for each row."""
        return float((values * self.weights).sum() / self.weights.sum())

    def loss(self, logits: Array) -> float:
        """The weighted Brier score. Unlike the log loss, it does not let a few confident mistakes decide."""
        errors = softmax(logits)
        errors[np.arange(len(self.y)), self.y] -= 1
        return self.mean(np.square(errors).sum(axis=1))

    def accuracy(self, logits: Array) -> float:
        return self.mean(logits.argmax(axis=1) == self.y)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    learning_rate: float
    decay: float  # L2 penalty, as scikit-learn's alpha

    def batch_size(self, rows: int) -> int:
        return min(max(rows // EPOCH_UPDATES, 8), 128, rows)


@dataclass(frozen=True)
class Blocks:
    """The convolutional part of a network."""

    channels: Sequence[int]  # of each block
    kernel: int
    pool: int
    is_max_pooled: bool
    is_residual: bool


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
