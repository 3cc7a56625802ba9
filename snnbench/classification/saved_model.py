"""What every model that can be saved provides, and the one file format that they all have."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from snnbench.data.archive import write_archive
from snnbench.data.signals.recording import ReadOptions
from snnbench.files import Data
from snnbench.networks.costs import energy_pj
from snnbench.space import Array

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Response:
    """A classifier's answer to some rows. The costs are means for one row."""

    probabilities: Array  # (rows, classes)
    spikes: float = 0
    synops: float = 0  # a synaptic operation is one spike crossing one synapse
    macs: float = 0  # ordinary multiply-adds
    firing_rate: float | None = None  # spikes for each hidden neuron and step
    effective_macs: float | None = None  # those of two numbers that are not 0, where fewer than `macs`
    footprint_bytes: int | None = None
    connection_sparsity: float | None = None  # the share of weights that are 0
    activation_sparsity: float | None = None  # the share of the hidden neurons' outputs that are 0

    def costs(self) -> dict[str, float]:
        effective = self.macs if self.effective_macs is None else self.effective_macs
        found = vars(self) | {"effective_macs": effective, "energy_pj": energy_pj(self.synops, effective)}
        return {name: value for name, value in found.items() if name != "probabilities" and value is not None}


@dataclass(frozen=True)
class NewRows:
    """What `predict` has read from a file."""

    rows: object  # as the model's `probabilities` takes them
    names: dict[str, list[str]]  # columns that tell the rows apart in the output
    files: list[Path]
    labels: list[str] | None = None  # if the file has any; empty where a row has none
    carried: dict[str, list[str]] = field(default_factory=dict)  # the file's identifiers


@dataclass(frozen=True, eq=False)
class SavedModel(ABC):
    """A trained classifier, with all that it takes to apply it to new data."""

    architecture: ClassVar[str]  # names its kind in the file
    method: str
    classes: list[str]

    @abstractmethod
    def probabilities(self, rows: Any) -> Array:
        """(rows, classes)."""

    @abstractmethod
    def read(self, path: Path, options: ReadOptions) -> NewRows: ...

    def _opened(self, rows: Any) -> Any:
        return self.read(Path(rows), ReadOptions()).rows if isinstance(rows, str | Path) else rows

    @abstractmethod
    def parts(self) -> tuple[Data, dict[str, Array]]:
        """All but the method and the classes, as JSON and as plain arrays."""

    @classmethod
    @abstractmethod
    def from_parts(cls, meta: Data, arrays: Mapping[str, Array]) -> Self: ...

    @abstractmethod
    def check(self) -> None:
        """Raise a ValueError unless its parts fit together. The compiled code trusts them."""

    def predict(self, rows: object) -> Array:
        """Each row's or trial's class.

        Args:
            rows: As for `probabilities`.

        Returns:
            The classes' names, (rows,).

        Example:
            >>> model.predict([[3.0, 0.1], [-3.0, 0.1]]).tolist()
            ['up', 'down']
        """
        return np.array(self.classes)[self.probabilities(rows).argmax(axis=1)]

    def save(self, path: str | Path) -> None:
        """Write the model as an NPZ file, which `load_model` and `snnbench predict` open.

        Args:
            path: The file. One that exists is replaced.

        Example:
            >>> model.save("model.npz")
        """
        write_archive(Path(path), *pack(self))


def pack(model: SavedModel) -> tuple[Data, dict[str, Array]]:
    meta, arrays = model.parts()
    head = {"kind": "model", "format_version": FORMAT_VERSION, "architecture": model.architecture}
    return head | {"method": model.method, "classes": model.classes} | meta, arrays
