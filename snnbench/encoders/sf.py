"""Step-forward: a baseline follows the signal, one threshold for each signed spike."""

import numpy as np

from snnbench.compiled import kernel
from snnbench.compiled.staircase import staircase, staircase_score
from snnbench.encoders.base import Encoder, Stepper, Train, span
from snnbench.space import Array, Parameter, Population, Range, Values


@kernel
def _advance(signal: Array, threshold: float, baseline: float) -> tuple[Array, float]:
    spikes = np.empty(len(signal), np.int8)
    for t in range(len(signal)):
        spikes[t] = np.int8(signal[t] > baseline + threshold) - np.int8(signal[t] < baseline - threshold)
        baseline += spikes[t] * threshold
    return spikes, baseline


@kernel
def _score(signal: Array, thresholds: Array, start: float) -> tuple[Array, Array]:
    errors, counts = np.empty(len(thresholds)), np.empty(len(thresholds))
    for i, threshold in enumerate(thresholds):
        spikes = _advance(signal, threshold, start)[0]
        errors[i], counts[i] = staircase_score(signal, spikes, start + threshold * spikes[0], threshold)
    return errors, counts


def score(signal: Array, rate: float, population: Population) -> tuple[Array, Array]:
    return _score(signal, population["threshold"], population["start"][0])


def stepper(values: Values, rate: float) -> Stepper:
    baseline = values["start"]

    def step(chunk: Array, last: bool) -> Array:
        nonlocal baseline
        spikes, baseline = _advance(chunk, values["threshold"], baseline)
        return spikes

    return step


def decode(train: Train, length: int, rate: float) -> Array:
    # Sample 0 spikes only in a stream whose start was calibrated on another signal, and then that spike counts.
    return staircase(train.dense(-1, length), train.parameters["start"], train.parameters["threshold"])[1:]


def ranges(signal: Array, rate: float, given: Values) -> dict[str, Range]:
    return {"threshold": Range(1e-5 * span(signal), 2 * span(signal), log=True)}


def calibrate(signal: Array) -> Values:
    return {"start": float(signal[0])}


ENCODER = Encoder(
    "sf",
    "Step-forward",
    (Parameter("threshold", "the step, in the signal's units", positive=True),),
    ranges,
    calibrate,
    stepper,
    decode,
    score,
    usual=lambda signal: {"threshold": 0.05 * span(signal)},
    signed=True,
    delay=lambda values: 0,
)
