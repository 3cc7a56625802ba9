"""Common spatial patterns: mixtures of channels whose variance differs most between classes."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from snnbench.space import Array

SHRINKAGE = 0.01  # of each covariance, toward equal and unrelated channels. Re-referenced EEG is singular without


def common_spatial_patterns(trials: Sequence[Array], y: Array, count: int) -> Array:
    """Filters (channels, count). The classes take turns: each gets the filter with the next highest share of its
    variance in that of all classes. For two classes these are the two ends of the usual decomposition."""
    from scipy.linalg import eigh

    covariances = [_covariance(list(compress(trials, y == label))) for label in np.unique(y)]
    best_first = [eigh(own, np.sum(covariances, axis=0))[1].T[::-1] for own in covariances]
    filters = np.column_stack([best_first[turn % len(best_first)][turn // len(best_first)] for turn in range(count)])
    return filters * np.sign(filters[np.abs(filters).argmax(axis=0), np.arange(count)])  # libraries differ in sign


def _covariance(trials: Sequence[Array]) -> Array:
    mean = np.mean([np.atleast_2d(np.cov(trial.T)) for trial in trials], axis=0)
    return (1 - SHRINKAGE) * mean + SHRINKAGE * (mean.trace() / len(mean) or 1) * np.eye(len(mean))
