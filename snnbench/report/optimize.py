"""The report of `optimize`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from snnbench.experiments.optimize import to_match_grid
from snnbench.metrics import LOWER_IS_BETTER
from snnbench.report import stats
from snnbench.report.blocks import Block, Plot, TableBlock, best_of
from snnbench.report.figures import MOST_PANELS, legend, line_style, log_scale, panels
from snnbench.report.signals import draw_reconstructions, edge_notes, flat_notes, labelled, unit_notes
from snnbench.runner.plan import Record
from snnbench.runner.results import Results
from snnbench.summaries.scores import of_results


def median_runs(results: Results) -> dict[str, dict[str, Record]]:
    return {p: {m: results.median_run(runs) for m, runs in methods.items()} for p, methods in results.groups.items()}


def _run_table(problem: str, records: dict[str, Record]) -> TableBlock:
    outcomes = [record.outcome for record in records.values()]
    metrics = {name: [outcome.metrics[name] for outcome in outcomes] for name in outcomes[0].metrics}
    rows = [[labelled(name), *values] for name, values in metrics.items()]
    rows += [
        [name, *(outcome.parameters.get(name) for outcome in outcomes)]
        for name in {n: 0 for o in outcomes for n in o.parameters}
    ]
    best = {(r, c + 1) for r, (name, v) in enumerate(metrics.items()) for c in best_of(v, name not in LOWER_IS_BETTER)}
    return TableBlock(f"The median run on {problem}", ["", *records], rows, best)


def _problem_table(results: Results) -> TableBlock:
    methods = list(dict.fromkeys(row["method"] for row in results.summary))
    means = {(row["problem"], row["method"]): row["mean"] for row in results.summary}
    rows: list[list[Any]] = [
        [problem, *(means.get((problem, method), np.nan) for method in methods)] for problem in results.groups
    ]
    best = {(r, c + 1) for r, row in enumerate(rows) for c in best_of(row[1:], results.maximize)}
    return TableBlock(f"Mean {labelled(results.metric)} on each problem", ["problem", *methods], rows, best)


def _function_table(results: Results) -> TableBlock:
    rows: list[list[Any]] = []
    for row in results.summary:
        runs = results.groups[row["problem"]][row["method"]]
        spent = [run.outcome.metrics["evaluations_to_target"] for run in runs]
        reached = [count for count in spent if not np.isnan(count)]
        figures = [row[name] for name in stats.STATISTICS]
        effort = round(np.median([run.outcome.evaluations for run in runs]))
        solved = f"{runs[0].outcome.details['target']:g}", f"{len(reached)}/{len(runs)}"
        rows.append(
            [row["problem"], row["method"], *figures, effort, *solved, round(np.median(reached)) if reached else None]
        )
    header = ["function", "method", *stats.STATISTICS.values(), "evaluations", "target", "reached", "after"]
    return TableBlock("Final cost, and the median evaluations after which runs reached the target", header, rows)


def _extras(results: Results) -> list[Block]:
    """How soon the grid was matched, and what self-tuning chose."""
    rows = [
        [method, f"{np.isfinite(spent).sum()}/{len(spent)}"]
        + [int(count) if count < np.inf else None for count in np.quantile(spent, [0.25, 0.5, 0.75], method="higher")]
        for method, spent in to_match_grid(results).items()
    ]
    header = ["method", "runs that did", "first quartile", "median", "third quartile"]
    found: list[Block] = [TableBlock("Evaluations needed to match the grid's best", header, rows)] if rows else []
    for method, records in results.by_method.items():
        values = {
            n.removeprefix("optimizer."): v
            for n, v in records[0].outcome.parameters.items()
            if n.startswith("optimizer.")
        }
        if values:
            found.append(
                f"Tuned on other problems, {method} uses: {', '.join(f'{n}={v:.3g}' for n, v in values.items())}."
            )
    return found


def _verdicts(results: Results) -> list[Block]:
    """Repeated runs can settle each problem alone, even where the problems are too few to settle all."""
    methods = next(iter(results.groups.values()))
    if not 1 < len(results.groups) <= MOST_PANELS or len(methods) < 2 or len(next(iter(methods.values()))) < 6:
        return []
    scores = of_results(results)
    alone = {problem: replace(scores, frame=frame) for problem, frame in scores.frame.groupby("problem", sort=False)}
    return ["\n".join(f"{problem}: {own.compare().verdict}" for problem, own in alone.items())]


def blocks(results: Results) -> list[Block]:
    medians = median_runs(results)
    chosen = [record for records in medians.values() for record in records.values()]
    caption = "Best score so far: the median, and the middle half of the runs"
    compared = [
        *_extras(results),
        *_verdicts(results),
        *stats.blocks(of_results(results).compare()),
        Plot("convergence", caption, partial(draw_convergence, results, results.groups)),
    ]
    if results.metric == "cost":
        return [_function_table(results), *compared]
    return [
        _run_table(*next(iter(medians.items()))) if len(medians) == 1 else _problem_table(results),
        *flat_notes(chosen),
        *edge_notes(chosen),
        *unit_notes(chosen),
        *compared,
        Plot("reconstruction", "The median run of each method", partial(draw_reconstructions, problems=medians)),
    ]


def draw_convergence(results: Results, views: dict[str, dict[str, list[Record]]], figure: Any) -> None:
    """One panel for each view's methods and their runs."""
    shown = list(views.items())[:MOST_PANELS]
    axes = panels(figure, len(shown))
    for axis, (problem, methods) in zip(axes, shown, strict=True):
        for index, (method, records) in enumerate(methods.items()):
            steps = np.unique(np.geomspace(1, max(record.outcome.evaluations for record in records), 300).round())
            curves = np.array([_best_so_far(record, steps) for record in records])
            low, middle, high = np.quantile(curves, [0.25, 0.5, 0.75], axis=0, method="nearest")
            style = line_style(index)
            axis.plot(steps, middle, drawstyle="steps-post", gid=method, **style)
            axis.fill_between(steps, low, high, step="post", color=style["color"], alpha=0.18, linewidth=0)
        axis.set(title=problem, xlabel="evaluations", ylabel=labelled(results.metric))
        if results.metric == "cost":
            log_scale(axis.yaxis)
        else:
            log_scale(axis.xaxis)
            _skip_first_guesses(axis, results.maximize)
    legend(figure, axes)


def _best_so_far(record: Record, steps: Any) -> Any:
    spent, scores = np.array([(0, np.nan), *record.outcome.trace]).T
    return np.where(np.isfinite(scores), scores, np.nan)[np.searchsorted(spent, steps, side="right") - 1]


def _skip_first_guesses(axis: Any, maximize: bool) -> None:
    """The first few random points would otherwise squeeze all that follows into one line."""
    later = [y[(x >= min(20, x[-1] / 10)) & np.isfinite(y)] for x, y in (line.get_data() for line in axis.get_lines())]
    later = [y for y in later if len(y)]
    if later:
        best, start = (np.max if maximize else np.min)([y[-1] for y in later]), np.median([y[0] for y in later])
        worst = (np.min if maximize else np.max)([start, *(y[-1] for y in later)])
        if worst != best:
            axis.set_ylim(sorted([best + 0.08 * (best - worst), worst - 0.15 * (best - worst)]))
