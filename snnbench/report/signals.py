"""What the reports on encoded signals share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from snnbench.errors import listed
from snnbench.report.figures import legend, line_style
from snnbench.runner.plan import Record
from snnbench.signal_encoding.outcome import EncodingDetails, Preview
from snnbench.summaries.signals import Remarks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SIGNALS = 4
UNITS = dict.fromkeys(["snr", "snr_centered", "snr_shifted", "snr_quiet"], "dB") | {"smape": "%", "smape_shifted": "%"}


def labelled(metric: str) -> str:
    return f"{metric} ({UNITS[metric]})" if metric in UNITS else metric


def clipping_notes(remarks: Remarks) -> list[str]:
    lines = []
    for channel in remarks.clipped:
        elsewhere = "" if channel.snr_elsewhere is None else f"; the SNR elsewhere is {channel.snr_elsewhere:.2f} dB"
        lines.append(f"{channel.name}: clipped the artefact at sample(s) {listed(channel.starts)}{elsewhere}.")
    ending = "The tuning, and any --min-snr, went by the clipped signal. The figures count what was clipped as error."
    return ["\n".join([*lines, ending])] if lines else []


def signal_notes(remarks: Remarks) -> list[str]:
    notes = []
    if remarks.flat:
        notes.append(f"The reconstruction is no better than a flat line on: {listed(remarks.flat)}.")
    notes += clipping_notes(remarks)
    if places := ", ".join(f"{name} in {count}" for name, count in remarks.at_edge.items()):
        notes.append(
            f"The best value lies on the edge of its range: {places} of {remarks.runs}. A wider range may do better."
        )
    if remarks.cutoff_in_samples:
        notes.append("No sampling rate is known, so cutoff is in cycles a sample. --rate gives it in Hz.")
    return notes


def draw_reconstructions(figure: Figure, problems: dict[str, dict[str, Record]]) -> None:
    """For each problem, its signal with each method's reconstruction, above the methods' spikes."""
    shown = list(problems.items())[:MOST_SIGNALS]
    trains = max(len(records) for _, records in shown)
    figure.set_size_inches(10, (2.2 + 0.25 * trains) * len(shown) + 0.8)
    axes = figure.subplots(2 * len(shown), height_ratios=[2, 0.3 * trains] * len(shown))
    for (problem, records), top, raster in zip(shown, axes[::2], axes[1::2], strict=True):
        for index, (method, record) in enumerate(records.items()):
            details, style = EncodingDetails.of(record), line_style(index)
            signal, rebuilt, spikes = Preview.of(record.outcome)
            time = (details.start + np.arange(len(signal))) / (details.rate or 1)
            if index == 0:
                top.plot(time, signal, color="0.65", linewidth=1.4, gid="signal")
            top.plot(time, rebuilt, linewidth=0.9, gid=f"decoded, {method}" if len(records) > 1 else "decoded", **style)
            for sign in (1, -1):
                raster.vlines(
                    time[sign * spikes > 0], -index, -index + 0.42 * sign, color=style["color"], linewidth=0.5
                )
        part = f", first {len(signal)} of {details.length} samples" if len(signal) < details.length else ""
        clipping = ", artefacts clipped" if details.artefacts else ""
        trials = ", trials end to end" if details.trials else ""
        top.set(title=problem + trials + part + clipping, ylabel=details.unit, xlim=(time[0], time[-1]))
        top.tick_params(labelbottom=False)
        raster.set(xlim=top.get_xlim(), ylim=(0.5 - len(records), 0.5))
        raster.set_yticks(-np.arange(len(records)), list(records) if len(records) > 1 else ["spikes"])
    axes[-1].set_xlabel("time (s)" if details.rate else "sample")
    legend(figure, list(axes))
