"""A labelled set of trials."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from snnbench.data.labelled import overlaps
from snnbench.data.labelled.copies import first_copies, joined_groups
from snnbench.data.labelled.dataset import Dataset, Groups, number_classes
from snnbench.data.labelled.trials import TrialLayout, Trials
from snnbench.data.signals.loading import short_names
from snnbench.errors import InputError, listed
from snnbench.space import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesSet(Dataset[list[Array]]):
    series: list[Array]  # as an encoder gets them
    layout: TrialLayout
    spans: Array | None = None  # of epochs; see `overlaps`

    def at(self, rows: Array) -> list[Array]:
        return [self.series[row] for row in rows]

    def apart_from(self, rows: Array, held: Array) -> Array:
        return rows if self.spans is None else rows[~overlaps.touching(self.spans[rows], self.spans[held])]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(np.concatenate(self.series).tobytes() + self.y.tobytes()).hexdigest()[:16]


def series_set(name: str, train: Trials, test: Trials | None = None) -> SeriesSet:
    channels, train = train.layout.channels, train.measurements()
    parts, layout = [train, test] if test else [train], train.layout
    if any(part.labels is None for part in parts):
        raise InputError("these trials have no labels.")
    notes = [note for part in parts for note in part.notes]
    if left_out := [*layout.left_out, *(f"channel {own}" for own in channels if own not in layout.channels)]:
        notes.append(f"left out as identifiers or clocks: {listed(left_out)}.")
    has_epochs = bool(layout.preparation.events) and all(part.epochs for part in parts)
    y, classes = number_classes([label for part in parts for label in part.labels or ()], train.letters_differ)
    dataset = SeriesSet(
        name=name,
        y=y,
        classes=classes,
        test_rows=len(test.series) if test else 0,
        notes=tuple(notes),
        files={f"{i}/{short}": file for i, part in enumerate(parts) for file, short in short_names(part.files).items()},
        row_names=[name for part in parts for name in part.names] if train.sources else None,
        series=[trial for part in parts for trial in layout.inputs(part.like(layout))],
        layout=layout,
        spans=overlaps.spans_of(parts) if has_epochs else None,
    )
    try:
        dataset.check_classes("the labels")
    except InputError as error:
        raise InputError(" ".join([*train.notes, str(error)])) from None
    return _grouped(dataset, parts)


def _grouped(dataset: SeriesSet, parts: list[Trials]) -> SeriesSet:
    names = np.array([group for part in parts for group in part.groups or [""] * len(part.series)])
    groups = Groups(names, parts[0].group_found_in, parts[0].group_note) if parts[0].groups else None
    firsts = first_copies(trial.tobytes() for trial in dataset.series)
    dataset = dataset.grouped(groups, firsts, copies_expected=False, places=parts[-1].names)
    if groups or dataset.spans is None or (blocks := overlaps.blocks(dataset.spans)).max() == len(blocks) - 1:
        return dataset
    note = "some trials overlap. They stay on one side of each split, or else are left out of its training."
    return replace(dataset, groups=joined_groups(blocks.astype(str), firsts), notes=(*dataset.notes, note))
