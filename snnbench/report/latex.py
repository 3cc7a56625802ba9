"""Tables as LaTeX that needs only booktabs. A user's names stay text."""

import re
from collections.abc import Iterator, Sequence

from snnbench.report.blocks import Block, Cell, Quantity, TableBlock, cell_text

WRAP = 30  # letters of a cell, from which on its column wraps
PAGE_LETTERS = 92  # digits that fit across an article's page in the smallest type
PAGE_LINES = 44
SIZES = (
    r"\small",
    r"\footnotesize\tabcolsep3pt",
    r"\scriptsize\tabcolsep2pt",
    r"\fontsize{6}{7}\selectfont\tabcolsep1.5pt",
    r"\tiny\tabcolsep1pt",
)
_ESCAPES = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "`": r"\`{}", "\u03bc": r"$\mu$"},
    "±": r"$\pm$",
}


def _text(text: str) -> str:
    escaped = "".join(_ESCAPES.get(letter, letter) for letter in " ".join(text.split()) if letter.isprintable())
    escaped = re.sub(r"^(-?[\d.]+)e([+-]\d+)$", lambda m: f"${m[1]}\\times10^{{{int(m[2])}}}$", escaped)
    return re.sub(r"^-(?=\d)", "$-$", escaped.replace("--", "-{}-"))


def _quantity(text: str) -> str:
    """Set tightly, since a row has many. A mark at its end is raised."""
    figures, mark = re.fullmatch(r"(.*?)(?: ([-+=]))?", text).groups()  # type: ignore[union-attr]
    figures = re.sub(r"^-", "$-$", figures).replace(" ± ", r"$\pm$")
    return figures + (f"$^{{{mark}}}$" if mark else "")


def _cell(value: Cell, is_best: bool) -> str:
    cell = _quantity(value) if isinstance(value, Quantity) else _text(cell_text(value))
    if not is_best:
        return cell
    return rf"\textbf{{\boldmath {cell}}}" if "$" in cell else rf"\textbf{{{cell}}}"


def _width(text: str) -> int:
    """In digits, about."""
    text = text.replace(" ± ", "±")
    return round(len(text) - 0.4 * len(re.findall(r"[-., /fijlrt]", text)) + 0.5 * len(re.findall("[±mwA-Z]", text)))


def _column_groups(widths: Sequence[int], names: int) -> list[list[int]]:
    """Columns that fit a page together. Each group repeats the first `names` columns."""
    groups = [list(range(names))]
    for column in range(names, len(widths)):
        if len(groups[-1]) > names and sum(min(widths[own], WRAP) + 1 for own in [*groups[-1], column]) > PAGE_LETTERS:
            groups.append(list(range(names)))
        groups[-1].append(column)
    return groups


def _table(table: TableBlock, label: str) -> Iterator[str]:
    """Long text wraps, a large table is cut into pieces, and TeX takes the largest type in which a piece fits."""
    texts = [table.header, *([cell_text(value) for value in row] for row in table.rows)]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    is_text = table.text_columns
    count = max(PAGE_LINES // (1 + max(widths) // WRAP), 1)
    caption = rf"\caption{{{_text(table.title)}}}\label{{{label}}}"
    for columns in _column_groups(widths, names=2 if is_text[:2] == [True, True] else 1):
        share = min(0.56 / max(sum(widths[c] > WRAP for c in columns), 1), 0.4)
        kinds = "".join(
            rf"p{{{share:.2f}\linewidth}}" if widths[c] > WRAP else "l" if is_text[c] else "r" for c in columns
        )
        rows = [
            " & ".join(_cell(row[c], (r, c) in table.best) for c in columns) + r" \\"
            for r, row in enumerate(table.rows)
        ]
        if table.has_totals:
            rows[-1] = "\\midrule\n" + rows[-1]
        for first in range(0, len(rows), count):
            yield from [
                "",
                r"\begin{table}[htbp]",
                r"\centering",
                caption,
                rf"\def\snnbenchtable{{\begin{{tabular}}{{{kinds}}}",
                r"\toprule",
                " & ".join(_text(table.header[c]) for c in columns) + r" \\",
                r"\midrule",
                *rows[first : first + count],
                r"\bottomrule",
                r"\end{tabular}}",
                r"\snnbenchfit",
                r"\end{table}",
            ]
            caption = rf"\caption{{{_text(table.title)} (continued)}}"


def latex(blocks: list[Block], experiment: str) -> str:
    """Tables to \\input. `experiment` is part of their labels, so that those of several may share a document."""
    largest, *smaller = (rf"\sbox0{{{size}\snnbenchtable}}" for size in SIZES)
    lines = ["% Needs \\usepackage{booktabs}. Names in other scripts than Latin need LuaLaTeX or XeLaTeX."]
    lines += [f"% {_text(block)}" for block in blocks if isinstance(block, str)]
    lines += [
        rf"\def\snnbenchfit{{{largest}%",
        *(rf"  \ifdim\wd0>\linewidth{own}\fi" for own in smaller),
        r"  \usebox0}",
    ]
    for number, table in enumerate((block for block in blocks if isinstance(block, TableBlock)), 1):
        lines += _table(table, f"snnbench:{experiment}:{number}")
    return "\n".join(lines) + "\n"
