"""The one reader of tables, as people and spreadsheets save them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from snnbench.data.tables import numbers
from snnbench.data.tables.layout import ONE_COLUMN, SAMPLE_LINES, SPACES, Layout, cells, find_layout
from snnbench.data.tables.workbooks import sheet_text
from snnbench.errors import InputError, unknown
from snnbench.files import as_text, read_bytes
from snnbench.space import Array

_BLANK = re.compile(r"[\s,;|]*|sep=.|(\"\"[,;\t])+\"\"")
_INDEX_NAMES = re.compile(r"|#|index|idx|id|row|(?-i:[Nn]o)\.?|nr\.?|unnamed: 0", re.I)


def fold(name: str) -> str:
    """A name without what people vary in it: letter case, padding, and the dots that pad EDF labels."""
    return re.sub(r"[\s_-]+", " ", name.strip().strip(".").casefold())


def words_of(name: str) -> list[str]:
    """The words of a name in lower case, however they are joined: valLoss, val_loss and VAL-LOSS are the same."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).casefold())


def match_name(kind: str, wanted: str, names: list[str]) -> str:
    matches = [name for name in names if name == wanted] or [name for name in names if fold(name) == fold(wanted)]
    if len(matches) > 1:
        raise InputError(f"{kind} '{wanted}' could be '{matches[0]}' or '{matches[1]}'. Type it exactly.")
    if not matches and "," in wanted:
        raise InputError(f"unknown {kind} '{wanted}'. For several, repeat the flag, or with --set write [{wanted}].")
    if not matches:
        raise unknown(kind, wanted, (name.rstrip(".") for name in names))
    return matches[0]


@dataclass(frozen=True)
class Table:
    """Named columns. Without a header, the names are 0, 1, 2 .. The frame's index holds the file's line numbers."""

    frame: pd.DataFrame
    has_header: bool
    mark: str = "."
    empty_lines: tuple[int, ...] = ()  # that were passed over between rows

    @cached_property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def text(self, name: str) -> pd.Series:
        """A column as a Series of stripped text, empty where a cell is."""
        column = self.frame[name]
        if column.dtype.kind == "f":
            return (
                column.astype(float)
                .map(lambda value: "" if np.isnan(value) else repr(value).removesuffix(".0"))
                .astype(str)
            )
        return column.astype(str).fillna("").str.strip()

    def numeric_share(self, name: str) -> float:
        """The share of a column's filled cells that hold numbers."""
        if self.frame[name].dtype.kind in "iuf":
            return 1.0
        text = self.text(name)
        filled = text[~text.map(numbers.is_gap)]
        return float(filled.map(numbers.meant_as_number).mean()) if len(filled) else 1.0

    def numbers_or_nan(self, name: str) -> Array:
        """A column as floats, NaN wherever it holds no number."""
        if self.frame[name].dtype.kind in "iuf":
            return self.frame[name].to_numpy(float, na_value=np.nan)
        text = self.text(name)
        return numbers.parse(text.where(text.map(numbers.looks_numeric), "nan"), self.mark).to_numpy(float)

    def numbers(self, name: str) -> Array:
        """A column as floats, NaN at its gaps. Other text is an error."""
        values = self.numbers_or_nan(name)
        if self.frame[name].dtype.kind in "iuf":
            return values
        text = self.text(name)
        wrong = text[np.isnan(values) & ~text.map(numbers.is_gap)]
        if len(wrong):
            raise InputError(
                f"line {wrong.index[0]}, column '{name}': '{wrong.iloc[0][:40]}' is not a number. Correct or remove it."
            )
        return values


def read_table(
    path: Path, sheet: str | None = None, in_rows: Callable[[int, int], bool] | None = None, raw: bool = False
) -> Table:
    """Text or a workbook. With `raw`, every cell stays text and every column stays.

    `in_rows(rows, columns)` says whether to turn a table whose first row holds no names."""
    text = sheet_text(path, sheet) if path.suffix.lower() in (".xlsx", ".xlsm") else as_text(read_bytes(path))
    return parse_table(text, in_rows, raw)


def table_of(rows: ArrayLike | pd.DataFrame) -> Table:
    """A DataFrame, or an array (rows, columns), as a table whose lines count from 1."""
    if np.ndim(rows) != 2 or not np.shape(rows)[0]:
        raise InputError(f"rows must have the shape (rows, columns), not {np.shape(rows)}.")
    frame = pd.DataFrame(rows).infer_objects()
    named = not isinstance(frame.columns, pd.RangeIndex)
    frame = frame.set_axis(range(1, len(frame) + 1)).rename(columns=str)
    return Table(frame.astype(dict.fromkeys(frame.select_dtypes("category"), object)), named)


