"""Default commands beside those of release 0.1.0, which comes out of the git history."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from tests.benchmarks.commands import write_edf
from tests.benchmarks.timing import DATA, command, table

RELEASE = "7bdbac6"


def check_out(folder):
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "archive", "--output", archive, RELEASE], cwd=Path(__file__).parents[2], check=True)
    shutil.unpack_archive(archive, folder)
    return {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


def mean_score(out):
    runs = pd.read_csv(out / "runs.csv")
    if "snr_centered" in runs:
        return f"{runs['snr_centered'].mean():.2f} dB"
    return f"{runs.groupby('method')['accuracy'].mean()['abfo-dsnn']:.3f}"


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        sides = {folder / "now": {}, folder / "then": check_out(folder / "release")}
        write_edf(folder / "long.edf", 64, 360)
        for label, words, rounds in [  # the first round of the short ones compiles
            ("`encode sines`", ["encode", "sines"], 6),
            ("`classify wine`", ["classify", "wine"], 6),
            ("`encode`, the EEG: 64 channels x 61 s", ["encode", DATA / "eeg_eegmmidb/S001R01.edf"], 3),
            ("`encode`, 64 channels x 6 min at 256 Hz", ["encode", folder / "long.edf"], 2),
        ]:
            times = [
                [command(*words, "--force", "--out", out, env=env)[0] for out, env in sides.items()]
                for _ in range(rounds)
            ]
            now, then = map(min, zip(*times, strict=True))
            rows.append([label, f"{now:.1f} s", f"{then:.1f} s", f"{then / now:.1f}x", *map(mean_score, sides)])
    return table(["Command, on two cores", "Time", "0.1.0", "Ratio", "Mean score", "0.1.0"], rows)
