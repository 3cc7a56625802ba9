"""Hands runs to workers, and carries on when one of them dies."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from snnbench.runner.attempt import End, Failure, RunOptions, attempt_all, serve
from snnbench.runner.plan import Key, Run

Group = list[Run]


@dataclass(frozen=True)
class Pool:
    """`map` does (runs, options) pairs in any order; it raises one of `deaths` when a worker dies."""

    map: Callable[[Iterable[tuple[Group, RunOptions]]], Iterator[list[End]]]
    deaths: tuple[type[BaseException], ...]


def grouped(runs: list[Run]) -> list[Group]:
    return [list(group) for _, group in itertools.groupby(runs, lambda run: run.group or run.key)]


def results_of(parallel: Any, tasks: Iterable[Any]) -> Iterator[list[End]]:
    """joblib's results. When the reader stops early, the workers are stopped, with no warning about unused work."""
    results = parallel(tasks)
    try:
        for result in results:  # noqa: UP028  (`yield from` would close it outside the filter below)
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            results.close()


def local_pool(jobs: int | None, runs: list[Run]) -> Pool:
    """With one job, or one group of runs, the work is done in this process."""
    count = min(jobs or joblib.cpu_count(), len(grouped(runs))) or 1

    def map_(tasks: Iterable[tuple[Group, RunOptions]]) -> Iterator[list[End]]:
        if count == 1:
            return itertools.starmap(attempt_all, tasks)
        with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=serve, initargs=(os.getpid(),)):
            parallel = joblib.Parallel(count, return_as="generator_unordered", max_nbytes=None)
        return results_of(parallel, itertools.starmap(joblib.delayed(attempt_all), tasks))

    return Pool(map_, (TerminatedWorkerError,))


def perform(
    runs: list[Run], options: RunOptions, pool: Pool, recall: Callable[[Key], End | None] = lambda key: None
) -> Iterator[End]:
    """Each run's end, once. `recall` finds a run that a worker stored before it died."""
    waiting, started = iter(grouped(runs)), dict[Key, Run]()

    def tasks(groups: Iterable[Group]) -> Iterator[tuple[Group, RunOptions]]:
        for index, group in enumerate(groups):
            started.update((run.key, run) for run in group)
            yield group, replace(options, on_compile=None) if index else options  # one voice is enough

    def ends(groups: Iterable[Group]) -> Iterator[End]:
        for end in itertools.chain.from_iterable(pool.map(tasks(groups))):
            del started[end.key]
            yield end

    while True:
        try:
            yield from ends(waiting)
            return
        except pool.deaths:
            pass
        # Any run that was under way may have killed the worker, so each is tried again alone.
        for key, run in list(started.items()):
            try:
                yield from [stored] if (stored := recall(key)) else ends([[run]])
            except pool.deaths:
                yield Failure(key, "its worker died twice. It may have run out of memory; try fewer --jobs.")
        started.clear()
