"""What the runs of `encode` show."""

from dataclasses import dataclass

import numpy as np

from snnbench.runner.plan import Record
from snnbench.signal_encoding.goal import Goal
from snnbench.signal_encoding.outcome import EncodingDetails
from snnbench.stats.summary import Summary, summarize
from snnbench.summaries.signals import Remarks, remarks_on

LOST_SNR = 6  # dB: a quietest quarter below this, and as far below the whole, is pointed out


@dataclass(frozen=True)
class AutoChoice:
    """The channels for which `auto` chose one encoder."""

    encoder: str
    channels: int
    medians: dict[str, tuple[float, float]]  # each tried encoder's SNR and spikes per sample on them


@dataclass(frozen=True)
class EncodeSummary:
    goal: Goal
    snr: Summary | None  # over the channels that are not rebuilt exactly
    afr: float  # over all samples
    peak_rate: float | None  # the most spikes of any channel in one second
    quiet_part_lost: dict[str, float]  # the channels whose loud stretches hide that, with their `snr_quiet`
    choices: list[AutoChoice]
    remarks: Remarks


def summarize_encoding(records: list[Record]) -> EncodeSummary:
    """One record a channel."""
    details = [EncodingDetails.of(record) for record in records]
    metrics = {record.key.problem: record.outcome.metrics for record in records}
    lossy = [own["snr_centered"] for own in metrics.values() if own["snr_centered"] < np.inf]
    rates = [own["afr"] for own in metrics.values()]
    return EncodeSummary(
        goal=details[0].goal or Goal(),
        snr=summarize("snr_centered", lossy, maximize=True) if lossy else None,
        afr=float(np.average(rates, weights=[own.length for own in details])),
        peak_rate=max((own["peak_rate"] for own in metrics.values() if "peak_rate" in own), default=None),
        quiet_part_lost={channel: own["snr_quiet"] for channel, own in metrics.items() if _hides_a_loss(own)},
        choices=_choices([own for own, rate in zip(details, rates, strict=True) if len(own.tried) > 1 and rate]),
        remarks=remarks_on(records),
    )


def _hides_a_loss(metrics: dict[str, float]) -> bool:
    quiet = metrics.get("snr_quiet", np.nan)
    return bool(quiet < LOST_SNR and metrics["snr_centered"] > quiet + LOST_SNR)


def _choices(channels: list[EncodingDetails]) -> list[AutoChoice]:
    choices = []
    for encoder in dict.fromkeys(channel.encoder for channel in channels):
        tries = [channel.tried for channel in channels if channel.encoder == encoder]
        medians = {name: tuple(np.median([tried[name] for tried in tries], axis=0)) for name in tries[0]}
        choices.append(AutoChoice(encoder, len(tries), medians))
    return choices
