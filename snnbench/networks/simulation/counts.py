"""What a network for time series tells its read-out."""

from dataclasses import dataclass

from snnbench.space import Array


@dataclass(frozen=True)
class Counts:
    """The costs are sums over the trials."""

    rates: Array  # (trials, counters): the spikes a step of each hidden neuron, in all of a trial or a part of it
    spikes: float  # of the hidden neurons
    input_synops: float
    lateral_synops: float  # between hidden neurons
