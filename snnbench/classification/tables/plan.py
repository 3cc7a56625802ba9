"""`classify` on a table: an ANN, its conversions to spikes, and the baselines."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from snnbench.classification.evaluation import majority, tested, working_on
from snnbench.classification.tables.fold import TableFold
from snnbench.classification.tables.model import TableModel
from snnbench.classification.tables.pretrained import matched, read_network
from snnbench.classification.tables.settings import DataSource, TableSettings
from snnbench.classification.tables.tuning import tune_network
from snnbench.config.base import Section, Several
from snnbench.data.labelled import public
from snnbench.data.labelled.dataset import (
    Features,
    Groups,
    TableSet,
    group_column,
    number_classes,
    read_features,
    read_groups,
    read_labels,
    read_schema,
    with_schema_names,
)
from snnbench.data.labelled.splits import split
from snnbench.data.signals.formats import Hints
from snnbench.data.tables.table import Table, read_table
from snnbench.errors import InputError, listed, located
from snnbench.networks.conversion import search_space, untuned
from snnbench.networks.exchange import to_nir
from snnbench.networks.network import Network, softmax
from snnbench.networks.simulation.simulator import SpikingLayer
from snnbench.runner.plan import Key, Outcome, Plan, Run, seed_for
from snnbench.space import Array

CURVE_ROWS = 2000  # test rows behind the plot of accuracy against time steps
LAYER_VALUES = 2**24  # spike slots behind each layer's firing rate and agreement
CNN_CHANNELS = [16, 32]


# The keys that do not bear on a baseline, which a sweep over them so runs once.
_OF_TUNING = {"evaluations", "fitness"}
_OF_SPIKES = _OF_TUNING | {"neuron", "timesteps", "nir"}
_OF_NETWORKS = _OF_SPIKES | {"coding", "network", "pretrained", "features", "max_features", "shape"}
UNAFFECTED = {
    "majority": _OF_NETWORKS,
    **dict.fromkeys(["ann", "cnn", "rnn", "lstm"], _OF_SPIKES),
    **dict.fromkeys(["dsnn", "dsnn-percentile"], _OF_TUNING),
}


class Columns(Section):
    ignore: Several[str] = Field([], description="columns to leave out")
    categorical: Several[str] = Field([], description="columns of numbers that are categories")
    keep: Several[str] = Field([], description="columns that are inputs, though they look like identifiers or clocks")


class TableConfig(Columns, TableSettings, DataSource):
    pass


def dataset_of(
    name: str, tables: dict[str, Table], target: str | None, columns: Columns, group: str | None
) -> TableSet:
    """From a table and, if there is a second, its test rows. The keys name them in messages."""
    first = next(iter(tables))
    with located(first):
        asked = group_column(group, tables[first].names)
        ignore = [*columns.ignore, *filter(None, [asked])]
        schema, identifiers = read_schema(tables[first], target, ignore, columns.categorical, columns.keep)
    group = asked if group else identifiers.group
    parts: list[Features] = []
    labels, names = [], list[str]()
    for place, table in tables.items():
        with located(place):
            table = with_schema_names(table, schema) if parts else table
            if schema.target not in table.names:
                raise InputError(f"the test rows have no column '{schema.target}' of labels.")
            parts.append(read_features(table, schema))
            labels.append(read_labels(table, schema.target))
            names += read_groups(table, group, required=bool(asked))
    features = Features(*(np.concatenate([getattr(part, kind) for part in parts]) for kind in ("numbers", "words")))
    y, classes = number_classes(pd.concat(labels))
    facts: dict[str, Any] = {"test_rows": sum(map(len, parts[1:])), "notes": tuple(identifiers.notes)}
    dataset = TableSet(name=name, schema=schema, features=features, y=y, classes=classes, **facts)
    with located(first):
        dataset.check_classes(f"'{schema.target}'")
        if not (schema.numeric or schema.categorical):
            left_out = "".join(f" It has {note}" for note in identifiers.notes)
            raise InputError(f"there is no column to learn from beside '{schema.target}'.{left_out}")
        groups = Groups(np.array(names), None if asked else group) if group else None
        return dataset.with_groups(groups, [f"line {line}" for own in labels[1:] for line in own.index])


def _open(config: TableConfig) -> TableSet:
    config.check_test()
    Hints(part=config.part).check(filter(None, [config.data, config.test]))
    if public.is_dataset(config.data):
        if config.target or config.test or config.group or config.ignore or config.categorical or config.keep:
            raise InputError(
                f"the data set {config.data.name} takes no target, test, group, ignore, categorical or keep. Remove it."
            )
        return public.load(config.data.name.casefold())
    if not config.data.suffix and not config.data.exists():
        raise InputError(f"{config.data} is neither a file nor a data set: {listed(public.DATASETS)}.")
    paths = [config.data, *filter(None, [config.test])]
    tables = {}
    for path in paths:
        with located(path):
            tables[str(path)] = read_table(path, config.part)
    dataset = dataset_of(config.data.name.partition(".")[0], tables, config.target, config, config.group)
    return replace(dataset, inputs=dict(zip([paths[0].name, f"test: {paths[-1].name}"], paths, strict=False)))


def _run(planned: TableFold, method: str, seed: int) -> Outcome:
    with working_on(planned) as trial:
        return _spiking(trial, method, seed) if "dsnn" in method else _plain(trial, method)


def _tested(
    trial: TableFold, probabilities: Array, costs: tuple[float, float, float], model: TableModel | None
) -> Outcome:
    objective, sizes = trial.settings.objective, [len(part) for part in vars(trial.split).values()]
    if model:
        scores = {"metric": objective, "own": trial.test.accuracy(probabilities)}
        if not to_nir.obstacle(model.spiking, model.coding):
            scores |= {
                reset: trial.test.accuracy(model.as_exported(reset).logits(trial.test.x)) for reset in to_nir.RESETS
            }
        model = replace(model, tested=scores)
    return tested(
        trial.dataset, objective, sizes, trial.split.test, probabilities, *costs, model.pack() if model else None
    )


def _model(trial: TableFold, method: str, layers: list[SpikingLayer]) -> TableModel:
    data, settings = trial.dataset, trial.settings
    return TableModel(
        method,
        data.classes,
        data.schema,
        trial.preprocessor,
        trial.network,
        settings.coding,
        settings.timesteps,
        layers,
    )


def _plain(trial: TableFold, method: str) -> Outcome:
    settings, classes = trial.settings, len(trial.dataset.classes)
    if method == "majority":
        return _tested(trial, majority(trial.dataset, trial.split.train, trial.split.test), (0, 0, 0), None)
    if method in ("rnn", "lstm"):
        from snnbench.networks.training.with_torch import train_recurrent

        logits = train_recurrent(method, trial.train, trial.validation, classes, settings.network.schedule, trial.seed)
        return _tested(trial, softmax(logits(trial.test.x)), (0, 0, math.nan), None)
    if method == "cnn" and not settings.network.convolution:
        network = trial.fit(settings.network.model_copy(update={"convolution": CNN_CHANNELS}))
    else:
        network = trial.network
    model = _model(trial, method, []) if method == "ann" else None
    outcome = _tested(trial, softmax(network.logits(trial.test.x)), (0, 0, sum(network.multiplications())), model)
    outcome.details["validation_loss"] = trial.validation.loss(network.logits(trial.validation.x))
    return outcome


def _spiking(trial: TableFold, method: str, seed: int) -> Outcome:
    settings, levels = trial.settings, trial.levels.maximum if method == "dsnn" else trial.levels.percentile
    optimum = tune_network(trial, settings.tuners[method], seed) if method in settings.tuners else None
    start = 0.0 if method == "dsnn" else 0.5
    values = optimum.parameters if optimum else untuned(settings.neuron.name, settings.neuron.given, len(levels), start)
    layers = trial.convert(levels, values)

    activity = trial.simulator.run(trial.test.x, settings.timesteps, layers)
    macs = trial.network.multiplications()[0] if settings.coding == "current" else 0
    outcome = _tested(
        trial, softmax(activity.logits), (activity.spikes, activity.synops, macs), _model(trial, method, layers)
    )
    validation = trial.simulator.run(trial.validation.x, settings.timesteps, layers)
    details = {
        "validation_loss": trial.validation.loss(validation.logits),
        "layers": _layer_report(trial, layers),
        "agreement": float(
            (activity.logits.argmax(axis=1) == trial.network.logits(trial.test.x).argmax(axis=1)).mean()
        ),
        "curve": _curve(trial, layers),
    }
    searched = search_space(settings.neuron.name, settings.neuron.given, len(levels)).ranges
    parameters = {"features": len(trial.preprocessor.column), **{name: values[name] for name in searched}}
    outcome = replace(outcome, parameters=parameters, details=outcome.details | details)
    return replace(outcome, evaluations=optimum.evaluations, trace=optimum.trace) if optimum else outcome


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, max(most, 1)), dtype=int)


def _layer_report(trial: TableFold, layers: list[SpikingLayer]) -> list[dict[str, float]]:
    """Each hidden layer's spikes a neuron and step, and how its firing rates correlate with the ANN's activations."""
    steps, widest = trial.settings.timesteps, max(math.prod(stage.target) for stage in trial.network.stages())
    x = trial.test.x[_spread(len(trial.test.y), min(LAYER_VALUES // (widest * steps), CURVE_ROWS))]
    report = []
    for raster, activations in zip(
        trial.simulator.rasters(x, steps, layers), trial.network.activations(x), strict=False
    ):
        rates = raster.mean(axis=1).ravel()
        agreement = np.corrcoef(rates, activations.ravel())[0, 1] if rates.std() and activations.std() else 0
        report.append({"neurons": raster.shape[2], "rate": float(rates.mean()), "agreement": float(agreement)})
    return report


def _curve(trial: TableFold, layers: list[SpikingLayer]) -> list[tuple[int, float]]:
    """The test score of this same network, run for fewer and for more steps."""
    chosen, own = _spread(len(trial.test.y), CURVE_ROWS), trial.settings.timesteps
    rows = trial.rows(trial.test.x[chosen], trial.split.test[chosen])
    counts = sorted({own, *(2**power for power in range(max(2 * own, 16).bit_length()))})
    return [(steps, rows.accuracy(trial.simulator.run(rows.x, steps, layers).logits)) for steps in counts]


def plan_dataset(settings: TableSettings, dataset: TableSet, pretrained: Network | None = None) -> Plan:
    settings.check_split(dataset)
    if settings.pretrained:
        if pretrained is None:
            raise InputError("pretrained needs a network. Give an ONNX file with --network.")
        pretrained = matched(pretrained, settings.pretrained, settings, dataset)
    shape = settings.shape or (dataset.shape and list(dataset.shape))
    if shape and (dataset.schema.categorical or math.prod(shape) != len(dataset.schema.numeric)):
        found = f"{len(dataset.schema.numeric)} numeric and {len(dataset.schema.categorical)} other columns"
        raise InputError(f"shape {shape} needs {math.prod(shape)} numeric columns and no others, not {found}.")
    if shape and (isinstance(settings.features, int) or settings.max_features):
        raise InputError("features cannot be selected from rows that have a shape. Remove one of the two keys.")
    objective = settings.objective_for(dataset)
    settings = settings.model_copy(update={"shape": shape, "objective": objective})
    layers = len(settings.network.hidden) + len(settings.network.convolution)
    layers = len(list(pretrained.stages())) - 1 if pretrained else layers
    space = search_space(settings.neuron.name, settings.neuron.given, layers)
    for optimizer in settings.optimizers:
        optimizer.optimizer.own_budget(space, optimizer.settings)  # refuses a grid past the limit

    methods = {**dict.fromkeys(settings.baselines, {}), **{m: o.model_dump() for m, o in settings.tuners.items()}}  # noqa: RUF024
    runs = []
    for run in range(settings.runs):
        shared = TableFold(dataset, settings, seed_for(settings.seed, dataset.name, "split", run), pretrained)
        for method in methods:
            key, work = Key(dataset.name, method, run), partial(_run, shared, method)
            runs.append(Run(key, work, shared, "own" if method in settings.tuners else shared.seed))
    split(dataset, settings.test_share, settings.validation_share, shared.seed)  # refuses groups that cannot be split
    saved = [method for method in methods if method == "ann" or "dsnn" in method]
    facts = {"methods": methods, "problems": {dataset.name: dataset.fingerprint}, "inputs": dataset.inputs}
    facts |= {"unaffected": UNAFFECTED, "featured": saved[-1:], "notes": dataset.notes}
    return settings.to_plan("classify", runs, {"baselines", "optimizers", "runs"}, objective, True, **facts)


def plan(config: TableConfig) -> Plan:
    dataset, path = _open(config), config.pretrained and config.pretrained.path
    if not path:
        return plan_dataset(config, dataset)
    network = read_network(path)
    return plan_dataset(config, replace(dataset, inputs=dataset.inputs | {path.name: path}), network)
