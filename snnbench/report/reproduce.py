"""The report of `reproduce`: each paper's figure beside ours, and our versions of its plots."""

from collections import Counter
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np

from snnbench.papers import abfo, bsa
from snnbench.papers.claims import VERDICT_RULE, Claim, Item, column
from snnbench.report.blocks import Block, Finding, Plot, TableBlock
from snnbench.report.figures import COLORS, panels
from snnbench.report.optimize import draw_convergence
from snnbench.report.signals import draw_reconstructions
from snnbench.runner.results import Results

Studies = dict[str, Results]


def _signals(studies: Studies, figure: Any) -> None:
    records = {record.key.problem: record for results in studies.values() for record in results.records}
    for axis, (name, record) in zip(panels(figure, len(records), 3.2, 1.5), records.items(), strict=True):
        axis.plot(record.outcome.arrays["preview"][0], color=COLORS[0], linewidth=0.6)
        axis.set_title(name)
    figure.supxlabel("time (ms)", fontsize="medium")


def _best_runs(study: str, studies: Studies, figure: Any) -> None:
    problem, methods = next(iter(studies[study].groups.items()))
    draw_reconstructions(
        figure, {problem: {m: max(runs, key=lambda run: run.outcome.score) for m, runs in methods.items()}}
    )


def _curves(problem: str | None, studies: Studies, figure: Any) -> None:
    views = {
        f"{name}, equal {study.rpartition('-')[2]}" if problem else name: methods
        for study, results in studies.items()
        for name, methods in results.groups.items()
        if problem in (None, name)
    }
    draw_convergence(next(iter(studies.values())), views, figure)


def _accuracies(studies: Studies, figure: Any) -> None:
    figure.set_size_inches(7.5, 3.8)
    axis = figure.subplots()
    for index, method in enumerate(abfo.FIGURE_6):
        scores = np.array([column(results, method, "accuracy") for results in studies.values()])
        places = np.arange(len(studies)) + 0.2 * (index - 1.5)
        axis.bar(places, scores.mean(axis=1), 0.18, yerr=scores.std(axis=1, ddof=1), color=COLORS[index], label=method)
    axis.set_xticks(range(len(studies)), [next(iter(results.groups)) for results in studies.values()])
    axis.set(ylabel="test accuracy (mean and s.d.)", ylim=(0, 1.02))
    figure.legend(loc="outside lower center", ncols=4)


_PLOTS: dict[str, dict[str, Callable[[Studies, Any], None]]] = {
    "bsa-figure-1": {"": _signals},
    "bsa-figure-2": {"a": partial(_curves, None), "b": partial(_best_runs, bsa.ONE.name)},
    "bsa-figure-3": {"": partial(_best_runs, bsa.TWO.name)},
    **{f"abfo-figure-{number}": {"": partial(_curves, name)} for number, name in enumerate(abfo.TABLE_2, 3)},
    "abfo-figure-6": {"": _accuracies},
}


def item_blocks(item: Item, claims: list[Claim], studies: Studies, quick: bool) -> list[Block]:
    title = f"{item.name}: {item.title}{' (reduced run, not the full experiment)' * quick}"
    plots = [Plot(item.name + part, title, partial(draw, studies)) for part, draw in _PLOTS.get(item.name, {}).items()]
    return [TableBlock(title, ["", "paper", "ours", "verdict", "why"], [astuple(claim) for claim in claims]), *plots]


def summary_blocks(claims: list[Claim], notes: list[str], quick: bool) -> list[Block]:
    counts = ", ".join(
        f"{count} {verdict}" for verdict, count in Counter(claim.verdict for claim in claims).most_common()
    )
    return [*notes, VERDICT_RULE, Finding(f"{'Reduced run. ' * quick}Of {len(claims)} figures and findings: {counts}.")]
