"""Whole commands: start-up, compiling, and growth with the input."""

import subprocess
import sys
import tempfile
from pathlib import Path

import edfio
import numpy as np
import pandas as pd
from scipy.signal import lfilter

from snnbench.data.signals.synthetic import generate
from tests.benchmarks.timing import DATA, command, fastest, table


def write_edf(path, channels, seconds):
    """Noise with a spectrum like an EEG's, at 256 Hz."""
    rng = np.random.default_rng(0)
    noises = (lfilter([10], [1, -1.5, 0.7, -0.15], rng.normal(size=256 * seconds)) for _ in range(channels))
    edfio.Edf([edfio.EdfSignal(noise, 256, label=f"c{index}") for index, noise in enumerate(noises)]).write(path)


def write_table(path, rows):
    x = np.random.default_rng(0).normal(size=(rows, 12))
    pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] * x[:, 1] > 0).to_csv(path, index=False)


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []

        def measure(label, *words, best_of=1, **options):
            seconds, memory = min(
                command(*words, "--out", folder / "out", "--force", **options) for _ in range(best_of)
            )
            rows.append([label, f"{seconds:.1f} s", f"{memory:.0f} MB"])

        bare, ours = fastest(
            lambda: subprocess.run([sys.executable, "-c", "import typer"], check=True), lambda: command("--help")
        )
        rows.append(["`--help`", f"{ours:.3f} s ({ours / bare:.1f}x a Python that imports typer)", ""])
        np.savetxt(folder / "short.csv", generate("sines", 1001, 1000, 0))
        measure("`encode`, 1001 samples, compiling", "encode", folder / "short.csv", env={"NUMBA_CACHE_DIR": name})
        measure("`encode`, 1001 samples", "encode", folder / "short.csv", best_of=3)
        measure("`encode`, the EEG: 64 channels x 61 s", "encode", DATA / "eeg_eegmmidb/S001R01.edf")
        for channels, minutes in ((6, 6), (64, 6), (64, 60)):
            write_edf(folder / "x.edf", channels, 60 * minutes)
            measure(f"`encode`, {channels} channels x {minutes} min at 256 Hz", "encode", folder / "x.edf")
        measure("`classify wine`, compiling", "classify", "wine", env={"NUMBA_CACHE_DIR": name})
        measure("`classify wine`", "classify", "wine", best_of=2)
        for count in (2000, 20_000):
            write_table(folder / "x.csv", count)
            measure(f"`classify`, {count:,} rows x 12, two runs", "classify", folder / "x.csv", "--runs", 2)
    return table(["Command, on two cores", "Time", "Peak memory, all processes"], rows)
