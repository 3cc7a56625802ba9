"""What the benchmarks share."""

import os
import subprocess
import sys
import time

from snnbench.files import data_folder

DATA = data_folder().absolute()


def fastest(*works, rounds=7):
    """Each work's best time in seconds. All are warmed up first, then take turns, so that drift hits them alike."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, seen in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            seen.append(time.perf_counter() - started)
    return [min(seen[1:]) for seen in times]


def command(*words, env=None):
    """Run snnbench in a process of its own. Gives seconds, and the peak memory of its largest process in MB."""
    started = time.perf_counter()
    arguments = [sys.executable, "-m", "snnbench", *map(str, words)]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | (env or {})
    ) as p:
        errors = p.stderr.read()
        _, status, usage = os.wait4(p.pid, 0)
    if status:
        raise RuntimeError(errors.decode())
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])
