"""The report of `encode`."""

import re
from functools import partial

import numpy as np

from snnbench.report.blocks import Block, Finding, Plot, Table
from snnbench.report.signals import draw_reconstructions, edge_notes, labelled, unit_notes
from snnbench.runner.plan import Outcome, Record
from snnbench.runner.results import Results


def _parameters(outcome: Outcome) -> str:
    """The twelve that shape an lsq filter say little to the eye; runs.csv has them."""
    shown = {name: value for name, value in outcome.parameters.items() if not re.fullmatch(r"encoder|[ab]\d", name)}
    return " ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in shown.items())


def _reasons(records: list[Record], by_spikes: bool) -> list[str]:
    """What `auto` chose, and how the other encoders did on those channels."""
    chosen: dict[str, list[dict[str, list[float]]]] = {}
    for record in records:
        if len(tried := record.outcome.details["tried"]) > 1 and record.outcome.metrics["afr"]:
            chosen.setdefault(record.outcome.details["encoder"], []).append(tried)
    reasons = []
    for encoder, tries in chosen.items():
        medians = {name: np.median([tried[name] for tried in tries], axis=0) for name in tries[0]}
        figures = ", ".join(f"{name} {snr:.2f} dB at {afr:.3f}" for name, (snr, afr) in medians.items())
        why = "it reached the SNR with the fewest spikes" if by_spikes else "it did best within the budget"
        reasons.append(f"auto chose {encoder} for {len(tries)} channel(s), as {why}: {figures}.")
    return reasons


def _artefact_notes(records: list[Record]) -> list[str]:
    notes = [
        f"{record.key.problem}: clipped the artefact at sample(s) "
        f"{', '.join(str(record.outcome.details['start'] + start) for start, _ in found['samples'])}; "
        f"the SNR elsewhere is {found['snr_elsewhere']:.2f} dB."
        for record in records
        if (found := record.outcome.details.get("artefacts"))
    ]
    return (
        ["\n".join([*notes, "The table counts artefacts as error. --set clip_artefacts=false encodes them."])]
        if notes
        else []
    )


def blocks(results: Results) -> list[Block]:
    problems = {p: {m: runs[0] for m, runs in methods.items()} for p, methods in results.groups.items()}
    titles = {method: f", {method}" * (len(results.by_method) > 1) for method in results.by_method}
    return [
        *(block for method, records in results.by_method.items() for block in _channels(records, titles[method])),
        Plot("encoding", "Signal, reconstruction and spikes", partial(draw_reconstructions, problems=problems)),
    ]


def _channels(records: list[Record], variant: str) -> list[Block]:
    goal = records[0].outcome.details["goal"]
    metrics = list(dict.fromkeys(["snr_centered", goal["objective"], "snr", "rmse", "afr"]))
    rows = [
        [r.key.problem, r.outcome.details["encoder"], *(r.outcome.metrics[m] for m in metrics), _parameters(r.outcome)]
        for r in records
    ]
    snr, afr = (np.array([record.outcome.metrics[metric] for record in records]) for metric in ("snr_centered", "afr"))
    lossy = snr[snr < np.inf]
    fidelity = f"SNR about the mean is {np.median(lossy):.2f} dB" if len(lossy) else "The reconstruction is exact"
    if len(lossy) > 1:
        fidelity += f" (median of {len(lossy)} channels; {lossy.min():.2f} to {lossy.max():.2f})"
    notes = [
        *_reasons(records, goal["min_snr"] is not None),
        *_artefact_notes(records),
        *edge_notes(records),
        *unit_notes(records),
    ]
    if over := int((afr > (limit := goal["max_afr"] or np.inf)).sum()):
        notes.append(f"With every parameter given, nothing was tuned: {over} channel(s) fire above {limit:.4g}.")
    return [
        Table(
            f"Encoding of each channel{variant}", ["channel", "encoder", *map(labelled, metrics), "parameters"], rows
        ),
        Finding(f"{fidelity}, at {afr.mean():.3f} spikes a sample{variant}."),
        *notes,
    ]
