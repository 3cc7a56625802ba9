"""`lsq` for a live signal: a prediction stands in for the samples that have not come yet.

The filter and the decoder are `lsq`'s, with a baseline that each spike moves by a small step. So a shift of the signal
costs a fixed number of spikes, not a higher rate for good. `predicting.py` finds the spikes.
"""

from collections.abc import Sequence

import numpy as np

from snnbench.compiled.lanes import LANES
from snnbench.encoders import lsq, predicting
from snnbench.encoders.base import BURST, DELAY, REFRACTORY, Encoder, LiveDecoder, Stepper, one_channel
from snnbench.encoders.pole_zero import polynomial
from snnbench.encoders.predicting import BLOCK, PAST
from snnbench.space import Array, Parameter, Population, Range, Values

PREDICTOR = [f"p{index + 1}" for index in range(PAST)]
CALIBRATION_SAMPLES = 2**18  # at most, from the start
DRIFT = Parameter(
    "drift", "the baseline's step for each spike, in standard deviations of the signal", 0.001, least=0, most=1
)
PARAMETERS = (*lsq.FILTER, Parameter("smoothing", lsq.SMOOTHING.about, positive=True), BURST, REFRACTORY, DRIFT, DELAY)


def calibrate(signal: Array) -> Values:
    opening = signal[:CALIBRATION_SAMPLES]
    angles = predicting.predictor_angles((opening - opening.mean()) / (opening.std() or 1))
    return (
        lsq.calibrate(signal)
        | {"spread": float(np.std(signal - signal[0]))}
        | dict(zip(PREDICTOR, angles.tolist(), strict=True))
    )


def candidates_of(values: Population) -> Array:
    return lsq.candidates(values | {"step": values["drift"] * values["spread"]}, ("step", "spread"))


def _ahead(values: Values) -> Array:
    return predicting.predictions(polynomial(np.array([np.ravel(values[name])[0] for name in PREDICTOR], float), 1.0))


def _predicted(ahead: Array, latest: Array, count: int) -> Array:
    """The next samples after the `latest`, which are centred and end with the newest."""
    return ahead[1 : count + 1] @ np.pad(latest[-PAST:], (PAST, 0), "edge")[: -PAST - 1 : -1]


def score(signal: Array, rate: float, population: Population) -> tuple[Array, Array]:
    centered, ahead = signal - population["offset"][0], _ahead(population)
    candidates, figures = candidates_of(population), np.empty((2, len(population["delay"])))
    for delay in np.unique(population["delay"]).tolist():
        own = population["delay"] == delay
        extended = np.concatenate([centered, _predicted(ahead, centered, delay)]) if delay else centered
        figures[:, own] = predicting.score_candidates(extended, candidates[own], ahead[None], delay)
    return figures[0], figures[1]


def bank(channels: Sequence[Values]) -> Stepper:
    """For channels of one delay."""
    delay, offsets = channels[0]["delay"], np.array([values["offset"] for values in channels], float)
    candidates = np.array([candidates_of(values) for values in channels])
    ahead = np.array([_ahead(values) for values in channels])
    groups = [slice(first, first + LANES) for first in range(0, len(channels), LANES)]
    coders = np.array([predicting.make_coder(candidates[group], ahead[group], delay) for group in groups])
    kept = max(PAST, delay + 1) - 1
    states = np.zeros((len(groups), predicting.STATE_ROWS, LANES))
    windows = np.zeros((len(groups), kept + 3 * BLOCK, LANES))
    latest, seen = np.empty((0, len(channels))), 0

    def step(chunk: Array, last: bool) -> Array:
        nonlocal latest, seen
        if not seen and len(chunk):  # as if the signal had always been its first sample
            windows[:, :kept] = np.resize(chunk[0] - offsets, (len(groups), 1, LANES))
        if delay:
            latest = np.concatenate([latest, chunk[-PAST:]])[-PAST:]
        if last and delay and len(latest):
            ends = [_predicted(own, column, delay) for own, column in zip(ahead, (latest - offsets).T, strict=True)]
            chunk = np.concatenate([chunk, np.transpose(ends) + offsets])
        waiting, seen = max(delay - seen, 0), seen + len(chunk)
        return predicting.advance(coders, states, windows, offsets, chunk, waiting)

    return step


def live_decoder(values: Values) -> LiveDecoder:
    return lsq.live_decoder(values, predicting.RADIUS, values["drift"] * values["spread"])


def ranges(signal: Array, rate: float, given: Values) -> dict[str, Range]:
    return lsq.ranges(signal, rate, given) | {"smoothing": lsq.SMOOTHING_RANGE}


ENCODER = Encoder(
    "lsq-causal",
    "Least-squares spikes from a prediction of the signal's future",
    PARAMETERS,
    ranges,
    calibrate,
    one_channel(bank),
    lambda train, length, rate: live_decoder(train.parameters)(train.dense(0, length)),
    score,
    signed=True,
    delay=lambda values: int(values["delay"]),
    guess=lsq.guess,
    dial="penalty",
    speed=6,
    bank=bank,
    live_decoder=live_decoder,
)
