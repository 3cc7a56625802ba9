"""The roles of a labelled table's columns, and how each kind is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from snnbench.data.labelled.dataset import LARGEST_INPUT
from snnbench.data.labelled.identifiers import Identifiers, find_identifiers, group_names
from snnbench.data.labelled.labels import required_labels
from snnbench.data.tables.layout import TARGET_NAMES
from snnbench.data.tables.numbers import is_gap
from snnbench.data.tables.table import ROW_NAMES, Table, fold, match_name, no_header
from snnbench.data.tables.times import dates, holds_dates, is_day_first
from snnbench.deferred import pd
from snnbench.errors import InputError, listed
from snnbench.space import Array

SENTINELS = (-99, -999, -9999, -99999, 999, 9999, 99999)  # they stand for a gap, if they lie far from all else
ADDED_LABELS, ADDED_GROUPS = "(label)", "(group)"  # columns that the Python API adds to a table


@dataclass(frozen=True)
class ColumnRoles:
    """As the user names them. What is not named is worked out."""

    target: str | None = None
    group: str | None = None  # "none" asks for no groups
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()  # inputs, though they look like identifiers
    time: str | None = None  # a clock, which is no input; "none" says that there is none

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
    identifiers: list[str] = field(default_factory=list)  # no inputs, but `predict` carries them along
    dates: dict[str, bool] = field(default_factory=dict)  # numeric columns of dates, and whether the day stands first
    sentinels: dict[str, float] = field(default_factory=dict)  # a numeric column's number for a gap
    missing: list[str] = field(default_factory=list)  # more ways to write a gap, in any column
    has_header: bool = True

    @property
    def notes(self) -> list[str]:
        marked = listed(f"{value:g} in '{name}'" for name, value in self.sentinels.items())
        return [f"taken as missing values: {marked}. The key `keep` takes a column as it is."] if marked else []


@dataclass(frozen=True)
class Features:
    numbers: Array  # (rows, numeric columns); NaN where missing
    words: Array  # (rows, categorical columns), in lower case

    def __getitem__(self, rows: Array | slice) -> "Features":
        return Features(self.numbers[rows], self.words[rows])

    def __len__(self) -> int:
        return len(self.numbers)


def read_groups(table: Table, column: str | None, required: bool) -> list[str]:
    """Each row's group, or empty text. If they are `required`, a column of groups may have no gaps."""
    if column is None or column not in table.names:
        return [""] * len(table.frame)
    return list(required_labels(table, column).str.casefold()) if required else group_names(table, column)


def target_in(table: Table, roles: ColumnRoles) -> str:
    if roles.target:
        return match_name("target column", roles.target, table.names)
    usual = [name for name in table.names if fold(name) in TARGET_NAMES]
    usual = usual or [name for name in table.names[-1:] if name in table.codes]  # ARFF's custom
    if len(usual) != 1:
        raise InputError(f"name the column of labels with --target: {listed(table.names)}.{no_header(table)}")
    return usual[0]


def read_schema(table: Table, roles: ColumnRoles) -> tuple[Schema, Identifiers]:
    """The columns to learn from, and those that were left out as identifiers or clocks."""

    def named(names: Sequence[str]) -> set[str]:
        return {match_name("column", name, table.names) for name in names}

    target = target_in(table, roles)
    has_clocks = (roles.time or "").casefold() != "none"
    ignored = named([*roles.ignore, *filter(None, [roles.group_in(table), roles.time if has_clocks else None])])
    categorical = named(roles.categorical)
    wanted = categorical | named(roles.keep)
    if both := ignored & wanted:
        raise InputError(f"the column '{min(both)}' is asked for both as an input and not. Choose one.")
    doubtful = [] if table.shape else [name for name in table.names if name != target and name not in wanted]
    found = find_identifiers(table, doubtful, has_clocks)
    left_out = {target, *ignored, *found.names}
    empty = [name for name in table.names if name not in left_out and not table.frame[name].count()]
    inputs = [name for name in table.names if name not in left_out]
    words = {name for name in inputs if name in categorical or not table.is_numeric(name)}
    days = {name: is_day_first(text) for name in sorted(words - categorical) if holds_dates(text := table.text(name))}
    measured = [name for name in doubtful if name not in words and name not in left_out]
    schema = Schema(
        table.names,
        target,
        numeric=[name for name in inputs if name not in words or name in days],
        categorical=[name for name in inputs if name in words and name not in days],
        identifiers=[name for name in table.names if name in found.names or name == roles.group_in(table)],
        dates=days,
        sentinels={name: value for name in measured if (value := _sentinel(table.numbers_or_nan(name)))},
        missing=list(table.missing),
        has_header=table.has_header,
    )
    return schema, replace(found, names=[name for name in found.names if name not in ignored], empty=empty)


def _sentinel(values: Array) -> float | None:
    known = values[np.isfinite(values)]
    for end in (known.min(initial=0), known.max(initial=0)):
        if end in SENTINELS and len(rest := known[known != end]) and np.abs(rest - end).min() > 3 * np.ptp(rest) > 0:
            return float(end)
    return None


def with_schema_names(table: Table, schema: Schema) -> Table:
    """The table with the schema's names for its columns: matched by name, or by place where either has no header."""
    plain = [name for name in schema.columns if name not in (schema.target, ADDED_GROUPS, ROW_NAMES)]
    table = replace(table, missing=[*table.missing, *schema.missing])
    if table.has_header and not all(name.isdecimal() and int(name) < len(schema.columns) for name in plain):
        folded = {fold(name) for name in table.names}
        names = {match_name("column", n, table.names): n for n in schema.columns if fold(n) in folded}
        return table.renamed(names)
    own = [name for name in table.names if name != ROW_NAMES]
    for names_in_order in (schema.columns, [name for name in schema.columns if name != ADDED_GROUPS], plain):
        if len(names_in_order := [name for name in names_in_order if name != ROW_NAMES]) == len(own):
            return table.renamed(dict(zip(own, names_in_order, strict=True)))
    raise InputError(
        f"without a header, {len(plain)} columns are needed ({len(plain) + 1} with the label), not {len(table.names)}."
    )


def _numbers(table: Table, name: str, schema: Schema) -> Array:
    """A date counts the days since 1970."""
    if name not in schema.dates:
        values = table.numbers(name)
        return np.where(values == schema.sentinels[name], np.nan, values) if name in schema.sentinels else values
    text = table.text(name)
    stamps = dates(text, schema.dates[name])
    for line, cell in text[stamps.isna()].items():
        if not is_gap(cell):
            raise InputError(
                f"line {line}, column '{name}': '{cell[:40]}' is not a date. Correct it, or see --missing."
            )
    return np.asarray((stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds() / 86_400)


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
            numbers[:, index] = _numbers(table, name, schema)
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
