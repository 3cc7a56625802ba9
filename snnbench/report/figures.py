"""The look of every plot, and how it is saved."""

import math
import warnings
from pathlib import Path
from typing import Any

from snnbench.files import replacing
from snnbench.report.blocks import Plot

# Okabe and Ito's colours, which colour-blind readers can tell apart. Lines differ in their dashes too.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MOST_PANELS = 12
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


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLORS[index % len(COLORS)], "linestyle": DASHES[index % len(DASHES)]}


def panels(figure: Any, count: int, width: float = 4.2, height: float = 3.0, most_columns: int = 3) -> list[Any]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure.set_size_inches(max(columns * width, 6.5), max(rows * height, 4))
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(figure: Any, axes: list[Any]) -> None:
    """One legend for all panels. Labels are passed outright, since matplotlib hides those that start with _."""
    lines = {line.get_gid(): line for axis in axes for line in axis.get_lines() if line.get_gid()}
    figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=min(len(lines), int(figure.get_figwidth() / 1.6))
    )


def log_scale(axis: Any) -> None:
    """A logarithmic x or y axis whose labels need no math text."""
    from matplotlib import ticker

    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def save(plot: Plot, *paths: Path) -> list[Path]:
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
    return list(paths)
