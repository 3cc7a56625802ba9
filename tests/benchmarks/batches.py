"""What the runner costs, in whole commands."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.benchmarks.timing import command, table


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        batch = ["optimize", "sines", "--encoder", "bsa-kedri", "--runs", 120, "--out", folder / "cores"]

        def two_apart():
            """The most that this machine's second core can give: two commands that share nothing."""
            halves = [[*batch, "--runs", 60, "--jobs", 1, "--force", "--out", folder / side] for side in "ab"]
            with ThreadPoolExecutor(2) as pool:
                return max(pool.map(lambda words: command(*words)[0], halves))

        rounds = [(*(command(*batch, "--force", "--jobs", jobs)[0] for jobs in (1, 2)), two_apart()) for _ in range(2)]
        one, two, apart = map(min, zip(*rounds, strict=True))
        rows.append(["360 runs of 10,050 evaluations on one core", f"{one:.1f} s"])
        rows.append(["On two cores, start-up and plots included", f"{two:.1f} s ({one / two:.2f}x)"])
        rows.append(["As two separate commands of half the runs", f"{apart:.1f} s ({one / apart:.2f}x)"])
        rows.append(["Resuming that finished experiment", f"{command(*batch)[0]:.1f} s"])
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
