"""What a raw recording says about its trials besides measuring them. Filters and cuts would hide it."""

import numpy as np

from snnbench.data.labelled.identifiers import MOSTLY, clock_channels, names_a_case
from snnbench.data.signals.channel import Channel
from snnbench.data.signals.events import EDGE, Event
from snnbench.data.signals.recording import Recording
from snnbench.data.tables.table import fold
from snnbench.space import Array


def marker_channels(recording: Recording, events: list[Event]) -> set[str]:
    """Clocks, and channels that change only where an event starts or ends, as a trigger or a label's number does."""
    edges = np.array([time for event in events for time in (event.onset, event.onset + event.duration)])
    return {channel.name for channel in recording.channels if _is_marker(channel, edges)}


def _is_marker(channel: Channel, edges: Array) -> bool:
    samples = channel.samples()
    changes = channel.start + 1 + np.flatnonzero(np.diff(samples))
    if len(changes) > min(2 * len(edges), len(samples) // 4):
        return bool(clock_channels([samples[:, None]]))
    near = np.rint(edges * (channel.rate or 1))[:, None] + [-1, 0, 1]
    return bool(np.isin(changes, near).sum() >= MOSTLY / 2 * len(changes))  # a pulse ends where no event does


def tags_at(recording: Recording, times: list[float], asked: str | None) -> dict[str, list[str]]:
    """The cells, at these times, of the column that is asked for, and of those named for a person or a session."""
    tags = {}
    for name, read in recording.columns.items():
        if (names_a_case(name) or fold(name) == fold(asked or "")) and (runs := read()):
            places = np.searchsorted([run.onset for run in runs], np.add(times, EDGE), "right") - 1
            tags[name] = [runs[max(place, 0)].name.casefold() for place in places]
    return tags
