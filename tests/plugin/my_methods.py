import numpy as np

from snnbench.encoders.base import Encoder
from snnbench.optimizers.base import Optimizer
from snnbench.space import Parameter, Range


def climb(space, budget, rng, width):
    best = space.initial(1, rng)
    (lowest,) = yield best  # yield points (candidates, ranges); their costs come back
    while True:
        points = space.reflect(best + width * (space.high - space.low) * rng.normal(size=(8, best.size)))
        costs = yield points
        if costs.min() <= lowest:
            best, lowest = points[costs.argmin()], costs.min()


CLIMB = Optimizer("climb", "Hill climbing", (Parameter("width", "a step, as a share of the ranges", 0.1),), climb)

PEAKS = Encoder(
    "peaks",
    "A signed spike at every sample that is far from the mean",
    parameters=(Parameter("threshold", "in the signal's units", least=0),),
    ranges=lambda signal, rate, given: {"threshold": Range(0, np.ptp(signal))},
    calibrate=lambda signal: {"mean": float(signal.mean())},
    stepper=lambda v, rate: lambda chunk, last: np.sign(chunk - v["mean"]) * (abs(chunk - v["mean"]) > v["threshold"]),
    decode=lambda train, length, rate: (
        train.parameters["mean"] + train.dense(0, length) * train.parameters["threshold"]
    ),
    signed=True,
    delay=lambda values: 0,
)
