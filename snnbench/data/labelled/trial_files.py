"""Trials from files: .ts and UCR text files, and folders of recordings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from snnbench.data.labelled.columns import ColumnRoles, read_groups, read_labels
from snnbench.data.labelled.identifiers import find_identifiers
from snnbench.data.labelled.label_files import label_file_in, read_label_file
from snnbench.data.labelled.trials import TrialLayout, Trials, trials_of
from snnbench.data.signals.loading import load_recording, recording_files
from snnbench.data.signals.recording import ReadOptions
from snnbench.data.tables.layout import TARGET_NAMES
from snnbench.data.tables.table import Table, fold, match_name, read_table
from snnbench.errors import InputError, located
from snnbench.files import as_text, format_of, read_bytes
from snnbench.space import Array

_UCR_FILE = re.compile(r".*_(TRAIN|TEST)\.(txt|tsv)(\.\w+)?")


def holds_series(path: Path) -> bool:
    return path.is_dir() or format_of(path) == ".ts" or bool(_UCR_FILE.fullmatch(path.name))


def read_trials(
    path: Path, roles: ColumnRoles, options: ReadOptions, labels: Path | None = None, training: Trials | None = None
) -> Trials:
    """`labels` is a folder's label file. Test trials take the roles of their columns from the `training` trials."""
    with located(path):
        if path.is_dir():
            return _folder(path, roles, options, labels or label_file_in(path), training)
        if labels or options.channels_in:
            raise InputError("--labels and --channels-in need a folder of recordings.")
        if format_of(path) != ".ts":
            return replace(_labelled_rows(read_table(path, options.part), roles, training), files=[path])
        if roles.group or roles.target:
            raise InputError("a .ts file has no columns, so it takes neither --target nor --group.")
        return replace(_ts(path), files=[path])


def read_unlabelled(path: Path, layout: TrialLayout, options: ReadOptions) -> Trials:
    """New trials for a model. A table holds one a row if the training table did; else each file is one."""
    with located(path):
        if format_of(path) == ".ts":
            return _ts(path)
        if layout.label_column is None or path.is_dir():
            return _recordings(recording_files(path), options)
        table = read_table(path, options.part)
        column = next((name for name in table.names if fold(name) == fold(layout.label_column)), None)
        # Without a header, labels show by being whole numbers or words.
        if column and not table.has_header and table.numeric_share(column) == 1 and (table.numbers(column) % 1).any():
            column = None
        return _rows(table, column, layout.left_out)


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
    trials = trials_of(list(values), labels, [f"line {line}" for line in table.frame.index])
    return replace(trials, layout=replace(trials.layout, label_column=target, left_out=left_out))


def _labelled_rows(table: Table, roles: ColumnRoles, training: Trials | None) -> Trials:
    usual = next((name for name in table.names if fold(name) in TARGET_NAMES), table.names[0])
    target = match_name("target column", roles.target or usual, table.names)
    if training:
        return _with_groups(_rows(table, target, training.layout.left_out), table, roles, training.group_found_in)
    found = find_identifiers(table, [name for name in table.names if name != target])
    left_out = list(dict.fromkeys([*found.names, *filter(None, [roles.group_in(table)])]))
    return _with_groups(_rows(table, target, left_out), table, roles, found.group)


def _recordings(files: list[Path], options: ReadOptions) -> Trials:
    if not files:
        raise InputError("no recordings were found here.")
    series: list[Array] = []
    inputs: list[Path] = []
    for number, file in enumerate(files):
        with located(file.name):
            recording = load_recording(file, options)
            samples = [channel.samples() for channel in recording.channels]
            if len({len(one) for one in samples}) > 1:
                raise InputError("its channels differ in rate. Resample them to one.")
            own = TrialLayout([channel.name for channel in recording.channels], recording.channels[0].rate)
            if number == 0:
                layout = own
            series += Trials([np.column_stack(samples)], [file.name], own).like(layout)
            inputs += recording.files
    return Trials(series, [file.name for file in files], layout, files=inputs)


def _folder(
    path: Path, roles: ColumnRoles, options: ReadOptions, labels: Path | None, training: Trials | None
) -> Trials:
    files = [file for file in recording_files(path) if not (labels and file.resolve() == labels.resolve())]
    trials = _recordings(files, options)
    if labels is None:
        return trials
    with located(labels):
        table, target = read_label_file(labels, files, roles)
        trials = replace(trials, labels=list(read_labels(table, target)), files=[*trials.files, labels])
        found = find_identifiers(table, [name for name in table.names if name != target]).group
        return _with_groups(trials, table, roles, training.group_found_in if training else found)


def _with_groups(trials: Trials, table: Table, roles: ColumnRoles, found: str | None) -> Trials:
    """From the column that was asked for, or else from the one that was found."""
    column = roles.group_in(table) if roles.group else found
    groups = read_groups(table, column, required=bool(roles.group)) if column or roles.group else None
    return replace(trials, groups=groups, group_found_in=None if roles.group else found)
