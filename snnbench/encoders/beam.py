"""The kernels of `lsq`: signed spikes s that minimise |x - H s|^2 + penalty * (number of spikes), for H = B / A.

A spike is +1 or -1, so their number is |s|^2, and completing the square turns the cost into |y - G s|^2 plus a
constant. G = C / A is the causal filter with |C|^2 = |B|^2 + penalty |A|^2, and y is x run backward through B / C.
Each term of that sum depends on earlier spikes only, and already allows for what later ones can mend. So a narrow beam
search, one sample at a time, comes close to the best train.

A filter's state is one vector, so a step of it is a shift and two multiply-adds.
"""

import math

import numpy as np

from snnbench.compiled import kernel
from snnbench.compiled.lanes import LANES, aligned, bits, count_set, first, load, shift, spread, store
from snnbench.space import Array

ORDER = 6  # of A and B; at most LANES - 1
LEAD = 64  # slots before the signal, in which spikes can reach its first value
TAIL = 64  # mirrored samples after it, so that the last spikes have a future to allow for
BLOCK = 16_384  # samples after which only the best path goes on; it bounds the memory
MOST_PATHS = 64
# The columns of a candidate, after ORDER for A and ORDER for B.
GAIN, PENALTY, BEAM = range(2 * ORDER, 2 * ORDER + 3)


@kernel
def polynomial(angles: Array, scale: float) -> Array:
    """The polynomial whose reflection coefficients are tanh(angles). Its roots always lie inside the unit circle."""
    terms = np.zeros(LANES)
    terms[0] = scale
    for order in range(1, len(angles) + 1):
        reflection = math.tanh(angles[order - 1])
        for i in range(order // 2 + 1):
            low, high = terms[i], terms[order - i]
            terms[i], terms[order - i] = low + reflection * high, high + reflection * low
    return terms


@kernel
def spectral_factor(b: Array, a: Array, penalty: float) -> Array:
    """C, with |C|^2 = |B|^2 + penalty |A|^2. Rotating the pair, and advancing the second, both keep that sum."""
    u, v = spread(math.sqrt(penalty)) * load(a, 0), load(b, 0)
    quiet = 0
    for _ in range(2000):  # only roots on the very edge of the unit circle take longer, and nearly right will do
        length = math.sqrt(first(u) ** 2 + first(v) ** 2)
        cos, sin = spread(first(u) / length), spread(first(v) / length)
        quiet = quiet + 1 if abs(first(sin)) < 1e-6 else 0
        u, v = cos * u + sin * v, shift(cos * v - sin * u)
        if quiet > ORDER:
            break
    c = np.empty(LANES)
    store(c, 0, u)
    return c


@kernel
def run_filter(b: Array, a: Array, x: Array, start: int, step: int) -> None:
    """Pass x through B / A in place, from `start` on: forward with a step of 1, or backward with -1."""
    top, bottom = load(b, 0) * spread(1 / a[0]), load(a, 0) * spread(1 / a[0])
    state = spread(0.0)
    for t in range(start, start + step * len(x), step):
        state += top * spread(x[t])
        x[t] = first(state) if abs(first(state)) > 1e-150 else 0.0  # denormal numbers are slow
        state = shift(state - bottom * spread(x[t]))


@kernel
def _tagged(cost: float, option: int) -> float:
    """The cost with the option's number in its lowest bits, so that no two tie."""
    return np.int64(np.float64(cost).view(np.int64) & -2 * MOST_PATHS | option).view(np.float64)


@kernel
def _beam_search(y: Array, c: Array, a: Array, width: int) -> Array:
    """Each path goes on in two ways: with no spike, or with the sign that its error has. The `width` best survive."""
    spikes, choices = np.empty(len(y), np.int8), np.empty((min(len(y), BLOCK), width + 1), np.int16)
    rows = (2 * width + LANES - 1) // LANES
    states, next_states, totals = (
        aligned(width + 1, np.float64),
        aligned(width + 1, np.float64),
        aligned(rows, np.float64),
    )
    options = totals.reshape(-1)
    costs, signs = np.zeros(width + 1), np.zeros(2 * width)
    top, bottom, height = load(c, 0), load(a, 0), c[0]
    floor = spread(1e-30 * height)  # keeps a long silence from decaying into denormal numbers, which are slow
    for start in range(0, len(y), BLOCK):
        paths, costs[0] = 1, 1e-3 * height * height
        options[:] = np.inf
        for t in range(start, min(start + BLOCK, len(y))):
            for path in range(paths):
                error = y[t] - states[path, 0]
                options[2 * path] = _tagged(costs[path] + error * error, 2 * path)
                options[2 * path + 1] = _tagged(costs[path] + (abs(error) - height) ** 2, 2 * path + 1)
                signs[2 * path + 1] = math.copysign(1.0, error)
            for option in range(2 * paths):
                own, rank = spread(options[option]), -1
                for row in range(rows):
                    rank += count_set(bits(load(totals, row) <= own))
                place = min(max(rank, 0), width)  # a loser goes to a spare place, which spares a branch
                state = load(states, option >> 1) + (top * spread(signs[option]) + floor)
                store(next_states, place, shift(state - bottom * spread(first(state))))
                costs[place], choices[t - start, place] = options[option], option << 1 | (signs[option] < 0)
            states, next_states, paths = next_states, states, min(2 * paths, width)
        path = 0
        for t in range(min(start + BLOCK, len(y)) - 1, start - 1, -1):
            choice = choices[t - start, path]
            spikes[t], path = (choice >> 1 & 1) * (1 - 2 * (choice & 1)), min(choice >> 2, width)
    return spikes


@kernel
def find_spikes(centered: Array, candidate: Array) -> Array:
    """Slots for samples -LEAD .. length - 1."""
    a, b = polynomial(candidate[:ORDER], 1.0), polynomial(candidate[ORDER:GAIN], candidate[GAIN])
    c = spectral_factor(b, a, candidate[PENALTY])
    length = len(centered)
    y = np.zeros(LEAD + length + TAIL)
    rise = min(2 * abs(centered[0]) / candidate[GAIN] + 1, LEAD)
    for t in range(int(rise)):
        y[LEAD - 1 - t] = centered[0] * (1 - (t + 1) / rise)
    for t in range(length):
        y[LEAD + t] = centered[t]
    for t in range(TAIL):
        y[LEAD + length + t] = centered[max(length - 2 - t, 0)] * (1 - t / TAIL)
    run_filter(b, c, y, len(y) - 1, np.int64(-1))
    return _beam_search(y[: LEAD + length], c, a, int(candidate[BEAM]))


@kernel
def rebuild(spikes: Array, candidate: Array) -> Array:
    out = np.empty(len(spikes))
    for t in range(len(spikes)):
        out[t] = spikes[t]
    a, b = polynomial(candidate[:ORDER], 1.0), polynomial(candidate[ORDER:GAIN], candidate[GAIN])
    run_filter(b, a, out, np.int64(0), np.int64(1))
    return out[LEAD:]


@kernel
def score_candidates(centered: Array, candidates: Array) -> tuple[Array, Array]:
    errors, counts = np.zeros(len(candidates)), np.zeros(len(candidates))
    for i in range(len(candidates)):
        spikes = find_spikes(centered, candidates[i])
        rebuilt = rebuild(spikes, candidates[i])
        error, count = 0.0, 0
        for t in range(len(centered)):
            error += (centered[t] - rebuilt[t]) ** 2
        for spike in spikes:
            count += spike != 0
        errors[i], counts[i] = error, count
    return errors, counts
