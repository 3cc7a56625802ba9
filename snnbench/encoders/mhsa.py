"""The modified Hough Spiker Algorithm: spike where the signal falls short of the filter by at most a threshold."""

from snnbench.encoders.base import span
from snnbench.encoders.deconvolution import SHORTFALL
from snnbench.encoders.filtered import CUTOFF, FILTER_SIZE, GAIN, FilterCode, filter_ranges
from snnbench.space import Array, Parameter, Population, Range, Values

THRESHOLD = Parameter("threshold", "the summed shortfall that is allowed, in the signal's units", least=0)


def ranges(signal: Array, rate: float, given: Values) -> dict[str, Range]:
    return {**filter_ranges(signal, rate), "threshold": Range(0.003 * span(signal), 30 * span(signal), log=True)}


def rule(population: Population) -> tuple[float, Array]:
    return 0.0, -2 * population["threshold"]


ENCODER = FilterCode(SHORTFALL, rule).encoder(
    "mhsa", "Modified Hough Spiker Algorithm", (FILTER_SIZE, CUTOFF, THRESHOLD, GAIN), ranges
)
