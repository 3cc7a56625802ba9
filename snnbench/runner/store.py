"""One file for each finished run. It is a ZIP, so damage shows in its checksums."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from snnbench.files import digest, file_name, replacing
from snnbench.runner.plan import Key, Outcome, Record
from snnbench.space import Array

RUNS = "runs"
_RECORD = "record.json"


def run_path(folder: Path, key: Key) -> Path:
    return folder / RUNS / f"{file_name(key.problem)}.{file_name(key.method)}.{key.run}.{digest(key)[:8]}.npz"


class StoredArrays(Mapping[str, Array]):
    """A run's arrays, read when asked for, so that thousands of records fit in memory."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self._path, self._names = path, names

    def __getitem__(self, name: str) -> Array:
        with np.load(self._path, allow_pickle=False) as arrays:
            return np.asarray(arrays[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def save(folder: Path, experiment: str, record: Record) -> None:
    outcome = {**vars(record.outcome), "arrays": list(record.outcome.arrays)}
    document = {**vars(record), "outcome": outcome, "experiment": experiment}
    with replacing(run_path(folder, record.key)) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(_RECORD, json.dumps(document))
        for name, array in record.outcome.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(folder: Path, experiment: str, key: Key) -> Record | None:
    """The stored run, unless it is missing, damaged, or from another experiment."""
    path = run_path(folder, key)
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_RECORD))
            outcome = document["outcome"]
            whole = archive.testzip() is None and all(archive.getinfo(f"{name}.npy") for name in outcome["arrays"])
    except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
    if not whole or document["experiment"] != experiment or Key(*document["key"]) != key:
        return None
    outcome["arrays"] = StoredArrays(path, outcome["arrays"])
    return Record(key, document["seed"], document["seconds"], Outcome(**outcome))
