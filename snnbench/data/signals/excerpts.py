"""The parts of a recording that stand for it: to tune an encoder on, and to plot."""

import numpy as np

from snnbench.space import Array

PIECE = 512  # samples


def liveliest(signal: Array, length: int) -> int:
    """Where the stretch of `length` samples starts that varies most, with its liveliest part in the middle."""
    size = max(length // 8, 1)
    if len(signal) <= length:
        return 0
    pieces = signal[: len(signal) // size * size].reshape(-1, size)
    activity = pieces.var(axis=1) + np.square(np.diff(pieces.mean(axis=1), prepend=pieces[0].mean())) / 4
    middle = int(np.convolve(activity, np.hanning(7), "same").argmax()) * size + size // 2
    return min(max(middle - length // 2, 0), len(signal) - length)


def envelope(signal: Array, bins: int) -> Array:
    """The lowest and the highest value in each of so many equal stretches, (2, bins)."""
    starts = np.arange(bins) * len(signal) // bins
    return np.array([np.minimum.reduceat(signal, starts), np.maximum.reduceat(signal, starts)], np.float32)


def excerpt(signal: Array, length: int) -> Array:
    """About `length` samples: the opening, and pieces from all over the rest, joined without jumps.

    The pieces are spread evenly over the ranking of all pieces by activity, so that rare loud stretches and long quiet
    ones both get their share.
    """
    if len(signal) <= 1.25 * length:
        return signal
    size, count = PIECE, length // PIECE
    activity = np.square(np.diff(signal[: len(signal) // size * size].reshape(-1, size))).sum(axis=1)
    ranking = np.argsort(activity[1:].astype(np.float32), kind="stable") + 1
    chosen = ranking[((np.arange(count - 1) + 0.5) * len(ranking) / (count - 1)).astype(int)]
    if activity[chosen].mean() < activity.mean() / 2:  # the activity is in a few pieces, which must not be missed
        chosen[0] = ranking[np.searchsorted(activity[ranking].cumsum(), activity[ranking].sum() / 2)]
    pieces = [signal[:size]]
    for start in np.sort(chosen) * size:
        # Begin where the signal passes closest to the last value, and shift by what difference remains.
        near = signal[start - size // 2 : start]
        start -= size // 2 - int(np.abs(near - pieces[-1][-1]).astype(np.float32).argmin())
        pieces.append(signal[start + 1 : start + 1 + size] + (pieces[-1][-1] - signal[start]))
    return np.concatenate(pieces)
