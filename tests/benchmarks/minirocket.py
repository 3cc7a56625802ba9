"""One fit and prediction of the default classifier of time series, beside aeon's MiniRocket, on one core."""

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier

import snnbench
from snnbench.data.labelled.trial_files import Labelling, read_trials
from snnbench.data.signals.recording import ReadOptions
from tests.benchmarks.archive import splits
from tests.benchmarks.timing import fastest, table


def times(x, y, test_x, test_y):
    """Ours with its tuning, ours without, and the peer's. The trials are (trials, samples, channels)."""
    turned = [np.ascontiguousarray(part.swapaxes(1, 2)) for part in (x, test_x)]
    return fastest(
        lambda: snnbench.classify(x, y, test=(test_x, test_y), series=True, baselines=[]),
        lambda: snnbench.classify(x, y, test=(test_x, test_y), series=True, baselines="untuned", optimizers=[]),
        lambda: MiniRocketClassifier(n_jobs=1).fit(turned[0], y).predict(turned[1]),
        rounds=3,
    )


def of_files(*files):
    parts = [read_trials(file, Labelling(), ReadOptions()) for file in files]
    return times(*(np.array(field) for part in parts for field in (part.series, part.labels)))


def of_walks(trials, samples, channels):
    x, y = np.random.default_rng(0).normal(size=(2, trials, samples, channels)).cumsum(axis=2), np.arange(trials) % 4
    return times(x[0], y, x[1], y)


def row(name, tuned, untuned, peer):
    return name, *(f"{own:.2f} s ({own / peer:.2f})" for own in (tuned, untuned)), f"{peer:.2f} s"


def run():
    ucr, others = {name: of_files(*files) for name, files in splits("ucr/*").items()}, splits("ts_*")
    worst = max(ucr, key=lambda name: ucr[name][0] / ucr[name][2])
    rows = {
        f"The {len(ucr)} UCR sets, in all": np.sum(list(ucr.values()), axis=0),
        f"The least favourable of them, {worst}": ucr[worst],
        **{name: of_files(*others[name]) for name in ("ECG200", "Epilepsy")},
        "Random walks: 100 trials x 5000 samples": of_walks(100, 5000, 1),
        "Random walks: 3000 trials x 200 samples x 8 channels": of_walks(3000, 200, 8),
    }
    return table(["Data", "`task-tuned`", "`untuned`", "MiniRocket"], [row(name, *own) for name, own in rows.items()])
