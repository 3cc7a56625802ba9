"""The report of each kind of experiment."""

from collections.abc import Callable

from snnbench.errors import lookup
from snnbench.report import classify, compare, encode, gridsearch, optimize
from snnbench.report.blocks import Block
from snnbench.runner.results import Results

REPORTS: dict[str, Callable[[Results], list[Block]]] = {
    "classify": classify.blocks,
    "compare": compare.blocks,
    "encode": encode.blocks,
    "gridsearch": gridsearch.blocks,
    "optimize": optimize.blocks,
}


def blocks_of(results: Results) -> list[Block]:
    return lookup("command", results.manifest.command, REPORTS)(results)
