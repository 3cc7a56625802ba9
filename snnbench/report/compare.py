"""The report of `compare`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from snnbench.errors import listed
from snnbench.metrics import FLAT_SNR
from snnbench.report.blocks import Block, Finding, Plot, TableBlock, best_of
from snnbench.report.figures import MOST_PANELS, legend, line_style, panels
from snnbench.report.signals import clipping_notes, labelled
from snnbench.runner.results import Results

MARKERS = "osD^v"


def _delay(runs: Any) -> str:
    if not runs["causal"].all():
        return "-"
    low, high = int(runs["delay"].min()), int(runs["delay"].max())
    return str(low) if low == high else f"{low} to {high}"


def _runs(results: Results) -> Any:
    """Without the channels that never vary, which every encoder rebuilds exactly."""
    runs = pd.DataFrame(results.rows).assign(channel=[record.outcome.details["channel"] for record in results.records])
    runs["flat"] = runs["snr_centered"] < FLAT_SNR
    constant = runs.loc[np.isinf(runs["snr_centered"]) & (runs["afr"] == 0), "channel"].unique()
    return runs[~runs["channel"].isin(constant)] if len(constant) < runs["channel"].nunique() else runs


def _table(runs: Any, scores: Any, flat: Any, results: Results) -> TableBlock:
    rows: list[list[Any]] = []
    for method, own in scores.iterrows():
        traits = runs[runs["method"] == method]
        cells = ["flat" if flat.loc[method, budget] else float(score) for budget, score in own.items()]
        yes_no = ["yes" if traits[trait].all() else "no" for trait in ("signed", "causal")]
        rows.append([method, *cells, *yes_no, _delay(traits)])
    columns = enumerate(scores.mask(flat).to_numpy().T, 1)
    best = {(row, place) for place, column in columns for row in best_of(list(column), results.maximize)}
    channels = runs["channel"].nunique()
    over = f", mean of {channels} channels" if channels > 1 else ""
    header = ["encoder", *(f"{budget:.3g}" for budget in scores), "signed", "causal", "delay (samples)"]
    return TableBlock(f"{labelled(results.metric)} at each budget of spikes a sample{over}", header, rows, best)


def _finding(runs: Any, ranked: list[str], budget: float) -> Finding:
    if not ranked:
        return Finding(f"At {budget:.3g} spikes a sample, no encoder is better than a flat line.")
    live = next((method for method in ranked if runs.loc[runs["method"] == method, "causal"].all()), ranked[0])
    causal = f", and {live} among the causal encoders" if live != ranked[0] else ""
    return Finding(f"At {budget:.3g} spikes a sample, {ranked[0]} is the most faithful{causal}.")


def blocks(results: Results) -> list[Block]:
    runs = _runs(results)
    cells, budgets = runs.groupby(["method", "max_afr"]), sorted(runs["max_afr"].unique())
    scores = cells["score"].mean(skipna=False).unstack().sort_values(budgets[::-1], ascending=not results.maximize)
    flat = cells["flat"].all().unstack(fill_value=False).loc[scores.index]
    ranked = list(scores.mask(flat)[budgets[-1]].dropna().index)
    notes = clipping_notes(results.records)
    if named := listed(runs.loc[runs["flat"], "method"].unique()):
        notes.append(
            f"No better than a flat line, on some channel or at some budget: {named}. "
            "Such a result counts as that line's score, and a cell reads flat if it holds no other."
        )
    if scores.isna().any(axis=None):
        notes.append("A dash marks a budget that an encoder could not keep.")
    caption = "Fidelity against spikes; filled markers are causal"
    drawn = [method for method in scores.index if not flat.loc[method].all()] or list(scores.index)
    return [
        _table(runs, scores, flat, results),
        _finding(runs, ranked, budgets[-1]),
        *notes,
        Plot("fidelity", caption, partial(_curves, runs, drawn, results.metric)),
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
        clipping = ", artefacts clipped" if "clipped" in own and own["clipped"].any() else ""
        axis.set(title=title + clipping, xlabel="spikes a sample", ylabel=labelled(metric))
        axis.set_xlim(left=0)
    legend(figure, axes)
