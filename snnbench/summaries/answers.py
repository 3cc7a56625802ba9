"""What the runs of `classify` on one data set share, and so which test may compare them."""

import numpy as np

from snnbench.data.labelled.public import DATASETS
from snnbench.runner.manifest import Manifest
from snnbench.runner.plan import Record
from snnbench.space import Array
from snnbench.stats.shared_rows import FixedRows, Resampled, SharedRows, Untestable

_ACCURACIES = ("accuracy", "balanced_accuracy")


def has_test_file(manifest: Manifest, problem: str) -> bool:
    settings = manifest["settings"]
    sources = [settings, *settings.get("sweep", {}).get("sources", {}).values()]
    return any("test" in source for source in sources) or (problem in DATASETS and len(DATASETS[problem].parts) > 1)


def shared_rows(methods: dict[str, list[Record]], metric: str, maximize: bool, test_file: bool) -> SharedRows:
    records = [record for runs in methods.values() for record in runs]
    if metric in (*_ACCURACIES, "rmse"):
        has_answers = all("test.row" in record.outcome.arrays for record in records)
        if has_answers and _have_same_rows(records):
            sign = 1 if maximize else -1
            shares = {
                method: sign * np.mean([_shares(r, metric) for r in runs], axis=0) for method, runs in methods.items()
            }
            return FixedRows(shares, len(records[0].outcome.arrays["test.row"]))
        if test_file:
            return Untestable("the runs share their test rows, and do not all hold their answers to the same ones")
    train, validation, test = np.mean([record.outcome.details["rows"] for record in records], axis=0)
    return Resampled(test / (train + validation), 1 / test if metric in _ACCURACIES else 0)


def _have_same_rows(records: list[Record]) -> bool:
    first = {name: records[0].outcome.arrays[name] for name in ("test.row", "test.group")}
    return all(np.array_equal(record.outcome.arrays[name], first[name]) for record in records for name in first)


def _shares(record: Record, metric: str) -> Array:
    """What each group of test rows adds to the run's metric, or for rmse to its square."""
    arrays = record.outcome.arrays
    labels, groups = arrays["test.label"], np.unique(arrays["test.group"], return_inverse=True)[1]
    merits = arrays["test.squared_error"] if metric == "rmse" else arrays["test.prediction"] == labels
    weights = 1 / np.bincount(labels)[labels] if metric == "balanced_accuracy" else np.ones(len(labels))
    return np.bincount(groups, merits * weights / weights.sum())
