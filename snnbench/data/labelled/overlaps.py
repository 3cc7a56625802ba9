"""Epochs that share samples. One on each side of a split would be a leak.

A span is an epoch's first sample and the one after its last, on a line along which all recordings lie end to end.
"""

from collections.abc import Sequence

import numpy as np

from snnbench.data.labelled.trials import Trials
from snnbench.space import Array

LEAST_BLOCKS = 25  # so that a recording whose epochs all chain together can still be split
_RECORDING = 2**40  # samples on the line for each


def spans_of(parts: Sequence[Trials]) -> Array:
    places = {file: file.resolve() for file in {file for part in parts for file in part.sources}}
    files = np.unique([str(places[file]) for part in parts for file in part.sources], return_inverse=True)[1]
    own = np.array([(epoch.start, epoch.start + epoch.length) for part in parts for epoch in part.epochs])
    return own + _RECORDING * files[:, None]


def touching(spans: Array, others: Array) -> Array:
    """Whether each span overlaps any of the others."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1], "left")
    ended = np.searchsorted(np.sort(others[:, 1]), spans[:, 0], "right")
    return begun > ended


def blocks(spans: Array) -> Array:
    """A number for each span, which it shares with those that it chains to. Long chains are cut."""
    numbers, most = np.empty(len(spans), int), max(len(spans) // LEAST_BLOCKS, 2)
    number, size, reach = -1, 0, -np.inf
    for index in spans[:, 0].argsort(kind="stable"):
        if spans[index, 0] >= reach or size == most:
            number, size = number + 1, 0
        numbers[index], size, reach = number, size + 1, max(reach, spans[index, 1])
    return numbers
