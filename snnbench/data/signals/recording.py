"""A recording: its channels and events, and what of it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from snnbench.data.signals.channel import Channel
from snnbench.data.signals.events import EDGE, Event
from snnbench.data.signals.preparation import UNPREPARED, Preparation
from snnbench.data.tables.table import match_name


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave open, the part of it to take, and what to do to it."""

    channels_in: str | None = None  # "rows" or "columns"
    part: str | None = None  # a workbook's sheet, or a variable of a MAT or NPZ file
    channels: Sequence[str] | None = None
    rate: float | None = None  # Hz; it wins over the file's
    assumed_rate: float | None = None  # if the file has none
    start: int = 0
    stop: int | None = None
    fill_gaps: bool = False
    preparation: Preparation = UNPREPARED


@dataclass(frozen=True)
class Recording:
    channels: list[Channel]
    events: Callable[[], list[Event]] = list  # read on demand
    files: list[Path] = field(default_factory=list)  # all that it is read from

    def selected(self, options: ReadOptions) -> "Recording":
        """The channels and the stretch that are asked for, as they are recorded."""
        by_name = {channel.name: channel for channel in self.channels}
        asked = dict.fromkeys(match_name("channel", name, list(by_name)) for name in options.channels or ())
        originals, chosen = [by_name[name] for name in asked or by_name], []
        for channel in originals:
            channel = replace(channel, rate=options.rate or channel.rate or options.assumed_rate)
            chosen.append((channel.filled() if options.fill_gaps else channel).cut(options.start, options.stop))

        def events() -> list[Event]:
            own_rate = originals[0].rate or 1
            stretch = own_rate / (chosen[0].rate or 1)
            return [
                Event(event.name, event.onset * stretch, event.duration * stretch)
                for event in self.events()
                if options.start <= max(event.onset * own_rate + EDGE, 0) < (options.stop or float("inf"))
            ]

        return replace(self, channels=chosen, events=events)

    def inputs(self, preparation: Preparation) -> list[Channel]:
        """Its whole channels as an encoder gets them."""
        return [band for channel in self.filtered(preparation).channels for band in channel.bands()]

    def filtered(self, preparation: Preparation) -> "Recording":
        return replace(self, channels=[channel.filtered(preparation) for channel in self.channels])
