"""What every classification method provides, and what it makes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Generic, TypeVar

from snnbench.classification.fold import AnyFold
from snnbench.classification.saved_model import Response, SavedModel
from snnbench.config.methods import OptimizerConfig
from snnbench.registry import Registry
from snnbench.space import Array, Trace, Values

F = TypeVar("F", bound=AnyFold)
Rows = TypeVar("Rows")  # of a data set: a table's features, or a list of trials


@dataclass(frozen=True)
class LayerActivity:
    neurons: int
    rate: float  # spikes for each neuron and step
    agreement: float  # the correlation of the firing rates with the ANN's activations


@dataclass(frozen=True)
class Diagnosis:
    """What else the test rows show of a classifier, for its report. Nothing is chosen by it."""

    metrics: dict[str, float] = field(default_factory=dict)
    layers: list[LayerActivity] | None = None
    agreement: float | None = None  # the share of answers that are the ANN's
    curve: list[tuple[int, float]] | None = None  # the score against the time steps
    model: SavedModel | None = None  # the classifier's, if it notes its own test scores


@dataclass(frozen=True)
class Classifier(Generic[Rows]):
    respond: Callable[[Rows], Response]
    validation_loss: float | None = None  # among the runs' models, the lowest is saved
    model: SavedModel | None = None
    parameters: Values = field(default_factory=dict)  # that were chosen, for runs.csv
    evaluations: int = 0
    trace: Trace = field(default_factory=list)
    diagnose: Callable[[Rows, Array, Response], Diagnosis] | None = None  # (rows, labels, its response)


@dataclass(frozen=True)
class Method(Generic[F]):
    name: str
    about: str
    fit: Callable[[F, int], Classifier[Any]]  # (fold, seed)
    unaffected_by: frozenset[str] = frozenset()  # keys of the config; a sweep over them runs the method once
    saves_model: bool = False
    needs: tuple[str, str] | None = None  # an optional library, and the extra that brings it
    optimizer: OptimizerConfig | None = None  # if it searches. It then gets a seed of its own, and else the fold's


def methods_in(package: str, files: Iterable[str]) -> Registry[Method[Any]]:
    """The `METHOD` of each of a package's files."""
    return Registry(Method, package, (import_module(f"{package}.{file}").METHOD for file in files))
