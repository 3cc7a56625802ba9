"""The report of `encode`."""

import re
from functools import partial

import numpy as np

from snnbench.errors import listed
from snnbench.report.blocks import Block, Finding, Plot, TableBlock
from snnbench.report.signals import clipping_notes, draw_reconstructions, edge_notes, flat_notes, labelled, unit_notes
from snnbench.runner.plan import Outcome, Record
from snnbench.runner.results import Results

LOST_SNR = 6  # dB: a quieter half below this, and as far below the whole, is pointed out


def _parameters(outcome: Outcome) -> str:
    """The twelve that shape an lsq filter say little to the eye; runs.csv has them."""
    shown = {name: value for name, value in outcome.parameters.items() if not re.fullmatch(r"encoder|[ab]\d", name)}
    return " ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in shown.items())


def _reasons(records: list[Record], by_spikes: bool) -> list[str]:
    """What `auto` chose, and how the other encoders did on those channels."""
    chosen: dict[str, list[dict[str, list[float]]]] = {}
    for record in records:
        if len(tried := record.outcome.details.get("tried", {})) > 1 and record.outcome.metrics["afr"]:
            chosen.setdefault(record.outcome.details["encoder"], []).append(tried)
    reasons = []
    for encoder, tries in chosen.items():
        medians = {name: np.median([tried[name] for tried in tries], axis=0) for name in tries[0]}
        figures = ", ".join(f"{name} {snr:.2f} dB at {afr:.3f}" for name, (snr, afr) in medians.items())
        why = "it reached the SNR with the fewest spikes" if by_spikes else "it did best within the budget"
        reasons.append(f"auto chose {encoder} for {len(tries)} channel(s), as {why}: {figures}.")
    return reasons


def _hides_a_loss(record: Record) -> bool:
    whole, quiet = record.outcome.metrics["snr_centered"], record.outcome.metrics.get("snr_quiet", np.nan)
    return bool(quiet < LOST_SNR and whole > quiet + LOST_SNR)


def _loss_notes(records: list[Record]) -> list[Block]:
    lost = [f"{r.key.problem} ({r.outcome.metrics['snr_quiet']:.1f} dB)" for r in records if _hides_a_loss(r)]
    if not lost:
        return []
    return [
        Finding(
            f"Loud stretches carry that figure, and the quieter half of the signal is mostly lost: {listed(lost)}."
        ),
        "Encode the quiet stretches apart with --start and --stop. If the loud ones are artefacts, "
        "--set clip_artefacts=true clips up to three.",
    ]


def blocks(results: Results) -> list[Block]:
    problems = {p: {m: runs[0] for m, runs in methods.items()} for p, methods in results.groups.items()}
    titles = {method: f", {method}" * (len(results.by_method) > 1) for method in results.by_method}
    return [
        *(block for method, records in results.by_method.items() for block in _channels(records, titles[method])),
        Plot("encoding", "Signal, reconstruction and spikes", partial(draw_reconstructions, problems=problems)),
    ]


def _channels(records: list[Record], variant: str) -> list[Block]:
    goal = records[0].outcome.details["goal"]
    wanted = dict.fromkeys(["snr_centered", "snr_quiet", goal["objective"], "snr", "rmse", "afr", "clipped"])
    metrics = [name for name in wanted if name in records[0].outcome.metrics]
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
        *flat_notes(records),
        *clipping_notes(records),
        *edge_notes(records),
        *unit_notes(records),
    ]
    lengths = [record.outcome.details["length"] for record in records]
    clipping = ", with artefacts clipped" if any("artefacts" in record.outcome.details for record in records) else ""
    return [
        TableBlock(
            f"Encoding of each channel{variant}", ["channel", "encoder", *map(labelled, metrics), "parameters"], rows
        ),
        Finding(f"{fidelity}, at {np.average(afr, weights=lengths):.3f} spikes a sample{clipping}{variant}."),
        *_loss_notes(records),
        *notes,
    ]
