"""What of a recording an encoder is tuned on: short enough to be quick, and without a rare, huge artefact."""

import numpy as np

from snnbench.space import Array

PIECE = 512  # samples
ARTEFACT_WIDTHS = 10  # an artefact lies this many times the middle 90 % of the samples outside them
MOST_ARTEFACTS = 3  # more are taken to be what the recording is about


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


def artefacts(signal: Array) -> list[tuple[int, int]]:
    """The (start, stop) of each short stretch that dwarfs the rest of the signal, if there are only a few."""
    low, high = np.quantile(signal[:: 1 + len(signal) // 100_000], [0.05, 0.95])
    reach = ARTEFACT_WIDTHS * (high - low)
    wild = np.flatnonzero((signal < low - reach) | (signal > high + reach))
    if not (len(wild) and reach):
        return []
    bursts = np.split(wild, np.flatnonzero(np.diff(wild) > 64) + 1)
    return [(int(burst[0]), int(burst[-1]) + 1) for burst in bursts] if len(bursts) <= MOST_ARTEFACTS else []


def outside(length: int, stretches: list[tuple[int, int]]) -> Array:
    """A mask of the samples away from the stretches and their flanks."""
    mask = np.ones(length, bool)
    for start, stop in stretches:
        mask[max(2 * start - stop + 1, 0) : 2 * stop - start - 1] = False
    return mask


def tamed(signal: Array, stretches: list[tuple[int, int]]) -> Array:
    """The signal, clipped to the range that it has away from the stretches."""
    calm = signal[outside(len(signal), stretches)] if stretches else ()
    return signal.clip(np.min(calm), np.max(calm)) if len(calm) else signal
