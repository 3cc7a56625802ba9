"""`report` and `reproduce`."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from snnbench.cli.flags import OutputFlags, WorkFlags
from snnbench.cli.run import parse_shard, present, publish_report, raise_failures, run_batch, show_plan
from snnbench.errors import InputError, located, unknown
from snnbench.files import strict_json, write_text
from snnbench.papers import ITEMS
from snnbench.papers.claims import Claim, Item, Study
from snnbench.report import reproduce as reproduction
from snnbench.report import stats as stats_report
from snnbench.report import terminal
from snnbench.report.blocks import Block, TableBlock
from snnbench.report.documents import REPORT
from snnbench.report.kinds import blocks_of
from snnbench.runner.batch import Batch
from snnbench.runner.folder import ResultFolder, choose
from snnbench.runner.manifest import FORMAT_VERSION, Manifest, manifest_for, read_manifest
from snnbench.runner.plan import Plan
from snnbench.runner.results import Results

RECORD = "reproduction.json"


def _contents(folder: Path, manifest: Manifest) -> tuple[list[Block], list[Path]]:
    """A folder's report, and the folders whose configs belong to it."""
    if manifest["command"] == "stats":
        from snnbench.stats.comparison import Comparison

        text = (folder / "stats.json").read_text(encoding="utf-8")
        return stats_report.blocks(TypeAdapter(Comparison).validate_python(_with_nan(json.loads(text)))), []
    if manifest["command"] == "reproduce":
        record = json.loads((folder / RECORD).read_bytes())
        studies = {name: Results.load(folder / place) for name, place in record["experiments"].items()}
        items = [ITEMS[name] for name in record["items"]]
        return _reproduction(items, studies, record["missing"], record["quick"])[0], [
            r.folder for r in studies.values()
        ]
    return blocks_of(Results.load(folder)), [folder]


def _with_nan(document: dict[str, Any]) -> dict[str, Any]:
    """Strict JSON has null for a figure that is not finite."""
    summary = [
        {name: float("nan") if value is None else value for name, value in row.items()} for row in document["summary"]
    ]
    scores = {m: [float("nan") if score is None else score for score in own] for m, own in document["scores"].items()}
    return document | {"summary": summary, "scores": scores}


def report(folder: Path) -> None:
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} is not a result folder of snnbench. For a table of scores, run `snnbench stats` first."
        )
    publish_report(ResultFolder(folder, manifest), *_contents(folder, manifest))
    print(f"Wrote {folder / 'report.html'}, and beside it tables.md, tables.tex and the plots as PDF.")


def list_items(as_json: bool) -> None:
    rows = [[item.name, item.title] for item in ITEMS.values()]
    if as_json:
        print(strict_json([{"name": name, "title": title} for name, title in rows]), end="")
    else:
        groups = "`snnbench reproduce NAME` runs one. The names bsa, abfo and all run several."
        terminal.show([TableBlock("The papers' tables and figures", ["name", ""], rows), groups])


def _reproduction(
    items: list[Item], studies: dict[str, Results], missing: list[str], quick: bool
) -> tuple[list[Block], dict[str, list[Claim]]]:
    blocks: list[Block] = []
    claims: dict[str, list[Claim]] = {}
    for item in items:
        if own := {study.name: studies[study.name] for study in item.studies if study.name in studies}:
            claims[item.name] = item.claims(own)
            blocks += reproduction.item_blocks(item, claims[item.name], own, quick)
    return blocks + reproduction.summary_blocks([c for own in claims.values() for c in own], missing, quick), claims


def _plans(studies: list[Study], quick: bool, seed: int | None) -> tuple[dict[str, Plan], list[str]]:
    """The studies that can run here, and why the others cannot."""
    plans, causes = {}, dict[str, list[str]]()
    for study in studies:
        try:
            plans[study.name] = study.plan(quick, seed)
        except InputError as error:
            causes.setdefault(str(error).rpartition(".yaml: ")[2], []).append(study.name)
    missing = [f"Left out {', '.join(names)}: {cause}" for cause, names in causes.items()]
    if not plans:
        raise InputError("\n".join(missing))
    return plans, missing


def reproduce(name: str, quick: bool, flags: WorkFlags, output: OutputFlags) -> None:
    name, shard = name.casefold(), parse_shard(flags.shard, output.force)
    items = [item for item in ITEMS.values() if name in ("all", item.name, item.name.partition("-")[0])]
    if not items:
        raise unknown("table or figure", name, [*ITEMS, "bsa", "abfo", "all"])
    plans, missing = _plans(list(dict.fromkeys(study for item in items for study in item.studies)), quick, flags.seed)
    print(*missing, sep="\n", end="\n" * bool(missing), file=sys.stderr)
    manifest = manifest_for(Plan("reproduce", settings={"name": name, "quick": quick, "seed": flags.seed}))
    folder = choose(manifest, output.out, name + "-quick" * quick, output.force)
    own = ResultFolder(folder, manifest)
    own.check([RECORD, *REPORT], output.force)
    # Several tables share an experiment, so by default the experiments lie where every table finds them.
    home = folder / "experiments" if output.out else Path("results")
    batches = {study: Batch(plan, None, study, output.force, shard, home) for study, plan in plans.items()}
    if flags.dry_run:
        show_plan(list(batches.values()), folder, output)
        return
    own.claim(output.force)
    for study, batch in batches.items():
        if not output.quiet:
            print(f"{study}: {len(batch.runs)} runs", file=sys.stderr)
        raise_failures(batch, run_batch(batch, flags.jobs, flags.scheduler, output.quiet))
        if not shard:
            with batch.folder.publishing() as draft:
                batch.results().write_tables(draft.path)
    if shard:
        return
    with located(folder):
        blocks, claims = _reproduction(
            items, {study: batch.results() for study, batch in batches.items()}, missing, quick
        )
    places = {
        study: Path(os.path.relpath(batch.folder.path.resolve(), folder.resolve())).as_posix()
        for study, batch in batches.items()
    }
    record = {"format_version": FORMAT_VERSION, "quick": quick, "missing": missing, "experiments": places}
    record["items"] = {item: [asdict(claim) for claim in made] for item, made in claims.items()}
    with own.publishing() as draft:
        write_text(draft.path / RECORD, strict_json(record))
    files = publish_report(own, blocks, [batch.folder.path for batch in batches.values()])
    present(blocks, record, folder, files, output)
