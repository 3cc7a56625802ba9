"""The report of `gridsearch`."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from snnbench.report.blocks import Block, Finding, Plot, TableBlock
from snnbench.report.figures import COLORS, MOST_PANELS, panels
from snnbench.report.optimize import median_runs
from snnbench.report.signals import MOST_SIGNALS, draw_reconstructions, edge_notes, flat_notes, labelled, unit_notes
from snnbench.runner.plan import Record
from snnbench.runner.results import Results


def _name(record: Record) -> str:
    return record.key.problem + record.key.method.removeprefix("grid")  # a sweep adds to the method's name


def blocks(results: Results) -> list[Block]:
    records = results.records
    metrics = [m for m in ("snr_centered", "afr") if m in records[0].outcome.metrics and m != results.metric]
    names = list(dict.fromkeys(name for record in records for name in record.outcome.parameters))
    rows = [
        [
            _name(r),
            r.outcome.evaluations,
            r.outcome.score,
            *map(r.outcome.metrics.get, metrics),
            *map(r.outcome.parameters.get, names),
        ]
        for r in records
    ]
    top = (max if results.maximize else min)(records, key=lambda record: record.outcome.score)
    best = Plot("reconstruction", "The best point", partial(draw_reconstructions, problems=median_runs(results)))
    return [
        TableBlock(
            "The best point of each grid",
            ["problem", "points", *map(labelled, [results.metric, *metrics]), *names],
            rows,
        ),
        Finding(f"The best {results.metric} on {_name(top)} is {top.outcome.score:.4g}."),
        *flat_notes(records),
        *edge_notes(records),
        *unit_notes(records),
        Plot("heatmap", "The best score over the parameters that are not shown", partial(_heat_maps, results)),
        *([best] if results.metric != "cost" else []),
    ]


def _heat_maps(results: Results, figure: Any) -> None:
    records = [record for record in results.records if record.outcome.details["axes"]][:MOST_SIGNALS]
    views = [
        (record, pair)
        for record in records
        for pair in list(itertools.combinations(record.outcome.details["axes"], 2)) or [record.outcome.details["axes"]]
    ]
    views = views[:MOST_PANELS]
    for axis, (record, names) in zip(panels(figure, len(views), height=3.4), views, strict=True):
        _view(axis, record, list(names), results)


def _view(axis: Any, record: Record, names: list[str], results: Results) -> None:
    axes, arrays, best = record.outcome.details["axes"], record.outcome.arrays, record.outcome.parameters
    allowed = arrays["allowed"] & np.isfinite(arrays["scores"])
    scores = np.ma.array(arrays["scores"], mask=~allowed)
    hidden = tuple(index for index, name in enumerate(axes) if name not in names)
    view = scores.max(hidden) if results.maximize else scores.min(hidden)
    axis.set(title=_name(record), xlabel=names[0])
    if len(names) == 1:
        axis.plot(axes[names[0]], view, marker=".", color=COLORS[0])
        axis.set_ylabel(labelled(results.metric))
        return
    # Colours span the better three quarters, where the choice is made.
    limit = np.quantile(view.compressed(), 0.25 if results.maximize else 0.75) if view.count() else None
    colors = {"cmap": "viridis", "vmin": limit} if results.maximize else {"cmap": "viridis_r", "vmax": limit}
    image = axis.imshow(view.T, origin="lower", aspect="auto", interpolation="nearest", **colors)
    axis.figure.colorbar(image, label=labelled(results.metric), extend="min" if results.maximize else "max")
    axis.plot(*(np.abs(np.array(axes[name]) - best[name]).argmin() for name in names), "x", color=COLORS[1], mew=2)
    for side, name in zip((axis.xaxis, axis.yaxis), names, strict=True):
        ticks = range(0, len(axes[name]), 1 + len(axes[name]) // 6)
        side.set_ticks(ticks, [f"{axes[name][tick]:.3g}" for tick in ticks])
    axis.set_ylabel(names[1])
