"""Labelled tables, and their split into training, validation and test rows."""

import hashlib
import re
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snnbench.data.layout import TARGET_NAMES
from snnbench.data.numbers import is_gap
from snnbench.data.tables import Table, fold, match_name
from snnbench.errors import InputError, InputWarning, listed
from snnbench.space import Array

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|no|nr|index)($|[\W_]))|[a-z](ID|Id)$")
_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "NULL"}
LARGEST = 1e30  # networks compute in float32
MOST_VALIDATION_ROWS = 5000
GROUP_DRAWS = 200
ADDED_LABELS, ADDED_GROUPS = "(label)", "(group)"  # columns that the Python API adds to a table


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


@dataclass(frozen=True, eq=False, kw_only=True)
class Labelled:
    name: str
    y: Array  # class numbers
    classes: list[str]
    test_rows: int = 0  # the last rows, if the data set has a test split of its own
    groups: Array | None = None  # each row's, as text
    inputs: dict[str, Path] = field(default_factory=dict)  # its files, by name

    @property
    def counts(self) -> Array:
        """The rows of each class, outside a test split of the data set's own."""
        return np.bincount(self.y[: len(self.y) - self.test_rows], minlength=len(self.classes))

    def check_classes(self, target: str) -> None:
        needed, free = 2 if self.test_rows else 3, len(self.y) - self.test_rows
        if len(self.classes) < 2:
            raise InputError(f"there is a single class in {target}, '{self.classes[0]}'. Check --target.")
        if np.median(self.counts) < needed and len(self.classes) > 10:
            raise InputError(
                f"{target} has {len(self.classes)} different values, so it holds no classes. Check --target."
            )
        if self.counts.min() < needed:
            few = f"class '{self.classes[self.counts.argmin()]}' has {self.counts.min()} row(s) to learn from"
            raise InputError(f"{few}; a split needs {needed}. Add rows, merge it with another, or remove it.")
        if self.groups is not None and (both := set(self.groups[:free]) & set(self.groups[free:])):
            raise InputError(f"the group '{min(both)}' has both training and test rows. Move them to one side.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Labelled):
    schema: Schema
    features: Features
    shape: tuple[int, ...] | None = None  # of an image or sequence that a row holds

    @cached_property
    def fingerprint(self) -> str:
        sha = hashlib.sha256(np.ascontiguousarray(self.features.numbers).data)
        sha.update(self.y.tobytes() + "\0".join(self.features.words.ravel()).encode())
        return sha.hexdigest()[:16]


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


def _is_identifier(table: Table, name: str) -> bool:
    """Distinct whole numbers that are named as such, or that follow the rows. In a table that is sorted by class, they
    would give the labels away."""
    column = table.frame[name]
    if not (table.has_header and column.dtype.kind in "iu" and len(column) >= 20 and column.is_unique):
        return False
    return bool(_IDENTIFIER.search(name)) or column.is_monotonic_increasing or column.is_monotonic_decreasing


def read_schema(table: Table, target: str | None, ignore: list[str], categorical: list[str]) -> Schema:
    usual = [name for name in table.names if fold(name) in TARGET_NAMES]
    if target is None and len(usual) != 1:
        raise InputError(f"name the column of labels with --target: {listed(table.names)}.")
    target = match_name("target column", target, table.names) if target else usual[0]
    left_out = {target, *(match_name("column", name, table.names) for name in ignore)}
    forced = {match_name("column", name, table.names) for name in categorical}
    names = [name for name in table.names if name not in left_out]
    if identifiers := [name for name in names if _is_identifier(table, name)]:
        warnings.warn(f"left out as identifiers, not measurements: {listed(identifiers)}.", InputWarning, stacklevel=1)
        names = [name for name in names if name not in identifiers]
    is_numeric = {name: name not in forced and table.numeric_share(name) >= 0.5 for name in names}
    return Schema(table.names, target, [n for n in names if is_numeric[n]], [n for n in names if not is_numeric[n]])


def aligned(table: Table, schema: Schema) -> Table:
    """The table with the schema's names for its columns: matched by name, or by place where either has no header."""
    plain = [name for name in schema.columns if name not in (schema.target, ADDED_GROUPS)]
    if table.has_header and not all(name.isdecimal() and int(name) < len(schema.columns) for name in plain):
        folded = {fold(name) for name in table.names}
        names = {match_name("column", n, table.names): n for n in schema.columns if fold(n) in folded}
        return replace(table, frame=table.frame[list(names)].rename(columns=names))
    for names_in_order in (schema.columns, [name for name in schema.columns if name != ADDED_GROUPS], plain):
        if len(names_in_order) == len(table.names):
            return replace(table, frame=table.frame.set_axis(names_in_order, axis="columns"))
    raise InputError(
        f"without a header, {len(plain)} columns are needed ({len(plain) + 1} with the label), not {len(table.names)}."
    )


def read_features(table: Table, schema: Schema, needed: set[str] | None = None) -> Features:
    """Columns outside `needed` are not read, and stay empty."""
    used = [name for name in (*schema.numeric, *schema.categorical) if needed is None or name in needed]
    if missing := [name for name in used if name not in table.frame]:
        raise InputError(f"the model's columns are missing: {listed(missing)}. Columns are matched by name.")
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


def _hold_out(dataset: Labelled, rows: Array, share: float, keep: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows that stay, with at least `keep` of each class or groups, and about a `share` of them, stratified."""
    y = dataset.y[rows]
    if dataset.groups is None:
        classes = [rng.permutation(rows[y == label]) for label in range(len(dataset.classes))]
        held = np.concatenate([own[: int(np.clip(round(share * len(own)), 1, len(own) - keep))] for own in classes])
        return np.setdiff1d(rows, held), np.sort(held)
    # Of many random draws of whole groups, take the one that comes closest to the share of every class.
    names, numbers = np.unique(dataset.groups[rows], return_inverse=True)
    counts = np.zeros((len(names), len(dataset.classes)))
    np.add.at(counts, (numbers, y), 1)
    draws = [rng.permutation(len(names))[: max(round(share * len(names)), 1)] for _ in range(GROUP_DRAWS)]
    shares = np.array([counts[draw].sum(axis=0) / counts.sum(axis=0) for draw in draws])
    usable = (shares < 1).all(axis=1) & (len(names) - len(draws[0]) >= keep)
    if not usable.any():
        raise InputError(
            "too few groups hold every class to split by group. It takes three groups, and two with each class."
        )
    # Any draw with every class within half the share counts as equal, so that the runs differ.
    gaps = np.maximum(np.abs(shares - share).max(axis=1), share / 2)
    is_held = np.isin(numbers, draws[int(np.where(usable, gaps, np.inf).argmin())])
    return rows[~is_held], rows[is_held]


def split(dataset: Labelled, test_share: float, validation_share: float | None, seed: int) -> Split:
    """Every class has training rows. Without groups, it has validation and test rows too."""
    rng, rows = np.random.default_rng(seed), np.arange(len(dataset.y))
    rest, test = (
        np.split(rows, [-dataset.test_rows]) if dataset.test_rows else _hold_out(dataset, rows, test_share, 2, rng)
    )
    train, validation = rest, rest[:0]
    if validation_share:
        train, validation = _hold_out(dataset, rest, min(validation_share, MOST_VALIDATION_ROWS / len(rest)), 1, rng)
    # Training rows come in random order, so that the first few thousand are a fair sample.
    return Split(rng.permutation(train), validation, test)
