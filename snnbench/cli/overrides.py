"""Where a flag becomes a config key. Flags win over the file, and over its sweep."""

import copy
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snnbench.cli.flags import Flags
from snnbench.config.experiment import Experiment
from snnbench.config.keys import Place, as_list, assign, is_called
from snnbench.config.preparation import RecordingKeys
from snnbench.config.roles import field_at
from snnbench.config.yaml_text import key_name, parse_yaml, read_config
from snnbench.errors import InputError, located
from snnbench.experiments import functions
from snnbench.experiments.commands import command_named, command_of, plan_of
from snnbench.experiments.sweep import flattened
from snnbench.files import Data
from snnbench.runner.plan import Plan

# A flag sets the first of these keys that the config has; or else the key of its own name, there or in `signals`.
KEYS = {
    "channel": ["signals.channels"],
    "network": ["pretrained.path"],
    "encoder": ["encoder", "encoders"],
    "optimizer": ["optimizer", "optimizers"],
}
NO_KEY = {"json", "quiet", "force", "scheduler", "shard", "dry_run"}  # they steer the command, not the experiment


@dataclass(frozen=True)
class Request:
    plan: Plan
    config: Experiment
    file: Path | None
    flags_change_file: bool


@dataclass(frozen=True)
class Override:
    """What one flag has set."""

    flag: str
    key: str
    value: object
    places: list[Place]


def request(name: str | None, source: str, groups: tuple[Flags, ...]) -> Request:
    """What INPUT, a YAML file or data, asks for with the flags."""
    file = Path(source) if source.lower().endswith((".yaml", ".yml")) or name is None else None
    data, lines = read_config(file) if file else ({}, {})
    command = command_named(name) if name else command_of(data)
    if not file:
        data = _config_of(command.config, source)
    elif command.passes_over & data.keys() and command_of(data) is not command:
        data = {key: value for key, value in data.items() if key not in command.passes_over}
    flags = {name: value for group in groups for name, value in vars(group).items() if name not in NO_KEY}
    flags = {name: value for name, value in flags.items() if value is not None and value is not False}
    written = copy.deepcopy(data)
    model = command.config_for(data | flags, file.parent if file else Path())
    overrides = [override for name, value in flags.items() for override in _apply(model, data, name, value)]
    _check_against_set(overrides)
    if data.get("sweep"):
        data["sweep"] = _sweep_under(overrides, model, data, written.get("sweep"))
    changed = {key for key in data if data[key] != written.get(key)} - {"out", "jobs", "sweep"}
    swept = any(override.key.startswith("sweep") for override in overrides)
    return Request(*plan_of(command, data, file, lines), file, bool(changed) or swept)


def _config_of(model: type[Experiment], source: str) -> Data:
    if "data" in model.model_fields:
        return {"data": source}
    is_function = source.casefold().removesuffix("-shifted") in functions.NAMES and not Path(source).is_file()
    return {"functions" if is_function and "functions" in model.model_fields else "signals": [source]}


def _apply(model: type[Experiment], data: Data, name: str, value: Any) -> Iterator[Override]:
    flag = f"--{name.replace('_', '-')}"
    if name == "set":
        yield from _assignments(model, data, flag, value, lambda key: key)
    elif name == "param":
        yield from _parameters(model, data, value)
    elif name in ("encoder", "optimizer"):
        yield _choose_methods(data, flag, _key_of(model, name, flag), value)
    else:
        key, value = _key_of(model, name, flag), value.absolute() if isinstance(value, Path) else value
        if key.startswith("signals.") and not data.get("signals"):
            raise InputError(f"{flag} needs signals, and there are none.")
        yield Override(flag, key, value, assign(model, data, key, value))


def _key_of(model: type[Experiment], name: str, flag: str) -> str:
    for key in [*KEYS.get(name, []), name, f"signals.{name}"]:
        if field_at(model, key):
            return key
    hint = " For a recording in a table, name its events with --event." if name in RecordingKeys.model_fields else ""
    raise InputError(f"{flag} does not apply to this kind of input.{hint}")


def _choose_methods(data: Data, flag: str, key: str, names: list[str]) -> Override:
    """A method keeps the settings that the file gives it. Those of another do not carry over."""
    in_file = as_list(data.get(key))
    chosen = [next((own for own in in_file if is_called(own, name)), name) for name in names]
    if key.endswith("s"):
        data[key] = chosen
        return Override(flag, key, chosen, [(key, index, "name") for index in range(len(chosen))])
    if len(chosen) > 1:
        raise InputError(f"this command takes one {flag}. For several, sweep the key {key}.")
    data[key] = chosen[0]
    return Override(flag, key, chosen[0], [(key, "name")])


def _parameters(model: type[Experiment], data: Data, assignments: list[str]) -> Iterator[Override]:
    key = _key_of(model, "encoder", "--param")
    if key == "encoders" and not data.get(key):
        data[key] = ["auto"]
    names = [key_name(assignment.partition("=")[0]) for assignment in assignments]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"--param {repeated[0]} is given twice. Keep one.")
    yield from _assignments(model, data, "--param", assignments, lambda name: f"{key}.{name}")


def _assignments(
    model: type[Experiment], data: Data, flag: str, assignments: list[str], key_of: Callable[[str], str]
) -> Iterator[Override]:
    for assignment in assignments:
        with located(f"{flag} {assignment}"):
            name, equals, text = assignment.partition("=")
            if not (name and equals):
                raise InputError("write it as KEY=VALUE.")
            is_yaml = text.strip().startswith(("[", "{", "'", '"', "null"))
            value = parse_yaml(text)[0] if is_yaml else text.strip() or None
            places = assign(model, data, key_of(name), value)
        yield Override(f"{flag} {name}", key_of(name), value, places)


def _is_within(inner: Place, outer: Place) -> bool:
    return inner[: len(outer)] == outer


def _check_against_set(overrides: list[Override]) -> None:
    """--set comes last, and would undo a flag without a word."""
    by_set = [override for override in overrides if override.flag.startswith("--set ")]
    for flag, later in itertools.product([one for one in overrides if one not in by_set], by_set):
        if any(_is_within(place, own) for place in flag.places for own in later.places):
            raise InputError(f"{flag.flag} and {later.flag} set the same key. Drop one of the two.")


def _sweep_under(overrides: list[Override], model: type[Experiment], data: Data, of_file: object) -> Data:
    """The sweep without the keys that a flag has settled. A flag that sets a part of a swept key is swept after it."""
    in_file = flattened(of_file) if of_file else {}
    sweep: Data = {}
    last: Data = {}
    for key, values in flattened(data["sweep"]).items():
        try:
            swept = assign(model, copy.deepcopy(data), key, values[0])
        except InputError:  # it may name a method that a flag has taken off the list
            swept = [(key.partition(".")[0],)]
        clashing = [
            override
            for override in overrides
            if any(_is_within(a, b) or _is_within(b, a) for a in swept for b in override.places)
        ]
        winner = next((override for override in clashing if _settles(override, swept)), None)
        if winner and in_file.get(key) != values:
            raise InputError(f"{winner.flag} contradicts the sweep over {key}. Drop one of the two.")
        if not winner:
            sweep[key] = values
            last |= {o.key: [str(o.value) if isinstance(o.value, Path) else o.value] for o in clashing}
    return sweep | last


def _settles(override: Override, swept: list[Place]) -> bool:
    names_a_method = override.places[0][-1] == "name"
    return names_a_method or all(any(_is_within(place, own) for own in override.places) for place in swept)
