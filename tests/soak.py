"""Kills a batch at 50 seeded random moments, and checks that no finished run is lost, redone or changed."""

import os
import random
import signal
import tempfile
import time
from pathlib import Path

from tests.processes import finish, run_files, scores, start

BATCH = "optimize sines --evaluations 1500 --runs 3500 --optimizer de --optimizer pso --jobs 2 --quiet --out"
KILLS = 50

if __name__ == "__main__":
    chance, kept, hits = random.Random(0), {}, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for _ in range(KILLS):
            process = start(folder, BATCH, "killed")
            time.sleep(chance.uniform(0.3, 2.6))
            before = run_files(folder / "killed")
            hits += process.poll() is None
            stop = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            chance.choice([os.kill, os.killpg])(process.pid, stop)
            process.communicate(timeout=60)  # returns once the workers, which share its pipes, are gone too
            now = run_files(folder / "killed")
            assert kept.items() <= before.items() <= now.items()
            kept = now
        finish(start(folder, BATCH, "killed"))
        finish(start(folder, BATCH, "calm"))
        assert hits == KILLS
        assert kept.items() <= run_files(folder / "killed").items()
        assert scores(folder / "killed").equals(scores(folder / "calm"))
        print(
            f"{KILLS} kills: {len(kept)} runs finished between them, and none was lost. runs.csv equals a calm batch's."
        )
