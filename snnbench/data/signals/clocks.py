"""A table's clocks and counters, which are no channels, and the sampling rate that a clock shows."""

import re
from dataclasses import dataclass

import numpy as np

from snnbench.data.tables.table import Table, fold, words_of
from snnbench.data.tables.times import SECONDS, clock_times, is_since_1970, names_time
from snnbench.errors import InputError
from snnbench.space import Array

LEAST_ROWS = 20  # below which values alone show nothing
GAP = 1.75  # usual steps
_COUNTER = re.compile(r"((sample|frame|packet)s?( ?(index|number|no|#))?)|n|counter|index|idx|id|row|nr?o?")


@dataclass(frozen=True)
class Clock:
    name: str
    times: Array
    unit: float | None  # in seconds, if it is known
    is_guess: bool = False  # the unit


def is_counter(table: Table, name: str) -> bool:
    """Whole numbers that go up by one, and perhaps start again; or under a counter's name, that only rise."""
    steps = np.diff(table.numbers_or_nan(name)[:10_000])
    steps = steps[np.isfinite(steps)]
    if _COUNTER.fullmatch(fold(name)) and name != "NO" and len(steps) and (steps > 0).all() and not (steps % 1).any():
        return True
    return len(steps) >= LEAST_ROWS and bool((steps == 1).mean() >= 0.85)


def clock_in(table: Table, name: str, is_asked: bool) -> Clock | None:
    """By its cells, its unit or its name."""
    words, stated = words_of(name), table.units.get(name, "").casefold()
    if not table.is_numeric(name):
        text = table.text(name)
        is_vague = re.fullmatch(r"\d+:\d\d", text.iloc[0]) and "ss" not in stated + name  # hours, or minutes
        return None if (times := clock_times(text)) is None else Clock(name, times, None if is_vague else 1.0)
    times = table.numbers_or_nan(name)
    is_named = is_asked or (names_time(name) and words != ["t"])
    is_hinted = stated in SECONDS or words == ["t"] or (len(name) > 1 and name.casefold() in SECONDS)
    is_unix = is_since_1970(times[[0, -1]])
    if not (is_named or ((is_hinted or is_unix) and times[-1] > times[0] and not (np.diff(times) < 0).any())):
        return None
    if name == "T" and times[0] > 0 and not (is_named or stated or is_unix):  # perhaps a temperature
        return None
    unit = next((SECONDS[word] for word in [stated, *words] if word in SECONDS), None)
    if is_unix:
        return Clock(name, times - times[0], unit or 1000.0 ** -int(np.log10(times[0] / 1e9) // 3))
    return Clock(name, times, unit) if unit else _without_unit(name, times)


def unnamed_clock(table: Table, name: str) -> Clock | None:
    """A column that only rises evenly is the clock if it starts from 0 or before. Else the user must say."""
    times = table.numbers_or_nan(name)
    steps = np.diff(times[:10_000])
    if len(steps) < LEAST_ROWS or not (steps > 0).all() or np.mean(np.abs(steps / np.median(steps) - 1) < 0.51) < 0.75:
        return None
    if np.abs(np.diff(np.median(steps[: len(steps) // 4 * 4].reshape(4, -1), axis=1))).max() > 0.05 * np.median(steps):
        return None  # a curve
    if times[0] > 1.5 * steps[0] and not name.isdecimal():
        raise InputError(
            f"column '{name}' rises evenly, so it may be the time. If so, pass --time '{name}'; if not, --time none."
        )
    return _without_unit(name, times)


def _without_unit(name: str, times: Array) -> Clock:
    """Decimals are seconds. Whole numbers may be anything, and so may a spreadsheet's days since 1900."""
    are_days = 25_569 < times[0] < 73_050 and np.nanmax(np.diff(times), initial=0) < 1e-3
    return Clock(name, times, None if are_days or not np.nansum(times % 1) else 1.0, is_guess=True)


def first_break(times: Array) -> int | None:
    """The first step that is a gap or goes back, or else where the pace changes. Times may be rounded."""
    steps = np.diff(times)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    if (broken := (steps > GAP * usual) | (steps < 0)).any():
        return int(broken.argmax())
    drift = np.abs(times - np.linspace(times[0], times[-1], len(times)))
    return int(drift.argmax()) if drift.max() > max(2 * usual, 0.01 * (times[-1] - times[0])) else None


def even_step(times: Array) -> float:
    """That of the roundest rate that the times allow: 64 Hz, not 64.0003."""
    mean = (times[-1] - times[0]) / (len(times) - 1)
    slack = max(np.ptp(times - mean * np.arange(len(times))) / (times[-1] - times[0]), 1e-9)
    rates = (float(f"{1 / mean:.{digits}g}") for digits in range(1, 13))
    return 1 / next(rate for rate in rates if abs(rate * mean - 1) <= slack)


def usual_step(times: Array) -> float:
    """Between the gaps. If the pace changes, it is the faster one."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return 1 / float(f"{1 / steps[steps < GAP * np.quantile(steps, 0.25)].mean():.4g}")
