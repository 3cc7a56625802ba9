"""Delta modulation: a baseline moves to the multiple of a threshold that is nearest the signal, one spike a step."""

import numpy as np

from snnbench.compiled import inner, kernel
from snnbench.encoders import sf
from snnbench.encoders.base import BURST, Encoder, Stepper, span
from snnbench.space import Array, Parameter, Population, Range, Values

USUAL_AFR = 8  # with bursts. The signal then loses next to nothing that a classifier needs


@inner
def _burst(sample: float, level: float, threshold: float, start: float, burst: int) -> float:
    """The signed number of spikes. `level` is the sum of those before."""
    return min(max(np.rint((sample - start) / threshold) - level, -burst), burst)


@kernel
def _advance(signal: Array, level: float, threshold: float, start: float, burst: int) -> tuple[Array, float]:
    spikes = np.empty(len(signal), np.int16)
    for t in range(len(signal)):
        spikes[t] = count = _burst(signal[t], level, threshold, start, burst)
        level += count
    return spikes, level


@kernel
def _score(signal: Array, thresholds: Array, start: float, bursts: Array) -> tuple[Array, Array]:
    errors, counts, levels = np.zeros((3, len(thresholds)))
    for sample in signal:
        for i in range(len(thresholds)):
            count = _burst(sample, levels[i], thresholds[i], start, bursts[i])
            levels[i] += count
            counts[i] += abs(count)
            errors[i] += (sample - (start + thresholds[i] * levels[i])) ** 2
    return errors, counts


@kernel
def _many(signals: Array, lengths: Array, threshold: float, start: float, burst: int) -> tuple[Array, float]:
    spikes, error, first = np.empty(signals.shape, np.int16), 0.0, 0
    for length in lengths:
        for channel in range(signals.shape[1]):
            level = 0.0
            for t in range(first, first + length):
                spikes[t, channel] = count = _burst(signals[t, channel], level, threshold, start, burst)
                level += count
                error += (signals[t, channel] - (start + threshold * level)) ** 2
        first += length
    return spikes, error


def many(signals: Array, lengths: Array, values: Values) -> tuple[Array, float]:
    return _many(np.ascontiguousarray(signals), lengths, values["threshold"], values["start"], values["burst"])


def score(signal: Array, rate: float, population: Population) -> tuple[Array, Array]:
    return _score(signal, population["threshold"], population["start"][0], population["burst"])


def stepper(values: Values, rate: float) -> Stepper:
    level = 0.0

    def step(chunk: Array, last: bool) -> Array:
        nonlocal level
        spikes, level = _advance(chunk, level, values["threshold"], values["start"], values["burst"])
        return spikes

    return step


def ranges(signal: Array, rate: float, given: Values) -> dict[str, Range]:
    return {"threshold": Range(1e-5 * span(signal), 4 * span(signal), log=True)}


def usual(signal: Array) -> Values:
    return {"threshold": float(np.abs(np.diff(signal)).mean() or span(signal)) / USUAL_AFR}


ENCODER = Encoder(
    "delta",
    "Delta modulation, with several spikes in a sample if asked",
    (Parameter("threshold", "the step, in the signal's units", positive=True), BURST),
    ranges,
    sf.calibrate,
    stepper,
    sf.decode,
    score,
    usual=usual,
    signed=True,
    many=many,
    delay=lambda values: 0,
)
