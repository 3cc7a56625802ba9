"""Reports as Markdown, LaTeX and one HTML page. In each, a user's names stay text."""

import base64
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from snnbench import __version__
from snnbench.files import write_text
from snnbench.report import figures
from snnbench.report.blocks import Block, Finding, Plot, TableBlock, cell_text
from snnbench.runner.manifest import Manifest

REPORT = ("report.html", "tables.md", "tables.tex")
_WRAP, _PAGE_LINES = 28, 44  # letters in a line of a cell, and lines in a table
_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "`": r"\`{}", "\u03bc": r"$\mu$"},
}


def _cells(table: TableBlock) -> Iterator[list[tuple[str, bool]]]:
    """Each row's cells: the text, and whether it is the best."""
    for r, row in enumerate(table.rows):
        yield [(cell_text(value), (r, c) in table.best) for c, value in enumerate(row)]


def _markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis, and needs no escape.
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def markdown(blocks: list[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, TableBlock):
            rows = [list(map(_markdown_text, block.header)), [":--" if left else "--:" for left in block.text_columns]]
            rows += [
                [f"**{_markdown_text(t)}**" if best else _markdown_text(t) for t, best in row] for row in _cells(block)
            ]
            parts += [f"### {_markdown_text(block.title)}", "\n".join(f"| {' | '.join(row)} |" for row in rows)]
        elif isinstance(block, Plot):
            parts.append(f"![{_markdown_text(block.caption)}]({block.name}.png)")
        else:
            parts += map(_markdown_text, block.splitlines())
    return "\n\n".join(parts) + "\n"


def _latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in " ".join(text.split()) if letter.isprintable())
    escaped = re.sub(r"^(-?[\d.]+)e([+-]\d+)$", lambda m: f"${m[1]}\\times10^{{{int(m[2])}}}$", escaped)
    return re.sub(r"^-(?=\d)", "$-$", escaped.replace("--", "-{}-"))


def _latex_cell(text: str, is_best: bool) -> str:
    cell = _latex_text(text)
    if not is_best:
        return cell
    return rf"\textbf{{\boldmath {cell}}}" if "$" in cell else rf"\textbf{{{cell}}}"


def _latex_table(table: TableBlock, number: int) -> Iterator[str]:
    """Long text wraps, a wide table gets smaller type, and a long one is cut into pieces that each fit a page."""
    cells = list(_cells(table))
    texts = [table.header, *([text for text, _ in row] for row in cells)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    kinds = zip(widths, table.text_columns, strict=True)
    columns = "".join(r"p{0.27\linewidth}" if width > _WRAP else "l" if left else "r" for width, left in kinds)
    is_wide = sum(min(width, _WRAP) + 2 for width in widths) > 72
    size = r"\scriptsize\setlength{\tabcolsep}{2pt}" if is_wide else r"\small"
    rows = [" & ".join(_latex_cell(*cell) for cell in row) + r" \\" for row in cells]
    count = max(_PAGE_LINES // (1 + max(widths) // _WRAP), 1)
    for first in range(0, len(rows), count):
        title = _latex_text(table.title)
        yield from [
            "",
            r"\begin{table}[htbp]",
            rf"\centering{size}",
            rf"\caption{{{title} (continued)}}" if first else rf"\caption{{{title}}}\label{{snnbench:{number}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(map(_latex_text, table.header)) + r" \\",
            r"\midrule",
            *rows[first : first + count],
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]


def latex(blocks: list[Block]) -> str:
    """Tables to \\input into a document that loads booktabs."""
    lines = ["% Needs \\usepackage{booktabs}. Names in other scripts than Latin need LuaLaTeX or XeLaTeX."]
    lines += [f"% {_latex_text(block)}" for block in blocks if isinstance(block, str)]
    for number, table in enumerate((block for block in blocks if isinstance(block, TableBlock)), 1):
        lines += _latex_table(table, number)
    return "\n".join(lines) + "\n"


def _facts(manifest: Manifest) -> dict[str, str]:
    parts: dict[str, Mapping[str, object]] = {
        "Packages": manifest.packages,
        "Machine": manifest.machine,
        "SHA-256 of the inputs": manifest.inputs,
    }
    return {name: ", ".join(f"{k} {v}" for k, v in list(part.items())[:12]) for name, part in parts.items() if part}


def write_report(folder: Path, name: str, manifest: Manifest, blocks: list[Block], sources: list[Path]) -> None:
    """The page, the tables, and each plot as PNG and PDF. The page shows the configs of the folders `sources`."""
    import jinja2

    blocks = [*blocks, *(f"On the input: {note}" for note in manifest.notes)]
    images = []
    for plot in (block for block in blocks if isinstance(block, Plot)):
        image = folder / f"{plot.name}.png"
        figures.save(plot, image, image.with_suffix(".pdf"))
        images.append((plot.caption, base64.b64encode(image.read_bytes()).decode()))
    templates = jinja2.Environment(loader=jinja2.PackageLoader("snnbench.report", ""), autoescape=True)
    page = templates.get_template("page.html").render(
        title=f"snnbench {manifest.command}: {name}",
        findings=[block for block in blocks if isinstance(block, Finding)],
        notes=[block for block in blocks if isinstance(block, str) and not isinstance(block, Finding)],
        tables=[(block, list(_cells(block))) for block in blocks if isinstance(block, TableBlock)],
        plots=images,
        configs={source.name: (source / "config.yaml").read_text(encoding="utf-8") for source in sources},
        facts=_facts(manifest),
        version=__version__,
    )
    for file, text in zip(REPORT, (page, markdown(blocks), latex(blocks)), strict=True):
        write_text(folder / file, text)
