"""Ben's Spiker Algorithm with aligned windows, both ends of the signal kept, and the filter's gain free."""

import numpy as np

from snnbench.encoders.base import Encoder
from snnbench.encoders.filtered import CUTOFF, FILTER_SIZE, RULE, THRESHOLD, FilterCode, bsa_rule
from snnbench.space import Array, Parameter, Range, Values

GAIN = Parameter("gain", "sum of the filter's taps, over the signal's range", positive=True)


def ranges(signal: Array, rate: float, given: Values) -> dict[str, Range]:
    span = float(np.ptp(signal))
    return {
        "filter_size": Range(1, min(128, max(len(signal) // 2, 1)), log=True),
        "cutoff": Range(0.002 * rate, 0.49 * rate, log=True),
        "threshold": Range(-span, 3 * span) if given["rule"] == "additive" else Range(0.3, 1.3),
        "gain": Range(0.1, 40, log=True),
    }


_code = FilterCode(bsa_rule)
ENCODER = Encoder(
    "bsa",
    "Ben's Spiker Algorithm with a free gain, keeping both ends of the signal",
    (FILTER_SIZE, CUTOFF, THRESHOLD, GAIN, RULE),
    ranges,
    _code.encode,
    _code.decode,
    _code.score,
)
