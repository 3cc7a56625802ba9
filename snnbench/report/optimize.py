"""The report of `optimize`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from snnbench.metrics import LOWER_IS_BETTER
from snnbench.report import stats
from snnbench.report.blocks import Block, Cell, Plot, TableBlock, best_in_rows
from snnbench.report.figures import MOST_PANELS, legend, line_style, log_scale, panels
from snnbench.report.signals import draw_reconstructions, labelled, signal_notes
from snnbench.runner.plan import Record
from snnbench.runner.results import Results
from snnbench.summaries.optimize import (
    Convergence,
    convergence,
    function_results,
    grid_matches,
    median_runs,
    self_tuned_settings,
    verdicts_by_problem,
)
from snnbench.summaries.scores import of_results
from snnbench.summaries.signals import remarks_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def blocks(results: Results) -> list[Block]:
    caption = "Best score so far: the median, and the middle half of the runs"
    compared = [
        *_grid_table(results),
        *_self_tuning_notes(results),
        *_verdicts(results),
        *stats.blocks(of_results(results).compare()),
        Plot("convergence", caption, partial(draw_convergence, results, results.groups)),
    ]
    if results.metric == "cost":
        return [_function_table(results), *compared]
    medians = median_runs(results)
    return [
        _run_table(*next(iter(medians.items()))) if len(medians) == 1 else _problem_table(results),
        *signal_notes(remarks_on([record for records in medians.values() for record in records.values()])),
        *compared,
        Plot("reconstruction", "The median run of each method", partial(draw_reconstructions, problems=medians)),
    ]


def _run_table(problem: str, records: dict[str, Record]) -> TableBlock:
    outcomes = [record.outcome for record in records.values()]
    metrics = list(outcomes[0].metrics)
    parameters = dict.fromkeys(name for outcome in outcomes for name in outcome.parameters)
    rows: list[list[Cell]] = [[labelled(name), *(outcome.metrics[name] for outcome in outcomes)] for name in metrics]
    rows += [[name, *(outcome.parameters.get(name) for outcome in outcomes)] for name in parameters]
    best = best_in_rows(rows, {row: name not in LOWER_IS_BETTER for row, name in enumerate(metrics)})
    return TableBlock(f"The median run on {problem}", ["", *records], rows, best)


def _problem_table(results: Results) -> TableBlock:
    methods = list(results.by_method)
    rows: list[list[Cell]] = [
        [problem, *(results.summary_of(runs[method]).mean if method in runs else None for method in methods)]
        for problem, runs in results.groups.items()
    ]
    best = best_in_rows(rows, dict.fromkeys(range(len(rows)), results.maximize))
    return TableBlock(f"Mean {labelled(results.metric)} on each problem", ["problem", *methods], rows, best)


def _function_table(results: Results) -> TableBlock:
    rows: list[list[Cell]] = []
    for result in function_results(results):
        figures = [getattr(result.summary, name) for name in stats.STATISTICS]
        solved = f"{result.target:g}", f"{result.reached}/{result.summary.n}", result.reached_after
        rows.append([result.problem, result.summary.method, *figures, result.evaluations, *solved])
    header = ["function", "method", *stats.STATISTICS.values(), "evaluations", "target", "reached", "after"]
    return TableBlock("Final cost, and the median evaluations after which runs reached the target", header, rows)


def _grid_table(results: Results) -> list[Block]:
    rows: list[list[Cell]] = [[m.method, f"{m.matched}/{m.runs}", *m.quartiles] for m in grid_matches(results)]
    header = ["method", "runs that did", "first quartile", "median", "third quartile"]
    return [TableBlock("Evaluations needed to match the grid's best", header, rows)] if rows else []


def _self_tuning_notes(results: Results) -> list[str]:
    return [
        f"Tuned on other problems, {method} uses: {', '.join(f'{name}={value:.3g}' for name, value in values.items())}."
        for method, values in self_tuned_settings(results).items()
    ]


def _verdicts(results: Results) -> list[str]:
    verdicts = verdicts_by_problem(results) if 1 < len(results.groups) <= MOST_PANELS else {}
    return ["\n".join(f"{problem}: {verdict}" for problem, verdict in verdicts.items())] if verdicts else []


def draw_convergence(results: Results, views: dict[str, dict[str, list[Record]]], figure: Figure) -> None:
    """One panel for each view's methods and their runs."""
    shown = list(views.items())[:MOST_PANELS]
    axes = panels(figure, len(shown))
    for axis, (problem, methods) in zip(axes, shown, strict=True):
        curves = [convergence(records) for records in methods.values()]
        for index, (method, curve) in enumerate(zip(methods, curves, strict=True)):
            style = line_style(index)
            axis.plot(curve.evaluations, curve.median, drawstyle="steps-post", gid=method, **style)
            band = curve.evaluations, curve.low, curve.high
            axis.fill_between(*band, step="post", color=style["color"], alpha=0.18, linewidth=0)
        axis.set(title=problem, xlabel="evaluations", ylabel=labelled(results.metric))
        if results.metric == "cost":
            log_scale(axis, "y")
        else:
            log_scale(axis, "x")
            _skip_first_guesses(axis, curves, results.maximize)
    legend(figure, axes)


def _skip_first_guesses(axis: Axes, curves: list[Convergence], maximize: bool) -> None:
    """The first few random points would otherwise squeeze all that follows into one line."""
    later = [c.median[(c.evaluations >= min(20, c.evaluations[-1] / 10)) & np.isfinite(c.median)] for c in curves]
    later = [scores for scores in later if len(scores)]
    if not later:
        return
    ends = [scores[-1] for scores in later]
    start = np.median([scores[0] for scores in later])
    best, worst = (max(ends), min(start, *ends)) if maximize else (min(ends), max(start, *ends))
    if worst != best:
        axis.set_ylim(*sorted([best + 0.08 * (best - worst), worst - 0.15 * (best - worst)]))
