"""Labelled time series: .ts and UCR text files, and folders of recordings with a label file."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.data.labelled.copies import first_copies
from snnbench.data.labelled.dataset import (
    LARGEST_INPUT,
    Dataset,
    Groups,
    group_column,
    number_classes,
    read_groups,
    read_labels,
)
from snnbench.data.labelled.identifiers import clock_channels, find_identifiers
from snnbench.data.signals.formats import Hints, parts_of, read_recording, recording_files
from snnbench.data.tables.layout import TARGET_NAMES
from snnbench.data.tables.table import Table, fold, match_name, read_table
from snnbench.errors import InputError, listed, located
from snnbench.files import as_text, format_of, read_bytes
from snnbench.space import Array

_LABEL_FILE = re.compile(r"(.*[_ -])?labels\.(csv|tsv|txt|xlsx)", re.I)
_UCR_FILE = re.compile(r".*_(TRAIN|TEST)\.(txt|tsv)(\.\w+)?")


@dataclass(frozen=True)
class Trials:
    series: list[Array]  # each (samples, channels)
    names: list[str]
    channels: list[str]
    rate: float | None = None
    labels: list[str] | None = None
    groups: list[str] | None = None
    files: list[Path] = field(default_factory=list)
    label_column: str | None = None  # if the trials were the rows of a table
    left_out: Sequence[str] = ()  # that table's identifiers
    group_found_in: str | None = None  # the column of groups, if the user did not ask for it

    def without_clocks(self) -> "Trials":
        clocks = clock_channels(self.series)
        channels = [name for index, name in enumerate(self.channels) if index not in clocks]
        return (
            replace(self, series=[np.delete(one, clocks, axis=1) for one in self.series], channels=channels)
            if clocks
            else self
        )

    def like(self, channels: list[str], rate: float | None) -> list[Array]:
        """The series with these channels, in this order."""
        if rate and self.rate and abs(self.rate / rate - 1) > 1e-3:
            raise InputError(f"these trials are sampled at {self.rate:g} Hz, but the training trials at {rate:g} Hz.")
        if all(name.isdecimal() for name in channels) or all(name.isdecimal() for name in self.channels):
            own = self.without_clocks() if len(self.channels) > len(channels) else self
            if len(channels) != len(own.channels):
                raise InputError(
                    f"these trials have {len(self.channels)} channel(s), but the training trials {len(channels)}."
                )
            return own.series
        order = [self.channels.index(match_name("channel", name, self.channels)) for name in channels]
        return [series[:, order] for series in self.series]


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesSet(Dataset):
    series: list[Array]
    channels: list[str]
    rate: float | None
    label_column: str | None
    left_out: Sequence[str]

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(np.concatenate(self.series).tobytes() + self.y.tobytes()).hexdigest()[:16]


def series_set(name: str, train: Trials, test: Trials | None) -> SeriesSet:
    channels, train = train.channels, train.without_clocks()
    clocks = [f"channel {channel}" for channel in channels if channel not in train.channels]
    parts = [train, *filter(None, [test])]
    if any(part.labels is None for part in parts):
        raise InputError("these trials have no labels. For a folder, give a table of them with --labels.")
    y, classes = number_classes([label for part in parts for label in part.labels or ()])
    groups = [group for part in parts for group in part.groups or [""] * len(part.series)]
    left_out = [*train.left_out, *clocks]
    dataset = SeriesSet(
        name=name,
        y=y,
        classes=classes,
        test_rows=len(test.series) if test else 0,
        notes=(f"left out as identifiers or clocks: {listed(left_out)}.",) if left_out else (),
        inputs={f"{index}/{file.name}": file for index, part in enumerate(parts) for file in part.files},
        series=[series for part in parts for series in part.like(train.channels, train.rate)],
        channels=train.channels,
        rate=train.rate,
        label_column=train.label_column,
        left_out=train.left_out,
    )
    dataset.check_classes("the labels")
    firsts = first_copies(series.tobytes() for series in dataset.series)
    found = Groups(np.array(groups), train.group_found_in) if train.groups else None
    return dataset.grouped(found, firsts, copies_expected=False, places=test.names if test else [])


def holds_series(path: Path) -> bool:
    return path.is_dir() or format_of(path) == ".ts" or bool(_UCR_FILE.fullmatch(path.name))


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
    return Trials(series, places, [str(index) for index in range(series[0].shape[1])], labels=labels)


def _ts(path: Path) -> Trials:
    lines = [(n, line.strip()) for n, line in enumerate(as_text(read_bytes(path)).splitlines(), 1) if line.strip()]
    tags = {words[0]: words[1:] for _, line in lines if line.startswith("@") for words in [line.lower().split()]}
    if "@data" not in tags or tags.get("@timestamps") == ["true"]:
        raise InputError("a .ts file needs a line @data, and series without timestamps.")
    has_labels, series, labels, places = tags.get("@classlabel", [""])[:1] == ["true"], [], [], []
    for number, line in lines:
        if not line.startswith(("@", "#", "%")):
            parts = line.split(":")
            labels.append(parts.pop().strip() if has_labels else "")
            places.append(f"line {number}")
            try:
                series.append(np.array([part.replace("?", "nan").split(",") for part in parts], dtype=float).T)
            except ValueError:
                raise InputError(f"line {number} is not channels of equal length, parted by colons.") from None
            if has_labels and tags["@classlabel"][1:] and labels[-1].lower() not in tags["@classlabel"][1:]:
                raise InputError(f"line {number} ends in '{labels[-1][:20]}', which @classLabel does not list.")
    return trials_of(series, labels if has_labels else None, places)


def _rows(table: Table, target: str | None, left_out: Sequence[str]) -> Trials:
    """One series a row, as in the UCR archive."""
    values = np.column_stack([table.numbers(name) for name in table.names if name != target and name not in left_out])
    labels = list(read_labels(table, target)) if target else None
    return replace(
        trials_of(list(values), labels, [f"line {line}" for line in table.frame.index]),
        label_column=target,
        left_out=left_out,
    )


def _recordings(files: list[Path], hints: Hints) -> Trials:
    series, first = [], None
    for file in files:
        with located(file.name):
            channels = read_recording(file, hints)
            samples = [channel.samples() for channel in channels]
            if len({len(one) for one in samples}) > 1:
                raise InputError("its channels differ in rate. Resample them to one.")
            own = Trials([np.column_stack(samples)], [], [channel.name for channel in channels], channels[0].rate)
            first = first or own
            series += own.like(first.channels, first.rate)
    if first is None:
        raise InputError("no recordings were found here.")
    inputs = [part for file in files for part in parts_of(file)]
    return replace(first, series=series, names=[file.name for file in files], files=inputs)


def _folder(
    path: Path, labels: Path | None, target: str | None, group: str | None, hints: Hints, training: Trials | None
) -> Trials:
    beside = [file for file in path.iterdir() if _LABEL_FILE.fullmatch(file.name)]
    labels = labels or (beside[0] if len(beside) == 1 else None)
    files = [file for file in recording_files(path) if not (labels and file.resolve() == labels.resolve())]
    trials = _recordings(files, hints)
    if labels is None:
        return trials
    with located(labels):
        table, target = _label_table(read_table(labels, raw=True), files, target, group)
        trials = replace(trials, labels=list(read_labels(table, target)), files=[*trials.files, labels])
        found = find_identifiers(table, [name for name in table.names if name != target]).group
        return _with_groups(trials, table, group, training.group_found_in if training else found)


def _with_groups(trials: Trials, table: Table, group: str | None, found: str | None) -> Trials:
    """From the column that was asked for, or else from the one that was found."""
    column = group_column(group, table.names) if group else found
    groups = read_groups(table, column, required=bool(group)) if column else None
    return replace(trials, groups=groups, group_found_in=None if group else found)


def _label_table(table: Table, files: list[Path], target: str | None, group: str | None) -> tuple[Table, str]:
    """The table in the files' order, and its column of labels.

    Rows name their files, with or without the suffix; a table that names none lists them in natural order.
    """

    def stem(name: str) -> str:
        return fold(re.sub(r"(\.[a-z]\w*)+$", "", re.split(r"[/\\]", name)[-1], flags=re.I)).lstrip("0")

    numbers = {stem(file.name): index for index, file in enumerate(files)}

    def rows_of(name: str) -> pd.Series:
        return table.text(name).map(lambda cell: numbers.get(stem(cell), -1))

    found = {name: rows_of(name)[lambda rows: rows >= 0].nunique() for name in table.names}
    naming = max(found, key=found.__getitem__) if max(found.values()) > len(files) / 2 else None
    # Row numbers tell nothing. Any other column of distinct values is meant to name the files.
    counting = [
        n
        for n in table.names
        if n != naming and list(table.text(n)) in ([str(i + first) for i in range(len(files))] for first in (0, 1))
    ]
    if not naming and (
        lost := [n for n in table.names if n not in counting and table.text(n).is_unique and len(files) > 2]
    ):
        raise InputError(
            f"column '{lost[0]}' holds '{table.text(lost[0]).iloc[0]}', but the files are named like {files[0].name}."
        )
    order = rows_of(naming) if naming else pd.Series(range(len(table.frame)), table.frame.index)
    if naming and (wrong := (order < 0) | order.duplicated()).any():
        raise InputError(
            f"line {wrong.idxmax()} names '{table.text(naming)[wrong.idxmax()]}', which is missing or named twice."
        )
    if len(order) != len(files):
        unlabelled = (
            listed((file.name for index, file in enumerate(files) if index not in set(order)), 3) if naming else ""
        )
        raise InputError(f"there are {len(order)} labels for {len(files)} recordings. {unlabelled}".strip())
    rest = [name for name in table.names if name not in (naming, group_column(group, table.names), *counting)]
    rest = [name for name in rest if fold(name) in TARGET_NAMES] or rest
    if not target and len(rest) != 1:
        raise InputError(f"name the column of labels with --target: {listed(rest)}.")
    target = match_name("target column", target, table.names) if target else rest[0]
    return replace(table, frame=table.frame.iloc[order.to_numpy().argsort()]), target


def read_trials(
    path: Path,
    labels: Path | None = None,
    target: str | None = None,
    group: str | None = None,
    hints: Hints | None = None,
    training: Trials | None = None,
) -> Trials:
    """Test trials take the roles of their columns from the `training` trials."""
    hints = hints or Hints()
    with located(path):
        if path.is_dir():
            return _folder(path, labels, target, group, hints, training)
        if labels or hints.channels_in:
            raise InputError("--labels and --channels-in need a folder of recordings.")
        if format_of(path) == ".ts":
            if group or target:
                raise InputError("a .ts file has no columns, so it takes neither --target nor --group.")
            return replace(_ts(path), files=[path])
        table = read_table(path, hints.part)
        usual = next((name for name in table.names if fold(name) in TARGET_NAMES), table.names[0])
        target = match_name("target column", target or usual, table.names)
        found = find_identifiers(table, [name for name in table.names if name != target])
        left_out = list(dict.fromkeys([*found.names, *filter(None, [group_column(group, table.names)])]))
        trials = replace(_rows(table, target, training.left_out if training else left_out), files=[path])
        return _with_groups(trials, table, group, training.group_found_in if training else found.group)


def read_unlabelled(path: Path, label_column: str | None, left_out: Sequence[str], hints: Hints) -> Trials:
    """New trials for a model. A table holds one a row if the training table did; else each file is one."""
    with located(path):
        if format_of(path) == ".ts":
            return _ts(path)
        if label_column is None or path.is_dir():
            return _recordings(recording_files(path), hints)
        table = read_table(path, hints.part)
        column = next((name for name in table.names if fold(name) == fold(label_column)), None)
        # Without a header, labels show by being whole numbers or words.
        if column and not table.has_header and table.numeric_share(column) == 1 and (table.numbers(column) % 1).any():
            column = None
        return _rows(table, column, left_out)
