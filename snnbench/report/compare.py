"""The report of `compare`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from snnbench.report.blocks import Block, Finding, Plot, Table, best_of
from snnbench.report.figures import MOST_PANELS, legend, line_style, panels
from snnbench.report.signals import labelled
from snnbench.runner.results import Results

MARKERS = "osD^v"


def _delay(runs: Any) -> str:
    if not runs["causal"].all():
        return "-"
    low, high = int(runs["delay"].min()), int(runs["delay"].max())
    return str(low) if low == high else f"{low} to {high}"


def blocks(results: Results) -> list[Block]:
    runs = pd.DataFrame(results.rows).assign(channel=[record.outcome.details["channel"] for record in results.records])
    flat = runs.loc[np.isinf(runs["score"]) & (runs["afr"] == 0), "channel"].unique()
    if len(flat) < runs["channel"].nunique():
        runs = runs[~runs["channel"].isin(flat)]
    budgets, channels = sorted(runs["max_afr"].unique()), runs["channel"].nunique()
    scores = runs.groupby(["method", "max_afr"])["score"].mean(skipna=False).unstack()
    scores = scores.sort_values(budgets[::-1], ascending=not results.maximize)
    rows: list[list[Any]] = []
    for method, own in scores.iterrows():
        traits = runs[runs["method"] == method]
        yes_no = ["yes" if traits[trait].all() else "no" for trait in ("signed", "causal")]
        rows.append([method, *map(float, own), *yes_no, _delay(traits)])
    best = {(r, c) for c in range(1, len(budgets) + 1) for r in best_of([row[c] for row in rows], results.maximize)}
    over = f", mean of {channels} channels" if channels > 1 else ""
    header = ["encoder", *(f"{budget:.3g}" for budget in budgets), "signed", "causal", "delay (samples)"]
    live = next((row[0] for row in rows if row[-2] == "yes"), rows[0][0])
    causal = f", and {live} among the causal encoders" * (live != rows[0][0])
    notes = ["A dash marks a budget that an encoder could not keep."] * bool(scores.isna().any(axis=None))
    return [
        Table(f"{labelled(results.metric)} at each budget of spikes a sample{over}", header, rows, best),
        Finding(f"At {budgets[-1]:.3g} spikes a sample, {rows[0][0]} is the most faithful{causal}."),
        *notes,
        Plot(
            "fidelity",
            "Fidelity against spikes; filled markers are causal",
            partial(_curves, runs, list(scores.index), results.metric),
        ),
    ]


def _curves(runs: Any, methods: list[str], metric: str, figure: Any) -> None:
    views = dict(list(runs.groupby("channel", sort=False)))
    if len(views) > MOST_PANELS:
        views = {f"mean of {len(views)} channels": runs}
    axes = panels(figure, len(views), height=3.4)
    for axis, (title, own) in zip(axes, views.items(), strict=True):
        for index, method in enumerate(methods):
            points = own[own["method"] == method].groupby("max_afr")[["afr", "score", "causal"]].mean()
            face = {} if points["causal"].all() else {"markerfacecolor": "white"}
            style = line_style(index) | face | {"marker": MARKERS[index % len(MARKERS)], "markersize": 4.5}
            axis.plot(points["afr"], points["score"], gid=method, **style)
        axis.set(title=title, xlabel="spikes a sample", ylabel=labelled(metric))
        axis.set_xlim(left=0)
    legend(figure, axes)
