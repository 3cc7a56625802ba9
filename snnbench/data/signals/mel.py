"""A bank of log mel bands, as speech recognisers hear sound."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snnbench.errors import InputError
from snnbench.space import Array

FRAME_RATE = 100.0  # Hz
WINDOW = 0.025  # seconds, or more if the bands need it
FLOOR = 1e-5  # of the loudest band and frame
_BLOCK = 4096  # frames that are transformed at once


def band_names(channel: str, bands: int) -> list[str]:
    return [f"{channel}.mel{band}" for band in range(bands)]


def log_mel(signal: Array, rate: float, bands: int) -> Array:
    """Power in dB below the signal's peak, (frames, bands). Frame k is centred on k hundredths of a second."""
    from scipy.fft import rfft

    if rate < FRAME_RATE:
        raise InputError(f"--filterbank gives {FRAME_RATE:g} frames a second, more than the rate of {rate:g} Hz.")
    window, weights = _bank(rate, bands)
    frames = sliding_window_view(np.pad(signal - signal.mean(), len(window)), len(window))
    centres = np.rint(np.arange(max(np.ceil(len(signal) * FRAME_RATE / rate), 2)) * rate / FRAME_RATE).astype(int)
    starts = np.minimum(centres + len(window) - len(window) // 2, len(frames) - 1)
    power = np.empty((len(starts), bands))
    for first in range(0, len(starts), _BLOCK):
        spectra = rfft(frames[starts[first : first + _BLOCK]] * window, 2 * (len(weights) - 1))
        power[first : first + _BLOCK] = (np.square(spectra.real) + np.square(spectra.imag)) @ weights
    return 10 * np.log10(FLOOR + (power / power.max() if np.ptp(signal) and power.max() else 0 * power))


@lru_cache
def _bank(rate: float, bands: int) -> tuple[Array, Array]:
    """The Hann window, and triangles (bins, bands) that are evenly spaced in mels up to the Nyquist frequency."""
    size = max(round(WINDOW * rate), 2 * bands)
    edges = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), bands + 2))
    points = 2 ** int(np.ceil(np.log2(max(size, rate / edges[1]))))  # so that the narrowest triangle holds a bin
    hertz = np.fft.rfftfreq(points, 1 / rate)
    weights = np.column_stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])
    return np.hanning(size + 1)[:-1], weights
