"""What the runner costs, in whole commands."""

import tempfile
from pathlib import Path

from tests.benchmarks.timing import command, table


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        batch = ["optimize", "sines", "--encoder", "bsa-kedri", "--runs", 200, "--force", "--out", folder / "cores"]
        command(*batch, "--runs", 1)
        one, two = (command(*batch, "--jobs", jobs)[0] for jobs in (1, 2))
        rows.append(
            ["600 runs of 10,050 evaluations, one core and two", f"{one:.1f} s and {two:.1f} s ({one / two:.2f}x)"]
        )
        rows.append(["Resuming that finished experiment", f"{command(*(w for w in batch if w != '--force'))[0]:.1f} s"])
        for runs in (1000, 10_000):
            tiny = [
                "optimize",
                "sphere",
                "--set",
                "functions.dimensions=2",
                "--optimizer",
                "random",
                "--evaluations",
                1,
            ]
            tiny += ["--runs", runs, "--out", folder / str(runs)]
            seconds, memory = command(*tiny)
            rows.append(
                [
                    f"{runs:,} runs of one evaluation",
                    f"{1e3 * seconds / runs:.1f} ms a run, start-up included; {memory:.0f} MB",
                ]
            )
        rows.append(["Resuming those 10,000", f"{command(*tiny)[0]:.1f} s"])
    return table(["Work", "Time"], rows)
