"""The parts of a report, whatever it is rendered to."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = str | float | None


class Quantity(str):
    """A cell of figures, such as a mean with its spread, and perhaps a mark after them. It holds no user's text."""

    @classmethod
    def of(cls, mean: float, spread: float | None, mark: str = "") -> Quantity:
        is_plain = 0.01 <= abs(mean) < 1e4 or not mean
        figures = f"{mean:.4g}" if is_plain else _scientific(mean, 3)
        if spread is not None:
            is_plain = 0.001 <= spread < 1e4 or not spread
            figures += " ± " + (f"{float(f'{spread:.2g}'):g}" if is_plain else _scientific(spread, 2))
        return cls(f"{figures} {mark}".strip())


def _scientific(number: float, digits: int) -> str:
    mantissa, exponent = f"{number:.{digits - 1}e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


@dataclass(frozen=True)
class TableBlock:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    best: set[tuple[int, int]] = field(default_factory=set)  # (row, column) of the cells to set in bold
    detail: bool = False  # for the report, and not for the terminal
    has_totals: bool = False  # in its last row

    @property
    def text_columns(self) -> list[bool]:
        return [all(type(row[column]) is str for row in self.rows) for column in range(len(self.header))]


class Finding(str):
    """The sentence that a reader wants first."""


class Aside(str):
    """A sentence for the report, and not for the terminal."""


@dataclass(frozen=True)
class Plot:
    name: str  # of its file, without the suffix
    caption: str
    draw: Callable[[Figure], None]


Block = TableBlock | Plot | str


def cell_text(value: Cell) -> str:
    """Four decimals, as in the papers, or three digits for what is very small or large."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.4f}" if value == 0 or 1e-2 <= abs(value) < 1e6 else f"{value:.3g}"


def best_in_rows(rows: Sequence[Sequence[Cell]], maximize: dict[int, bool]) -> set[tuple[int, int]]:
    """The (row, column) of the best numbers, as they are printed, in each row that `maximize` has a direction for."""
    best = set()
    for row, is_higher_better in maximize.items():
        cells = rows[row]
        numbers = [cell for cell in cells if isinstance(cell, int | float) and not math.isnan(cell)]
        top = cell_text((max if is_higher_better else min)(numbers, default=None))
        columns = [column for column, cell in enumerate(cells) if cell in numbers and cell_text(cell) == top]
        if len(columns) < len(numbers):  # nothing is best if all are equal
            best |= {(row, column) for column in columns}
    return best


def best_in_columns(rows: Sequence[Sequence[Cell]], maximize: dict[int, bool]) -> set[tuple[int, int]]:
    return {(row, column) for column, row in best_in_rows(list(zip(*rows, strict=True)), maximize)}
