"""What of a recording an encoder is tuned on: short enough to be quick, and like the whole."""

import numpy as np

from snnbench.space import Array

PIECE = 512  # samples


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
