"""Sweeps: one plan for each combination of some keys' values, merged into one.

A varied key is named in the method (`abfo-dsnn timesteps=4`), or in the problem if it changes the data, and is a column
of runs.csv. A method that a key does not affect, such as a baseline or another optimiser, runs once.
"""

import copy
import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from snnbench.config.base import MOST_RUNS, Experiment
from snnbench.config.keys import Data, assign
from snnbench.config.yaml_text import dump_yaml
from snnbench.errors import InputError, located
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import RUN_COLUMNS

MOST_VARIANTS = 10_000
_OF_PROBLEM = ("signals", "functions", "data", "target", "test")
_OF_ONE_METHOD = ("optimizers.", "encoders.")
_FIXED = ("runs", "jobs", "out", "command", "sweep")
_PATH_KEYS = ("data", "test", "signals", "pretrained", "parameters_from", "path")


def flattened(sweep: Any, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    if not (isinstance(sweep, dict) and sweep):
        raise InputError(f"sweep.{prefix}".rstrip(".") + " needs lists of values, as in sweep: {timesteps: [2, 4]}.")
    for key, values in sweep.items():
        if (prefix + key).split(".")[0] in _FIXED:
            raise InputError(f"{prefix + key} cannot be swept.")
        if not (isinstance(values, list) and values):
            yield from flattened(values, f"{prefix}{key}.")
        elif len({_text(key, value) for value in values}) < len(values):
            raise InputError(f"sweep.{prefix + key} has two values of one name.")
        else:
            yield prefix + key, values


def _text(key: str, value: Any) -> str:
    """A value in one word. A file goes by its name, wherever it lies."""
    is_file = isinstance(value, str) and key.rpartition(".")[2] in _PATH_KEYS
    return re.sub(r'["\s]', "", json.dumps(Path(value).name if is_file else value, ensure_ascii=False))


def _label(name: str, chosen: dict[str, str]) -> str:
    return " ".join([name, *(f"{key}={text}" for key, text in chosen.items() if text != name)]).strip()


def _with_columns(work: Callable[[Any], Outcome], chosen: dict[str, str], seed: int | None) -> Outcome:
    outcome = work(seed)
    cells = {
        key: json.loads(text) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?", text) else text
        for key, text in chosen.items()
    }
    columns = {f"sweep.{key}" if key in RUN_COLUMNS else key: cell for key, cell in cells.items()}
    return replace(outcome, parameters=columns | outcome.parameters | columns)


def plan_sweep(model: type[Experiment], data: Data, folder: Path, make: Callable[[Data], Plan]) -> Plan:
    """`make` checks and plans one variant of the data. `folder` is where the config's paths start."""
    data = dict(data)
    sweep = dict(flattened(data.pop("sweep")))
    if math.prod(map(len, sweep.values())) > MOST_VARIANTS:
        raise InputError(f"the sweep has more than {MOST_VARIANTS:,} combinations, the limit.")
    variants: list[tuple[dict[str, str], Plan]] = []
    for values in itertools.product(*sweep.values()):
        chosen, variant = (
            {key: _text(key, value) for key, value in zip(sweep, values, strict=True)},
            copy.deepcopy(data),
        )
        with located(f"with {_label('', chosen)}"):
            for key, value in zip(sweep, values, strict=True):
                assign(model, variant, key, copy.deepcopy(value))
            variants.append((chosen, make(variant)))
        if len(variants) * len(variants[-1][1].runs) > MOST_RUNS:
            raise InputError(f"this makes more than {MOST_RUNS:,} runs, the limit. Split the experiment.")
    if len(metrics := {plan.metric for _, plan in variants}) > 1:
        raise InputError(f"the sweep would mix scores of {' and '.join(sorted(metrics))}. Fix the key objective.")
    merged = _merged(variants)
    return replace(merged, config_text=partial(_config_text, merged.config_text, data, sweep, folder))


def _merged(variants: list[tuple[dict[str, str], Plan]]) -> Plan:
    (keys, first), tops = variants[0], {key.split(".")[0] for key in variants[0][0]}
    of_problem = [key for key in keys if key.split(".")[0] in _OF_PROBLEM]
    runs: dict[Key, Run] = {}
    featured: list[str] = []
    methods, problems, inputs, sources = dict[str, Any](), {}, dict[str, Path](), {}
    for chosen, plan in variants:
        of_data = {key: chosen[key] for key in of_problem}
        own = {
            method: {
                k: text
                for k, text in chosen.items()
                if k not in of_problem and _affects(k, method, chosen, plan, variants)
            }
            for method in plan.methods
        }
        varied = {key: value for key, value in plan.settings.items() if key in tops and key not in _OF_PROBLEM}
        for method, settings in plan.methods.items():
            felt = {key: value for key, value in varied.items() if key not in plan.unaffected.get(method, ())}
            name, settings = _label(method, own[method]), {**settings, "varied": felt}
            if methods.setdefault(name, settings) != settings:
                raise InputError(
                    f"the sweep gives {name} two sets of settings. Give each a label, or sweep the setting itself."
                )
        featured += [_label(method, own[method]) for method in plan.featured]
        for run in plan.runs:
            key = Key(_label(run.key.problem, of_data), _label(run.key.method, own[run.key.method]), run.key.run)
            runs.setdefault(
                key, replace(run, key=key, work=partial(_with_columns, run.work, of_data | own[run.key.method]))
            )
            problems[key.problem] = plan.problems[run.key.problem]
        sources[_label("", of_data)] = {key: value for key, value in plan.settings.items() if key in _OF_PROBLEM}
        inputs |= {
            name if inputs.get(name, path) == path else _label(name, chosen): path for name, path in plan.inputs.items()
        }
    # A method's own settings hold what varies, so that more values extend a folder.
    settings = {key: value for key, value in first.settings.items() if key not in tops}
    settings["sweep"] = {"keys": list(keys), "sources": sources}
    return replace(
        first,
        seed=0 if "seed" in keys else first.seed,  # then each run's name holds its seed
        runs=list(runs.values()),
        settings=settings,
        methods=methods,
        problems=problems,
        inputs=inputs,
        featured=list(dict.fromkeys(featured)),
        notes=list(dict.fromkeys(note for _, plan in variants for note in plan.notes)),
        paths=[path for _, plan in variants for path in plan.paths],
    )


def _affects(
    key: str, method: str, chosen: dict[str, str], plan: Plan, variants: list[tuple[dict[str, str], Plan]]
) -> bool:
    if key in ("optimizers", "encoders", "baselines"):
        return False  # their values are the methods' names already
    if key.split(".")[0] in plan.unaffected.get(method, ()):
        return False
    if not key.startswith(_OF_ONE_METHOD):
        return True
    neighbours = [other for values, other in variants if values | {key: chosen[key]} == chosen]
    return any(other.methods.get(method) != plan.methods[method] for other in neighbours)


def _config_text(
    first: Callable[[Path], str], data: Data, sweep: dict[str, list[Any]], source: Path, folder: Path
) -> str:
    """The first variant's full config, but with the swept sections as given: their defaults may differ by variant."""

    def moved(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [moved(key, item) for item in value]
        if isinstance(value, dict):
            return {name: moved(name, item) for name, item in value.items()}
        if key.rpartition(".")[2] in _PATH_KEYS and isinstance(value, str | Path) and (source / value).exists():
            return os.path.relpath((source / value).absolute(), folder.absolute())
        return value

    text, tops = first(folder), {key.split(".")[0] for key in sweep}
    full = {key: value for key, value in yaml.safe_load(text).items() if key not in tops}
    return dump_yaml(full | moved("", {**{key: data[key] for key in tops & data.keys()}, "sweep": sweep}))
