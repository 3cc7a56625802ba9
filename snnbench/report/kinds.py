"""Each kind of result has a module here with `blocks`, named after its command."""

from importlib import import_module

from snnbench.errors import lookup
from snnbench.experiments.kinds import COMMANDS
from snnbench.report.blocks import Block
from snnbench.runner.results import Results


def blocks_of(results: Results) -> list[Block]:
    command = results.manifest["command"]
    lookup("command", command, COMMANDS)
    return list(import_module(f"snnbench.report.{command}").blocks(results))
