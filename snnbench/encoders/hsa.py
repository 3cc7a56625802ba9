"""The Hough Spiker Algorithm: spike where the signal is at least the filter at every tap."""

from snnbench.encoders.deconvolution import SHORTFALL
from snnbench.encoders.filtered import CUTOFF, FILTER_SIZE, GAIN, FilterCode, filter_ranges
from snnbench.space import Array, Population, Range, Values


def ranges(signal: Array, rate: float, given: Values) -> dict[str, Range]:
    return filter_ranges(signal, rate)


def rule(population: Population) -> tuple[float, float]:
    return 0.0, 0.0


ENCODER = FilterCode(SHORTFALL, rule).encoder("hsa", "Hough Spiker Algorithm", (FILTER_SIZE, CUTOFF, GAIN), ranges)
