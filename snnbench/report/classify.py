"""The report of `classify`."""

from functools import partial
from typing import Any

import numpy as np

from snnbench.classification.evaluation import best_models, featured_method, model_in
from snnbench.classification.tables.model import TableModel
from snnbench.errors import listed
from snnbench.report import stats
from snnbench.report.blocks import Block, Finding, Plot, TableBlock, best_of
from snnbench.report.figures import legend, line_style, log_scale, panels
from snnbench.report.signals import labelled
from snnbench.runner.plan import Record
from snnbench.runner.results import Results
from snnbench.summaries.scores import of_results

Methods = dict[str, list[Record]]
_COSTS = ("spikes", "synops", "macs")
MOST_LABELLED_CLASSES = 20


def _mean(records: list[Record], metric: str) -> float:
    return float(np.mean([record.outcome.metrics[metric] for record in records]))


def _scores(problem: str, methods: Methods) -> TableBlock:
    rows: list[list[Any]] = []
    for method, runs in methods.items():
        row: list[Any] = [method]
        for metric in ("accuracy", "rmse"):
            values = [run.outcome.metrics[metric] for run in runs]
            row += [_mean(runs, metric), min(values), max(values)]
        costs = [_mean(runs, cost) for cost in _COSTS]
        rows.append(
            [*row[:4], _mean(runs, "balanced_accuracy"), *row[4:], *(round(c) if c > 0 else None for c in costs)]
        )
    best = {
        (r, c)
        for c, maximize in ((1, True), (4, True), (5, False))
        for r in best_of([row[c] for row in rows], maximize)
    }
    header = ["method", "accuracy", "acc. min", "acc. max", "balanced", "rmse", "rmse min", "rmse max", *_COSTS]
    train, validation, test = runs[0].outcome.details["rows"]
    rest = f"{train} training, {validation} validation" if validation else f"{train} training, cross-validated"
    title = f"{problem}: means over {len(runs)} run(s) on {test} test rows ({rest})"
    return TableBlock(title, header, rows, best)


def _layers(spiking: Methods) -> TableBlock:
    rows: list[list[Any]] = []
    for method, runs in spiking.items():
        for index, layer in enumerate(zip(*(run.outcome.details["layers"] for run in runs), strict=True), 1):
            rate, agreement = (float(np.mean([run[name] for run in layer])) for name in ("rate", "agreement"))
            rows.append([method if index == 1 else "", str(index), layer[0]["neurons"], rate, agreement])
        rows.append(["", "output", None, None, float(np.mean([run.outcome.details["agreement"] for run in runs]))])
    title = "Spikes a neuron and step, and agreement with the ANN (correlation; at the output, equal answers)"
    return TableBlock(title, ["method", "layer", "neurons", "firing rate", "agreement"], rows)


def _encodings(methods: Methods) -> TableBlock:
    rows = [[m, *(_mean(runs, name) for name in ("snr_centered", "afr", "accuracy"))] for m, runs in methods.items()]
    best = {(r, c) for c in (1, 2, 3) for r in best_of([float(row[c]) for row in rows], c != 2)}  # type: ignore[arg-type]
    return TableBlock(
        "The encodings, on the test trials", ["method", "snr_centered (dB)", "afr", "accuracy"], rows, best
    )


def _fidelity(metric: str, methods: Methods, figure: Any) -> None:
    axes = panels(figure, 2)
    for axis, measure in zip(axes, ("snr_centered", "afr"), strict=True):
        for index, (method, runs) in enumerate(methods.items()):
            x, y = ([run.outcome.metrics[name] for run in runs] for name in (measure, metric))
            axis.plot(x, y, "osD^v"[index % 5], color=line_style(index)["color"], alpha=0.7, gid=method)
        axis.set(xlabel=labelled(measure), ylabel=f"test {metric}")
        axis.locator_params("x", nbins=5)
    legend(figure, axes)


