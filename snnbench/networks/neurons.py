"""Spiking neurons: charge, fire, reset. Equation numbers are those of the ABFO-DSNN paper; time is in steps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snnbench.space import Parameter


class Neuron(NamedTuple):
    """The neurons of one layer."""

    threshold: float = 1.0
    start: float = 0.0  # the first potential, as a share of the threshold
    leak: float = 1.0  # the share of the potential that a step keeps; for srm, of the refractory kernel
    hard_reset: bool = False  # to 0, in place of subtracting the threshold; for srm, only the last spike counts
    adaptation: float = 0.0  # the threshold's rise on a spike, as a share of it
    adaptation_decay: float = 0.0  # the share of that rise that a step keeps
    tau: float = 0.0  # above 0 for srm: the time that a potential takes to peak
    delay: int = 0  # axonal, for srm
    drive: float = 0.0  # a constant current, for if and lif
    signed: bool = False  # below 0, it takes back an earlier spike with a negative one
    multiple: bool = False  # as in Sinabs: a spike for each threshold that it holds, and no potential below -threshold

    @property
    def planes(self) -> tuple[int, ...]:
        """What it fires in a step is a sum of some of these, so each takes one bit."""
        return (1, -1) if self.signed else (1, 2, 4, 8, 16, 32, 64, 128) if self.multiple else (1,)

    @property
    def states(self) -> int:
        """The numbers that it keeps between steps."""
        return 1 + self.signed + bool(self.adaptation) + 2 * bool(self.tau)


@dataclass(frozen=True)
class NeuronModel:
    name: str
    about: str
    parameters: tuple[Parameter, ...]


_PLAIN = (
    Parameter("threshold", "a factor on each layer's thresholds", positive=True),
    Parameter("scale", "a factor on each layer's outgoing weights", positive=True),
    Parameter("start", "each layer's first potential, as a share of its threshold", least=0, most=1),
)
_COMMON = (
    *_PLAIN,
    Parameter("reset", "what a spike does to the potential", "subtract", choices=("subtract", "hard")),
    Parameter("adaptation", "the dynamic threshold's rise on a spike, as a share of it", 0, least=0),
    Parameter("adaptation_decay", "the share of that rise that a step keeps", 0.5, least=0, most=1),
)
NEURONS = {
    model.name: model
    for model in (
        NeuronModel("if", "Integrate and fire", _COMMON),
        NeuronModel("signed-if", "Integrate and fire, with negative spikes that take back earlier ones", _PLAIN),
        NeuronModel(
            "lif",
            "Leaky integrate and fire",
            (*_COMMON, Parameter("leak", "the share of the potential that a step keeps", least=0, most=1)),
        ),
        NeuronModel(
            "srm",
            "Spike response model, with alpha-shaped potentials",
            (
                *_COMMON,
                Parameter("leak", "the share of the refractory kernel that a step keeps", least=0, most=1),
                Parameter("tau", "steps that a potential takes to peak", 2, least=0.1),
                Parameter("delay", "axonal delay in steps", 0, least=0, most=1000, integer=True),
            ),
        ),
    )
}


def response_gain(tau: float, leak: float, steps: int) -> float:
    """About how many thresholds' worth an srm neuron fires a step, over `steps`, for a constant input of 1."""
    ages = np.arange(1, steps + 1) / tau
    potential = np.cumsum(ages * np.exp(1 - ages))  # Eq. 9
    # Its spikes make up for the potential that is reached, and for what the refractory kernels lose on the way.
    return float(potential[-1] + (1 - leak) * potential[:-1].sum()) / steps
