"""The path that every experiment takes: config, plan, runs, files, report."""

import os
import re
import signal
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from snnbench.cli.flags import OutputFlags, RunFlags
from snnbench.cli.overrides import request
from snnbench.cli.progress import say_compiling, tracked
from snnbench.errors import InputError, RunError, listed
from snnbench.experiments.kinds import experiment_of
from snnbench.files import digest, strict_json, write_text
from snnbench.report import figures, terminal
from snnbench.report.blocks import Block, Plot, Table
from snnbench.report.documents import write_report
from snnbench.report.kinds import blocks_of
from snnbench.runner import folder as folders
from snnbench.runner.attempt import Failure
from snnbench.runner.batch import Batch


def parse_shard(text: str | None, force: bool) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9})/([1-9]\d{0,8})", text)
    if not match or int(match[1]) > int(match[2]):
        raise InputError(f"--shard takes I/N, such as 2/8, with I from 0 to N-1 or from 1 to N, not '{text}'.")
    if force:
        raise InputError("with --force, each shard would delete the others' runs. Use an empty folder.")
    return int(match[1]), int(match[2])


def run_experiment(command: str | None, source: str, output: OutputFlags, flags: RunFlags, *groups: Any) -> Batch:
    """Without a command, the config tells it."""
    shard = parse_shard(flags.shard, output.force)
    asked = request(command, source, (output, *groups, flags))
    batch = Batch(asked.plan, output.out or asked.config.out, Path(source).stem, output.force, shard)
    if flags.dry_run:
        show_plan([batch], batch.folder, output)
        return batch
    failures = perform(batch, asked.config.jobs, flags.scheduler, output.quiet)
    if not shard:
        _finish(batch, failures, output)
    raise_failures(batch, failures)
    if shard and output.json:
        print(strict_json({"folder": str(batch.folder), "runs": len(batch.runs), "done": len(batch.done)}), end="")
    elif shard and not output.quiet:
        print(f"Shard {flags.shard}: {len(batch.done)} runs are in {batch.folder}. Drop --shard to gather them.")
    return batch


def perform(batch: Batch, jobs: int | None, scheduler: str | None, quiet: bool) -> list[Failure]:
    if batch.done and not quiet:
        print(f"Resuming {batch.folder}: {len(batch.done)} of {len(batch.runs)} runs are done.", file=sys.stderr)
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with closing(batch.run(jobs, scheduler, None if quiet else say_compiling)) as ends:
            return [end for end in tracked(ends, len(batch.done), len(batch.runs), quiet) if isinstance(end, Failure)]
    except (KeyboardInterrupt, SystemExit):
        print(f"Stopped. The finished runs are kept in {batch.folder}; the same command resumes.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def raise_failures(batch: Batch, failures: list[Failure]) -> None:
    if failures:
        causes = "".join(f"\n  {f.key.problem}, {f.key.method}, run {f.key.run}: {f.cause}" for f in failures[:20])
        raise RunError(
            f"{len(failures)} of {len(batch.runs)} runs failed. The others are kept in {batch.folder}, and the same "
            f"command tries these again.{causes}"
        )


def _finish(batch: Batch, failures: list[Failure], output: OutputFlags) -> None:
    results = batch.results()
    with folders.publishing(batch.folder, batch.manifest) as published:
        published.files += [batch.folder / "config.yaml", *(results.write_tables() if results.records else [])]
        if failures:
            return
        published.files += experiment_of(batch.plan.command).finish(results)
        blocks = blocks_of(results)
        # Plots are slow to draw, so those of these very runs are kept.
        plots_of = digest([(*record.key, record.seconds) for record in results.records])
        published.files += save_plots(blocks, batch.folder, keep=published.plots_of == plots_of)
        if (
            published.plots_of not in (None, plots_of) and (batch.folder / "report.html").exists()
        ):  # or it would go stale
            published.files += write_report(batch.folder, batch.manifest, blocks, [batch.folder])
        published.plots_of = plots_of
    if (others := batch.others()) > 0 and not output.quiet:
        print(
            f"{others} more finished runs stay in {batch.folder}. Ask for them too to see them here.", file=sys.stderr
        )
    document = {
        "metric": results.metric,
        "maximize": results.maximize,
        "summary": results.summary,
        "runs": results.rows,
    }
    present(blocks, document, batch.folder, published.files, output)


def save_plots(blocks: list[Block], folder: Path, keep: bool = False) -> list[Path]:
    plots = {folder / f"{block.name}.png": block for block in blocks if isinstance(block, Plot)}
    return [path if keep and path.exists() else figures.save(plot, path)[0] for path, plot in plots.items()]


def present(
    blocks: list[Block], document: dict[str, Any], folder: Path, files: list[Path], output: OutputFlags
) -> None:
    if output.json:
        print(strict_json({"folder": str(folder), **document}), end="")
    elif not output.quiet:
        terminal.show(blocks)
        names = dict.fromkeys(path.relative_to(folder).parts[0] for path in files if path.suffix != ".pdf")
        print(f"Results in {folder}: {listed(names)}")


def show_plan(batches: list[Batch], folder: Path, output: OutputFlags) -> None:
    planned = Counter(run.key[:2] for batch in batches for run in batch.runs)
    done, header = Counter(key[:2] for batch in batches for key in batch.done), ["problem", "method", "runs", "done"]
    rows = [[*pair, count, done[pair]] for pair, count in planned.items()]
    if output.json:
        totals = {"folder": str(folder), "runs": planned.total(), "done": done.total()}
        print(strict_json({**totals, "plan": [dict(zip(header, row, strict=True)) for row in rows]}), end="")
    else:
        terminal.show([Table("Planned runs", header, rows)])
        print(f"{planned.total()} runs, {done.total()} done, in {folder}")


def link_for_make(link: Path, batch: Batch) -> None:
    """Point `link` at the folder, and write `link`.d, which tells make the files that the results depend on."""
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(batch.folder.resolve(), link.parent.resolve()), target_is_directory=True)
    names = [
        re.sub(r"([ #:])", r"\\\1", os.path.relpath(path)).replace("$", "$$") for path in batch.plan.inputs.values()
    ]
    rules = [f"{link}/runs.csv: {' '.join(names)}", *(f"{name}:" for name in names)]
    write_text(link.with_name(f".{link.name}.d"), "\n".join(rules) + "\n")
