"""The kernels of the encoders that slide a low-pass filter along the signal, and take it off wherever they spike."""

import math

import numpy as np

from snnbench.compiled import kernel
from snnbench.compiled.lanes import LANES, add_product, aligned, lesser, load, magnitude, spread, store
from snnbench.space import Array

# The columns of a candidate. It spikes where misfit <= FACTOR * content - MARGIN.
SIZE, CUTOFF, TOTAL, FACTOR, MARGIN = range(5)
# What the misfit is. Unless the mode is TOOLBOX, the signal is extended by its edge values, and spikes lie in
# 1 - size .. length - 1.
ALIGNED = 0  # the summed distance between the window and the filter
TOOLBOX = 1  # the same with the window one sample ahead; spikes lie in 0 .. length - size - 1
SHORTFALL = 2  # twice the sum of what the window lacks to reach the filter


@kernel
def low_pass(taps: Array, cutoff: float, total: float) -> None:
    """Fill `taps` with a Hamming-window low-pass that sums to `total`. `cutoff` is in cycles a sample."""
    size = len(taps)
    # Sines and cosines at equal steps come from repeated rotation, which costs far less than a call for each.
    middle = (size - 1) / 2
    sinc_step, window_step = 2 * math.pi * cutoff, math.pi / max(middle, 0.5)
    first = size // 2 - middle
    sinc, sinc_turn = _turn(sinc_step * first), _turn(sinc_step)
    window, window_turn = _turn(window_step * first), _turn(window_step)
    for k in range(size // 2, size):
        ideal = sinc.imag / (k - middle) if k > middle else sinc_step
        taps[k] = taps[size - 1 - k] = ideal * (0.54 + 0.46 * window.real)
        sinc *= sinc_turn
        window *= window_turn
    scale = total / taps.sum()
    for k in range(size):
        taps[k] *= scale


@kernel
def _turn(angle: float) -> complex:
    return complex(math.cos(angle), math.sin(angle))


@kernel
def sweep(rest: Array, taps: Array, factor: float, margin: float, mode: int) -> Array:
    """One filter's spikes, as far as its window fits into `rest`, from which it takes them off.

    It adds in the same order as `score_filters`, so that both make the same close calls.
    """
    ahead = int(mode == TOOLBOX)
    spikes = np.zeros(max(len(rest) - len(taps) + 1 - ahead, 0), np.int8)
    for t in range(len(spikes)):
        window, compared = rest[t:], rest[t + ahead :]
        misfit = content = other_misfit = other_content = 0.0
        for k in range(len(taps)):
            over = compared[k] - taps[k]
            misfit, other_misfit = other_misfit, misfit + (abs(over) - over if mode == SHORTFALL else abs(over))
            content, other_content = other_content, content + abs(window[k])
        if misfit + other_misfit <= factor * (content + other_content) - margin:
            spikes[t] = 1
            for k in range(len(taps)):
                window[k] -= taps[k]
    return spikes


@kernel
def score_filters(shifted: Array, candidates: Array, mode: int) -> Array:
    """For candidates (count, 5), best sorted by size: squared error, spikes, and least and most misfit / content.

    Each lane of a vector runs one candidate, so the sums need no shuffling between lanes and a spike needs no branch.
    Taps past the end of a candidate's filter add exact zeros, so its result does not depend on its neighbours. What is
    left of a sample when the window has passed it is the reconstruction error, so scoring needs no decoding.
    """
    toolbox = mode == TOOLBOX
    length, count = len(shifted), len(candidates)
    found = np.empty((4, count))
    longest = int(candidates[:, SIZE].max())
    room = aligned(3 * (longest + 2), np.float64).reshape(3, longest + 2, LANES)
    window, taps, inside = room[0], room[1], room[2]
    scalars = aligned(4, np.float64)
    zero = spread(0.0)
    for group in range(0, count, LANES):
        size = 0
        taps[:] = 0.0
        inside[:] = 0.0
        for lane in range(LANES):
            row = candidates[min(group + lane, count - 1)]
            own = int(row[SIZE])
            size = max(size, own)
            low_pass(taps[:own, lane], row[CUTOFF], -row[TOTAL])
            inside[:own, lane] = 1.0
            scalars[0, lane], scalars[1, lane] = row[FACTOR], row[MARGIN]
            scalars[2, lane] = 0 if toolbox else 1 - own
            scalars[3, lane] = length - own - 1 if toolbox else length - 1
        factor, margin, earliest, latest = load(scalars, 0), load(scalars, 1), load(scalars, 2), load(scalars, 3)

        start = 0 if toolbox else 1 - size
        for k in range(size + 1):  # the window as it stands one step before the start
            store(window, k, spread(shifted[min(max(start - 1 + k, 0), length - 1)]))
        fired = error = total = zero
        stop = max(int(scalars[3].max()) + 2, 1) if toolbox else length  # one step past the last spike
        least, negated_most = spread(np.inf), spread(np.inf)
        for t in range(start, stop):
            store(window, size + 1, spread(shifted[min(t + size, length - 1)]))
            # One loop slides the window, takes off the last spike's filter (`taps` is negated) and makes both sums.
            here = add_product(load(window, 1), fired, load(taps, 1))
            store(window, 0, here)
            # Even and odd taps go to sums of their own, so that one addition need not wait for the last.
            misfit = content = other_misfit = other_content = zero
            for k in range(size):
                ahead = add_product(load(window, k + 2), fired, load(taps, k + 2))
                store(window, k + 1, ahead)
                over = (ahead if toolbox else here) + load(taps, k)
                gap = magnitude(over) - over if mode == SHORTFALL else magnitude(over)
                misfit, other_misfit = other_misfit, add_product(misfit, load(inside, k), gap)
                content, other_content = other_content, add_product(content, load(inside, k), magnitude(here))
                here = ahead
            now = spread(float(t))
            misfit, content = misfit + other_misfit, content + other_content
            is_open = (earliest <= now) * (now <= latest)
            fired = (misfit <= factor * content - margin) * is_open
            ratio = misfit / content * (is_open / is_open)  # NaN, and so passed over, where no spike may lie
            least, negated_most = lesser(least, ratio), lesser(negated_most, zero - ratio)
            total += fired
            if t >= 0:
                left = add_product(load(window, 0), fired, load(taps, 0))
                error += left * left

        for k in range(1, length - stop + 1):
            error += load(window, k) * load(window, k)

        store(scalars, 0, error)
        store(scalars, 1, total)
        store(scalars, 2, least)
        store(scalars, 3, zero - negated_most)
        for lane in range(min(LANES, count - group)):
            for part in range(4):
                found[part, group + lane] = scalars[part, lane]
    return found
