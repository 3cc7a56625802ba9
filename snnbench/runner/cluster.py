"""Workers on a Dask cluster. They need no shared disk: data goes to them, and records come back."""

import io
import pickle
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

import cloudpickle
import joblib
import numpy as np

from snnbench import __version__
from snnbench.errors import InputError, require
from snnbench.runner.attempt import End, Failure, RunOptions, attempt_all
from snnbench.runner.workers import Bundle, Pool
from snnbench.space import Array

QUEUED = 128  # workers that are kept busy, at least
SHARED_BYTES = 4096  # arrays from this size on travel once, apart from the runs that use them


class _Packer(cloudpickle.Pickler):
    """Writes runs for our own workers, with their large arrays left out."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.arrays: list[Array] = []

    def persistent_id(self, item: object) -> int | None:
        if not (isinstance(item, np.ndarray) and item.nbytes >= SHARED_BYTES):
            return None
        self.arrays.append(np.asarray(item))
        return len(self.arrays) - 1


def _attempt_packed(version: str, packed: bytes, options: RunOptions, *arrays: Array) -> list[End]:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> Array:
            return arrays[index]

    runs = Unpacker(io.BytesIO(packed)).load()
    if version != __version__:
        return [Failure(run.key, f"a worker has snnbench {__version__}, not {version}.") for run in runs]
    return attempt_all(runs, options)


def _results_of(parallel: joblib.Parallel, tasks: Iterable[object]) -> Iterator[list[End]]:
    """When the reader stops early, the workers are stopped, with no warning about unused work."""
    results = parallel(tasks)
    try:
        for result in results:  # noqa: UP028  (`yield from` would close it outside the filter below)
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            results.close()


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    require("distributed", "cluster", "--scheduler")
    from distributed import Client, Future, KilledWorker
    from joblib._dask import DaskDistributedBackend

    class Backend(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            """joblib counts the workers once, and would work here if there were one. More may join at any time."""
            return max(sum(self.client.nthreads().values()), QUEUED)

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    sent: dict[str, Future] = {}

    def reference(array: Array) -> Future:
        """As a task's result, an array stays with the scheduler, so it outlives any worker that holds it."""
        if (name := joblib.hash(array)) not in sent:
            sent[name] = client.submit(np.asarray, array, key=f"snnbench-data-{name}")
        return sent[name]

    def task(bundle: Bundle, options: RunOptions) -> object:
        packer = _Packer(file := io.BytesIO())
        packer.dump(bundle)
        return joblib.delayed(_attempt_packed)(__version__, file.getvalue(), options, *map(reference, packer.arrays))

    def map_(tasks: Iterable[tuple[Bundle, RunOptions]]) -> Iterator[list[End]]:
        with joblib.parallel_config(Backend(client=client)):
            parallel = joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)
            yield from _results_of(parallel, (task(bundle, options) for bundle, options in tasks))

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield Pool(map_, (KilledWorker, CancelledError))