def blocks(results: Results) -> list[Block]:
    found: list[Block] = []
    for number, (problem, methods) in enumerate(results.groups.items(), 1):
        suffix = f"-{number}" * (len(results.groups) > 1)
        spiking = {method: runs for method, runs in methods.items() if "curve" in runs[0].outcome.details}
        last = featured_method(results.manifest["featured"], methods)
        score, spikes = _mean(methods[last], results.metric), _mean(methods[last], "spikes")
        cost = f", with {spikes:.0f} spikes a row" * bool(spikes)
        found += [
            _scores(problem, methods),
            Finding(f"On {problem}, {last} has a test {results.metric} of {score:.4f}{cost}."),
        ]
        if spiking:
            caption = "Test score of each network when it runs for fewer or more steps"
            found += [
                _layers(spiking),
                Plot(f"timesteps{suffix}", caption, partial(_timesteps, results, methods, spiking)),
            ]
        if encoded := {method: runs for method, runs in methods.items() if "afr" in runs[0].outcome.metrics}:
            caption = "Each run's test score against the fidelity of its encoding"
            found += [
                _encodings(encoded),
                Plot(f"fidelity{suffix}", caption, partial(_fidelity, results.metric, encoded)),
            ]
        found.append(
            Plot(f"confusion{suffix}", f"Test rows of all runs of {last}", partial(_confusion, last, methods[last]))
        )
    found += stats.blocks(of_results(results).compare(), brief=True)
    if len(results.groups) == 1 and (models := best_models(results.records)):
        record = models[last]
        if isinstance(model := model_in(record), TableModel) and len(model.schema.columns) <= 200:
            used = set(model.preprocessor.names(model.schema))
            unused = [name for name in model.schema.columns if name not in used and name != model.schema.target]
            found += [f"The saved model uses {len(used)} columns, and not: {listed(unused)}."] * bool(unused)
        found.append(
            f"model.npz is {last} of run {record.key.run}, the best on validation rows. "
            f"Its {results.metric} on that run's test rows is {record.outcome.score:.4f}."
        )
    return found


def _timesteps(results: Results, methods: Methods, spiking: Methods, figure: Any) -> None:
    figure.set_size_inches(6.5, 4.2)
    axis = figure.subplots()
    for index, (method, runs) in enumerate(spiking.items()):
        steps, scores = np.mean([run.outcome.details["curve"] for run in runs], axis=0).T
        axis.plot(steps, scores, marker="o", markersize=3, gid=method, **line_style(index))
    for method, shade in (("ann", "0.2"), ("majority", "0.65")):
        if method in methods:
            axis.axhline(_mean(methods[method], results.metric), color=shade, linewidth=0.9, gid=method, zorder=1)
    log_scale(axis.xaxis)
    axis.minorticks_off()
    own = ", ".join(map(str, sorted({runs[0].outcome.details["model"]["timesteps"] for runs in spiking.values()})))
    axis.set(
        xticks=steps,
        xlabel=f"time steps (tuned and scored at {own})",
        ylabel=f"test {results.metric}",
        title=runs[0].key.problem,
    )
    legend(figure, [axis])


def _confusion(method: str, runs: list[Record], figure: Any) -> None:
    counts, classes = (
        np.sum([run.outcome.arrays["confusion"] for run in runs], axis=0),
        runs[0].outcome.details["classes"],
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(3.4 + 0.3 * len(classes), 9)
    figure.set_size_inches(side + 1, side)
    axis = figure.subplots()
    figure.colorbar(axis.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class", shrink=0.8)
    axis.set(xlabel="predicted", ylabel="true", title=f"{method}: test rows of {len(runs)} run(s)")
    if len(classes) <= MOST_LABELLED_CLASSES:
        names = [name[:24] for name in classes]
        slant = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 4 else {}
        axis.set_xticks(range(len(names)), names, **slant)
        axis.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(counts):
            axis.text(
                column, row, count, ha="center", va="center", color="white" if shares[row, column] > 0.5 else "black"
            )
