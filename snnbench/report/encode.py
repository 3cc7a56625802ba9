"""The report of `encode`."""

from functools import partial

import numpy as np

from snnbench.report.blocks import Block, Plot, Table
from snnbench.report.signals import draw_reconstructions, edge_notes, labelled, unit_notes
from snnbench.runner.plan import Outcome
from snnbench.runner.results import Results


def _parameters(outcome: Outcome) -> str:
    return " ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in outcome.parameters.items())


def blocks(results: Results) -> list[Block]:
    records = results.records
    metrics = list(dict.fromkeys([results.metric, "snr_centered", "snr", "rmse", "afr"]))
    rows = [
        [r.key.problem, r.outcome.details["encoder"], *(r.outcome.metrics[m] for m in metrics), _parameters(r.outcome)]
        for r in records
    ]
    snr, afr = (np.array([record.outcome.metrics[metric] for record in records]) for metric in ("snr_centered", "afr"))
    lossy = snr[snr < np.inf]
    fidelity = f"SNR about the mean is {np.median(lossy):.2f} dB" if len(lossy) else "The reconstruction is exact"
    if len(lossy) > 1:
        fidelity += f" (median of {len(lossy)} channels; {lossy.min():.2f} to {lossy.max():.2f})"
    notes = [*edge_notes(records), *unit_notes(records)]
    if over := int((afr > (limit := results.manifest["settings"]["max_afr"])).sum()):
        notes.append(f"With every parameter given, nothing was tuned: {over} channel(s) fire above {limit:.4g}.")
    problems = {record.key.problem: {record.outcome.details["encoder"]: record} for record in records}
    return [
        Table("Encoding of each channel", ["channel", "encoder", *map(labelled, metrics), "parameters"], rows),
        f"{fidelity}, at {afr.mean():.3f} spikes a sample.",
        *notes,
        Plot("encoding", "Signal, reconstruction and spikes", partial(draw_reconstructions, problems=problems)),
    ]
