"""The parts of a report, whatever it is rendered to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class TableBlock:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    best: set[tuple[int, int]] = field(default_factory=set)  # (row, column) of the cells to set in bold
    detail: bool = False  # too long for the terminal

    @property
    def text_columns(self) -> list[bool]:
        return [all(isinstance(row[column], str) for row in self.rows) for column in range(len(self.header))]


class Finding(str):
    """The sentence that a reader wants first."""


@dataclass(frozen=True)
class Plot:
    name: str  # of its file, without the suffix
    caption: str
    draw: Callable[[Any], None]  # onto a matplotlib Figure


Block = TableBlock | Plot | str


def cell_text(value: Any) -> str:
    """Four decimals, as in the papers, or three digits for what is very small or large."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.4f}" if value == 0 or 1e-2 <= abs(value) < 1e6 else f"{value:.3g}"


def best_of(values: Sequence[float], maximize: bool) -> list[int]:
    """Where the best value stands, as it is printed. Nothing is best if all are equal."""
    known = [value for value in values if not math.isnan(value)]
    top = cell_text((max if maximize else min)(known, default=math.nan))
    places = [index for index, value in enumerate(values) if cell_text(value) == top]
    return places if len(places) < len(values) else []
