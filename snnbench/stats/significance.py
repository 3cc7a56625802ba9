"""Tests, all two-sided, that give "no difference" where scipy would give NaN or be fooled by rounding."""

from functools import lru_cache

import numpy as np

from snnbench.deferred import scipy_stats as stats
from snnbench.space import Array

MOST_WORK = 6e8  # additions that an exact p may take: enough for a thousand pairs
ROUNDING = 1e-12  # relative differences up to this are ties


def merge_ties(values: Array, sizes: Array | None = None) -> Array:
    """Make values equal that differ by rounding alone. `sizes` are the magnitudes that each was computed from."""
    flat = values.ravel()
    order = flat.argsort()
    ordered, scale = flat[order], np.abs(flat if sizes is None else sizes)[order]
    with np.errstate(invalid="ignore"):
        tied = (np.diff(ordered) <= ROUNDING * np.maximum(scale[1:], scale[:-1])) & np.isfinite(np.diff(ordered))
    starts = np.concatenate([[True], ~tied])
    merged = np.empty_like(flat)
    merged[order] = ordered[starts][starts.cumsum() - 1]
    return merged.reshape(values.shape)


def friedman(scores: Array) -> tuple[float, float]:
    """The statistic and p for scores (blocks, methods), with three methods or more."""
    if (scores == scores[:, :1]).all():
        return 0.0, 1.0
    result = stats.friedmanchisquare(*stats.rankdata(scores, axis=1).T)
    return float(result.statistic), float(result.pvalue)


def sign_flip(differences: Array) -> float:
    """The chance that whole numbers sum to this far from 0, or farther, when each one's sign is a coin's toss.

    It is exact, ties or not, unless that would take more than MOST_WORK. Then the sum is as good as normal.
    """
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    differences = differences // np.gcd.reduce(differences)
    sizes, total = np.abs(differences), abs(int(differences.sum()))
    rarer_side = (int(sizes.sum()) - total) // 2
    if len(sizes) * rarer_side > MOST_WORK:
        return min(2 * float(stats.norm.sf((total - 1) / np.sqrt(np.square(sizes.astype(float)).sum()))), 1.0)
    return min(2 * _chance_of_at_most(tuple(np.sort(sizes).tolist()), rarer_side), 1.0)


@lru_cache(maxsize=4096)  # many pairs of methods have the same ranks
def _chance_of_at_most(sizes: tuple[int, ...], limit: int) -> float:
    """For the sum of a random half of the sizes."""
    chances, reach = np.zeros(limit + 1), 1
    chances[0] = 1
    for size in sizes:
        reach = min(reach + size, limit + 1)
        chances[size:reach] += chances[: max(reach - size, 0)]
        chances[:reach] *= 0.5
    return float(chances.sum())


def corrected_t(differences: Array, test_over_train: float, resolution: float = 0) -> float:
    """Nadeau and Bengio's p for the differences between two methods' scores on random splits of one data set.

    Scores move in steps of `resolution`, so a few runs can agree by chance. Their spread counts as at least half
    a step.
    """
    runs = len(differences)
    if runs < 2 or not differences.any() or not np.isfinite(differences).all():
        return 1.0
    variance = max(differences.var(ddof=1), (resolution / 2) ** 2) * (1 / runs + test_over_train)
    return float(2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variance), runs - 1)) if variance else 0.0


def signed_rank(a: Array, b: Array) -> tuple[float, float]:
    """Wilcoxon's exact p for pairs, and the rank-biserial correlation: 1 if `a` is always higher, -1 if `b` is."""
    a, b = a[a != b], b[a != b]
    if not len(a):
        return 1.0, 0.0
    ranks = np.sign(a - b) * stats.rankdata(merge_ties(np.abs(a - b), np.maximum(np.abs(a), np.abs(b))))
    return sign_flip(np.rint(2 * ranks).astype(int)), float(ranks.sum() / np.abs(ranks).sum())


def rank_sum(a: Array, b: Array) -> tuple[float, float]:
    """Wilcoxon's p for unpaired samples as the BSA paper computes it, and the chance that `a` is higher (A12)."""
    if (a == a[0]).all() and (b == a[0]).all():
        return 1.0, 0.5
    result = stats.mannwhitneyu(a, b, method="asymptotic", use_continuity=True)
    return float(result.pvalue), float(result.statistic / (len(a) * len(b)))


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p) for p in adjusted]
