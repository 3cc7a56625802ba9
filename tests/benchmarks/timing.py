"""What the benchmarks share."""

import os
import subprocess
import sys
import time

import psutil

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


def _memory(process):
    """Of a process and its workers, with the libraries that they share counted once."""
    try:
        infos = [member.memory_full_info() for member in (process, *process.children(recursive=True))]
    except psutil.Error:
        return 0
    return sum(getattr(info, "pss", info.rss) for info in infos) / 2**20


def command(*words, env=None):
    """Run snnbench in a process of its own. Gives seconds, and its peak memory in MB, sampled four times a second."""
    started, peak = time.perf_counter(), 0
    arguments = [sys.executable, "-m", "snnbench", *map(str, words)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen(arguments, env=os.environ | (env or {}), **pipes) as process:
        while True:
            try:
                errors = process.communicate(timeout=0.25)[1]
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(process))
    if process.returncode:
        raise RuntimeError(errors.decode())
    return time.perf_counter() - started, peak


def table(header, rows):
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])
