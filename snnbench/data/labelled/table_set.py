"""A labelled table as a data set."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from snnbench.data.labelled import copies
from snnbench.data.labelled.columns import (
    ColumnRoles,
    Features,
    Schema,
    read_features,
    read_groups,
    read_schema,
    target_in,
    with_schema_names,
)
from snnbench.data.labelled.dataset import Dataset, Groups, number_classes
from snnbench.data.labelled.labels import as_known, check_not_a_quantity, labelled_rows
from snnbench.data.tables.table import Table
from snnbench.deferred import pd
from snnbench.errors import InputError, listed, located
from snnbench.space import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSet(Dataset[Features]):
    schema: Schema
    features: Features
    shape: tuple[int, ...] | None = None  # of an image or sequence that a row holds

    def at(self, rows: Array) -> Features:
        return self.features[rows]

    @property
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


def _as_in_training(labels: pd.Series, training: pd.Series) -> pd.Series:
    labels = as_known(labels, set(training))
    if (new := ~labels.str.casefold().isin(training.str.casefold())).any():
        raise InputError(
            f"no training row is labelled {listed(map(repr, labels[new].unique()), 6)}, as on line {new.idxmax()}. "
            f"The classes are: {listed(training.unique(), 6)}."
        )
    return labels


def read_table_set(name: str, tables: dict[str, Table], roles: ColumnRoles) -> TableSet:
    """From a table and, if there is a second, its test rows. The keys name them in messages."""
    first = next(iter(tables))
    with located(first):
        target = target_in(tables[first], roles)
        training, own, notes = labelled_rows(tables[first], target)
        check_not_a_quantity(own, target, training.mark)
        tables = tables | {first: training}
        schema, identifiers = read_schema(training, roles)
        group = roles.group_in(tables[first]) if roles.group else identifiers.group
    parts: list[Features] = []
    labels = [own]
    group_of_row: list[str] = []
    for place, table in tables.items():
        with located(place):
            table = with_schema_names(table, schema) if parts else table
            if schema.target not in table.names:
                raise InputError(f"the test rows have no column '{schema.target}' of labels.")
            if parts:
                table, own, skipped = labelled_rows(table, schema.target)
                labels.append(_as_in_training(own, labels[0]))
                notes += [f"{place}: {note}" for note in skipped]
            parts.append(read_features(table, schema))
            group_of_row += read_groups(table, group, required=bool(roles.group))
    y, classes = number_classes(pd.concat(labels))
    if respelt := sorted(set(pd.concat(labels).unique()) - set(classes)):
        notes.append(f"letter case parts no classes, so these count as their usual spelling: {listed(respelt)}.")
    dataset = TableSet(
        name=name,
        y=y,
        classes=classes,
        test_rows=sum(map(len, parts[1:])),
        notes=(*notes, *identifiers.notes, *schema.notes),
        shape=training.shape,
        schema=schema,
        features=Features(np.concatenate([p.numbers for p in parts]), np.concatenate([p.words for p in parts])),
    )
    with located(first):
        dataset.check_classes(f"'{schema.target}'")
        if not (schema.numeric or schema.categorical):
            left_out = "".join(f" It has {note}" for note in identifiers.notes)
            raise InputError(f"there is no column to learn from beside '{schema.target}'.{left_out}")
        groups = Groups(np.array(group_of_row), None if roles.group else group) if group else None
        return dataset.with_groups(groups, [f"line {line}" for own in labels[1:] for line in own.index])
