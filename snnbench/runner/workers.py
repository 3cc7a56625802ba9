"""Does runs, in this process or across cores."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass

import joblib

from snnbench.errors import InputError, RunError
from snnbench.runner.plan import Key, Record, Run, seed_for


@dataclass(frozen=True)
class Failure:
    key: Key
    cause: str


def attempt(run: Run, experiment_seed: int) -> Record | Failure:
    seed = seed_for(experiment_seed, *run.key)
    started = time.perf_counter()
    try:
        outcome = run.work(seed)
    except (InputError, RunError) as error:
        return Failure(run.key, str(error))
    except Exception as error:  # one run's fault must not end the others
        return Failure(run.key, f"{type(error).__name__}: {error}")
    return Record(run.key, seed, time.perf_counter() - started, outcome)


def _attempt_all(runs: list[Run], seed: int) -> list[Record | Failure]:
    return [attempt(run, seed) for run in runs]


def perform(runs: list[Run], seed: int, jobs: int | None) -> Iterator[Record | Failure]:
    """Each run's end, in the order that they finish."""
    groups = [list(group) for _, group in itertools.groupby(runs, lambda run: run.group or run.key)]
    if groups:
        parallel = joblib.Parallel(min(jobs or joblib.cpu_count(), len(groups)), return_as="generator_unordered")
        for ends in parallel(joblib.delayed(_attempt_all)(group, seed) for group in groups):
            yield from ends
