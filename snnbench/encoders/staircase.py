"""The decoder of the step encoders: a start, plus a step for each signed spike from sample 1 on."""

import numpy as np

from snnbench.compiled import kernel
from snnbench.space import Array


def staircase(spikes: Array, start: float, step: float) -> Array:
    return start + step * (np.cumsum(spikes) - spikes[0])


@kernel
def staircase_score(signal: Array, spikes: Array, start: float, step: float) -> tuple[float, int]:
    """Its squared error, and the number of spikes."""
    error, count, level = 0.0, 0, -np.int64(spikes[0])
    for t in range(len(signal)):
        level += spikes[t]
        count += spikes[t] != 0
        error += (signal[t] - (start + step * level)) ** 2
    return error, count
