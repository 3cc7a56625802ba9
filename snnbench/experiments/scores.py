"""Scores for `stats`, from our result folders and from anyone's table."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from snnbench.data.tables import Table, fold, match_name, read_table
from snnbench.errors import InputError, listed, located
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.runner.manifest import read_manifest
from snnbench.runner.results import Results

if TYPE_CHECKING:
    from snnbench.stats.comparison import Comparison

_ROLES = {
    "method": "method|algorithm|algo?|optimi[sz]er|model|classifier|encoder|approach|solver",
    "problem": "problem|data ?set|data|signal|function|task|benchmark|instance|subject|channel|block",
    "run": "run|fold|trial|repeat|repetition|rep|replicate|split|execution|iteration",
    "seed": "seed",
}
_LOWER = re.compile(r"\b(errors?|loss|cost|time|runtime|latency|r?mse|mae|s?mape)\b")
_TOTALS = re.compile(r"(mean|average|avg|median|total|sum|std|sd|s\.d|stdev|std\.? dev|best|worst|min|max)( rank)?:?")


@dataclass(frozen=True)
class Question:
    """What to compare. Whatever is None follows from the tables."""

    metric: str | None = None
    by: str | None = None  # a column whose values are compared, in place of the methods
    sheet: str | None = None
    maximize: bool | None = None


@dataclass(frozen=True)
class Scores:
    frame: Any  # columns problem, method, run and score
    metric: str
    maximize: bool
    notes: tuple[str, ...] = ()

    def compare(self) -> "Comparison":
        from snnbench.stats.comparison import compare  # scipy.stats is slow to import

        return compare(self.frame, self.metric, self.maximize, self.notes)


def of_results(results: Results) -> Scores:
    rows = [(*r.key, r.outcome.score) for methods in results.groups.values() for runs in methods.values() for r in runs]
    return Scores(pd.DataFrame(rows, columns=["problem", "method", "run", "score"]), results.metric, results.maximize)


def _higher_is_better(metric: str) -> bool:
    return metric.casefold() not in LOWER_IS_BETTER and not _LOWER.search(fold(metric))


def _role(table: Table, role: str) -> list[str]:
    return [name for name in table.names if re.fullmatch(rf"({_ROLES[role]})s?( (name|id|no|number|#))?", fold(name))]


def _joined(table: Table, names: list[str]) -> Any:
    columns = [table.text(name) for name in names]
    return columns[0].str.cat(columns[1:], sep=" ") if len(columns) > 1 else columns[0] if columns else ""


def _of_table(table: Table, metric: str | None, by: str | None) -> Scores:
    if not table.has_header:
        raise InputError("the first row must name the columns: the methods, or method and score.")
    method, problem, run = _role(table, "method"), _role(table, "problem"), _role(table, "run") or _role(table, "seed")
    if "method" in table.names:
        method = ["method"]  # our own runs.csv may also have a parameter called encoder
    by = by and match_name("column", by, table.names)
    if by and not method:
        method, by = [by], None
    rest = [name for name in table.names if name not in (by, *method, *problem, *run, *_role(table, "seed"))]
    numeric = [name for name in rest if table.numeric_share(name) >= 0.5]
    if not problem and not (method and run):
        problem = [name for name in rest if name not in numeric][:1]
    frame = pd.DataFrame({"problem": _joined(table, problem), "run": _joined(table, run)}, index=table.frame.index)
    notes = []
    if (totals := frame.map(fold).map(_TOTALS.fullmatch).notna().any(axis="columns")).any():
        notes.append(f"Left out as a summary of other rows: line {listed(frame.index[totals])}.")

    if method:
        metric = _metric_column(metric, numeric, table)
        frame = frame.assign(method=_joined(table, method), score=table.numbers(metric))[~totals]
        if (unnamed := frame["method"] == "").any():
            raise InputError(f"line {unnamed.idxmax()} names no method.")
        for role in ("method", "problem"):  # DE and de are one method
            frame[role] = frame[role].groupby(frame[role].str.casefold()).transform("first")
        if by and by not in method:  # the methods become blocks, less the part of their names that a sweep added
            part = rf" {re.escape(by.removeprefix('sweep.'))}=\S*"
            blocks = (frame["problem"] + " " + frame["method"]).str.replace(part, "", regex=True).str.strip()
            values = table.text(by)[~totals]
            frame = frame.assign(problem=blocks, method=f"{by}=" + values)[values != ""]
    else:
        numeric = [name for name in numeric if name == numeric[-1] or not _counts_rows(table.numbers(name))]
        if summaries := [name for name in numeric if _TOTALS.fullmatch(fold(name)) and len(numeric) > 2]:
            notes.append(f"Left out as a summary of other columns: {listed(summaries)}.")
            numeric = [name for name in numeric if name not in summaries]
        if len(numeric) < 2:
            raise InputError(
                f"found no methods among the columns {listed(table.names)}. Give one column of scores for each "
                "method, or a column called method beside the scores."
            )
        if not run:
            frame["run"] = frame.groupby("problem").cumcount() + 1
        frame = pd.concat(frame.assign(method=name, score=table.numbers(name))[~totals] for name in numeric)
    if method and not run:
        frame["run"] = frame.groupby(["problem", "method"]).cumcount() + 1
    return Scores(frame, metric or "score", _higher_is_better(metric or "score"), tuple(notes))


def _counts_rows(column: Any) -> bool:
    return len(column) > 3 and column[0] in (0, 1) and bool((np.diff(column) == 1).all())


def _metric_column(metric: str | None, numeric: list[str], table: Table) -> str:
    if metric:
        return match_name("column", metric, table.names)
    candidates = [name for name in numeric if fold(name) == "score"] or numeric
    if len(candidates) != 1:
        raise InputError(f"choose the column of scores with --metric: {listed(candidates or table.names)}.")
    return candidates[0]


def _read(path: Path, question: Question) -> tuple[Scores, dict[str, str], Path]:
    """The scores, each problem's fingerprint if it is known, and the file."""
    file = path / "runs.csv" if path.is_dir() else path
    manifest = read_manifest(file.parent) if file.name == "runs.csv" else None
    with located(file):
        if path.is_dir() and not file.exists():
            raise InputError("no such file, so this is not a finished result folder.")
        scores = _of_table(read_table(file, question.sheet), question.metric, question.by)
    if manifest and scores.metric == "score":
        scores = replace(scores, metric=manifest["metric"], maximize=manifest["maximize"])
    if manifest:
        order = {method: index for index, method in enumerate(manifest["methods"])}
        scores = replace(scores, frame=scores.frame.sort_values("method", key=lambda m: m.map(order), kind="stable"))
    return scores, manifest["problems"] if manifest else {}, file


