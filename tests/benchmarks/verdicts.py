"""How often `classify` names a winner on tables of pure noise, where there is none."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.timing import table

TABLES, RUNS = 20, 30


def snnbench(folder, words):
    command = [sys.executable, "-m", "snnbench", *words.split(), "--force", "--json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def row(folder, label, flags):
    by_ranks = by_verdict = 0
    for seed in range(TABLES):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(200, 8))).add_prefix("x").assign(y=rng.permutation(200) % 2)
        frame[:150].to_csv(folder / "train.csv", index=False)
        frame[150:].to_csv(folder / "test.csv", index=False)
        snnbench(folder, f"classify train.csv {flags} --runs {RUNS} --evaluations 30 --out r")
        result = snnbench(folder, "stats r --out s")
        by_ranks += result["friedman"]["p"] < 0.05 and any(pair["p_holm"] < 0.05 for pair in result["pairs"])
        by_verdict += any(pair["winner"] for pair in result["pairs"])
    return label, f"{by_verdict} of {TABLES}", f"{by_ranks} of {TABLES}"


def run():
    with tempfile.TemporaryDirectory() as name:
        rows = [row(Path(name), "Drawn anew in each run", ""), row(Path(name), "A test file", "--test test.csv")]
    return table(["Test rows", "The verdict names a winner", "Friedman's and Wilcoxon's tests would"], rows)
