"""Rank tests, all two-sided, that give "no difference" where scipy would give NaN or be fooled by rounding."""

import numpy as np
from scipy import stats

from snnbench.space import Array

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


def signed_rank(a: Array, b: Array) -> tuple[float, float]:
    """Wilcoxon's p for pairs, and the rank-biserial correlation: 1 if `a` is always higher, -1 if `b` is."""
    a, b = a[a != b], b[a != b]
    if not len(a):
        return 1.0, 0.0
    ranks = np.sign(a - b) * stats.rankdata(merge_ties(np.abs(a - b), np.maximum(np.abs(a), np.abs(b))))
    return float(stats.wilcoxon(ranks).pvalue) if len(a) > 1 else 1.0, float(ranks.sum() / np.abs(ranks).sum())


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
