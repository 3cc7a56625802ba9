"""A linear read-out: ridge regression on the one-hot labels, judged by cross-validation."""

import warnings
from dataclasses import dataclass

import numpy as np

from snnbench.networks.training.examples import Examples
from snnbench.space import Array

FOLDS = 5
MOST_JUDGED = 2000  # rows in the folds, whose cost grows with the cube of their number
_PENALTIES = np.geomspace(1e-3, 10, 5)  # over the features' total variance
_SHARPNESS = np.geomspace(1, 32, 11)


@dataclass(frozen=True)
class Readout:
    weights: Array  # (classes, features); the scores are logits
    bias: Array
    accuracy: float  # cross-validated
    loss: float  # the cross-validated squared error, which still tells margins apart when every answer is right


def fit_readout(x: Array, y: Array, classes: int, groups: Array | None, balanced: bool, seed: int) -> Readout:
    """The folds choose the penalty, and the factor that turns scores into logits. They never part a group."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    everything = Examples(x, y, balanced)
    x, y, groups = x[:MOST_JUDGED], y[:MOST_JUDGED], None if groups is None else groups[:MOST_JUDGED]
    rows = Examples(x, y, balanced)
    targets, penalties = np.eye(classes)[y], _PENALTIES * (x.var(axis=0).sum() or 1)
    count = min(FOLDS, np.bincount(y).max(), len(y) if groups is None else len(set(groups)))
    folds = (StratifiedKFold if groups is None else StratifiedGroupKFold)(
        count, shuffle=True, random_state=seed % 2**32
    )

    # Ridge regression in its dual form: one small matrix of inner products serves every fold and penalty.
    centered = x - x.mean(axis=0)
    products, scores = centered @ centered.T, np.zeros((len(penalties), *targets.shape))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # a class may have fewer rows than there are folds
        parts = list(folds.split(x, y, groups))
    for known, held in parts:
        mean = np.average(targets[known], axis=0, weights=rows.weights[known])
        for own, penalty in zip(scores, penalties, strict=True):
            system = products[np.ix_(known, known)] + np.diag(penalty / rows.weights[known])
            own[held] = mean + products[np.ix_(held, known)] @ np.linalg.solve(system, targets[known] - mean)
    errors = np.average(np.square(scores - targets).sum(axis=2), axis=1, weights=rows.weights)
    index = int(errors.argmin())
    loss, sharpness = float(errors[index]), min(_SHARPNESS, key=lambda factor: rows.loss(factor * scores[index]))
    model = Ridge(penalties[index]).fit(everything.x, np.eye(classes)[everything.y], everything.weights)
    return Readout(sharpness * model.coef_, sharpness * model.intercept_, rows.accuracy(scores[index]), loss)
