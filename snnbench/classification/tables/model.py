"""A trained classifier with its preprocessing, in memory and as a file."""

import json
import warnings
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from snnbench.data.archive import write_archive
from snnbench.data.labelled.dataset import Features, Schema, read_features, with_schema_names
from snnbench.data.labelled.preprocessing import Preprocessor
from snnbench.data.tables.table import Table, table_of
from snnbench.errors import InputWarning, listed, lookup, require
from snnbench.files import replacing
from snnbench.networks.codings import CODINGS, receptive_fields
from snnbench.networks.exchange import to_nir
from snnbench.networks.network import AveragePool, Convolution, Dense, Network, softmax
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.simulator import Simulator, SpikingLayer
from snnbench.space import Array

FORMAT_VERSION = 1
_LAYERS = {"dense": Dense, "convolution": Convolution, "average_pool": AveragePool}


def input_values(preprocessor: Preprocessor, coding: str, features: Features) -> Array:
    x = preprocessor(features)
    return receptive_fields(x) if coding == "population" else x


@dataclass(frozen=True, eq=False)
class TableModel:
    method: str
    classes: list[str]
    schema: Schema
    preprocessor: Preprocessor
    network: Network
    coding: str
    timesteps: int
    spiking: list[SpikingLayer]  # one for each hidden layer; none for an ANN
    tested: dict[str, Any] = field(default_factory=dict)  # test scores: its own, and as exported with each reset

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.network, self.coding)

    def inputs(self, rows: ArrayLike | Table) -> Array:
        """What the network gets, (rows, inputs), for an array or for a DataFrame, whose columns are matched by name."""
        table = with_schema_names(rows if isinstance(rows, Table) else table_of(rows), self.schema)
        features = read_features(table, self.schema, set(self.preprocessor.names(self.schema)))
        if len(features) >= 5 and (strange := self.preprocessor.strange(features[:1000], self.schema)):
            message = f"most rows are unlike the training rows in: {listed(strange)}. Check the units and spelling."
            warnings.warn(message, InputWarning, stacklevel=1)
        return input_values(self.preprocessor, self.coding, features)

    def logits(self, x: Array) -> Array:
        return self.simulator.run(x, self.timesteps, self.spiking).logits if self.spiking else self.network.logits(x)

    def probabilities(self, rows: ArrayLike | Table) -> Array:
        """(rows, classes)."""
        return softmax(self.logits(self.inputs(rows)))

    def as_exported(self, reset: str = "hard") -> "TableModel":
        """This model as its NIR file runs in a tool whose reset is `hard` or `subtract`."""
        to_nir.require_exportable(self.spiking, self.coding)
        reset = lookup("reset", reset, {name: name for name in to_nir.RESETS})
        network, spiking = to_nir.folded(self.network, self.spiking, self.timesteps, reset)
        return replace(self, network=network, spiking=spiking)

    def export(self, path: str | Path, for_snntorch: bool = False) -> None:
        """Write it as NIR. The graph's metadata holds the classes, the steps and the preprocessing, as JSON."""
        require("nir", "exchange", "Export")
        inputs = {name: np.asarray(value).tolist() for name, value in vars(self.preprocessor).items()}
        inputs["column"] = self.preprocessor.names(self.schema)
        facts = {"classes": self.classes, "timesteps": self.timesteps, "coding": self.coding, "inputs": inputs}
        with replacing(Path(path)) as partial:
            to_nir.write_nir(partial, self.as_exported().network, for_snntorch, {"snnbench": json.dumps(facts)})

    def predict(self, rows: ArrayLike | Table) -> Array:
        """Each row's class, as text."""
        return np.array(self.classes)[self.probabilities(rows).argmax(axis=1)]

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """As a JSON document and plain arrays."""
        arrays: dict[str, Array] = {}

        def described(part: Any, prefix: str) -> dict[str, Any]:
            values = {item.name: getattr(part, item.name) for item in fields(part)}
            arrays.update({f"{prefix}.{k}": value for k, value in values.items() if isinstance(value, np.ndarray)})
            return {name: value for name, value in values.items() if not isinstance(value, np.ndarray)}

        kinds = {kind: name for name, kind in _LAYERS.items()}
        meta = {
            "kind": "model",
            "format_version": FORMAT_VERSION,
            **{name: getattr(self, name) for name in ("method", "classes", "coding", "timesteps", "tested")},
            "schema": asdict(self.schema),
            "inputs": described(self.preprocessor, "inputs"),
            "shape": self.network.shape,
            "layers": [
                {"type": kinds[type(p)], **described(p, f"layer{i}")} for i, p in enumerate(self.network.layers)
            ],
            "spiking": [{"gain": layer.gain, **layer.neuron._asdict()} for layer in self.spiking],
        }
        return meta, arrays

    @classmethod
    def unpack(cls, meta: dict[str, Any], arrays: Any) -> Self:
        def own(prefix: str) -> dict[str, Any]:
            return {name.partition(".")[2]: arrays[name] for name in arrays if name.startswith(f"{prefix}.")}

        layers = [
            _LAYERS[entry["type"]](**{k: tuple(v) for k, v in entry.items() if k != "type"}, **own(f"layer{index}"))
            for index, entry in enumerate(meta["layers"])
        ]
        spiking = [
            SpikingLayer(Neuron(**{k: v for k, v in s.items() if k != "gain"}), s["gain"]) for s in meta["spiking"]
        ]
        preprocessor = Preprocessor(**meta["inputs"], **own("inputs"))
        network = Network(tuple(meta["shape"]), tuple(layers))
        lookup("coding", meta["coding"], CODINGS)
        return cls(
            meta["method"],
            meta["classes"],
            Schema(**meta["schema"]),
            preprocessor,
            network,
            meta["coding"],
            meta["timesteps"],
            spiking,
            meta["tested"],
        )

    def save(self, path: str | Path) -> None:
        write_archive(Path(path), *self.pack())

    def check(self) -> None:
        """The compiled simulator trusts its shapes, so numpy tries them on one row first."""
        blank = Features(
            np.zeros((1, len(self.schema.numeric))), np.full((1, len(self.schema.categorical)), "", object)
        )
        outputs = self.network.activations(input_values(self.preprocessor, self.coding, blank))
        if outputs[-1].shape != (1, len(self.classes)) or len(self.spiking) not in (0, len(outputs) - 1):
            raise ValueError("its layers do not match")
        if not 1 <= self.timesteps <= 4096 or any(layer.neuron.delay < 0 for layer in self.spiking):
            raise ValueError("its timing is out of range")
