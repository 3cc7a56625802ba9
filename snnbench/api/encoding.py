"""`encode` and `decode`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from snnbench.api.running import Setting, as_entry, checked_rate, refuse_keys, run_plan
from snnbench.config.base import distinct, validate
from snnbench.data.signals.channel import Channel, channels_of
from snnbench.errors import InputError
from snnbench.experiments.encode import EncodeSettings, plan_channels
from snnbench.signal_encoding.outcome import encoded_channel
from snnbench.signal_encoding.sources import Signals
from snnbench.signal_encoding.spike_file import Encoding
from snnbench.space import Array


def encode(
    signal: ArrayLike,
    rate: float | None = None,
    *,
    encoder: str | None = None,
    parameters: Mapping[str, Setting] | None = None,
    max_afr: float | None = None,
    min_snr: float | None = None,
    causal: bool = False,
    shared: bool = False,
    parameters_from: Encoding | str | Path | None = None,
    names: Sequence[str] | None = None,
    seed: int = 1,
    jobs: int | None = 1,
    **settings: object,
) -> Encoding:
    """Turn a signal into spikes, choosing the encoder and the parameters that are not given for each channel.

    Args:
        signal: (samples,) or (samples, channels).
        rate: The sampling rate in Hz. Without it, cutoffs are in cycles per sample.
        encoder: Its name, as `snnbench list encoders` shows it. By default the best of the promising ones.
        parameters: The encoder's. A number is fixed; a (min, max) pair or a `Range` is searched.
        max_afr: Most spikes per sample. It is 1/3 wherever a parameter is tuned.
        min_snr: Use the fewest spikes that reach this SNR about the mean, in dB.
        causal: Use only encoders that can run on a live signal.
        shared: Use one encoder and one set of parameters for all channels.
        parameters_from: An earlier encoding or its file, whose parameters are used as they are.
        names: One for each channel. By default 0, 1, 2 and so on.
        seed: Of the search.
        jobs: Worker processes; None for one on each core.
        settings: Further keys of the command's config, such as `evaluations`.

    Returns:
        The spikes, with each channel's parameters and metrics.

    Example:
        >>> spikes = snnbench.encode(np.sin(np.arange(500) / 9), rate=100, encoder="sf", max_afr=0.2)
        >>> spikes.channels[0].metrics["afr"] <= 0.2
        True
    """
    refuse_keys(settings, "command", "out", "sweep")
    array = np.asarray(signal)
    channels = _channels(array, rate, names)
    method = {"name": encoder, **{name: as_entry(value) for name, value in (parameters or {}).items()}}
    given = {
        "encoder": method,
        "max_afr": max_afr,
        "min_snr": min_snr,
        "causal": causal,
        "shared": shared,
        "seed": seed,
    }
    signals = Signals(channels, {channel.name: "signal" for channel in channels}, {})
    if isinstance(parameters_from, str | Path):
        parameters_from = Encoding.load(parameters_from)
    plan = plan_channels(validate(EncodeSettings, given | settings), signals, parameters_from)
    return Encoding(tuple(map(encoded_channel, run_plan(plan, jobs))), vector=array.ndim == 1)


def _channels(array: Array, rate: float | None, names: Sequence[str] | None) -> list[Channel]:
    channels = channels_of(array, checked_rate(rate))
    if names is None:
        if array.ndim == 2 and array.shape[1] > array.shape[0]:
            raise InputError(f"the shape {array.shape} has more channels than samples. Transpose it, or pass names.")
        return channels
    names = [names] if isinstance(names, str) and len(channels) == 1 else names
    if len(names) != len(channels):
        raise InputError(f"there are {len(channels)} channels, but {len(names)} names.")
    distinct("channel", names, "Rename one.")
    return [replace(channel, name=str(name)) for channel, name in zip(channels, names, strict=True)]


def decode(spikes: Encoding) -> Array:
    """Rebuild a signal from its spikes.

    Args:
        spikes: What `encode` or `Encoding.load` gave.

    Returns:
        The signal, in the shape that `encode` was given.

    Example:
        >>> snnbench.decode(spikes).shape
        (200, 2)
    """
    return spikes.decode()
