"""Trials of a time series, and a labelled set of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.data.labelled.copies import first_copies
from snnbench.data.labelled.dataset import LARGEST_INPUT, Dataset, Groups, number_classes
from snnbench.data.labelled.identifiers import clock_channels, find_identifiers, group_names, tag_channels
from snnbench.data.tables.table import match_name, table_of
from snnbench.errors import InputError, listed
from snnbench.space import Array


@dataclass(frozen=True)
class TrialLayout:
    """What the trials that a model takes must look like."""

    channels: list[str]
    rate: float | None = None
    label_column: str | None = None  # if the trials were the rows of a table
    left_out: Sequence[str] = ()  # that table's identifiers


@dataclass(frozen=True)
class Trials:
    series: list[Array]  # each (samples, channels)
    names: list[str]
    layout: TrialLayout
    labels: list[str] | None = None
    groups: list[str] | None = None
    group_found_in: str | None = None  # the column of groups, if the user did not ask for it
    files: list[Path] = field(default_factory=list)

    def measurements(self) -> "Trials":
        """Without the channels that are clocks or tags, unless all are. A tag that names a subject gives the groups."""
        channels, tags = self.layout.channels, tag_channels(self.series)
        left_out = sorted({*clock_channels(self.series), *tags})
        if not 0 < len(left_out) < len(channels):
            return self
        kept = replace(self.layout, channels=[name for index, name in enumerate(channels) if index not in left_out])
        trials = replace(self, series=[np.delete(trial, left_out, axis=1) for trial in self.series], layout=kept)
        if self.groups is not None or not tags:
            return trials
        table = table_of(pd.DataFrame([trial[0, tags] for trial in self.series], columns=[channels[i] for i in tags]))
        column = find_identifiers(table, table.names).group
        return replace(trials, groups=group_names(table, column), group_found_in=column) if column else trials

    def like(self, wanted: TrialLayout) -> list[Array]:
        """The series with the wanted channels: matched by name, or by place where either side has only numbers."""
        own, rate = self.layout.channels, self.layout.rate
        if rate and wanted.rate and abs(rate / wanted.rate - 1) > 1e-3:
            raise InputError(f"these trials are sampled at {rate:g} Hz, but the training trials at {wanted.rate:g} Hz.")
        if not (all(map(str.isdecimal, own)) or all(map(str.isdecimal, wanted.channels))):
            order = [own.index(match_name("channel", name, own)) for name in wanted.channels]
            return [trial[:, order] for trial in self.series]
        trials = self.measurements() if len(own) > len(wanted.channels) else self
        if len(trials.layout.channels) != len(wanted.channels):
            raise InputError(
                f"these trials have {len(own)} channel(s), but the training trials {len(wanted.channels)}."
            )
        return trials.series


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesSet(Dataset[list[Array]]):
    series: list[Array]
    layout: TrialLayout

    def at(self, rows: Array) -> list[Array]:
        return [self.series[row] for row in rows]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(np.concatenate(self.series).tobytes() + self.y.tobytes()).hexdigest()[:16]


def series_set(name: str, train: Trials, test: Trials | None = None) -> SeriesSet:
    channels, train = train.layout.channels, train.measurements()
    dropped = [f"channel {channel}" for channel in channels if channel not in train.layout.channels]
    left_out = [*train.layout.left_out, *dropped]
    parts = [train, test] if test else [train]
    if any(part.labels is None for part in parts):
        raise InputError("these trials have no labels. For a folder, give a table of them with --labels.")
    y, classes = number_classes([label for part in parts for label in part.labels or ()])
    dataset = SeriesSet(
        name=name,
        y=y,
        classes=classes,
        test_rows=len(test.series) if test else 0,
        notes=(f"left out as identifiers or clocks: {listed(left_out)}.",) if left_out else (),
        files={f"{index}/{file.name}": file for index, part in enumerate(parts) for file in part.files},
        series=[trial for part in parts for trial in part.like(train.layout)],
        layout=train.layout,
    )
    dataset.check_classes("the labels")
    group_of_trial = [group for part in parts for group in part.groups or [""] * len(part.series)]
    groups = Groups(np.array(group_of_trial), train.group_found_in) if train.groups else None
    firsts = first_copies(trial.tobytes() for trial in dataset.series)
    return dataset.grouped(groups, firsts, copies_expected=False, places=test.names if test else [])


def _checked(series: Array, place: str) -> Array:
    """Without the NaN that pads a short series."""
    filled = np.flatnonzero(~np.isnan(series).all(axis=1))
    series = series[: filled[-1] + 1 if len(filled) else 0]
    if len(series) < 2:
        raise InputError(f"{place} has fewer than 2 samples.")
    if not (usable := np.abs(series) <= LARGEST_INPUT).all():
        sample, channel = np.argwhere(~usable)[0]
        raise InputError(
            f"{place}, channel {channel}, sample {sample} is missing or out of range. Fill it, or remove the trial."
        )
    return series


def trials_of(series: list[Array], labels: list[str] | None = None, places: list[str] | None = None) -> Trials:
    places = places or [f"trial {index}" for index in range(len(series))]
    if not series:
        raise InputError("there are no trials.")
    series = [_checked(one.reshape(len(one), -1), place) for one, place in zip(series, places, strict=True)]
    for one, place in zip(series, places, strict=True):
        if one.shape[1] != series[0].shape[1]:
            raise InputError(f"{place} has {one.shape[1]} channel(s), but {places[0]} has {series[0].shape[1]}.")
    return Trials(series, places, TrialLayout([str(index) for index in range(series[0].shape[1])]), labels)