def read_scores(paths: list[Path], question: Question) -> tuple[Scores, dict[str, Path]]:
    """The scores of all paths together, and the files by name. Names that clash get their source's name."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a path is given twice, which would count its runs twice.")
    names = [path.resolve().name for path in paths]
    names = names if len(set(names)) == len(names) else [str(path) for path in paths]
    parts, fingerprints, files = zip(*(_read(path, question) for path in paths), strict=True)
    if len(metrics := {part.metric.casefold() for part in parts} - {"score"}) > 1:
        raise InputError(f"the inputs measure different things ({listed(sorted(metrics))}). Choose one with --metric.")

    versions = Counter(problem for problem, _ in {item for known in fingerprints for item in known.items()})
    frames = [
        part.frame.assign(
            problem=[f"{name}: {p}" if versions[p] > 1 else p for p in part.frame["problem"]], source=name
        )
        for name, part in zip(names, parts, strict=True)
    ]
    frame = pd.concat(frames, ignore_index=True).astype({"run": str})
    clashes = frame.groupby(["problem", "method", "run"])["source"].transform("nunique") > 1
    renamed = frame["method"].isin(frame["method"][clashes])
    frame["method"] = frame["method"].where(~renamed, frame["source"] + ": " + frame["method"])
    named = next((part for part in parts if part.metric != "score"), parts[0])
    notes = tuple(note for part in parts for note in part.notes)
    scores = Scores(frame, named.metric, named.maximize if question.maximize is None else question.maximize, notes)
    return scores, dict(zip(names, files, strict=True))
