"""A classifier's result on the test rows, and the choice of the models to keep."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from snnbench.classification.series.model import SeriesModel
from snnbench.classification.tables.model import FORMAT_VERSION, TableModel
from snnbench.data.archive import read_archive
from snnbench.data.labelled.dataset import Dataset
from snnbench.errors import InputError, located
from snnbench.metrics import classifier_metrics, confusion, squared_errors
from snnbench.runner.plan import Outcome, Record
from snnbench.space import Array

AnyTrial = TypeVar("AnyTrial")
AnyClassifier = TableModel | SeriesModel


@lru_cache(maxsize=1)
def _copy(planned: Any) -> Any:
    return replace(planned)


@contextmanager
def working_on(planned: AnyTrial) -> Iterator[AnyTrial]:
    """A planned split to fill with results. It is a copy that the split's runs share, so the plan stays light."""
    import sklearn.neural_network  # noqa: F401  (its libraries must be loaded before their threads are limited)

    with threadpool_limits(1):  # the number of threads would change the last digits
        yield _copy(planned)


def majority(dataset: Dataset, train: Array, test: Array) -> Array:
    return np.tile(np.bincount(dataset.y[train]) / len(train), (len(test), 1))


def tested(
    dataset: Dataset,
    objective: str,
    sizes: list[int],
    test: Array,
    probabilities: Array,
    spikes: float = 0,
    synops: float = 0,
    macs: float = 0,
    model: tuple[dict[str, Any], dict[str, Array]] | None = None,
) -> Outcome:
    """`sizes` are the numbers of training, validation and test rows, and `model` a packed one."""
    y = dataset.y[test]
    metrics = classifier_metrics(y, probabilities) | {"spikes": spikes, "synops": synops, "macs": macs}
    details = {"classes": dataset.classes, "rows": sizes, **({"model": model[0]} if model else {})}
    arrays = {
        "confusion": confusion(y, probabilities),
        "test.row": test,
        "test.group": test if dataset.groups is None else dataset.groups[test],
        "test.label": y,
        "test.prediction": probabilities.argmax(axis=1),
        "test.squared_error": squared_errors(y, probabilities),
        **(model[1] if model else {}),
    }
    return Outcome(metrics[objective], 0, metrics, details=details, arrays=arrays)


def best_models(records: list[Record]) -> dict[str, Record]:
    """Each method's run with the lowest loss on its validation rows. Test rows have no say."""
    kept = sorted(
        (r for r in records if "model" in r.outcome.details), key=lambda r: -r.outcome.details["validation_loss"]
    )
    return {record.key.method: record for record in kept}


def featured_method(featured: list[str], methods: dict[str, list[Record]]) -> str:
    """The method that a result is about. Of a sweep's variants, it is the one with the lowest mean validation loss."""
    with_model = [method for method, runs in methods.items() if "model" in runs[0].outcome.details]
    variants = [method for method in featured if method in with_model] or with_model[-1:]

    def loss(method: str) -> float:
        return float(np.mean([run.outcome.details["validation_loss"] for run in methods[method]]))

    return min(variants, key=loss, default=list(methods)[-1])


def _unpacked(meta: dict[str, Any], arrays: Any) -> AnyClassifier:
    return (SeriesModel if "reservoir" in meta else TableModel).unpack(meta, arrays)


def model_in(record: Record) -> AnyClassifier:
    return _unpacked(record.outcome.details["model"], record.outcome.arrays)


def load_model(path: str | Path) -> AnyClassifier:
    """A model that `classify` saved, or the one of its result folder."""
    path = Path(path, "model.npz") if Path(path).is_dir() else Path(path)
    with located(path):
        meta, arrays = read_archive(path, "model", FORMAT_VERSION)
        try:
            model = _unpacked(meta, arrays)
            model.check()
        except (KeyError, TypeError, ValueError, IndexError, ArithmeticError) as error:
            raise InputError(f"the model file is damaged ({error}).") from None
    return model
