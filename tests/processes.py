"""Real snnbench processes, for the tests and the soak that stop them."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd


def start(folder, *words, **options):
    command = [sys.executable, "-m", "snnbench", *" ".join(words).split()]
    environment = {name: value for name, value in os.environ.items() if name != "LOKY_MAX_CPU_COUNT"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job ignores Ctrl-C, and would hand that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **pipes, **options)


def finish(process, code=0):
    errors = process.communicate(timeout=200)[1]
    assert process.returncode == code, errors
    return errors


def wait_until(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def run_files(folder):
    """Each finished run's file, with what would change if it were written again."""
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in Path(folder).glob("runs/[!.]*")}


def scores(folder):
    return pd.read_csv(Path(folder) / "runs.csv").drop(columns="seconds")


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def refuses(cli, command, message):
    before = contents()
    finished = cli(command)
    assert (finished.code, contents()) == (2, before)
    assert message in finished.err
