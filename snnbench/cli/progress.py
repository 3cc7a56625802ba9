"""Progress on standard error: a bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar

from rich import progress
from rich.console import Console

T = TypeVar("T")
BAR_SECONDS, LINE_SECONDS = 0.1, 15


@cache
def say_compiling() -> None:
    print("Compiling the kernels for this CPU. They are kept for later runs.", file=sys.stderr, flush=True)


def tracked(ends: Iterable[T], done: int, total: int, quiet: bool) -> Iterator[T]:
    if quiet or done == total:
        yield from ends
    elif sys.stderr.isatty():
        columns = progress.BarColumn(), progress.MofNCompleteColumn(), "runs", progress.TimeRemainingColumn()
        # With a thread to refresh the bar, workers could not be forked.
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
        ) as bar:
            task, last = bar.add_task("", total=total, completed=done), 0.0
            for end in ends:
                bar.advance(task)
                if time.monotonic() - last >= BAR_SECONDS:
                    last = time.monotonic()
                    bar.refresh()
                yield end
    else:
        started = last = time.monotonic()
        for count, end in enumerate(ends, done + 1):
            if time.monotonic() - last >= LINE_SECONDS:
                last = time.monotonic()
                print(f"{count} of {total} runs after {last - started:.0f} s", file=sys.stderr, flush=True)
            yield end
