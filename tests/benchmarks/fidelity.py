"""SNR about the mean at equal budgets of spikes, beside tuned pyspikes."""

import numpy as np
from scipy.optimize import differential_evolution
from scipy.signal import firwin
from spikes.encoder.bsa import bsa_numba

import snnbench
from snnbench.data.signals.loading import load_recording
from snnbench.data.signals.synthetic import generate
from snnbench.data.tables.table import match_name
from tests.benchmarks.timing import DATA, table

RECORDINGS = {
    "EEG": ("eeg_eegmmidb/S001R01.edf", "Cz", 0, 4000),
    "ECG": ("ecg_mitdb/100.hea", "MLII", 0, 3600),
    "Speech": ("speech_fsdd/0_jackson_0.wav", "0", 0, 4000),
    "Accelerometer": ("accel_daphnet/S06R02E0.csv", "ankle_vert", 2000, 6000),
}


def recording(file, name, start, stop):
    channels = {channel.name: channel for channel in load_recording(DATA / file).channels}
    return channels[match_name("channel", name, list(channels))].samples()[start:stop]


def snr(signal, rebuilt):
    return 10 * np.log10(signal.var() / np.square(signal - rebuilt).mean())


def tuned_pyspikes(signal, budget):
    """Its BSA with size, cutoff, threshold and gain tuned, and a decoder whose scale and offset are fitted."""
    unit = ((signal - signal.min()) / np.ptp(signal))[None, :, None]

    def cost(point):
        taps = np.exp(point[3]) * firwin(round(np.exp(point[0])), np.exp(point[1]))
        spikes = bsa_numba(unit.copy(), taps, point[2:3] * taps.sum()).ravel()
        if not 0 < spikes.mean() <= budget:
            return spikes.mean()
        return 10 * np.log10(1 - np.corrcoef(np.convolve(spikes, taps)[: len(signal)], signal)[0, 1] ** 2)

    bounds = [np.log([2, 128]), np.log([0.004, 0.98]), (-1, 1.2), np.log([0.1, 100])]
    return -differential_evolution(cost, bounds, popsize=10, maxiter=100, tol=0, polish=False, rng=1).fun


def ours(signal, budget, **options):
    encoding = snnbench.encode(signal, max_afr=budget, **options)
    assert len(encoding.channels[0].train.sample) <= budget * len(signal)
    return snr(signal, encoding.decode())


def run():
    signals = {"`sines`, mean of ten": [generate("sines", 1001, 1000, seed) for seed in range(1, 11)]}
    signals |= {name: [recording(*place)] for name, place in RECORDINGS.items()}
    methods = {
        "default": ours,
        "`--causal`": lambda *task: ours(*task, causal=True),
        **{f"`{name}`": lambda *task, name=name: ours(*task, encoder=name) for name in ("sf", "bsa", "bsa-kedri")},
        "pyspikes": tuned_pyspikes,
    }
    rows = [
        [name, budget, *(f"{np.mean([method(signal, budget) for signal in group]):.1f}" for method in methods.values())]
        for name, group in signals.items()
        for budget in (0.3357, 0.1, 0.033)
    ]
    return table(["Signal", "Spikes per sample", *methods], rows)
