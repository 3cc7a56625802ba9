"""What a network for time series takes, and what it tells its read-out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from snnbench.space import Array


@dataclass(frozen=True)
class Batch:
    """Trials end to end."""

    steps: Array  # (steps, channels)
    lengths: Array  # (trials,)

    @classmethod
    def of(cls, trials: Sequence[Array]) -> "Batch":
        return cls(np.concatenate(trials), np.array([len(trial) for trial in trials]))

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    def head(self, count: int) -> "Batch":
        return Batch(self.steps[: self.lengths[:count].sum()], self.lengths[:count])

    def trials(self) -> list[Array]:
        return np.split(self.steps, self.starts[1:])


@dataclass(frozen=True)
class Counts:
    """The costs are sums over the trials."""

    rates: Array  # (trials, counters): the spikes a step of each hidden neuron, in all of a trial or a part of it
    spikes: float  # of the hidden neurons
    input_synops: float
    lateral_synops: float  # between hidden neurons
