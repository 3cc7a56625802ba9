"""The report of `reproduce`: each paper's figure beside ours, and our versions of its plots."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from snnbench.errors import counted
from snnbench.papers import abfo, bsa
from snnbench.papers.claims import VERDICT_RULE, Studies
from snnbench.papers.reproduction import Reproduced, verdict_counts
from snnbench.report.blocks import Aside, Block, Finding, Plot, TableBlock
from snnbench.report.figures import COLORS, Palette, panels
from snnbench.report.optimize import draw_convergence
from snnbench.report.signals import draw_reconstructions
from snnbench.signal_encoding.outcome import Preview
from snnbench.summaries.classify import method_result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PALETTE = Palette([*bsa.METHODS, "grid", "bfo", "abfo"])


def _signals(studies: Studies, figure: Figure) -> None:
    records = {record.key.problem: record for results in studies.values() for record in results.records}
    for axis, (name, record) in zip(panels(figure, len(records), 1.3), records.items(), strict=True):
        axis.plot(Preview.of(record.outcome).signal, color=COLORS[0], linewidth=0.6)
        axis.set_title(name)
    figure.supxlabel("time (ms)", fontsize="medium")


def _best_runs(study: str, studies: Studies, figure: Figure) -> None:
    problem, methods = next(iter(studies[study].groups.items()))
    draw_reconstructions(figure, {problem: {m: studies[study].best_run(runs) for m, runs in methods.items()}}, PALETTE)


def _curves(problem: str | None, studies: Studies, figure: Figure) -> None:
    views = {
        f"{name}, equal {study.rpartition('-')[2]}" if problem else name: methods
        for study, results in studies.items()
        for name, methods in results.groups.items()
        if problem in (None, name)
    }
    draw_convergence(next(iter(studies.values())), views, PALETTE, figure)


def _accuracies(studies: Studies, figure: Figure) -> None:
    figure.set_size_inches(7.2, 3.6)
    axis = figure.subplots()
    for index, method in enumerate(abfo.FIGURE_6):
        scores = [method_result(results.by_method[method]).metrics["accuracy"] for results in studies.values()]
        places = np.arange(len(studies)) + 0.2 * (index - 1.5)
        axis.bar(
            places,
            [own.mean for own in scores],
            0.18,
            yerr=[own.std for own in scores],
            color=COLORS[index],
            label=method,
        )
    axis.set_xticks(range(len(studies)), [next(iter(results.groups)) for results in studies.values()])
    axis.set(ylabel="test accuracy (mean and s.d.)", ylim=(0, 1.02))
    figure.legend(loc="outside lower center", ncols=4)


_PLOTS: dict[str, dict[str, Callable[[Studies, Figure], None]]] = {
    "bsa-figure-1": {"": _signals},
    "bsa-figure-2": {"a": partial(_curves, None), "b": partial(_best_runs, bsa.ONE.name)},
    "bsa-figure-3": {"": partial(_best_runs, bsa.TWO.name)},
    **{f"abfo-figure-{number}": {"": partial(_curves, name)} for number, name in enumerate(abfo.TABLE_2, 3)},
    "abfo-figure-6": {"": _accuracies},
}


def blocks(reproduced: list[Reproduced], notes: list[str], quick: bool) -> list[Block]:
    reduced = " (reduced run, not the full experiment)" if quick else ""
    claims = [(one.item.name, *astuple(claim)) for one in reproduced for claim in one.claims]
    header = ["source", "claim", "paper", "ours", "verdict", "why"]
    found: list[Block] = (
        [TableBlock(f"The papers' claims{reduced}", header, claims), Aside(VERDICT_RULE)] if claims else []
    )
    for one in reproduced:
        name, sheet = one.item.name, one.sheet
        title = f"{name}: {one.item.title}{reduced}"
        if sheet:
            found.append(TableBlock(f"{title}. {sheet.note}", sheet.header, sheet.rows, detail=len(reproduced) > 1))
        found += [Plot(name + part, title, partial(draw, one.studies)) for part, draw in _PLOTS.get(name, {}).items()]
    counts = verdict_counts(reproduced)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    finding = f"Of {counted(counts.total(), 'claim')}{reduced}: {tally}." if claims else f"Pictures only{reduced}."
    return [*found, *notes, Finding(finding)]
