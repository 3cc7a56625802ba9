"""One channel's encoding as the result of a run."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from snnbench.data.signals import artefacts
from snnbench.data.signals.channel import Channel
from snnbench.encoders.base import Encoder, Train
from snnbench.metrics import quiet_snr, signal_metrics
from snnbench.runner.plan import Details, Outcome, Record
from snnbench.signal_encoding.goal import Goal
from snnbench.signal_encoding.settings import TuningSettings
from snnbench.signal_encoding.spike_file import EncodedChannel
from snnbench.space import Array, Values

PREVIEW = 1001  # samples of each run's reconstruction that are kept for plots


@dataclass(frozen=True)
class Clipping:
    samples: list[tuple[int, int]]  # each artefact's start and stop
    snr_elsewhere: float


class EncodingDetails(Details):
    encoder: str
    length: int
    rate: float | None = None
    unit: str
    start: int
    channel: str | None = None  # where the problem's name says more than that
    decoder: Values | None = None  # the scalars that rebuild the signal, where the spikes are kept
    at_edge: list[str] = Field([], description="parameters whose best value lies at an end of their range")
    goal: Goal | None = None
    tried: dict[str, tuple[float, float]] = Field({}, description="each encoder's SNR and spikes per sample")
    artefacts: Clipping | None = None


class Preview(NamedTuple):
    """The first samples of a run, (samples,) each."""

    signal: Array
    rebuilt: Array
    spikes: Array

    @classmethod
    def of(cls, outcome: Outcome) -> "Preview":
        return cls(*outcome.arrays["preview"])


def outcome_of(channel: Channel, encoder: Encoder, train: Train, rebuilt: Array, metric: str) -> Outcome:
    """A train's figures, measured on the signal that it is `rebuilt` to."""
    signal = channel.samples()
    metrics = signal_metrics(signal, rebuilt, len(train.sample))
    details = EncodingDetails(
        encoder=encoder.name, length=len(signal), rate=channel.rate, unit=channel.unit, start=channel.start
    )
    shown = min(len(signal), PREVIEW)
    preview = np.array(Preview(signal[:shown], rebuilt[:shown], train.dense(0, shown)))
    return Outcome(metrics[metric], 1, metrics, details=details, arrays={"preview": preview})


def encode_channel(channel: Channel, encoder: Encoder, values: Values, goal: Goal, tuning: TuningSettings) -> Outcome:
    """With its spikes. The figures are those of the signal as given, even where it is clipped before encoding."""
    signal = channel.samples()
    encoded = tuning.to_encode(signal)
    train = encoder.encode(encoded, channel.rate or 1.0, values)
    rebuilt = encoder.decode(train, len(signal), channel.rate or 1.0)
    outcome = outcome_of(channel, encoder, train, rebuilt, goal.metric)
    metrics = outcome.metrics | {"snr_quiet": quiet_snr(signal, rebuilt)}
    if tuning.clip_artefacts:
        metrics["clipped"] = int(np.count_nonzero(encoded != signal))
    clipping = _clipping(signal, rebuilt) if metrics.get("clipped") else None
    return replace(
        outcome,
        metrics=metrics,
        parameters={"encoder": encoder.name, **{p.name: values[p.name] for p in encoder.parameters}},
        details=outcome.details.with_(decoder=train.parameters, goal=goal, artefacts=clipping),
        arrays={**outcome.arrays, "sample": train.sample.astype(np.int32), "polarity": train.polarity},
    )


def _clipping(signal: Array, rebuilt: Array) -> Clipping:
    stretches = artefacts.find(signal)
    calm = artefacts.outside(len(signal), stretches)
    return Clipping(stretches, signal_metrics(signal[calm], rebuilt[calm], 0)["snr_centered"])


def encoded_channel(record: Record) -> EncodedChannel:
    """What `encode_channel` made, as a part of a spike file."""
    outcome, details = record.outcome, EncodingDetails.of(record)
    return EncodedChannel(
        name=record.key.problem,
        encoder=details.encoder,
        train=Train(outcome.arrays["sample"], outcome.arrays["polarity"], details.decoder or {}),
        length=details.length,
        rate=details.rate,
        unit=details.unit,
        start=details.start,
        metrics=outcome.metrics,
        clipped=int(outcome.metrics.get("clipped", 0)),
    )
