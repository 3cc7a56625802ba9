"""Worker processes on this machine."""

import gc
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

import cloudpickle
import joblib
from joblib.externals import loky
from threadpoolctl import threadpool_limits

T = TypeVar("T")
PARCEL_SECONDS = 0.05  # quick jobs travel together, until they take about this long
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def cores(jobs: int | None = None) -> int:
    return jobs or int(joblib.cpu_count())


def can_fork() -> bool:
    """A forked worker starts at once, with all that its parent has loaded. Other threads would make that unsafe."""
    return sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules


def _serve(parent: int) -> None:
    """Starts a worker. It leaves Ctrl-C to its parent, and ends with it, however that dies."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)


def _do(parcel: bytes) -> tuple[float, list[Any]]:
    """The seconds taken, and the results. It stops early if the jobs turn out to be slow, so that others can help."""
    started, results = time.perf_counter(), []
    for job in pickle.loads(parcel):  # from our own parent, never from a file
        results.append(job())
        if time.perf_counter() - started > 4 * PARCEL_SECONDS:
            break
    return time.perf_counter() - started, results


@contextmanager
def _workers(count: int, fork: bool) -> Iterator[ProcessPoolExecutor]:
    """Those that are not forked take a second to start, and so are kept for the next call."""
    if not fork:
        kept = loky.get_reusable_executor(count, timeout=300, initializer=_serve, initargs=(os.getpid(),))
        try:
            yield kept
        except BaseException:
            kept.shutdown(kill_workers=True)
            raise
        return
    others = multiprocessing.active_children()
    gc.freeze()  # a sweep would write to every object, and so copy all the memory that is shared
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _serve, (os.getpid(),)) as forked:
        try:
            yield forked
        except BaseException:
            for worker in set(multiprocessing.active_children()).difference(others):
                worker.kill()
            forked._result_queue._writer.close()  # type: ignore[attr-defined]  # or half a result is awaited for ever
            raise


def spread(
    jobs: Iterable[Callable[[], T]], count: int, fork: bool, meanwhile: Callable[[], None] | None = None
) -> Iterator[T]:
    """The jobs' results as they end. It raises BrokenProcessPool if a worker dies.

    `meanwhile` is called here once the workers are busy.
    """
    fresh, returned, size = iter(jobs), list[Callable[[], T]](), 1
    running: dict[Future[tuple[float, list[T]]], list[Callable[[], T]]] = {}
    with _workers(count, fork) as workers:
        while True:
            while len(running) < 2 * count and (parcel := returned[:size] or list(itertools.islice(fresh, size))):
                del returned[:size]
                running[workers.submit(_do, cloudpickle.dumps(parcel))] = parcel
            if not running:
                return
            if meanwhile:
                meanwhile()
                meanwhile = None
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                seconds, results = future.result()
                returned[:0] = running.pop(future)[len(results) :]
                size = min(int(PARCEL_SECONDS * len(results) / max(seconds, 1e-6)) + 1, 2 * size)
                yield from results
