"""A table's column of labels. They stay as they were typed."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from snnbench.data.tables import numbers
from snnbench.data.tables.table import Table
from snnbench.deferred import pd
from snnbench.errors import InputError, listed

MOST_DECIMAL_CLASSES = 20  # more labels with decimals are a quantity
_NO_LABEL = {"", "?", "na", "n/a", "#n/a", "nan", "null"}


def labels_in(table: Table, column: str) -> pd.Series:
    """Empty where a row has none. Beside other codes in capitals, such as EU, NA is one too."""
    labels = table.text(column)
    distinct = {label: label for label in labels.unique()}
    gaps = {label for label in distinct if label.casefold() in _NO_LABEL}
    if all(label.isalpha() and label.isupper() and 1 < len(label) <= 3 for label in distinct.keys() - gaps):
        gaps -= {"NA"}
    # As programs print whole numbers: 1.0000000e+00
    printed = {label: f"{float(label):.15g}" for label in distinct if re.fullmatch(r"-?\d\.\d{5,}e[+-]\d\d+", label)}
    twins = {label: label[:-2] for label in distinct if label.endswith(".0") and label[:-2] in distinct}  # 1 and 1.0
    return labels.map(distinct | printed | twins | dict.fromkeys(gaps, "")).astype(str)


def required_labels(table: Table, column: str) -> pd.Series:
    labels = labels_in(table, column)
    if (missing := labels == "").any():
        raise InputError(f"line {missing.idxmax()} has no label in '{column}'. Label or remove the row.")
    return labels


def labelled_rows(table: Table, column: str) -> tuple[Table, pd.Series, list[str]]:
    """The rows that have a label, their labels, and a note on any others."""
    labels = labels_in(table, column)
    if not (missing := labels == "").any():
        return table, labels, []
    if missing.all():
        raise InputError(f"no row has a label in '{column}'.")
    note = f"skipped {missing.sum()} row(s) with no label in '{column}': line {listed(labels.index[missing], 5)}."
    return table.rows(~missing), labels[~missing], [note]


def check_not_a_quantity(labels: pd.Series, column: str, mark: str) -> None:
    values = numbers.parse(pd.Series(labels.unique(), dtype=str), mark)
    if len(values) > MOST_DECIMAL_CLASSES and np.mean(values % 1 > 0) > 0.4:
        raise InputError(
            f"'{column}' has {len(values)} different numbers with decimals, so it is a quantity, not a class. Check "
            "--target, or bin the values."
        )


def as_known(cells: pd.Series, known: Collection[str]) -> pd.Series:
    """A cell that is not known, but is the same number as one alone that is, becomes that: 1.0 where only 1 is."""
    new = pd.Series([cell for cell in cells.unique() if cell not in known], dtype=str)
    if new.empty or not known:
        return cells
    by_value = pd.Series(list(known), numbers.parse(pd.Series(list(known), dtype=str), "."))
    by_value = by_value[by_value.index.notna() & ~by_value.index.duplicated(keep=False)]
    same = pd.Series(by_value.reindex(numbers.parse(new, ".")).to_numpy(), new).dropna()
    return cells.map(same).fillna(cells) if len(same) else cells
