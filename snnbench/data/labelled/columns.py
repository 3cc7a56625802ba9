"""The roles of a labelled table's columns, and how each kind is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from snnbench.data.labelled.dataset import LARGEST_INPUT
from snnbench.data.labelled.identifiers import Identifiers, find_identifiers, group_names
from snnbench.data.tables.layout import TARGET_NAMES
from snnbench.data.tables.numbers import is_gap
from snnbench.data.tables.table import Table, fold, match_name
from snnbench.errors import InputError, listed
from snnbench.space import Array

_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "NULL"}
ADDED_LABELS, ADDED_GROUPS = "(label)", "(group)"  # columns that the Python API adds to a table


@dataclass(frozen=True)
class ColumnRoles:
    """As the user names them. What is not named is worked out."""

    target: str | None = None
    group: str | None = None  # "none" asks for no groups
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()  # inputs, though they look like identifiers

    @property
    def wants_no_groups(self) -> bool:
        return (self.group or "").casefold() == "none"

    def group_in(self, table: Table) -> str | None:
        if self.group is None or self.wants_no_groups:
            return None
        return match_name("group column", self.group, table.names)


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


def read_labels(table: Table, target: str) -> pd.Series:
    labels = table.text(target)
    if (missing := labels.isin(_NO_LABEL)).any():
        raise InputError(f"line {missing.idxmax()} has no label in '{target}'. Label or remove the row.")
    return labels


def read_groups(table: Table, column: str | None, required: bool) -> list[str]:
    """Each row's group, or empty text. If they are `required`, a column of groups may have no gaps."""
    if column is None or column not in table.names:
        return [""] * len(table.frame)
    return list(read_labels(table, column).str.casefold()) if required else group_names(table, column)


def read_schema(table: Table, roles: ColumnRoles) -> tuple[Schema, Identifiers]:
    """The columns to learn from, and those that were left out as identifiers or clocks."""

    def named(names: Sequence[str]) -> set[str]:
        return {match_name("column", name, table.names) for name in names}

    usual = [name for name in table.names if fold(name) in TARGET_NAMES]
    if roles.target is None and len(usual) != 1:
        raise InputError(f"name the column of labels with --target: {listed(table.names)}.")
    target = match_name("target column", roles.target, table.names) if roles.target else usual[0]
    ignored = named([*roles.ignore, *filter(None, [roles.group_in(table)])])
    categorical = named(roles.categorical)
    wanted = categorical | named(roles.keep)
    if both := ignored & wanted:
        raise InputError(f"the column '{min(both)}' is asked for both as an input and not. Choose one.")
    found = find_identifiers(table, [name for name in table.names if name != target and name not in wanted])
    left_out = {target, *ignored, *found.names}
    inputs = [name for name in table.names if name not in left_out]
    words = {name for name in inputs if name in categorical or table.numeric_share(name) < 0.5}
    schema = Schema(table.names, target, [n for n in inputs if n not in words], [n for n in inputs if n in words])
    return schema, replace(found, names=[name for name in found.names if name not in ignored])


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
