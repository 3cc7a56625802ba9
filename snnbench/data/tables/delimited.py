"""Text to a table. The layout comes from the first lines, and pandas reads the rest."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from snnbench.data.tables import numbers
from snnbench.data.tables.layout import BLANK, SAMPLE_LINES, SPACES, Layout, find_layout
from snnbench.data.tables.preamble import stated_rate, unit_in
from snnbench.data.tables.table import AS_FOUND, ROW_NAMES, Table, TableOptions, fold, numbered_apart
from snnbench.errors import InputError, listed

InRows = Callable[[int, int], bool]  # (rows, columns) -> whether to turn a table whose first row holds no names
_USUAL_GAPS = ["", "NaN", "nan", "NA", "N/A", "#N/A", "null", "?"]  # the others take a slower way
_COMMENT = re.compile(r'^"?[#%].*', re.M)


def parse_table(text: str, options: TableOptions = AS_FOUND, in_rows: InRows | None = None) -> Table:
    layout = find_layout(text, options)
    body, comments = _without_comments(text[layout.offset :], layout)
    is_named = layout.names and sum(map(numbers.looks_numeric, layout.names)) < len(layout.names) / 2
    if in_rows and not is_named and layout.width > 2 and in_rows(body.count("\n", 0, -1) + 1, layout.width):
        return replace(parse_table(_turned(body, layout)), rate=stated_rate(layout.preamble))

    mark = _decimal_mark(body, layout)
    read = partial(_read, body.encode(), layout)
    frame = read(decimal=mark, na_values=_USUAL_GAPS)
    frame.index = lines = _line_numbers(frame, body, layout.first_line)
    frame, left_out = _whole_rows(frame, body, layout, comments)

    @cache
    def typed(column: int) -> pd.Series:
        return read(usecols=[column], dtype=str).iloc[:, 0].set_axis(lines)

    names = _names(frame, layout)
    units = {name: layout.units.get(column) or unit_in(name) for column, name in names.items()}
    return Table(
        frame.set_axis(range(frame.shape[1]), axis="columns")[list(names)].set_axis(
            list(names.values()), axis="columns"
        ),
        layout.names is not None,
        mark,
        typed={name: partial(typed, column) for column, name in names.items()},
        units={name: unit for name, unit in units.items() if unit},
        rate=stated_rate(layout.preamble),
        left_out=[*_named(layout.passed_over, "above the data"), *_named(comments, "comments"), *left_out],
    )


def _named(lines: list[int], why: str) -> list[str]:
    return [f"line{'s' * (len(lines) > 1)} {listed(lines, 5)} ({why})"] if lines else []


def _without_comments(body: str, layout: Layout) -> tuple[str, list[int]]:
    """With empty lines in their place. A line that starts like a comment but fits the columns is a row."""
    found: list[int] = []
    line, position = layout.first_line, 0

    def emptied(match: re.Match[str]) -> str:
        nonlocal line, position
        row = layout.cells(match[0])
        if layout.fits(row) and (len(row) > 1 or numbers.is_gap(row[0]) or not re.match(r"[#%]+\s", row[0])):
            return match[0]
        line, position = line + body.count("\n", position, match.start()), match.start()
        found.append(line)
        return ""

    return _COMMENT.sub(emptied, body) if "#" in body or "%" in body else body, found


def _decimal_mark(body: str, layout: Layout) -> str:
    """From lines all through the table."""
    places = np.linspace(0, len(body), min(SAMPLE_LINES, 1 + 100_000 // layout.width), endpoint=False, dtype=int)
    starts = dict.fromkeys(body.rfind("\n", 0, place) + 1 for place in places)
    lines = (body[start : end if (end := body.find("\n", start)) >= 0 else None] for start in starts)
    sample = [cell for line in lines for cell in layout.cells(line) if numbers.looks_numeric(cell)]
    return numbers.decimal_mark(pd.Series(sample, dtype=str), layout.separator)


def _read(data: bytes, layout: Layout, **options: object) -> pd.DataFrame:
    """One row for each line, empty ones too."""
    header = layout.separator.join(map(str, range(layout.widest))).encode() + b"\n"
    try:
        return pd.read_csv(
            io.BytesIO(header + data),
            sep=r"\s+" if layout.separator == SPACES else layout.separator,
            quotechar=layout.quote,
            index_col=False,
            skipinitialspace=True,
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            **options,
        )
    except pd.errors.ParserError as error:
        if long := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise _ragged(layout.first_line + int(long[1]) - 2, int(long[2]), layout) from None
        line = layout.first_line + int(row[1]) - 1 if (row := re.search(r"row (\d+)", str(error))) else "?"
        raise InputError(f"line {line} opens a quote that is never closed.") from None


def _ragged(line: int, cells: int, layout: Layout) -> InputError:
    return InputError(
        f"line {line} has {cells} cells, but the table has {layout.width} columns. Correct or remove the line, or if "
        f"the table starts below it, pass --skip {line}."
    )


def _line_numbers(frame: pd.DataFrame, body: str, first: int) -> pd.Index:
    words = frame.select_dtypes(["str", "object"])
    if words.empty or body.count("\n", 0, -1) + 1 == len(frame):
        return pd.RangeIndex(first, first + len(frame))
    breaks = sum(words[name].astype(str).str.count("\n").fillna(0).to_numpy(int) for name in words)
    return pd.Index(first + np.arange(len(frame)) + np.cumsum(breaks) - breaks)


def _whole_rows(frame: pd.DataFrame, body: str, layout: Layout, comments: list[int]) -> tuple[pd.DataFrame, list[str]]:
    """Without empty lines and a last line that is cut short. A row of empty cells stays, unless it is padding."""
    extra = frame.iloc[:, layout.width :].notna()
    if (long := extra.any(axis="columns")).any():
        raise _ragged(long.idxmax(), layout.width + int(extra.loc[long.idxmax()].sum()), layout)
    doubtful = frame.index[frame.iloc[:, layout.least - 1].isna()]
    lines = body.split("\n") if len(doubtful) else []
    texts = {line: lines[line - layout.first_line] for line in doubtful}
    filled = frame.index.difference([line for line, text in texts.items() if BLANK.fullmatch(text)])
    if not len(filled):
        raise InputError("there is a header, but no rows below it.")
    empty, cut = [], []
    for line, text in texts.items():
        cells = len(layout.cells(text))
        if BLANK.fullmatch(text):
            is_spacer = line < filled[0] <= layout.first_line + 2
            if not text.strip() or cells < layout.least or line > filled[-1] or is_spacer:
                empty.append(line)
        elif cells < layout.least and text.count(layout.quote) % 2 == 0:
            if line != filled[-1] or len(filled) == 1:
                raise _ragged(line, cells, layout)
            cut.append(line)
    inside = sorted({line for line in empty if filled[0] < line < filled[-1]} - set(comments))
    return frame.drop(index=empty + cut) if empty or cut else frame, _named(inside, "empty") + _named(cut, "cut short")


def _names(frame: pd.DataFrame, layout: Layout) -> dict[int, str]:
    """By position. A column with neither a name nor a value comes from a trailing separator, and is none."""
    names = [*(layout.names or []), *[""] * layout.width][: layout.width]
    kept = [column for column, name in enumerate(names) if name or frame.iloc[:, column].notna().any()]
    if not kept:
        raise InputError("the file holds no data.")
    first = frame.iloc[:, kept[0]].dropna()
    is_unnamed = layout.names and len(kept) > 1 and fold(names[kept[0]]) in ("", "#", "unnamed: 0")
    if is_unnamed and first.is_unique and (first.dtype.kind != "f" or not (first % 1).any()):
        names[kept[0]] = ROW_NAMES
    return dict(
        zip(kept, numbered_apart(names[column] or str(place) for place, column in enumerate(kept)), strict=True)
    )


def _turned(body: str, layout: Layout) -> str:
    """With rows as columns. A header of times becomes a time column."""
    rows = [layout.cells(line) for line in body.split("\n") if not BLANK.fullmatch(line)]
    if len({len(row) for row in rows}) > 1:
        raise InputError("the rows differ in length. Save each channel as a file of its own.")
    if layout.names and fold(layout.names[0]).startswith("time"):
        rows.insert(0, layout.names)
    text = io.StringIO()
    csv.writer(text, delimiter=";" if layout.separator == ";" else "\t").writerows(zip(*rows, strict=False))
    return text.getvalue()
