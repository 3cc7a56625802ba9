"""The path that every experiment takes: config, plan, runs, files, report."""

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

from snnbench.cli.flags import OutputFlags, RunFlags
from snnbench.cli.overrides import configure
from snnbench.cli.progress import tracked
from snnbench.errors import RunError, listed
from snnbench.files import strict_json
from snnbench.report import figures, terminal
from snnbench.report.blocks import Block, Plot, Table
from snnbench.runner import folder as folders
from snnbench.runner.batch import Batch
from snnbench.runner.workers import Failure


def run_experiment(command: str, source: str, output: OutputFlags, flags: RunFlags, *groups: Any) -> None:
    """`command` names a module of experiments (Config, plan, finish) and one of report (blocks)."""
    experiment = import_module(f"snnbench.experiments.{command}")
    config = configure(experiment.Config, source, (output, *groups, flags))
    batch = Batch(experiment.plan(config), output.out or config.out, Path(source).stem, output.force)
    total = len(batch.plan.runs)
    if flags.dry_run:
        _show_plan(batch, output)
        return
    if batch.done and not output.quiet:
        print(f"Resuming {batch.folder}: {len(batch.done)} of {total} runs are done.", file=sys.stderr)
    ends = tracked(batch.run(config.jobs), len(batch.done), total, output.quiet)
    failures = [end for end in ends if isinstance(end, Failure)]

    results = batch.results()
    files = [batch.folder / "config.yaml", *(results.write_tables() if results.records else [])]
    if failures:
        folders.register(batch.folder, files)
        causes = "".join(f"\n  {f.key.problem}, {f.key.method}, run {f.key.run}: {f.cause}" for f in failures[:20])
        raise RunError(f"{len(failures)} of {total} runs failed. The others are kept in {batch.folder}.{causes}")
    files += experiment.finish(results)
    document = {
        "metric": results.metric,
        "maximize": results.maximize,
        "summary": results.summary,
        "runs": results.rows,
    }
    present(import_module(f"snnbench.report.{command}").blocks(results), document, batch.folder, files, output)


def present(
    blocks: list[Block], document: dict[str, Any], folder: Path, files: list[Path], output: OutputFlags
) -> None:
    """Save the plots, and print the tables or the JSON."""
    files = files + [figures.save(block, folder / f"{block.name}.png") for block in blocks if isinstance(block, Plot)]
    folders.register(folder, files)
    if output.json:
        print(strict_json({"folder": str(folder), **document}), end="")
    elif not output.quiet:
        terminal.show(blocks)
        print(f"Results in {folder}: {listed(dict.fromkeys(path.relative_to(folder).parts[0] for path in files))}")


def _show_plan(batch: Batch, output: OutputFlags) -> None:
    planned, done = (Counter(key[:2] for key in keys) for keys in ([run.key for run in batch.plan.runs], batch.done))
    header = ["problem", "method", "runs", "done"]
    rows = [[*pair, count, done[pair]] for pair, count in planned.items()]
    if output.json:
        totals = {"folder": str(batch.folder), "runs": planned.total(), "done": done.total()}
        print(strict_json({**totals, "plan": [dict(zip(header, row, strict=True)) for row in rows]}), end="")
    else:
        terminal.show([Table("Planned runs", header, rows)])
        print(f"{planned.total()} runs, {done.total()} done, in {batch.folder}")