def parse_table(text: str, in_rows: Callable[[int, int], bool] | None = None, raw: bool = False) -> Table:
    lines, line_numbers, layout = _content(text)
    is_named = layout.names and sum(map(numbers.looks_numeric, layout.names)) < len(layout.names) / 2
    if in_rows and not is_named and layout.width > 2 and in_rows(len(lines) - layout.first_row, layout.width):
        return parse_table(_turned(lines, layout))
    lines, line_numbers = lines[layout.first_row :], line_numbers[layout.first_row :]
    if not lines:
        raise InputError("there is a header, but no rows below it.")
    spaced = np.linspace(0, len(lines) - 1, min(len(lines), SAMPLE_LINES, 1 + 100_000 // layout.width), dtype=int)
    sample = [cell for index in spaced for cell in cells(lines[index], layout.separator)]
    mark = numbers.decimal_mark(pd.Series([c for c in sample if numbers.looks_numeric(c)], dtype=str), layout.separator)
    frame = _parse_rows(lines, line_numbers, layout, mark, raw)

    names = [name.removeprefix("'") for name in layout.names or []]
    names += [""] * (layout.width - len(names))
    keep = [i for i, name in enumerate(names) if name or frame[i].notna().any()]  # separators may trail
    if layout.names and len(keep) > 1 and _is_index(names[keep[0]], frame[keep[0]]):
        keep = keep[1:]
    numbered = enumerate(io.StringIO(text, newline=None), 1) if line_numbers[-1] - line_numbers[0] >= len(lines) else ()
    empty = tuple(n for n, line in numbered if line_numbers[0] < n < line_numbers[-1] and _BLANK.fullmatch(line))
    labels = [names[i] or str(position) for position, i in enumerate(keep)]
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise InputError(f"two columns are named '{repeated[0]}'. Rename one.")
    return Table(frame[keep].set_axis(labels, axis="columns"), layout.names is not None, mark, empty)


def _turned(lines: list[str], layout: Layout) -> str:
    """With rows as columns. A header of times becomes a time column."""
    rows = [cells(line, layout.separator) for line in lines[layout.first_row :]]
    if len({len(row) for row in rows}) > 1:
        raise InputError("the rows differ in length. Save each channel as a file of its own.")
    if layout.names and fold(layout.names[0]).startswith("time"):
        rows.insert(0, layout.names)
    text = io.StringIO()
    csv.writer(text, delimiter=";" if layout.separator == ";" else "\t").writerows(zip(*rows, strict=False))
    return text.getvalue()


def _content(text: str) -> tuple[list[str], list[int], Layout]:
    """The rows that are neither blank nor comments, their line numbers, and their layout."""
    lines: list[str] = []
    line_numbers: list[int] = []
    comment, quoted, tagged = (0, ""), False, []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.rstrip("\n")
        if quoted:  # a cell with a line break in it
            lines[-1] += " " + line
            quoted = line.count('"') % 2 == 0
        elif line.startswith(("#", "% ", '"#')) and not line.startswith(("#N/A", "#DIV", "#VALUE", "#REF", "#NUM")):
            comment = comment if lines else (number, line)
            if lines and not re.match(r'"?[#%]+\s', line):
                tagged.append((number, line))
        elif not _BLANK.fullmatch(line):
            lines.append(line)
            line_numbers.append(number)
            quoted = line.count('"') % 2 == 1 and bool(re.search(r'(^|[,;\t])"([^"]|"")*$', line))
    if quoted:
        raise InputError(f"line {line_numbers[-1]} opens a quote that is never closed.")
    if not lines:
        raise InputError("the file holds no data.")
    # numpy.savetxt writes its header as a comment, and some tables head their row numbers with "#".
    header = re.sub(r"^[#%] +", "", comment[1])
    layout = find_layout(lines)
    # A full row that starts like #1001 is data, not a comment.
    if rows := [row for row in tagged if len(cells(row[1], layout.separator)) == layout.width > 1]:
        line_numbers, lines = map(list, zip(*sorted([*zip(line_numbers, lines, strict=True), *rows]), strict=True))
        layout = find_layout(lines)
    is_header = layout.names is None and layout.first_row == 0 and layout.width > 1 and layout.separator != SPACES
    if is_header and header and len(cells(header, layout.separator)) == layout.width:
        return [header, *lines], [comment[0], *line_numbers], find_layout([header, *lines[:SAMPLE_LINES]])
    return lines, line_numbers, layout


def _parse_rows(lines: list[str], line_numbers: list[int], layout: Layout, mark: str, raw: bool) -> pd.DataFrame:
    separator = layout.separator
    for number, line in zip(line_numbers, lines, strict=True):
        if separator != ONE_COLUMN and (line.count(separator) != layout.width - 1 or '"' in line):
            row = cells(line, separator)
            is_short = len(row) < layout.width and (separator == SPACES or len(row) < _named_width(layout))
            if is_short or any(row[layout.width :]):
                raise InputError(
                    f"line {number} has {len(row)} cells, but the table has {layout.width} columns. "
                    "Correct or remove the line."
                )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.ParserWarning)  # about the trailing separators checked above
        frame = pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=r"\s+" if separator == SPACES else separator,
            header=None,
            names=range(layout.width),
            usecols=range(layout.width) if len(cells(lines[0], separator)) >= layout.width else None,
            index_col=False,
            dtype=str if raw else None,
            decimal=mark,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=["", "NaN", "nan"],
            skip_blank_lines=False,
            low_memory=False,
        )
    return frame.set_axis(line_numbers)


def _named_width(layout: Layout) -> int:
    return max(i + 1 for i, name in enumerate(layout.names) if name) if layout.names else layout.width


def _is_index(name: str, column: pd.Series) -> bool:
    """Row numbers: distinct integers under a blank or telling header."""
    return bool(_INDEX_NAMES.fullmatch(name)) and column.dtype.kind in "iu" and column.is_unique
