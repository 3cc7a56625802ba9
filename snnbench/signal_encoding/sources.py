"""The `signals` of a config, and the channels that they name."""

import hashlib
from collections import Counter
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from snnbench.config.base import ConfigPath, Section, Several, distinct, one_of
from snnbench.config.roles import Role
from snnbench.data.signals.channel import Channel
from snnbench.data.signals.loading import check_options, load_recording, recording_files
from snnbench.data.signals.recording import ReadOptions, Recording
from snnbench.data.signals.synthetic import LENGTH, RATE, SYNTHETIC, generate
from snnbench.encoders.base import Encoder
from snnbench.errors import InputError, located
from snnbench.files import Data
from snnbench.space import Space, Values


class SignalSource(Section):
    path: ConfigPath | None = Field(None, description="a recording, or a folder or glob of them")
    channels: Several[str] | None = Field(None, description="the channels to take; by default all")
    rate: float | None = Field(None, gt=0, description="sampling rate in Hz; by default the file's")
    start: int = Field(0, ge=0, description="first sample, from 0")
    stop: int | None = Field(None, ge=1, description="the sample after the last")
    fill_gaps: bool = Field(False, description="interpolate over missing samples")
    channels_in: Annotated[str, one_of("layout", ("rows", "columns"))] | None = Field(
        None, description="rows or columns; by default the shorter side of a matrix"
    )
    part: str | None = Field(None, description="a workbook's sheet, or the variable of a MAT or NPZ file")
    synthetic: Annotated[str, one_of("synthetic signal", SYNTHETIC)] | None = Field(
        None, description="in place of path: sines, steps, trended or event"
    )
    count: int | None = Field(None, ge=1, le=10_000, description="synthetic signals to make (1)")
    seed: int | None = Field(None, ge=0, description="of the first synthetic signal (1); the next ones count up")
    length: int | None = Field(None, ge=2, le=10**8, description="samples in a synthetic signal (1001)")

    @classmethod
    def from_text(cls, text: str) -> Data:
        is_synthetic = text.casefold() in SYNTHETIC and not Path(text).is_file()
        return {"synthetic" if is_synthetic else "path": text}

    @model_validator(mode="before")
    @classmethod
    def _synthetic_defaults(cls, data: object) -> object:
        data = cls.from_text(data) if isinstance(data, str) else data
        if isinstance(data, dict) and data.get("synthetic"):
            given = {key: value for key, value in data.items() if value is not None}
            return {"count": 1, "seed": 1, "length": LENGTH, "rate": RATE, **given}
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.path is None) == (self.synthetic is None):
            raise InputError("a signal needs either path or synthetic.")
        if self.path and (self.count, self.seed, self.length) != (None, None, None):
            raise InputError("count, seed and length belong to synthetic signals. Cut a file with start and stop.")
        if self.stop is not None and self.stop <= self.start:
            raise InputError(f"stop ({self.stop}) must be above start ({self.start}).")
        return self

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**{option.name: getattr(self, option.name) for option in fields(ReadOptions)})

    def generated(self) -> Recording:
        seeds = range(self.seed or 0, (self.seed or 0) + (self.count or 0))
        make = partial(generate, str(self.synthetic), self.length or LENGTH, self.rate or RATE)
        return Recording([Channel(f"{self.synthetic}-{seed}", partial(make, seed)) for seed in seeds]).selected(
            self.options
        )


Sources = Annotated[Several[SignalSource], Role.DATA]


@dataclass(frozen=True)
class Survey:
    """By channel name."""

    spaces: dict[str, Space]
    fingerprints: dict[str, str]


@dataclass(frozen=True)
class Signals:
    channels: list[Channel]
    places: dict[str, str]  # each channel's file, for messages
    inputs: dict[str, Path]  # the files, by name

    def survey(self, encoders: list[Encoder], given: Values) -> Survey:
        """Check every channel against the encoders, before any work. The spaces are those of the first encoder."""
        survey = Survey({}, {})
        for channel in self.channels:
            with located(self.places[channel.name]):
                signal = channel.samples()
                spaces = [encoder.space(signal, channel.rate, given) for encoder in encoders]
            survey.spaces[channel.name] = spaces[0]
            survey.fingerprints[channel.name] = hashlib.sha256(signal.data).hexdigest()[:16]
        return survey


def open_signals(sources: list[SignalSource]) -> Signals:
    """Channels keep their names. With several files, each is named `file/channel`."""
    listed: list[tuple[SignalSource, Path | None]] = []
    for source in sources:
        with located(source.path):
            listed += [(source, file) for file in recording_files(source.path)] if source.path else [(source, None)]
    for source in sources:
        check_options(source.options, (file for _, file in listed if file))
    labels = _labels([file for _, file in listed if file])
    found: list[tuple[Channel, str]] = []
    inputs: dict[str, Path] = {}
    for source, file in listed:
        place = str(file or source.synthetic)
        with located(place):
            recording = load_recording(file, source.options) if file else source.generated()
        prefix = f"{labels[file]}/" if file and len(labels) > 1 else ""
        found += [(replace(channel, name=prefix + channel.name), place) for channel in recording.channels]
        if file:
            inputs |= {labels[file].removesuffix(file.name) + part.name: part for part in recording.files}
    counts = Counter(channel.name for channel, _ in found)  # one channel may be listed for several stretches
    found = [(c if counts[c.name] == 1 else replace(c, name=f"{c.name}@{c.start}"), place) for c, place in found]
    distinct("channel", (channel.name for channel, _ in found), "List it once.")
    return Signals([channel for channel, _ in found], {channel.name: place for channel, place in found}, inputs)


def _labels(paths: list[Path]) -> dict[Path, str]:
    """Each file's name, with as many of its folders as it takes to tell the files apart."""
    parts = {path: path.resolve().parent.parts + path.parts[-1:] for path in paths}
    depth = 1
    while len({ends[-depth:] for ends in parts.values()}) < len(set(parts.values())):
        depth += 1
    return {path: "/".join(ends[-depth:]) for path, ends in parts.items()}
