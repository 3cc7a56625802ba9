"""The look of every plot, and how it is saved."""

from __future__ import annotations

import math
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from snnbench.files import replacing
from snnbench.report.blocks import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in their dashes too.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MOST_PANELS = 12
Style = dict[str, Any]  # keywords for matplotlib
_STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's name is a $
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "font.size": 9,
    "pdf.fonttype": 42,
}


def line_style(index: int) -> Style:
    return {"color": COLORS[index % len(COLORS)], "linestyle": DASHES[index % len(DASHES)]}


def marker(index: int) -> str:
    return "osD^v<>Pph*"[index % 11]


def panels(figure: Figure, count: int, width: float = 4.2, height: float = 3.0, most_columns: int = 3) -> list[Axes]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure.set_size_inches(max(columns * width, 6.5), max(rows * height, 4))
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(figure: Figure, axes: list[Axes]) -> None:
    """One legend for all panels. Labels are passed outright, since matplotlib hides those that start with _."""
    lines = {str(line.get_gid()): line for axis in axes for line in axis.get_lines() if line.get_gid()}
    figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=min(len(lines), int(figure.get_figwidth() / 1.6))
    )


def log_scale(axes: Axes, side: Literal["x", "y"]) -> None:
    """A logarithmic axis whose labels need no math text."""
    from matplotlib import ticker

    axes.set(**{f"{side}scale": "log"})
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def save(plot: Plot, *paths: Path) -> None:
    """In the format of each path's suffix."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout not applied")  # from unusual or very long names
        figure = Figure(layout="constrained")
        plot.draw(figure)
        for path in paths:
            with replacing(path) as partial:
                figure.savefig(partial, dpi=130)
