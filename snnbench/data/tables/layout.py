"""Finds the table in lines of text: its separator, where it starts, and whether it has a header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from snnbench.data.tables.numbers import is_gap, looks_numeric
from snnbench.errors import InputError

SAMPLE_LINES = 200
SPACES = " "
ONE_COLUMN = "\x1f"  # a separator that no text holds
_UNIT = re.compile(r"-*|[(\[].*[)\]]|[mu\u00b5\u03bcnk]?(V|s|g|A|N|Hz|Pa|m)(/s.{0,2})?|sec|seconds|deg(/s)?|\u00b0C?|%")
TARGET_NAMES = {"class", "label", "target", "y"}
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
    header, start = _header_and_start(rows, width)
    if header is None:
        return Layout(separator, None, width, start)
    names = rows[header]
    if len(names) == width - 1 and any(row[-1] for row in rows[start:]):
        names = ["", *names]  # R leaves out the header of the row names
    return Layout(separator, names, max(width, len(names)), start)


def _header_and_start(rows: list[list[str]], width: int) -> tuple[int | None, int]:
    """The numbers of the header's row, if there is one, and of the first row of data."""
    later = rows[len(rows) // 2 :]
    numeric = [i for i in range(width) if _mostly_numbers([row[i] for row in later if i < len(row)])]
    start = _first_of_data(rows, numeric, width)
    candidates = _wide_enough(rows, start, width)
    if not candidates:
        start = start if start < len(rows) else 0
        return (start, start + 1) if _numbers_columns(rows[start], rows[start + 1 :]) else (None, start)

    def names_numeric_columns(row: list[str]) -> bool:
        return not numeric or not all(is_gap(row[column]) for column in numeric if column < len(row))

    def has_only_words(row: list[str]) -> bool:
        return all(_is_word(cell) for cell in row if cell)

    # Each test narrows the candidates, unless none would be left.
    for test in (lambda row: not _is_units(row), names_numeric_columns, has_only_words):
        candidates = [index for index in candidates if test(rows[index])] or candidates
    header = candidates[-1] if numeric and start < len(rows) else candidates[0]
    has_units = header + 1 < start and _is_units(rows[header + 1])
    return header, header + 2 if has_units else header + 1


def _first_of_data(rows: list[list[str]], numeric: list[int], width: int) -> int:
    """The first row with numbers where the later rows have them; past the end if there is none."""

    def is_data(row: list[str]) -> bool:
        if all(map(is_gap, row)):
            return not any(cell.startswith("-") for cell in row)  # dashes rule a header off
        is_full = numeric and len(row) >= width and any(row[1:])
        cells = [row[column] for column in numeric] if is_full else row
        return any(map(looks_numeric, cells)) and all(looks_numeric(cell) or is_gap(cell) for cell in cells)

    start = next((index for index, row in enumerate(rows) if is_data(row)), None)
    if start is None:
        return len(rows)
    targets = [cell for cell in rows[start] if cell.casefold() in TARGET_NAMES]
    is_header = any(all(cell not in row for row in rows[start + 1 :]) for cell in targets)  # as in 400,410,class
    return start + 1 if is_header else start


def _wide_enough(rows: list[list[str]], start: int, width: int) -> list[int]:
    """The rows above the data that have about as many cells as it has. Titles have fewer."""
    filled = [sum(map(bool, row)) for row in rows]
    least = min(_usual(filled), max(2, _usual(filled) - 1))  # an index column's header may be blank
    wide = [i for i in range(start) if filled[i] >= least or (len(rows[i]) == 2 and not rows[i][0])]
    return [i for i in wide if filled[i] <= width] or wide


def _is_units(row: list[str]) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row)


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not looks_numeric(cell)


def _mostly_numbers(column: list[str]) -> bool:
    filled = [cell for cell in column if not is_gap(cell)]
    return 2 * sum(map(looks_numeric, filled)) >= len(filled) > 0


def _usual(counts: list[int]) -> int:
    """The commonest count among the later lines, which are past any title."""
    return Counter(counts[len(counts) // 2 :][::-1]).most_common(1)[0][0]


def _separator(lines: list[str]) -> str:
    body = lines[len(lines) // 2 :]
    counts = {separator: [len(cells(line, separator)) for line in lines] for separator in "\t;|,"}
    able = [s for s, own in counts.items() if sum(count > 1 for count in own[-len(body) :]) > len(body) / 2]
    if able:
        # Cells may hold one of the others. The separator is the one that cuts the most lines alike, the header too.
        separator = max(able, key=lambda s: counts[s].count(_usual(counts[s])))
        return ONE_COLUMN if separator == "," and _decimal_commas(lines) else separator
    is_spaced = all(len(row := cells(line, SPACES)) > 1 and any(map(looks_numeric, row)) for line in body)
    return SPACES if is_spaced else ONE_COLUMN


def _decimal_commas(lines: list[str]) -> bool:
    """Whether lines like 1,5 are one column of decimals or two of integers."""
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


def _numbers_columns(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row of numbers is the header 0, 1, 2 .. that pandas writes for unnamed columns."""
    numbered = row[1:] if row[0] == "" else row
    if not numbered or numbered != [str(i) for i in range(len(numbered))]:
        return False
    if row[0] == "" or len(numbered) > 2:
        return True
    # "0" or "0,1" may well be a first sample, unless the rest are written as decimals.
    return bool(below) and all(re.search(r"[.,]", cell) for other in below for cell in other)
