"""Finds the table in lines of text: its separator, where it starts, and whether it has a header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from snnbench.data.numbers import is_gap, looks_numeric
from snnbench.errors import InputError

SAMPLE_LINES = 200
SPACES = " "
ONE_COLUMN = "\x1f"  # a separator that no text holds
_COMMA_NUMBER = re.compile(r"\s*[+-]?\d+(,\d+([eE][+-]?\d+)?)?\s*")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str] | None
    width: int
    first_row: int  # index of the first line of data


def cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        raise InputError("a cell holds more than 131,072 characters, so this is not a table.") from None


def find_layout(lines: list[str]) -> Layout:
    """`lines` holds no blank lines and no comments."""
    sample = lines[:SAMPLE_LINES]
    separator = _separator(sample)
    rows = [cells(line, separator) for line in sample]
    width = _usual([len(row) for row in rows])
    filled = [sum(map(bool, row)) for row in rows]
    # A title is a line of text that fills fewer cells than a header would. An index column's header may be blank.
    least = min(width, max(2, _usual(filled) - 1), _usual(filled))
    start = next(i for i, row in enumerate(rows) if filled[i] >= least or _is_data(row) or _heads_index(rows[i:]))
    # More text can follow: a wide title, or the lines above one column. The header is the last such line.
    lead = start
    while lead + 1 < len(rows) and not any(map(looks_numeric, rows[lead + 1])) and any(map(_is_data, rows[lead + 2 :])):
        lead += 1
        if all(map(is_gap, rows[lead])):
            lead -= 1
            break
        if (width == 1 or filled[lead] > filled[start]) and not _is_data(rows[start]):
            start = lead
    if not _is_header(rows[start], rows[start + 1 :]):
        return Layout(separator, None, width, start)
    names = rows[start]
    if len(names) == width - 1 and any(row[-1] for row in rows[start + 1 :]):
        names = ["", *names]  # R leaves out the header of the row names
    return Layout(separator, names, max(width, len(names)), start + 1)


def _usual(counts: list[int]) -> int:
    """The commonest count among the later lines, which are past any title."""
    return Counter(counts[len(counts) // 2 :][::-1]).most_common(1)[0][0]


def _separator(lines: list[str]) -> str:
    body = lines[len(lines) // 2 :]
    for separator in "\t;|,":
        if sum(len(cells(line, separator)) > 1 for line in body) > len(body) / 2:
            return ONE_COLUMN if separator == "," and _decimal_commas(lines) else separator
    is_spaced = all(len(row := cells(line, SPACES)) > 1 and any(map(looks_numeric, row)) for line in body)
    return SPACES if is_spaced else ONE_COLUMN


def _decimal_commas(lines: list[str]) -> bool:
    """Whether lines like 1,5 are one column of decimals or two of integers. Spaced decimals count as one too."""
    start = next((i for i, line in enumerate(lines) if _COMMA_NUMBER.fullmatch(line)), len(lines))
    if start == len(lines) or not all(_COMMA_NUMBER.fullmatch(line) or is_gap(line) for line in lines[start:]):
        return False
    if start and "," in lines[start - 1]:
        return len(cells(lines[start - 1], ",")) == 1
    if start or any("," not in line or re.search(r",0\d|^\s*-0,", line) for line in lines):
        return True
    raise InputError(
        f"'{lines[0].strip()}' could be one number with a decimal comma, or two columns. Add a header row."
    )


def _is_data(row: list[str]) -> bool:
    return any(map(looks_numeric, row)) and all(looks_numeric(cell) or is_gap(cell) for cell in row)


def _heads_index(rows: list[list[str]]) -> bool:
    return len(rows[0]) == 2 and not rows[0][0] and len(rows) > 1 and _is_data(rows[1])


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """Text above numbers is a header. So are the column numbers 0, 1, 2 .. that pandas writes."""
    numbered = row[1:] if row[0] == "" else row
    if numbered == [str(i) for i in range(len(numbered))]:
        plain_integers = all(re.fullmatch(r"-?\d*", cell) for other in below for cell in other)
        return len(numbered) > 2 or row[0] == "" or not plain_integers
    if not any(map(looks_numeric, row)):
        return not all(map(is_gap, row))
    for index, cell in enumerate(row):
        column = [other[index] for other in below if index < len(other) and not is_gap(other[index])]
        if not (looks_numeric(cell) or is_gap(cell)) and column and sum(map(looks_numeric, column)) > len(column) / 2:
            return True
    return False
