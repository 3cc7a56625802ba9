"""The kinds of experiment, and the way from a config's data to a plan."""

from pathlib import Path
from typing import Any

from snnbench.config.base import Lines, validate
from snnbench.config.experiment import Experiment
from snnbench.errors import InputError, lookup
from snnbench.experiments.command import Command
from snnbench.experiments.sweep import plan_sweep
from snnbench.files import Data
from snnbench.runner.plan import Plan

COMMANDS = ("classify", "optimize", "compare", "encode", "gridsearch")


def command_named(name: str) -> Command[Any]:
    """Only this one gets loaded."""
    match lookup("command", name, {own: own for own in COMMANDS}):
        case "classify":
            from snnbench.experiments import classify

            return classify.COMMAND
        case "optimize":
            from snnbench.experiments import optimize

            return optimize.COMMAND
        case "compare":
            from snnbench.experiments import compare

            return compare.COMMAND
        case "encode":
            from snnbench.experiments import encode

            return encode.COMMAND
        case _:
            from snnbench.experiments import gridsearch

            return gridsearch.COMMAND


def command_of(data: Data) -> Command[Experiment]:
    """The command that a config names, or else the first that its keys give away."""
    name = data.get("command") or next((own for own in COMMANDS if command_named(own).telling_keys & data.keys()), None)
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
