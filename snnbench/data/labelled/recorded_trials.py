"""Trials from recordings: each a whole file, or the stretch around an event."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from snnbench.data.labelled.markers import marker_channels, tags_at
from snnbench.data.labelled.trials import TrialLayout, Trials, joined_trials
from snnbench.data.signals.events import Epoch, Event, counted, epoch_of, spelling
from snnbench.data.signals.loading import load_recording, short_names
from snnbench.data.signals.preparation import Preparation
from snnbench.data.signals.recording import ReadOptions, Recording
from snnbench.errors import InputError, listed, located
from snnbench.files import Data
from snnbench.space import Array


class NoTrialsError(InputError):
    """None of the events that are asked for gives a trial."""


@dataclass
class _Cutter:
    """Cuts one recording after another, and keeps track of what it could not cut."""

    preparation: Preparation
    seen: list[str] = field(default_factory=list)  # the name of every event
    labels: dict[str, str] = field(default_factory=dict)  # each asked name, as the first file with it spells it
    lacking: dict[str, list[str]] = field(default_factory=dict)  # the files without each
    outside: list[str] = field(default_factory=list)

    def cut(self, whole: Trials, events: list[Event]) -> tuple[Trials, list[float]]:
        """The trials, and their events' times."""
        (name,), (samples,), offset = whole.names, whole.series, whole.epochs[0].start
        rate = whole.layout.filtered_rate
        epochs, names, times = [], [], []
        for event in self._asked(name, events):
            epoch, place = epoch_of(event, self.preparation.window, rate), f"{name}@{round(event.onset, 4):.10g}"
            if offset <= epoch.start <= offset + len(samples) - epoch.length:
                epochs.append(epoch)
                names.append(place)
                times.append(event.onset)
            else:
                self.outside.append(place)
        series = [samples[epoch.start - offset :][: epoch.length].copy() for epoch in epochs]
        return replace(whole, series=series, names=names, epochs=epochs, sources=whole.sources * len(epochs)), times

    def _asked(self, file: str, events: list[Event]) -> list[Event]:
        known, labels = {event.name for event in events}, {}
        self.seen += [event.name for event in events]
        for asked in self.preparation.events:
            if own := spelling(asked, known):
                labels[own] = self.labels.setdefault(asked, own)
            else:
                self.lacking.setdefault(asked, []).append(file)
        chosen = {replace(event, name=labels[event.name]): None for event in events if event.name in labels}
        return sorted(chosen, key=lambda event: event.onset)

    def notes(self) -> list[str]:
        notes = [f"there is no event '{name}' in {listed(files, 4)}." for name, files in self.lacking.items()]
        if self.lacking.keys() - self.labels.keys():
            notes[-1] += f" {_events_found(self.seen)}"
        if self.outside:
            count, places = len(self.outside), listed(self.outside, 4)
            notes.append(f"left out {count} event(s) whose window passes the recording's start or end: {places}.")
        return notes


def _events_found(names: Sequence[str]) -> str:
    return (
        f"The events are: {counted(names)}."
        if names
        else "There are no annotations, and no column of labels; --target names one."
    )


def events_hint(file: Path, options: ReadOptions) -> str:
    return _events_found([event.name for event in load_recording(file, options).events()])


def recorded_trials(files: Sequence[Path], options: ReadOptions, group: str | None = None) -> Trials:
    """With events, a trial's label is its event's name. `group` is a column to keep among the tags."""
    preparation, names = options.preparation, short_names(files)
    if not files:
        raise InputError("no recordings were found here.")
    if preparation.window and not preparation.events:
        raise InputError(f"--window needs --event. {events_hint(files[0], options)}")
    cutter = _Cutter(preparation)
    parts: list[Trials] = []
    for file in files:
        with located(names[file]):
            recording = load_recording(file, options)
            trials = _whole(recording, names[file], file, options)
            if parts:
                trials = _like_first(trials, parts[0].layout, names[files[0]])
            parts.append(_cut_and_tagged(trials, recording, cutter, options, group))
    trials = joined_trials(parts)
    if not trials.series:
        raise NoTrialsError(" ".join(["no trial is left:", *cutter.notes()]))
    labels = [str(epoch.label) for epoch in trials.epochs] if preparation.events else None
    return replace(trials, labels=labels, notes=cutter.notes())


def _like_first(trials: Trials, first: TrialLayout, first_file: str) -> Trials:
    extra = [name for name in trials.layout.channels if name not in first.channels and not name.isdecimal()]
    left_out = [*trials.left_out, *(f"channel '{name}' (not in {first_file})" for name in extra)]
    return replace(trials, series=trials.like(first), layout=first, left_out=left_out)


def _cut_and_tagged(
    whole: Trials, recording: Recording, cutter: _Cutter, options: ReadOptions, group: str | None
) -> Trials:
    """Channels that are asked for by name are not examined for markers."""
    if not options.preparation.events:
        markers = marker_channels(recording, []) if options.preparation.filters and not options.channels else set()
        return replace(whole, tags=tags_at(recording, [0.0], group), markers=markers)
    events = recording.events()
    trials, times = cutter.cut(whole, events)
    tags = tags_at(recording, times, group)
    markers = set() if options.channels else marker_channels(recording, events)
    return replace(trials, tags=tags, markers=markers | tags.keys())


def _whole(recording: Recording, name: str, file: Path, options: ReadOptions) -> Trials:
    channels = recording.filtered(options.preparation).channels
    if len({channel.rate for channel in channels}) > 1:
        raise InputError("its channels differ in rate. Bring them to one with --resample, or choose with --channel.")
    samples = _side_by_side([channel.samples() for channel in channels])
    reading: Data = {"channels": options.channels, "channels_in": options.channels_in, "fill_gaps": options.fill_gaps}
    reading["table"] = {key: value for key, value in vars(options.table).items() if value}
    stretch = {} if options.preparation.events else {"start": options.start, "stop": options.stop}
    layout = TrialLayout(
        [channel.name for channel in channels],
        recording.channels[0].rate,
        preparation=options.preparation,
        reading={key: value for key, value in (reading | stretch).items() if value},
        units=[channel.unit for channel in channels],
    )
    epoch = Epoch(None, channels[0].start, len(samples))
    return Trials(
        [samples], [name], layout, files=recording.files, epochs=[epoch], sources=[file], left_out=recording.left_out
    )


def _side_by_side(channels: list[Array]) -> Array:
    """Resampling from different rates may leave a sample or two over."""
    shortest = min(map(len, channels))
    if max(map(len, channels)) > shortest * 1.01 + 2:
        raise InputError("its channels differ in length. --start and --stop count each channel's own samples.")
    return np.column_stack([channel[:shortest] for channel in channels])
