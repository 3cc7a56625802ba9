"""BSA beside pyspikes, on one core."""

import numpy as np
from scipy.optimize import differential_evolution
from scipy.signal import firwin
from spikes.encoder.bsa import bsa_numba

from snnbench.config.methods import OptimizerConfig
from snnbench.data.signals.channel import channels_of
from snnbench.data.signals.synthetic import generate
from snnbench.encoders import ENCODERS
from snnbench.experiments.encoding_task import EncodingTask
from snnbench.experiments.optimize import solve
from snnbench.signal_encoding.goal import Goal
from tests.benchmarks.timing import fastest, table

SIGNAL = generate("sines", 1001, 1000, 0)
UNIT = ((SIGNAL - SIGNAL.min()) / np.ptp(SIGNAL))[None, :, None]
MARGIN = np.array([0.6])


def ours(optimizer, **fixed):
    encoder = ENCODERS["bsa-kedri"]
    task = EncodingTask(channels_of(SIGNAL, 1000)[0], encoder, encoder.space(SIGNAL, 1000, fixed), Goal("snr_shifted"))
    return lambda: solve(task, OptimizerConfig(name=optimizer), 10_050, 1)


def passes(sizes, repeats):
    filters = [2 * firwin(size, 40, fs=1000) for size in sizes]
    return lambda: [bsa_numba(UNIT.copy(), taps, MARGIN) for taps in filters for _ in range(repeats)]


def scipy_run():
    def error(point):
        taps = 2 * firwin(round(point[0]), point[1], fs=1000)
        spikes = bsa_numba(UNIT.copy(), taps, point[2:]).ravel()
        return np.square(UNIT.ravel() - np.convolve(spikes, taps)[:1001]).sum()

    low, high = np.array([[17, 20, 0], [81, 80, 2]])
    start = np.random.default_rng(1).uniform(low, high, (50, 3))
    settings = {"strategy": "rand1bin", "mutation": 0.5, "recombination": 0.8, "updating": "deferred"}
    stops = {"maxiter": 200, "tol": 0, "atol": -1, "polish": False}
    assert differential_evolution(error, np.c_[low, high], init=start, rng=1, **settings, **stops).nfev == 10_050


def check_agreement():
    """With the additive rule the two differ only at the ends, so start from silence and stop a filter early."""
    signal = np.r_[np.zeros(69), UNIT.ravel()]
    values = {"filter_size": 69, "cutoff": 40, "threshold": 0.6, "gain": 2, "rule": "additive"}
    theirs = bsa_numba(signal[None, :, None].copy(), 2 * firwin(69, 40, fs=1000), MARGIN).ravel()[:1001]
    assert theirs.sum() > 100
    assert np.array_equal(ENCODERS["bsa"].encode(signal, 1000, values).dense(0, 1001), theirs)


def run():
    check_agreement()
    one, their_one = (1e6 * seconds / 10_050 for seconds in fastest(ours("de", filter_size=69), passes([69], 10_050)))
    grid, their_grid = (1e3 * seconds for seconds in fastest(ours("grid"), passes(range(17, 82, 4), 31 * 31), rounds=3))
    whole, their_whole = (1e3 * seconds for seconds in fastest(ours("de"), scipy_run, rounds=3))
    rows = [
        ("A whole evaluation inside DE, 69 taps", one, "one pyspikes pass", their_one, "µs"),
        ("The 16,337-point grid", grid, "as many pyspikes passes", their_grid, "ms"),
        ("A DE run of 10,050 evaluations", whole, "scipy's DE over firwin, pyspikes, convolve", their_whole, "ms"),
    ]
    return table(
        ["Work", "snnbench", "Peer", "Its time", "Ratio"],
        [(work, f"{a:.1f} {unit}", peer, f"{b:.1f} {unit}", f"{b / a:.1f}x") for work, a, peer, b, unit in rows],
    )
