"""The kinds of experiment, and the way from a config's data to a plan."""

from pathlib import Path
from typing import Any

from snnbench.config.base import Lines, validate
from snnbench.config.experiment import Experiment
from snnbench.errors import InputError, lookup
from snnbench.experiments import classify, compare, encode, gridsearch, optimize
from snnbench.experiments.command import Command
from snnbench.experiments.sweep import plan_sweep
from snnbench.files import Data
from snnbench.runner.plan import Plan

_ALL: list[Command[Any]] = [classify.COMMAND, optimize.COMMAND, compare.COMMAND, encode.COMMAND, gridsearch.COMMAND]
COMMANDS = {command.name: command for command in _ALL}


def command_named(name: str) -> Command[Experiment]:
    return lookup("command", name, COMMANDS)


def command_of(data: Data) -> Command[Experiment]:
    """The command that a config names, or else the first that its keys give away."""
    name = data.get("command") or next((c.name for c in COMMANDS.values() if c.telling_keys & data.keys()), None)
    if not isinstance(name, str):
        raise InputError(f"the config needs the key command, one of: {', '.join(COMMANDS)}.")
    return command_named(name)


def plan_of(
    command: Command[Experiment], data: Data, file: Path | None = None, lines: Lines | None = None
) -> tuple[Plan, Experiment]:
    """The plan of a config's data, and the checked config: for a sweep, that of its last variant."""
    named = command_named(str(data.get("command") or command.name))
    if named.config is not command.config:
        raise InputError(f"{file} is a config for `snnbench {named.name}`.")
    folder = file.parent if file else Path()
    configs = []

    def make(variant: Data) -> Plan:
        configs.append(validate(command.config_for(variant, folder), variant, file, lines))
        return command.plan(configs[-1])

    return plan_sweep(command.config_for(data, folder), data, folder, make), configs[-1]
