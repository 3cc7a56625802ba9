"""What the reports on encoded signals share."""

from collections import Counter
from typing import Any

import numpy as np

from snnbench.errors import listed
from snnbench.metrics import FLAT_SNR
from snnbench.report.figures import legend, line_style
from snnbench.runner.plan import Record

MOST_SIGNALS = 4
UNITS = dict.fromkeys(["snr", "snr_centered", "snr_shifted", "snr_quiet"], "dB") | {"smape": "%", "smape_shifted": "%"}


def labelled(metric: str) -> str:
    return f"{metric} ({UNITS[metric]})" if metric in UNITS else metric


def edge_notes(records: list[Record]) -> list[str]:
    counts = Counter(name for record in records for name in record.outcome.details.get("at_edge", ()))
    places = ", ".join(f"{name} in {count}" for name, count in counts.items())
    note = f"The best value lies on the edge of its range: {places} of {len(records)}. A wider range may do better."
    return [note] if counts else []


def flat_notes(records: list[Record]) -> list[str]:
    flat = dict.fromkeys(r.key.problem for r in records if r.outcome.metrics.get("snr_centered", np.inf) < FLAT_SNR)
    return [f"The reconstruction is no better than a flat line on: {listed(flat)}."] if flat else []


def clipping_notes(records: list[Record]) -> list[str]:
    """One line for each channel in which artefacts were clipped."""
    lines = {}
    for record in records:
        details = record.outcome.details
        if found := details.get("artefacts"):
            channel = details.get("channel", record.key.problem)
            places = listed(details["start"] + start for start, _ in found["samples"])
            lines[channel] = f"{channel}: clipped the artefact at sample(s) {places}"
            if "channel" not in details:  # `compare` has many results for a channel
                lines[channel] += f"; the SNR elsewhere is {found['snr_elsewhere']:.2f} dB"
    ending = "The tuning, and any --min-snr, went by the clipped signal. The figures count what was clipped as error."
    return [".\n".join([*lines.values(), ending])] if lines else []


def unit_notes(records: list[Record]) -> list[str]:
    in_samples = any("cutoff" in r.outcome.parameters and not r.outcome.details["rate"] for r in records)
    return ["No sampling rate is known, so cutoff is in cycles a sample. --rate gives it in Hz."] if in_samples else []


def draw_reconstructions(figure: Any, problems: dict[str, dict[str, Record]]) -> None:
    """For each problem, its signal with each method's reconstruction, above the methods' spikes."""
    shown = list(problems.items())[:MOST_SIGNALS]
    trains = max(len(records) for _, records in shown)
    figure.set_size_inches(10, (2.2 + 0.25 * trains) * len(shown) + 0.8)
    axes = figure.subplots(2 * len(shown), height_ratios=[2, 0.3 * trains] * len(shown))
    for (problem, records), top, raster in zip(shown, axes[::2], axes[1::2], strict=True):
        for index, (method, record) in enumerate(records.items()):
            details, style = record.outcome.details, line_style(index)
            signal, rebuilt, spikes = record.outcome.arrays["preview"]
            time = (details["start"] + np.arange(len(signal))) / (details["rate"] or 1)
            if index == 0:
                top.plot(time, signal, color="0.65", linewidth=1.4, gid="signal")
            top.plot(time, rebuilt, linewidth=0.9, gid=f"decoded, {method}" if len(records) > 1 else "decoded", **style)
            for sign in (1, -1):
                raster.vlines(time[spikes == sign], -index, -index + 0.42 * sign, color=style["color"], linewidth=0.5)
        part = f", first {len(signal)} of {details['length']} samples" if len(signal) < details["length"] else ""
        clipping = ", artefacts clipped" if "artefacts" in details else ""
        top.set(title=problem + part + clipping, ylabel=details["unit"], xlim=(time[0], time[-1]))
        top.tick_params(labelbottom=False)
        raster.set(xlim=top.get_xlim(), ylim=(0.5 - len(records), 0.5))
        raster.set_yticks(-np.arange(len(records)), list(records) if len(records) > 1 else ["spikes"])
    axes[-1].set_xlabel("time (s)" if details["rate"] else "sample")
    legend(figure, list(axes))
