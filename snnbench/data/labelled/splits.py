"""A data set's split into training, validation and test rows."""

from dataclasses import dataclass

import numpy as np

from snnbench.data.labelled.dataset import Dataset
from snnbench.errors import InputError
from snnbench.space import Array

MOST_VALIDATION_ROWS = 5000
GROUP_DRAWS = 200


@dataclass(frozen=True)
class Split:
    train: Array
    validation: Array
    test: Array


def hold_out(dataset: Dataset[object], test_share: float, validation_share: float | None, seed: int) -> Split:
    """Every class has training rows. Without groups, it has validation and test rows too."""
    rng, rows = np.random.default_rng(seed), np.arange(len(dataset.y))
    if dataset.test_rows:
        rest, test = np.split(rows, [-dataset.test_rows])
    else:
        rest, test = _held_back(dataset, rows, test_share, 2, rng)
    train, validation = rest, rest[:0]
    if validation_share:
        train, validation = _held_back(dataset, rest, min(validation_share, MOST_VALIDATION_ROWS / len(rest)), 1, rng)
    # Training rows come in random order, so that the first few thousand are a fair sample.
    return Split(rng.permutation(train), validation, test)


def _held_back(
    dataset: Dataset[object], rows: Array, share: float, keep: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The rows that stay, in at least `keep` groups, and about a `share` of each class. A lone row is a group."""
    groups = np.unique(rows if dataset.groups is None else dataset.groups[rows], return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, len(dataset.classes)), np.int32)
    np.add.at(counts, (groups, dataset.y[rows]), 1)
    by_class = [np.flatnonzero(counts.argmax(axis=1) == label) for label in range(len(dataset.classes))]
    have_one_class = counts.max(axis=1).sum() >= 0.9 * len(rows)
    if have_one_class and min(map(len, by_class)) > keep:
        held = np.concatenate([rng.permutation(own)[: _held_count(len(own), share, keep)] for own in by_class])
    else:
        held = _closest_draw(counts, share, keep, rng)
    is_held = np.isin(groups, held)
    return rows[~is_held], rows[is_held]


def _held_count(groups: int, share: float, keep: int) -> int:
    return int(np.clip(round(share * groups), 1, groups - keep))


def _closest_draw(counts: Array, share: float, keep: int, rng: np.random.Generator) -> Array:
    """Of many random draws of groups, the one closest to the share of every class. `counts` is (groups, classes).

    Where groups are few, more are drawn if that is what it takes to hold every class.
    """
    least, totals = max(round(share * len(counts)), 1), counts.sum(axis=0)
    best, best_flaws = None, (np.inf, np.inf)
    for size in range(least, min(least + len(totals), len(counts) - keep + 1)):
        for _ in range(GROUP_DRAWS):
            draw = rng.permutation(len(counts))[:size]
            shares = counts[draw].sum(axis=0) / totals
            flaws = int((shares == 0).sum()), np.abs(shares - share).max()  # missing classes, and the gap
            if flaws < best_flaws and (shares < 1).all():
                best, best_flaws = draw, flaws
            if best_flaws <= (0, share / 2):  # close enough; the very closest would be the same in every run
                break
        if best_flaws[0] == 0:
            break
    if best is None:
        raise InputError(
            "too few groups hold every class to split by group. It takes three groups, and two with each class. "
            "Copies of a row count as one group, and `--group none` parts any others."
        )
    return best
