"""A recording: its channels and events, and what of it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from snnbench.data.signals.channel import Channel
from snnbench.data.tables.table import match_name


@dataclass(frozen=True)
class Event:
    name: str
    onset: float  # seconds from the recording's first sample


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave open, and the part of it to take."""

    channels_in: str | None = None  # "rows" or "columns"
    part: str | None = None  # a workbook's sheet, or a variable of a MAT or NPZ file
    channels: Sequence[str] | None = None
    rate: float | None = None  # Hz; it wins over the file's
    start: int = 0
    stop: int | None = None
    fill_gaps: bool = False


@dataclass(frozen=True)
class Recording:
    channels: list[Channel]
    events: Callable[[], list[Event]] = list  # read on demand
    files: list[Path] = field(default_factory=list)  # all that it is read from

    def selected(self, options: ReadOptions) -> "Recording":
        by_name = {channel.name: channel for channel in self.channels}
        asked = dict.fromkeys(match_name("channel", name, list(by_name)) for name in options.channels or ())
        chosen = []
        for channel in (by_name[name] for name in asked or by_name):
            channel = replace(channel, rate=options.rate or channel.rate)
            chosen.append((channel.filled() if options.fill_gaps else channel).cut(options.start, options.stop))
        return replace(self, channels=chosen)
