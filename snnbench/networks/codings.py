"""Input codings: values in 0 to 1 become spike trains. All are deterministic, so a row always gets the same answer.

A coding maps values (rows, inputs) and a number of steps to spikes (rows, steps, inputs) and each step's synaptic
weight. The weighted spikes sum to about value * steps, which is what a converted network needs.
"""

from collections.abc import Callable

import numpy as np

from snnbench.space import Array

PHASE_BITS = 8
FIELDS = 5  # of a value, in population coding


def rate(values: Array, steps: int) -> tuple[Array, Array]:
    """Evenly spaced spikes, round(value * steps) of them."""
    so_far = np.floor(values[:, None] * np.arange(steps + 1, dtype=np.float32)[:, None] + 0.5)
    return so_far[:, 1:] > so_far[:, :-1], np.ones(steps)


def latency(values: Array, steps: int) -> tuple[Array, Array]:
    """One spike, the earlier the larger the value; an early spike weighs more."""
    left = np.arange(steps, 0, -1)
    return np.floor(values[:, None] * steps + 0.5) == left[:, None], left.astype(float)


def phase(values: Array, steps: int) -> tuple[Array, Array]:
    """The value's binary digits, highest first, repeated every eight steps."""
    period = min(steps, PHASE_BITS)
    places = 2 ** (period - 1 - np.arange(steps) % period)
    levels = np.floor(values * (2**period - 1) + 0.5).astype(np.int64)
    return (levels[:, None] & places[:, None]) > 0, places * steps / places.sum()


def burst(values: Array, steps: int) -> tuple[Array, Array]:
    """One burst from the first step on, round(value * steps) spikes long."""
    return np.floor(values[:, None] * steps + 0.5) > np.arange(steps)[:, None], np.ones(steps)


def receptive_fields(values: Array) -> Array:
    """Population coding's Gaussian fields, (rows, FIELDS * inputs). The network is trained on them, field by field."""
    distances = values[:, None] * (FIELDS - 1) - np.arange(FIELDS, dtype=np.float32)[:, None]
    return np.exp(-np.square(distances)).reshape(len(values), -1)


SPIKE_CODINGS: dict[str, Callable[[Array, int], tuple[Array, Array]]] = {
    "rate": rate,
    "latency": latency,
    "phase": phase,
    "burst": burst,
    "population": rate,
}
CODINGS = {
    "current": "The value itself, as a constant current into the first layer",
    **{name: str(coding.__doc__) for name, coding in SPIKE_CODINGS.items()},
    "population": f"{FIELDS} neurons a value, each firing by how near it lies to that neuron's own",
}
