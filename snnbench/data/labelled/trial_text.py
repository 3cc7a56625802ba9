"""Text files that hold many trials: .ts files, and tables with one series a row."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from snnbench.data.labelled.columns import ColumnRoles, read_groups
from snnbench.data.labelled.identifiers import find_identifiers
from snnbench.data.labelled.labels import labelled_rows, labels_in
from snnbench.data.labelled.trials import TrialLayout, Trials, trials_of
from snnbench.data.tables.layout import TARGET_NAMES
from snnbench.data.tables.table import ROW_NAMES, Table, fold, match_name
from snnbench.errors import InputError
from snnbench.files import read_text


def read_ts(path: Path) -> Trials:
    lines = [(n, line.strip()) for n, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]
    tags = {words[0]: words[1:] for _, line in lines if line.startswith("@") for words in [line.lower().split()]}
    if "@data" not in tags or tags.get("@timestamps") == ["true"]:
        raise InputError("a .ts file needs a line @data, and series without timestamps.")
    has_labels, series, labels, places = tags.get("@classlabel", [""])[:1] == ["true"], [], [], []
    for number, line in lines:
        if not line.startswith(("@", "#", "%")):
            parts = line.split(":")
            labels.append(parts.pop().strip() if has_labels else "")
            places.append(f"line {number}")
            try:
                series.append(np.array([part.replace("?", "nan").split(",") for part in parts], dtype=float).T)
            except ValueError:
                raise InputError(f"line {number} is not channels of equal length, parted by colons.") from None
            if has_labels and tags["@classlabel"][1:] and labels[-1].lower() not in tags["@classlabel"][1:]:
                raise InputError(f"line {number} ends in '{labels[-1][:20]}', which @classLabel does not list.")
    return trials_of(series, labels if has_labels else None, places)


def _rows(table: Table, target: str | None, left_out: Sequence[str]) -> Trials:
    """One series a row, as in the UCR archive."""
    values = np.column_stack([table.numbers(name) for name in table.names if name != target and name not in left_out])
    labels = list(labels_in(table, target)) if target else None
    trials = trials_of(list(values), labels, [f"line {line}" for line in table.frame.index])
    return replace(
        trials, layout=replace(trials.layout, label_column=target, left_out=left_out), left_out=list(table.left_out)
    )


def read_rows(table: Table, roles: ColumnRoles, training: Trials | None) -> Trials:
    first = next(name for name in table.names if name != ROW_NAMES)
    usual = next((name for name in table.names if fold(name) in TARGET_NAMES), next(iter(table.codes), first))
    target = match_name("target column", roles.target or usual, table.names)
    table, _, notes = labelled_rows(table, target)
    return replace(_labelled(table, target, roles, training), notes=notes)


def _labelled(table: Table, target: str, roles: ColumnRoles, training: Trials | None) -> Trials:
    if training:
        return with_groups(_rows(table, target, training.layout.left_out), table, roles, training.group_found_in)
    found = find_identifiers(table, [name for name in table.names if name != target])
    left_out = list(dict.fromkeys([*found.names, *filter(None, [roles.group_in(table)])]))
    return with_groups(_rows(table, target, left_out), table, roles, found.group)


def read_unlabelled_rows(table: Table, layout: TrialLayout) -> Trials:
    column = next((name for name in table.names if fold(name) == fold(str(layout.label_column))), None)
    # Without a header, labels show by being whole numbers or words.
    if column and not table.has_header and table.is_numeric(column) and (table.numbers(column) % 1).any():
        column = None
    return _rows(table, column, [*layout.left_out, ROW_NAMES])


def with_groups(trials: Trials, table: Table, roles: ColumnRoles, found: str | None) -> Trials:
    """From the column that was asked for, or else from the one that was found."""
    column = roles.group_in(table) if roles.group else found
    groups = read_groups(table, column, required=bool(roles.group)) if column or roles.group else None
    return replace(trials, groups=groups, group_found_in=None if roles.group else found)
