"""How the beam searches of `lsq` meet a signal's two ends, and its length."""

import numpy as np

from snnbench.compiled import kernel
from snnbench.space import Array

LEAD = 64  # slots before the signal, in which spikes can reach its first value
TAIL = 64  # mirrored samples after it, so that the last spikes have a future to allow for
BLOCK = 16_384  # samples after which only the best path goes on; it bounds the memory


@kernel
def lead_in(first: float, gain: float) -> Array:
    """A ramp to the signal's first value, no steeper than spikes of this gain can climb."""
    ramp, rise = np.zeros(LEAD), min(2 * abs(first) / gain + 1, LEAD)
    for t in range(int(rise)):
        ramp[LEAD - 1 - t] = first * (1 - (t + 1) / rise)
    return ramp


@kernel
def lead_out(centered: Array) -> Array:
    tail = np.empty(TAIL)
    for t in range(TAIL):
        tail[t] = centered[max(len(centered) - 2 - t, 0)] * (1 - t / TAIL)
    return tail
