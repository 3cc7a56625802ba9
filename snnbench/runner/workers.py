"""Hands runs to workers, and carries on when one of them dies."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from snnbench.runner.attempt import End, Failure, RunOptions, attempt_all, serve
from snnbench.runner.plan import Key, Run

Bundle = list[Run]


@dataclass(frozen=True)
class Pool:
    """`map` does (runs, options) pairs in any order; it raises one of `deaths` when a worker dies."""

    map: Callable[[Iterable[tuple[Bundle, RunOptions]]], Iterator[list[End]]]
    deaths: tuple[type[BaseException], ...]


def bundled(runs: list[Run]) -> list[Bundle]:
    return [list(bundle) for _, bundle in itertools.groupby(runs, lambda run: run.bundle or run.key)]


def results_of(parallel: joblib.Parallel, tasks: Iterable[object]) -> Iterator[list[End]]:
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
    """With one job, or one bundle of runs, the work is done in this process."""
    count = min(jobs or joblib.cpu_count(), len(bundled(runs))) or 1

    def map_(tasks: Iterable[tuple[Bundle, RunOptions]]) -> Iterator[list[End]]:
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
    waiting, started = iter(bundled(runs)), dict[Key, Run]()

    def tasks(bundles: Iterable[Bundle]) -> Iterator[tuple[Bundle, RunOptions]]:
        for index, bundle in enumerate(bundles):
            started.update((run.key, run) for run in bundle)
            yield bundle, replace(options, on_compile=None) if index else options  # one voice is enough

    def ends(bundles: Iterable[Bundle]) -> Iterator[End]:
        for end in itertools.chain.from_iterable(pool.map(tasks(bundles))):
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
