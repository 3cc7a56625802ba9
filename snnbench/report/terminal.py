"""Reports as text."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from snnbench.report.blocks import Aside, Block, TableBlock, cell_text


def _plain(text: str, style: str = "") -> Text:
    """Names are shown as they are: no markup, and no control codes."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text), style)


def show(blocks: Iterable[Block]) -> None:
    console = Console(width=10_000, highlight=False)  # so wide that no figure is ever cut short
    for block in blocks:
        if isinstance(block, str) and not isinstance(block, Aside):
            console.print(_plain(block), end="\n\n")
        elif isinstance(block, TableBlock) and not block.detail:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for name, is_text in zip(block.header, block.text_columns, strict=True):
                table.add_column(_plain(name), justify="left" if is_text else "right")
            for r, row in enumerate(block.rows):
                table.add_row(
                    *(_plain(cell_text(v), "bold" if (r, c) in block.best else "") for c, v in enumerate(row))
                )
            console.print(_plain(block.title, "bold"), table, "", sep="\n")
