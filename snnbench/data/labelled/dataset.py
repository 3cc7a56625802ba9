"""Labelled tables."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from snnbench.data.labelled import copies
from snnbench.data.labelled.identifiers import Identifiers, find_identifiers, group_names
from snnbench.data.tables.layout import TARGET_NAMES
from snnbench.data.tables.numbers import is_gap
from snnbench.data.tables.table import Table, fold, match_name
from snnbench.errors import InputError, listed
from snnbench.space import Array

_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "NULL"}
LARGEST_INPUT = 1e30  # networks compute in float32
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


@dataclass(frozen=True)
class Groups:
    names: Array  # each row's, as text; empty where it has none
    found_in: str | None = None  # the column, if the user did not ask for it

    def notes(self, training_rows: int) -> list[str]:
        """A group on both sides of the user's own split is an error if they asked for groups, and else is named."""
        both = sorted(set(self.names[:training_rows]) & set(self.names[training_rows:]) - {""})
        if self.found_in is None:
            if both:
                raise InputError(f"the group '{both[0]}' has both training and test rows. Move them to one side.")
            return []
        notes = [f"'{self.found_in}' repeats, so it is the group: no split parts its rows. `--group none` would."]
        if both:
            notes.append(f"the test file shares {len(both)} of these groups with the training rows: {listed(both, 6)}.")
        return notes


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    name: str
    y: Array  # class numbers
    classes: list[str]
    test_rows: int = 0  # the last rows, if the data set has a test split of its own
    groups: Array | None = None  # a number for each row; rows with the same one stay on one side of a split
    inputs: dict[str, Path] = field(default_factory=dict)  # its files, by name
    notes: tuple[str, ...] = ()  # on what was left out, and on what may flatter the scores

    @property
    def counts(self) -> Array:
        """The rows of each class, outside a test split of the data set's own."""
        return np.bincount(self.y[: len(self.y) - self.test_rows], minlength=len(self.classes))

    def check_classes(self, target: str) -> None:
        needed = 2 if self.test_rows else 3
        if len(self.classes) < 2:
            raise InputError(f"there is a single class in {target}, '{self.classes[0]}'. Check --target.")
        if np.median(self.counts) < needed and len(self.classes) > 10:
            raise InputError(
                f"{target} has {len(self.classes)} different values, so it holds no classes. Check --target."
            )
        if self.counts.min() < needed:
            few = f"class '{self.classes[self.counts.argmin()]}' has {self.counts.min()} row(s) to learn from"
            raise InputError(f"{few}; a split needs {needed}. Add rows, merge it with another, or remove it.")

    def grouped(self, groups: Groups | None, firsts: Array, copies_expected: bool, places: Sequence[str]) -> Self:
        """With its groups and copies kept together, and a note on what a test file shares with the training rows.

        `firsts` is the first copy of each row, and `places` name the rows of the test file.
        """
        rows, free = np.arange(len(self.y)), len(self.y) - self.test_rows
        notes = [*self.notes, *(groups.notes(free) if groups else [])]
        if seen := np.flatnonzero(firsts[free:] < free).tolist():
            if len(seen) == self.test_rows and not copies_expected:
                raise InputError("every test row is a training row too. Leave --test out, and test rows are held back.")
            named = listed((places[index] for index in seen), 6)
            notes.append(f"{len(seen)} of the {self.test_rows} test rows also stand among the training rows: {named}.")
        firsts = rows if copies_expected else firsts
        if repeats := np.count_nonzero(firsts[:free] != rows[:free]):
            notes.append(f"{repeats} row(s) repeat an earlier one. Copies of a row stay on one side of each split.")
        if groups is None and (firsts == rows).all():
            return replace(self, notes=tuple(notes))
        return replace(self, groups=copies.joined_groups(groups.names if groups else None, firsts), notes=tuple(notes))


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSet(Dataset):
    schema: Schema
    features: Features
    shape: tuple[int, ...] | None = None  # of an image or sequence that a row holds

    @cached_property
    def fingerprint(self) -> str:
        sha = hashlib.sha256(np.ascontiguousarray(self.features.numbers).data)
        sha.update(self.y.tobytes() + "\0".join(self.features.words.ravel()).encode())
        return sha.hexdigest()[:16]

    def with_groups(self, groups: Groups | None, places: Sequence[str]) -> Self:
        numbers, words = self.features.numbers, self.features.words
        rows = ((numbers[row] + 0).tobytes() + "\0".join(words[row]).encode() for row in range(len(self.y)))
        firsts = copies.first_copies(rows)
        has_copies = bool((firsts != np.arange(len(firsts))).any())
        return self.grouped(groups, firsts, has_copies and copies.are_expected(firsts, [*numbers.T, *words.T]), places)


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


def group_column(group: str | None, names: list[str]) -> str | None:
    """The column that --group names, unless it says none."""
    return match_name("group column", group, names) if group and group.casefold() != "none" else None


def read_groups(table: Table, column: str | None, required: bool) -> list[str]:
    """Each row's group, or empty text. If they are `required`, a column of groups may have no gaps."""
    if column is None or column not in table.names:
        return [""] * len(table.frame)
    return list(read_labels(table, column).str.casefold()) if required else group_names(table, column)


def read_schema(
    table: Table, target: str | None, ignore: list[str], categorical: list[str], keep: list[str]
) -> tuple[Schema, Identifiers]:
    """The columns to learn from, and those that were left out as identifiers or clocks."""
    usual = [name for name in table.names if fold(name) in TARGET_NAMES]
    if target is None and len(usual) != 1:
        raise InputError(f"name the column of labels with --target: {listed(table.names)}.")
    target = match_name("target column", target, table.names) if target else usual[0]
    ignored, forced, kept = ({match_name("column", n, table.names) for n in own} for own in (ignore, categorical, keep))
    if both := ignored & (forced | kept):
        raise InputError(f"the column '{min(both)}' is asked for both as an input and not. Choose one.")
    asked = {target, *forced, *kept}
    found = find_identifiers(table, [name for name in table.names if name not in asked])
    left_out = {target, *ignored, *found.names}
    is_numeric = {n: n not in forced and table.numeric_share(n) >= 0.5 for n in table.names if n not in left_out}
    numeric, others = [n for n in is_numeric if is_numeric[n]], [n for n in is_numeric if not is_numeric[n]]
    unasked = [name for name in found.names if name not in ignored]
    return Schema(table.names, target, numeric, others), replace(found, names=unasked)


def with_schema_names(table: Table, schema: Schema) -> Table:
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
            if (huge := np.abs(numbers[:, index]) > LARGEST_INPUT).any():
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
