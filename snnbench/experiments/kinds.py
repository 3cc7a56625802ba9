"""The kinds of experiment. Each is a module here, with `Config`, `plan` and `finish`, named after its command."""

from importlib import import_module
from pathlib import Path
from typing import Any

from snnbench.config.base import Experiment, validate
from snnbench.config.keys import Data
from snnbench.config.yaml_text import Lines
from snnbench.errors import InputError, lookup
from snnbench.experiments.sweep import plan_sweep
from snnbench.runner.plan import Plan

# With the keys that give away a config that does not name its command.
COMMANDS = {
    "classify": {"data"},
    "optimize": {"optimizers", "functions", "runs"},
    "compare": {"encoders", "budgets"},
    "encode": {"signals"},
    "gridsearch": set[str](),
}
OPTIMIZE_KEYS = {"optimizers", "self_tuning", "evaluations", "runs"}  # passed over when gridsearch takes its config


def experiment_of(command: str) -> Any:
    lookup("command", command, COMMANDS)
    return import_module(f"snnbench.experiments.{command.casefold()}")


def model_of(command: str, data: Data, folder: Path) -> type[Experiment]:
    experiment = experiment_of(command)
    return experiment.config_for(data, folder) if hasattr(experiment, "config_for") else experiment.Config


def command_of(data: Data) -> str:
    command = data.get("command") or next((name for name, keys in COMMANDS.items() if keys & data.keys()), None)
    if not isinstance(command, str):
        raise InputError(f"the config needs the key command, one of: {', '.join(COMMANDS)}.")
    return command.casefold()


def plan_of(command: str, data: Data, file: Path | None = None, lines: Lines | None = None) -> tuple[Plan, Any]:
    """The plan of a config's data, and the checked config: for a sweep, that of its last variant."""
    experiment, folder, configs = experiment_of(command), file.parent if file else Path(), []
    named = str(data.get("command") or command).casefold()
    if experiment_of(named).Config is not experiment.Config:
        raise InputError(f"{file} is a config for `snnbench {named}`.")

    def make(variant: Data) -> Plan:
        configs.append(validate(model_of(command, variant, folder), variant, file, lines))
        return experiment.plan(configs[-1])

    plan = plan_sweep(model_of(command, data, folder), data, folder, make) if data.get("sweep") else make(data)
    return plan, configs[-1]
