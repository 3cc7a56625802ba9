"""Takes a plan to a finished folder, doing only the runs that the folder lacks."""

from collections.abc import Callable, Generator
from contextlib import nullcontext
from pathlib import Path

from snnbench.files import write_text
from snnbench.runner import folder as folders
from snnbench.runner import store
from snnbench.runner.attempt import End, Orders
from snnbench.runner.cluster import cluster_pool
from snnbench.runner.plan import Key, Plan, Record, Run
from snnbench.runner.results import Results
from snnbench.runner.workers import grouped, local_pool, perform


def shard_of(runs: list[Run], index: int, count: int) -> list[Run]:
    """Every `count`-th group of runs, in an order that does not depend on how the config lists them.

    Shard `count` is shard 0, so that numbering from 0 and from 1 both cover everything.
    """
    groups = sorted(grouped(runs), key=lambda group: min(run.key for run in group))
    return [run for group in groups[index % count :: count] for run in group]


class Batch:
    """Making one reads the folder and writes nothing."""

    def __init__(
        self,
        plan: Plan,
        out: Path | None,
        label: str,
        force: bool = False,
        shard: tuple[int, int] | None = None,
        home: Path = Path("results"),
    ) -> None:
        self.plan, self._force = plan, force
        self.runs = shard_of(plan.runs, *shard) if shard else plan.runs
        self.manifest = folders.manifest_for(plan)
        self.folder = folders.choose(self.manifest, out, label, force, home)
        self._store = store.Store(self.folder.absolute(), folders.method_ids(self.manifest))
        stored = () if force else (self._store.load(run.key) for run in self.runs)
        self.done: dict[Key, Record] = {record.key: record for record in stored if record}

    def run(
        self, jobs: int | None, scheduler: str | None = None, on_compile: Callable[[], None] | None = None
    ) -> Generator[End, None, None]:
        """Do the missing runs. Each is stored as it ends, by its worker if that is on this machine."""
        missing = [run for run in self.runs if run.key not in self.done]
        remote = bool(scheduler and missing)
        with cluster_pool(str(scheduler)) if remote else nullcontext(local_pool(jobs, missing)) as pool:
            with folders.claimed(self.folder, self.manifest, self._force):
                (self.folder / store.RUNS).mkdir(exist_ok=True)
                write_text(self.folder / "config.yaml", self.plan.config_text(self.folder))
            orders = Orders(self.plan.seed) if remote else Orders(self.plan.seed, self._store.save, on_compile)
            for end in perform(missing, orders, pool, self._store.load):
                if isinstance(end, Record):
                    self.done[end.key] = self._store.save(end) if remote else end
                yield end

    def others(self) -> int:
        """How many more finished runs the folder holds, which this plan does not ask for."""
        return len(list((self.folder / store.RUNS).glob("[!.]*.npz"))) - len(self.done)

    def results(self) -> Results:
        return Results.of(self.folder, self.manifest, self.done.values())
