"""`gridsearch`: every point of a grid, on each problem."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.config.base import OptimizerConfig
from snnbench.errors import InputError
from snnbench.experiments import optimize
from snnbench.experiments.self_tuning import TunableOptimizer
from snnbench.files import write_csv
from snnbench.runner.plan import Outcome, Plan, Record
from snnbench.runner.results import Results
from snnbench.signal_encoding.scorer import Fidelity
from snnbench.signal_encoding.task import search
from snnbench.space import Array

Config = optimize.Config  # so that one file serves both commands


def scan(task: optimize.AnyTask, optimizer: OptimizerConfig, evaluations: int, seed: int) -> Outcome:
    task = replace(task)
    seen = []

    def recorded(points: Array) -> Fidelity:
        seen.append(task.measure(points))
        return seen[-1]

    outcome = task.outcome(search(task.problem(recorded), optimizer, evaluations, seed))
    axes = {name: span.grid().astype(int if span.integer else float) for name, span in task.space.ranges.items()}
    reading = Fidelity(*np.concatenate(seen, axis=1))
    scores, breach = task.problem(lambda points: reading).evaluate(np.empty(0))
    grids = {"scores": scores, "rates": reading.afr, "allowed": np.broadcast_to(breach == 0, len(scores))}
    arrays = {name: grid.reshape([len(axis) for axis in axes.values()]) for name, grid in grids.items()}
    details = {**outcome.details, "axes": {name: axis.tolist() for name, axis in axes.items()}}
    return replace(outcome, details=details, arrays={**outcome.arrays, **arrays})


def plan(config: Config) -> Plan:
    of_grid = {
        "optimizers": [TunableOptimizer(name="grid")],
        "self_tuning": None,
        "evaluations": Config.model_fields["evaluations"].default,
        "runs": 1,
    }
    for key, value in of_grid.items():
        if key in config.model_fields_set and getattr(config, key) != value:
            raise InputError(f"gridsearch scores every point once, so it takes no {key}. Remove it, or use optimize.")
    planned = optimize.plan(config.model_copy(update=of_grid), "gridsearch", scan)
    return replace(planned, runs=[replace(run, seed=None) for run in planned.runs])


def _points(record: Record) -> pd.DataFrame:
    axes, arrays = record.outcome.details["axes"], record.outcome.arrays
    frame = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    frame.insert(0, "problem", record.key.problem + record.key.method.removeprefix("grid"))
    frame["score"] = arrays["scores"].ravel()
    return frame.assign(afr=arrays["rates"].ravel()) if "afr" in record.outcome.metrics else frame


def finish(results: Results, folder: Path) -> None:
    write_csv(folder / "grid.csv", pd.concat(map(_points, results.records)))
