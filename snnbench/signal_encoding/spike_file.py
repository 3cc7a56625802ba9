"""Encoded signals, in memory and as `spikes.npz`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from snnbench.data.archive import read_archive, write_archive
from snnbench.encoders import ENCODERS
from snnbench.encoders.base import Train
from snnbench.errors import InputError, located, lookup
from snnbench.files import Data
from snnbench.space import Array, Values, settle

FORMAT_VERSION = 1
MOST_SAMPLES = 2**31 - 2**16  # in a channel: spike times are 32-bit


@dataclass(frozen=True)
class EncodedChannel:
    name: str
    encoder: str
    train: Train
    length: int
    rate: float | None = None  # Hz
    unit: str = ""
    start: int = 0  # the recording's sample that is sample 0 here
    metrics: dict[str, float] = field(default_factory=dict)  # empty when loaded from a file
    clipped: int = 0  # samples that were clipped as artefacts before encoding

    @property
    def parameters(self) -> Values:
        """The encoder's parameters, without the calibration that it took from this signal."""
        return {p.name: self.train.parameters[p.name] for p in ENCODERS[self.encoder].parameters}

    def decode(self) -> Array:
        return ENCODERS[self.encoder].decode(self.train, self.length, self.rate or 1.0)


@dataclass(frozen=True)
class Encoding:
    """The spikes of one or more channels, with all that it takes to rebuild them. `encode` makes one.

    Args:
        channels: Each has its `name`, `encoder`, `parameters`, `metrics` and `train` of spikes.
        vector: The signal came as (samples,), and decodes so.

    Example:
        >>> [channel.name for channel in spikes.channels]
        ['0', '1']
    """

    channels: tuple[EncodedChannel, ...]
    vector: bool = False

    def decode(self) -> Array:
        """The signal, (samples, channels). A channel that is shorter than the others ends in NaN.

        Example:
            >>> spikes.decode().shape
            (200, 2)
        """
        signal = np.full((max(channel.length for channel in self.channels), len(self.channels)), np.nan, order="F")
        for column, channel in zip(signal.T, self.channels, strict=True):
            column[: channel.length] = channel.decode()
        return signal[:, 0] if self.vector else signal

    def dense(self, polarities: bool = False, lead: bool = False) -> Array:
        """The spikes as an array, time first, as snnTorch and SpikingJelly take them.

        Args:
            polarities: Give 0 and 1 in twice as many columns: all positive trains, then all negative ones.
            lead: Start at the earliest spike if that lies before sample 0. Otherwise such spikes are left out.

        Returns:
            float32 (samples, channels) of -1, 0 and 1.

        Example:
            >>> spikes.dense(polarities=True).shape
            (200, 4)
        """
        first = min(int(channel.train.sample.min(initial=0)) for channel in self.channels) if lead else 0
        spikes = np.zeros((max(channel.length for channel in self.channels) - first, len(self.channels)), np.float32)
        for column, channel in zip(spikes.T, self.channels, strict=True):
            column[:] = channel.train.dense(first, first + len(spikes))
        return np.hstack([spikes > 0, spikes < 0], dtype=np.float32) if polarities else spikes

    def events(self) -> pd.DataFrame:
        """A DataFrame with one row a spike, by time from the recording's start: in seconds, or else in samples.

        Example:
            >>> list(spikes.events())
            ['channel', 'time', 'polarity']
        """
        in_seconds = all(channel.rate for channel in self.channels)
        times = np.concatenate(
            [(c.start + c.train.sample) / c.rate if in_seconds else c.start + c.train.sample for c in self.channels]
        )
        numbers = np.repeat(np.arange(len(self.channels)), [len(channel.train.sample) for channel in self.channels])
        order = times.argsort(kind="stable")
        columns = {
            "channel": pd.Categorical.from_codes(numbers[order], [channel.name for channel in self.channels]),
            "time" if in_seconds else "sample": times[order],
            "polarity": np.concatenate([channel.train.polarity for channel in self.channels])[order],
        }
        return pd.DataFrame(columns)

    def save(self, path: str | Path) -> None:
        """Write a spike file, which `Encoding.load` and `snnbench decode` open.

        Args:
            path: The file. One that exists is replaced.

        Example:
            >>> spikes.save("spikes.npz")
        """
        trains = [channel.train for channel in self.channels]
        arrays = {
            "channel": np.repeat(
                np.arange(len(trains), dtype=np.int16 if len(trains) < 2**15 else np.int32),
                [len(train.sample) for train in trains],
            ),
            "sample": np.concatenate([train.sample for train in trains], dtype=np.int32),
            "polarity": np.concatenate([train.polarity for train in trains], dtype=np.int8),
        }
        facts = ("name", "encoder", "rate", "length", "unit", "start", "clipped")
        channels = [{**{f: getattr(c, f) for f in facts}, "parameters": c.train.parameters} for c in self.channels]
        shared = {f: channels[0][f] if len({c[f] for c in channels}) == 1 else None for f in ("rate", "length")}
        meta = {"kind": "spike", "format_version": FORMAT_VERSION, **shared, "channels": channels}
        write_archive(Path(path), meta, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a spike file.

        Args:
            path: The file, or a result folder that holds a `spikes.npz`.

        Example:
            >>> spikes.save("spikes.npz")
            >>> snnbench.Encoding.load("spikes.npz").dense().shape
            (200, 2)
        """
        path = Path(path, "spikes.npz") if Path(path).is_dir() else path
        with located(path):
            meta, arrays = read_archive(Path(path), "spike", FORMAT_VERSION)
            try:
                return cls(_channels(meta["channels"], arrays["channel"], arrays["sample"], arrays["polarity"]))
            except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
                raise InputError(f"the spike file is damaged ({error}).") from None


def _channels(entries: list[Data], index: Array, sample: Array, polarity: Array) -> tuple[EncodedChannel, ...]:
    if not entries or not all(a.dtype.kind in "iu" and a.shape == (len(index),) for a in (index, sample, polarity)):
        raise ValueError("its arrays do not match")
    if len(index) and not (0 <= index.min() <= index.max() < len(entries) and (np.abs(polarity) == 1).all()):
        raise ValueError("a spike has an unknown channel or polarity")
    order = np.argsort(index, kind="stable")
    channels = []
    for entry, own in zip(entries, np.split(order, np.bincount(index, minlength=len(entries)).cumsum()), strict=False):
        encoder, values = lookup("encoder", entry["encoder"], ENCODERS), entry["parameters"]
        settle(encoder.parameters, {p.name: values[p.name] for p in encoder.parameters})
        if not 0 < entry["length"] <= MOST_SAMPLES:
            raise ValueError(f"a length of {entry['length']}")
        facts = {name: entry[name] for name in ("length", "rate", "unit", "start")}
        train = Train(sample[own].astype(np.int64), polarity[own], values)
        encoder.decode(train, 1, entry["rate"] or 1.0)  # fails here if a scalar is missing
        channels.append(
            EncodedChannel(str(entry["name"]), encoder.name, train, clipped=entry.get("clipped", 0), **facts)
        )
    return tuple(channels)
