"""A user's own trained network, as `classify` takes it."""

import math
from pathlib import Path

import numpy as np

from snnbench.classification.tables.settings import PretrainedConfig, TableSettings
from snnbench.data.labelled.table_set import TableSet
from snnbench.errors import InputError, listed, located, require
from snnbench.networks.network import Dense, Network


def read_network(path: Path) -> Network:
    with located(path):
        if path.suffix.lower() in (".pt", ".pth", ".pkl"):
            raise InputError(
                "this is a pickle, which is never loaded. Export the network to ONNX, or use the Python API."
            )
        require("onnx", "exchange", "An ONNX file")
        from snnbench.networks.exchange.from_onnx import read_onnx

        return read_onnx(path)


def matched(network: Network, own: PretrainedConfig, settings: TableSettings, dataset: TableSet) -> Network:
    """A user's network, checked against the data, with its outputs in the order of our classes."""
    if not (dataset.test_rows or own.unseen):
        raise InputError(
            "a score on rows that the network was trained on would be too high. Give rows that it never saw with "
            "--test, or, if it saw none of these, say so with --set pretrained.unseen=true."
        )
    schema, x, last = dataset.schema, dataset.features.numbers, list(network.stages())[-1].layer
    if schema.categorical or len(schema.numeric) != math.prod(network.shape):
        found = f"{len(schema.numeric)} numeric and {len(schema.categorical)} other columns"
        raise InputError(f"the network takes {math.prod(network.shape)} numbers, but the table has {found}.")
    if np.isnan(x).any():
        raise InputError(
            f"column '{schema.numeric[np.isnan(x).any(axis=0).argmax()]}' has gaps. Fill them as in training."
        )
    if settings.coding != "current" and not own.center <= x.min() <= x.max() <= own.center + own.scale:
        raise InputError(f"{settings.coding} coding needs a network whose inputs lie in 0 to 1. Use current coding.")
    outputs = [name.casefold() for name in own.classes or dataset.classes]
    if len(outputs) != len(last.bias) or sorted(outputs) != sorted(name.casefold() for name in dataset.classes):
        raise InputError(
            f"the network has {len(last.bias)} outputs, which must be these classes: {listed(dataset.classes)}."
        )
    order = [outputs.index(name.casefold()) for name in dataset.classes]
    return Network(network.shape, (*network.layers[:-1], Dense(last.weights[order], last.bias[order])))
