"""Takes a plan to a finished folder, doing only the runs that the folder lacks."""

from collections.abc import Iterator
from pathlib import Path

from snnbench.files import write_text
from snnbench.runner import folder as folders
from snnbench.runner import store
from snnbench.runner.plan import Key, Plan, Record
from snnbench.runner.results import Results
from snnbench.runner.workers import Failure, perform


class Batch:
    """Making one reads the folder and writes nothing."""

    def __init__(self, plan: Plan, out: Path | None, label: str, force: bool = False) -> None:
        self.plan, self._force = plan, force
        self._manifest = folders.manifest_for(plan)
        self.folder = folders.choose(self._manifest, out, label, force)
        self._ids = {method: folders.experiment_id(self._manifest, method) for method in plan.methods}
        self.done: dict[Key, Record] = {}
        if not force:
            for run in plan.runs:
                self._load(run.key)

    def _load(self, key: Key) -> None:
        if record := store.load(self.folder, self._ids[key.method], key):
            self.done[key] = record

    def run(self, jobs: int | None) -> Iterator[Record | Failure]:
        """Do the missing runs, and store each as it ends."""
        folders.claim(self.folder, self._manifest, self._force)
        (self.folder / store.RUNS).mkdir(exist_ok=True)
        write_text(self.folder / "config.yaml", self.plan.config_text(self.folder))
        for end in perform([run for run in self.plan.runs if run.key not in self.done], self.plan.seed, jobs):
            if isinstance(end, Record):
                store.save(self.folder, self._ids[end.key.method], end)
                self._load(end.key)
            yield end

    def results(self) -> Results:
        order = {problem: index for index, problem in enumerate(self.plan.problems)}
        keys = sorted(self.done, key=lambda key: (order[key.problem], key.method, key.run))
        return Results(self.folder, self._manifest, [self.done[key] for key in keys])
