"""Labelled tables, and their split into training, validation and test rows."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snnbench.data.numbers import is_gap
from snnbench.data.tables import Table, fold, match_name
from snnbench.errors import InputError, listed
from snnbench.space import Array

_TARGET_NAMES = {"class", "label", "target", "y"}
_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "NULL"}
LARGEST = 1e30  # networks compute in float32
MOST_VALIDATION_ROWS = 5000


@dataclass(frozen=True)
class Schema:
    """The columns of a table that a model was trained on."""

    columns: list[str]  # all of them, in order, to read a file that has no header
    target: str
    numeric: list[str]
    categorical: list[str]


@dataclass(frozen=True)
class Features:
    numbers: Array  # (rows, numeric columns); NaN where missing
    words: Array  # (rows, categorical columns), in lower case

    def __getitem__(self, rows: Array | slice) -> "Features":
        return Features(self.numbers[rows], self.words[rows])

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    schema: Schema
    features: Features
    y: Array  # class numbers
    classes: list[str]
    test_rows: int = 0  # the last rows, if the data set has a test split of its own
    shape: tuple[int, ...] | None = None  # of an image or sequence that a row holds
    inputs: dict[str, Path] = field(default_factory=dict)  # its files, by name

    @cached_property
    def fingerprint(self) -> str:
        sha = hashlib.sha256(np.ascontiguousarray(self.features.numbers).data)
        sha.update(self.y.tobytes() + "\0".join(self.features.words.ravel()).encode())
        return sha.hexdigest()[:16]

    @property
    def counts(self) -> Array:
        """The rows of each class, outside a test split of the data set's own."""
        return np.bincount(self.y[: len(self.y) - self.test_rows], minlength=len(self.classes))

    def check(self) -> "Dataset":
        target, needed = self.schema.target, 2 if self.test_rows else 3
        if len(self.classes) < 2:
            raise InputError(f"'{target}' holds a single class, '{self.classes[0]}'. Check --target.")
        if self.counts.min() < needed:
            few = f"class '{self.classes[self.counts.argmin()]}' has {self.counts.min()} row(s)"
            if np.median(self.counts) < needed and len(self.classes) > 10:
                raise InputError(
                    f"'{target}' has {len(self.classes)} different values, so it holds no classes. Check --target."
                )
            raise InputError(
                f"{few} to learn from; a split needs {needed}. Add rows, merge it with another, or remove it."
            )
        if not (self.schema.numeric or self.schema.categorical):
            raise InputError(f"there is no column to learn from beside '{target}'.")
        return self


def number_classes(labels: Any) -> tuple[Array, list[str]]:
    """Class numbers and names. Letter case does not part two classes, and numbers sort by value."""
    labels = pd.Series(labels, dtype=str).reset_index(drop=True)
    spellings = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    usual = {spelling.casefold(): spelling for spelling in spellings[::-1]}
    values = pd.to_numeric(pd.Series(list(usual)), errors="coerce")
    order = [key for _, key in sorted(zip(values, usual, strict=True))] if values.notna().all() else sorted(usual)
    return labels.str.casefold().map({key: n for n, key in enumerate(order)}).to_numpy(np.int64), [
        usual[k] for k in order
    ]


def read_labels(table: Table, target: str) -> Any:
    labels = table.text(target)
    if (missing := labels.isin(_NO_LABEL)).any():
        raise InputError(f"line {missing.idxmax()} has no label in '{target}'. Label or remove the row.")
    return labels


def read_schema(table: Table, target: str | None, ignore: list[str], categorical: list[str]) -> Schema:
    usual = [name for name in table.names if fold(name) in _TARGET_NAMES]
    if target is None and len(usual) != 1:
        raise InputError(f"name the column of labels with --target: {listed(table.names)}.")
    target = match_name("target column", target, table.names) if target else usual[0]
    left_out = {target, *(match_name("column", name, table.names) for name in ignore)}
    forced = {match_name("column", name, table.names) for name in categorical}
    names = [name for name in table.names if name not in left_out]
    is_numeric = {name: name not in forced and table.numeric_share(name) >= 0.5 for name in names}
    return Schema(table.names, target, [n for n in names if is_numeric[n]], [n for n in names if not is_numeric[n]])


def aligned(table: Table, schema: Schema) -> Table:
    """The table with the schema's names for its columns: matched by name, or by place where either has no header."""
    plain = [name for name in schema.columns if name != schema.target]
    if table.has_header and not all(name.isdecimal() and int(name) < len(schema.columns) for name in plain):
        folded = {fold(name) for name in table.names}
        names = {match_name("column", n, table.names): n for n in schema.columns if fold(n) in folded}
        return replace(table, frame=table.frame[list(names)].rename(columns=names))
    for names_in_order in (schema.columns, plain):
        if len(names_in_order) == len(table.names):
            return replace(table, frame=table.frame.set_axis(names_in_order, axis="columns"))
    raise InputError(
        f"without a header, {len(plain)} columns are needed ({len(plain) + 1} with the label), not {len(table.names)}."
    )


def read_features(table: Table, schema: Schema, needed: set[str] | None = None) -> Features:
    """Columns outside `needed` are not read, and stay empty."""
    used = [name for name in (*schema.numeric, *schema.categorical) if needed is None or name in needed]
    if missing := [name for name in used if name not in table.frame]:
        raise InputError(f"these columns are missing: {listed(missing)}. The file has: {listed(table.names)}.")
    wanted = set(used)
    numbers = np.full((len(table.frame), len(schema.numeric)), np.nan, order="F")
    words = np.full((len(table.frame), len(schema.categorical)), "", object)
    for index, name in enumerate(schema.numeric):
        if name in wanted:
            numbers[:, index] = table.numbers(name)
            if (huge := np.abs(numbers[:, index]) > LARGEST).any():
                line, value = table.frame.index[huge.argmax()], numbers[huge.argmax(), index]
                raise InputError(
                    f"line {line}, column '{name}': {value:g} is out of range. Correct it, or leave it empty."
                )
    for index, name in enumerate(schema.categorical):
        if name in wanted:
            words[:, index] = [
                word if word == "none" or not is_gap(word) else "" for word in table.text(name).str.casefold()
            ]
    return Features(numbers, words)


@dataclass(frozen=True)
class Split:
    train: Array
    validation: Array
    test: Array


def split(dataset: Dataset, test_share: float, validation_share: float, seed: int) -> Split:
    """Stratified, with at least one row of every class in each part."""
    rng = np.random.default_rng(seed)
    free = len(dataset.y) - dataset.test_rows
    validation_share = min(validation_share, MOST_VALIDATION_ROWS / free)
    parts: tuple[list[Array], ...] = [], [], [np.arange(free, len(dataset.y))]
    for label in range(len(dataset.classes)):
        rows = rng.permutation(np.flatnonzero(dataset.y[:free] == label))
        tests = 0 if dataset.test_rows else int(np.clip(round(test_share * len(rows)), 1, len(rows) - 2))
        checks = int(np.clip(round(validation_share * (len(rows) - tests)), 1, len(rows) - tests - 1))
        for part, chosen in zip(parts, np.split(rows, [len(rows) - tests - checks, len(rows) - tests]), strict=True):
            part.append(chosen)
    # Training rows come in random order, so that the first few thousand are a fair sample.
    return Split(rng.permutation(np.concatenate(parts[0])), *(np.sort(np.concatenate(part)) for part in parts[1:]))
