"""The default classifier of time series on the UCR and UEA data sets, beside the published accuracies."""

import numpy as np
import pandas as pd

import snnbench
from tests.benchmarks.timing import DATA, table

PUBLISHED = ["1-NN DTW", "MiniRocket", "HIVE-COTE 2"]
OURS = ["linear", "current", "untuned", "task-tuned"]


def splits(pattern):
    """Each data set's training and test file."""
    trains = sorted(DATA.glob(f"{pattern}/*_TRAIN.*"))
    return {f.name.partition("_")[0]: (f, f.with_name(f.name.replace("_TRAIN", "_TEST"))) for f in trains}


def figures(name, train, test, published, objective="auto"):
    result = snnbench.classify(train, test=test, runs=10, baselines=OURS[:-1], objective=objective, jobs=None)
    means = result.scores.groupby("method").mean(numeric_only=True)
    others = published.loc[name, PUBLISHED] if name in published.index else [np.nan] * len(PUBLISHED)
    return [*means.loc[OURS, "accuracy"], *others, *means.loc["task-tuned", ["afr", "firing_rate", "spikes", "synops"]]]


def row(name, values):
    *accuracies, afr, firing_rate, spikes, synops = values
    scores = ["" if np.isnan(value) else f"{value:.3f}" for value in accuracies]
    return [name, *scores, f"{afr:.1f}", f"{firing_rate:.3f}", f"{spikes / 1e3:.0f}", f"{synops / 1e6:.0f}"]


def run():
    published = pd.read_csv(DATA / "ucr/published.csv", index_col=0)
    ucr, others = ({n: figures(n, *files, published) for n, files in splits(p).items()} for p in ("ucr/*", "ts_*"))
    unweighted = [figures(name, *files, published, "accuracy") for name, files in splits("ucr/*").items()]
    means = {f"**Mean of these {len(ucr)}**": list(ucr.values()), "The same with `objective: accuracy`": unweighted}
    rows = ucr | {name: np.mean(each, axis=0) for name, each in means.items()} | others
    costs = ["Input spikes per sample", "Firing rate", "Spikes, thousands", "Synops, millions"]
    return table(["Data set", *(f"`{name}`" for name in OURS), *PUBLISHED, *costs], [row(*one) for one in rows.items()])
