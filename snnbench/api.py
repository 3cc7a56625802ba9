"""The commands' work as functions on arrays. They return records, and neither print nor write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from snnbench.classification.evaluation import AnyClassifier, best_models, load_model, model_in
from snnbench.classification.series import plan as classify_series
from snnbench.classification.tables import plan as classify_table
from snnbench.classification.tables.plan import Columns
from snnbench.classification.tables.pretrained import read_network
from snnbench.classification.tables.settings import TableSettings
from snnbench.config.base import Experiment, OptimizerConfig, distinct, validate
from snnbench.data.labelled.dataset import ADDED_GROUPS, ADDED_LABELS
from snnbench.data.labelled.series import series_set, trials_of
from snnbench.data.signals.channel import channels_of
from snnbench.data.tables.table import table_of
from snnbench.errors import InputError, RunError
from snnbench.experiments import encode as encoding
from snnbench.experiments.sweep import plan_sweep
from snnbench.optimizers.loop import Optimum, Problem
from snnbench.runner.attempt import Failure, RunOptions
from snnbench.runner.plan import Plan, Record
from snnbench.runner.results import rows_of
from snnbench.runner.workers import local_pool, perform
from snnbench.signal_encoding.sources import Signals
from snnbench.signal_encoding.spike_file import Encoding
from snnbench.signal_encoding.stream import Stream
from snnbench.signal_encoding.task import search
from snnbench.space import Array, Range, Space, Value
from snnbench.summaries.scores import Scores

if TYPE_CHECKING:
    from snnbench.stats.comparison import Comparison

__all__ = [
    "Encoding",
    "InputError",
    "Range",
    "RunError",
    "Stream",
    "classify",
    "compare_methods",
    "decode",
    "encode",
    "load_model",
    "optimize",
]

Setting = Value | Range | tuple[float, float]
S = TypeVar("S", bound=Experiment)


def _entry(value: Setting) -> Value | Range:
    return Range(*value) if isinstance(value, tuple) else value.item() if isinstance(value, np.generic) else value


def _refuse(settings: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if settings.get(key) is not None:
            raise InputError(f"{key} is a key of the command line's configs only. Drop it.")


def _records(plan: Plan, jobs: int | None) -> list[Record]:
    records = {}
    for end in perform(plan.runs, RunOptions(plan.seed), local_pool(jobs, plan.runs)):
        if isinstance(end, Failure):
            raise RunError(f"{end.key.problem}: {end.cause}")
        records[end.key] = end
    return [records[run.key] for run in plan.runs]


def encode(
    signal: ArrayLike,
    rate: float | None = None,
    *,
    encoder: str | None = None,
    parameters: Mapping[str, Setting] | None = None,
    max_afr: float | None = None,
    min_snr: float | None = None,
    causal: bool = False,
    shared: bool = False,
    parameters_from: Encoding | None = None,
    names: Sequence[str] | None = None,
    seed: int = 1,
    jobs: int | None = 1,
    **settings: Any,
) -> Encoding:
    """Encode a signal, (samples,) or (samples, channels), sampled at `rate` Hz.

    A number in `parameters` is fixed and a (min, max) pair is searched. The rest are tuned for each channel, at no more
    than `max_afr` spikes a sample (1/3), or for the fewest spikes that reach `min_snr` dB. `settings` are further
    keys of the command's config.
    """
    _refuse(settings, "command", "out", "sweep")
    array = np.asarray(signal)
    if rate is not None and not 0 < rate < np.inf:
        raise InputError(f"rate must be above 0, not {rate}.")
    channels = channels_of(array, None if rate is None else float(rate))
    if array.ndim == 2 and array.shape[1] > array.shape[0] and names is None:
        raise InputError(f"the shape {array.shape} has more channels than samples. Transpose it, or pass names.")
    if names is not None:
        names = [names] if isinstance(names, str) and len(channels) == 1 else names
        if len(names) != len(channels):
            raise InputError(f"there are {len(channels)} channels, but {len(names)} names.")
        distinct("channel", names, "Rename one.")
        channels = [replace(channel, name=str(name)) for channel, name in zip(channels, names, strict=True)]
    method = {"name": encoder, **{name: _entry(value) for name, value in (parameters or {}).items()}}
    config = validate(
        encoding.EncodeSettings,
        {
            "encoder": method,
            "max_afr": max_afr,
            "min_snr": min_snr,
            "causal": causal,
            "shared": shared,
            "seed": seed,
            **settings,
        },
    )
    plan = encoding.plan_channels(
        config, Signals(channels, {channel.name: "signal" for channel in channels}, {}), parameters_from
    )
    return Encoding(tuple(encoding.encoded(r.key.problem, r.outcome) for r in _records(plan, jobs)), array.ndim == 1)


def decode(spikes: Encoding) -> Array:
    """The signal that spikes stand for, in the shape that `encode` was given."""
    return spikes.decode()


def optimize(
    objective: Callable[..., float],
    space: Mapping[str, Setting],
    *,
    optimizer: str = "lshade",
    evaluations: int = 1000,
    maximize: bool = False,
    seed: int = 1,
    **settings: Value,
) -> Optimum:
    """Minimise `objective(**parameters)` in exactly `evaluations` calls. A NaN counts as the worst score.

    In `space`, a (min, max) pair or a `Range` is searched and anything else is passed on. `settings` are the
    optimiser's own.
    """
    if evaluations < 1:
        raise InputError(f"evaluations must be at least 1, not {evaluations}.")
    box = Space({name: _entry(value) for name, value in space.items()})

    def evaluate(points: Array) -> tuple[Array, float]:
        return np.array([objective(**values) for values in box.each(points)], dtype=float), 0.0

    method = validate(OptimizerConfig, {"name": optimizer, **settings})
    return search(Problem(box, evaluate, maximize), method, evaluations, seed)


@dataclass(frozen=True)
class Classification:
    scores: Any  # a DataFrame with one row for each method and run, as in runs.csv
    models: dict[str, AnyClassifier]  # each method's best on validation rows


def classify(
    x: Any,
    y: Any,
    *,
    test: tuple[Any, Any] | None = None,
    groups: ArrayLike | None = None,
    model: Any = None,
    runs: int = 1,
    seed: int = 1,
    jobs: int | None = 1,
    **settings: Any,
) -> Classification:
    """Train on rows `x`, an array or a DataFrame, with labels `y`; convert to spikes, tune and test.

    Without `test`, a pair like (x, y), a fifth of the rows is held back; one of `groups` is never parted.
    With `series=True`, `x` holds trials, each (samples,) or (samples, channels). `model` is your own trained
    network: a PyTorch module, whose input `shape` must be given unless it is flat, or the path of an ONNX file.
    `settings` are further keys of the command's
    config, such as `timesteps=4` or `neuron="lif"`.
    """
    _refuse(settings, "command", "out")
    pairs = {"x": (x, y), **({"test": test} if test else {})}
    for place, (rows, labels) in pairs.items():
        if np.shape(labels) != (len(rows),) or (
            place == "x" and groups is not None and np.shape(groups) != (len(rows),)
        ):
            raise InputError(f"{place} has {len(rows)} rows, so its labels and groups need the shape ({len(rows)},).")
    settings |= {"runs": runs, "seed": seed}
    if not settings.pop("series", False):
        plan = _table_plan(pairs, groups, model, settings)
    elif model is None:
        plan = _series_plan(pairs, groups, settings)
    else:
        raise InputError("model is a network for a table, so it does not go with series=True.")
    records = _records(plan, jobs)
    return Classification(pd.DataFrame(rows_of(records)), {m: model_in(r) for m, r in best_models(records).items()})


def _swept(model: type[S], settings: dict[str, Any], plan: Callable[[S], Plan]) -> Plan:
    def make(variant: dict[str, Any]) -> Plan:
        return plan(validate(model, variant))

    return plan_sweep(model, settings, Path(), make) if settings.get("sweep") else make(settings)


def _series_plan(pairs: dict[str, Any], groups: ArrayLike | None, settings: dict[str, Any]) -> Plan:
    train, *test = (
        trials_of([np.asarray(one, float) for one in rows], list(map(str, labels))) for rows, labels in pairs.values()
    )
    names = None if groups is None else list(map(str, np.asarray(groups)))
    dataset = series_set(
        "data", replace(train, rate=settings.pop("rate", None), groups=names), test[0] if test else None
    )
    return _swept(classify_series.SeriesSettings, settings, lambda config: classify_series.plan_series(config, dataset))


def _table_plan(pairs: dict[str, Any], groups: ArrayLike | None, model: Any, settings: dict[str, Any]) -> Plan:
    tables = {}
    for place, (rows, labels) in pairs.items():
        table = table_of(rows)
        extra = {ADDED_LABELS: np.asarray(labels)} | (
            {ADDED_GROUPS: np.asarray(groups)} if groups is not None and place == "x" else {}
        )
        tables[place] = replace(table, frame=table.frame.join(pd.DataFrame(extra, table.frame.index)))
    columns = validate(Columns, {key: settings.pop(key) for key in Columns.model_fields if key in settings})
    if groups is not None and "group" in settings:
        raise InputError("give either groups or the name of their column as group, not both.")
    group = settings.pop("group", None) if groups is None else ADDED_GROUPS
    dataset = classify_table.dataset_of("data", tables, ADDED_LABELS, columns, group)

    def plan(config: TableSettings) -> Plan:
        if config.pretrained and config.pretrained.path:
            raise InputError("give your network as model=, not as pretrained.path.")
        if model is None or isinstance(model, str | Path):
            return classify_table.plan_dataset(config, dataset, None if model is None else read_network(Path(model)))
        from snnbench.networks.exchange.from_torch import from_module

        network = from_module(model, tuple(config.shape or [len(dataset.schema.numeric)]))
        return classify_table.plan_dataset(config, dataset, network)

    return _swept(TableSettings, settings if model is None else {"pretrained": {}} | settings, plan)


def compare_methods(scores: Mapping[str, ArrayLike], *, maximize: bool = True) -> "Comparison":
    """Friedman and Wilcoxon tests. Each method has one score for each run or problem, all in the same order."""
    columns = {str(method): np.asarray(values, dtype=float) for method, values in scores.items()}
    shapes = {column.shape for column in columns.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1 or not shape[0]:
        raise InputError("every method needs a list of scores, all of one length. Mark a missing score with NaN.")
    rows = [("", method, run, score) for method, column in columns.items() for run, score in enumerate(column)]
    return Scores(pd.DataFrame(rows, columns=["problem", "method", "run", "score"]), "score", maximize).compare()
