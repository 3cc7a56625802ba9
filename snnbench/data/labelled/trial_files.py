"""Labelled trials from a path: .ts and UCR text files, and recordings."""

import re
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

from snnbench.data.labelled.columns import ColumnRoles, read_labels
from snnbench.data.labelled.file_names import NamePattern, folder_labels
from snnbench.data.labelled.identifiers import find_identifiers
from snnbench.data.labelled.label_files import label_file_in, read_label_file
from snnbench.data.labelled.recorded_trials import events_hint, recorded_trials
from snnbench.data.labelled.trial_text import read_rows, read_ts, read_unlabelled_rows, with_groups
from snnbench.data.labelled.trials import TrialLayout, Trials
from snnbench.data.signals.formats import FORMATS
from snnbench.data.signals.loading import is_glob, recording_files
from snnbench.data.signals.recording import ReadOptions
from snnbench.data.tables.table import read_table
from snnbench.errors import InputError, InputWarning, located
from snnbench.files import format_of

_UCR_FILE = re.compile(r".*_(TRAIN|TEST)\.(txt|tsv)(\.\w+)?")


@dataclass(frozen=True)
class Labelling:
    """Where the labels and the groups are, as far as the user has said."""

    roles: ColumnRoles = field(default_factory=ColumnRoles)
    file: Path | None = None  # a folder's table of labels
    names: NamePattern | None = None


def holds_series(path: Path) -> bool:
    return _holds_recordings(path) or format_of(path) == ".ts" or bool(_UCR_FILE.fullmatch(path.name))


def _holds_recordings(path: Path) -> bool:
    """Whether it cannot be a table."""
    kind = FORMATS.get(format_of(path))
    is_wfdb = Path(f"{path}.hea").is_file() or (format_of(path) == ".dat" and path.with_suffix(".hea").is_file())
    return path.is_dir() or is_glob(path) or is_wfdb or bool(kind and not kind.may_be_matrix)


def read_trials(path: Path, labelling: Labelling, options: ReadOptions, training: Trials | None = None) -> Trials:
    """Test trials take the roles of their columns from the `training` trials."""
    roles = labelling.roles
    with located(path):
        if format_of(path) != ".ts" and (_holds_recordings(path) or options.preparation.events):
            return _recordings(path, labelling, options, training)
        if labelling.file or labelling.names or options.channels_in or options.fill_gaps:
            raise InputError("--labels, --names, --channels-in and --fill-gaps are for recordings, one a file.")
        if format_of(path) != ".ts":
            return replace(read_rows(read_table(path, options.part), roles, training), files=[path]).taken(options)
        if roles.group or roles.target:
            raise InputError("a .ts file has no columns, so it takes neither --target nor --group.")
        return replace(read_ts(path), files=[path]).taken(options)


def read_unlabelled(path: Path, layout: TrialLayout, asked: ReadOptions) -> Trials:
    """New trials for a model, read as its own were. A table holds one a row if the training table did."""
    preparation = replace(layout.preparation, events=asked.preparation.events or layout.preparation.events)
    options = replace(asked, **layout.reading, assumed_rate=layout.rate, preparation=preparation)
    with located(path):
        if format_of(path) == ".ts":
            return read_ts(path).taken(options)
        if layout.label_column is not None and not _holds_recordings(path):
            return read_unlabelled_rows(read_table(path, options.part), layout).taken(options)
        trials = recorded_trials(recording_files(path), options)
    for note in trials.notes:
        warnings.warn(note, InputWarning, stacklevel=1)
    return trials


def _recordings(path: Path, labelling: Labelling, options: ReadOptions, training: Trials | None) -> Trials:
    roles, pattern, has_events = labelling.roles, labelling.names, bool(options.preparation.events)
    names_label = bool(pattern and pattern.has("label"))
    if labelling.file and (has_events or names_label):
        raise InputError(f"{'--event' if has_events else '--names'} gives the labels, so drop --labels.")
    table = None if has_events or names_label else labelling.file or (label_file_in(path) if path.is_dir() else None)
    if not table and ((not roles.wants_no_groups and roles.group) or (roles.target and not has_events)):
        raise InputError("--group and --target name columns of a label file, and none is used. See --names.")

    files = [file for file in recording_files(path) if not (table and file.resolve() == table.resolve())]
    files, notes = pattern.fitting(files) if pattern else (files, [])
    folders = None if table or has_events or names_label else folder_labels(files, path if path.is_dir() else None)
    if not (table or has_events or names_label or folders):
        remedies = "--event, --names, one sub-folder a class, or a table of them with --labels"
        raise InputError(f"these recordings have no labels. Give {remedies}. {events_hint(files[0], options)}")
    trials = recorded_trials(files, options)
    trials = replace(trials, labels=folders or trials.labels, notes=[*notes, *trials.notes])
    if table:
        trials = _with_label_file(trials, table, roles, training)
    elif has_events and not roles.wants_no_groups and (training.groups if training else len(set(trials.sources)) > 1):
        note = "each file is a group: no split parts its trials. `--group none` would."
        trials = replace(trials, groups=[str(file.resolve()) for file in trials.sources], group_note=note)
    return _with_names(trials, pattern, roles) if pattern else trials


def _with_label_file(trials: Trials, path: Path, roles: ColumnRoles, training: Trials | None) -> Trials:
    with located(path):
        table, target = read_label_file(path, trials.sources, roles)
        trials = replace(trials, labels=list(read_labels(table, target)), files=[*trials.files, path])
        found = find_identifiers(table, [name for name in table.names if name != target]).group
        return with_groups(trials, table, roles, training.group_found_in if training else found)


def _with_names(trials: Trials, pattern: NamePattern, roles: ColumnRoles) -> Trials:
    fields = [pattern.fields(file) or {} for file in trials.sources]
    if pattern.has("label"):
        trials = replace(trials, labels=[own["label"] for own in fields])
    if not pattern.has("group"):
        return trials
    if roles.group:
        raise InputError("--names gives the groups, so drop --group.")
    note = "the file names give the groups: no split parts one."
    return replace(trials, groups=[own["group"].casefold() for own in fields], group_note=note)
