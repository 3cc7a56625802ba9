"""Reading a clean CSV of a million rows, beside pandas.read_csv."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.data.signals.loading import load_recording
from snnbench.data.tables.reading import read_table
from tests.benchmarks.timing import fastest, table

ROWS = 1_000_000


def as_recording(path):
    return [channel.samples() for channel in load_recording(path).channels]


def as_table(path):
    found = read_table(path)
    return [found.numbers(name) if found.is_numeric(name) else found.text(name) for name in found.names]


def row(name, frame, read):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "x.csv"), index=False)
        ours, peer = fastest(lambda: read(path), lambda: pd.read_csv(path), rounds=3)
    return name, f"{ours:.2f} s", f"{peer:.2f} s", f"{ours / peer:.2f}"


def run():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(ROWS, 8)).round(4)).add_prefix("c")
    timed = values.assign(time=np.arange(ROWS) / 250)
    rows = [
        row("A recording: a clock and 8 channels", timed, as_recording),
        row("A recording: a clock and 1 channel", timed[["time", "c0"]], as_recording),
        row("A table: 8 numbers and a label", values.assign(label=rng.choice(["cat", "dog"], ROWS)), as_table),
    ]
    return table(["A million rows", "snnbench", "`pandas.read_csv`", "Ratio"], rows)
