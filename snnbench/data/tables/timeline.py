"""A table's time column, which gives the sampling rate and is no channel."""

import re
import warnings

import numpy as np
import pandas as pd

from snnbench.data.tables.table import Table, fold, words_of
from snnbench.errors import InputError
from snnbench.space import Array

_UNITS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}
_UNITS |= {"us": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9, "min": 60.0, "minutes": 60.0, "h": 3600.0, "hours": 3600.0}
_TIME = re.compile(
    rf"(t|times?|time ?stamps?|date ?time|date|elapsed( time)?|zeit)?[ /(\[]*({'|'.join(_UNITS)})?[)\]]?"
)
_TIME_WORDS = {"t", "ts", "time", "clock", "elapsed", "seconds", "millis", "unix", "utc", "zeit"}
_WHICH_TIME = {"stamp", "start", "end", "system", "host", "local", "device", "sample", "event", "epoch", "in"}
_COUNTER = re.compile(r"(sample|frame)s?( ?(index|number|no|#))?|n")


def names_time(name: str) -> bool:
    """Whether a column's name is that of a point in time, as unix_time is and reaction_time is not."""
    words = set(words_of(name))
    is_plain = words <= _TIME_WORDS | _WHICH_TIME | _UNITS.keys()
    return bool(words & {"timestamp", "datetime", "date"} or (words & _TIME_WORDS and is_plain))


def is_since_1970(times: Array) -> bool:
    """Whether numbers look like Unix times from 2001 to 2049: in seconds, or in a thousandth of the last unit."""
    return len(times) > 0 and any(
        1e9 * unit < times.min() and times.max() < 2.5e9 * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def split_time(table: Table) -> tuple[list[str], float | None]:
    """The columns that are not time or a count of samples, and the rate in Hz if a time column gives it."""
    others, rate = [], None
    for name in table.names:
        if _COUNTER.fullmatch(fold(name)) and table.numeric_share(name) == 1:
            is_clock = bool((np.diff(table.numbers(name)) == 1).all())
        else:
            times, unit = _times(table, name)
            is_clock = times is not None
            if times is not None and not np.isfinite(times).all():
                line = table.frame.index[np.isfinite(times).argmin()]
                raise InputError(
                    f"line {line}: '{table.text(name)[line]}' in '{name}' is not a time. Correct or remove it."
                )
            if times is not None and times[-1] < times[0]:
                raise InputError(
                    f"'{name}' runs backward or starts again. Sort the rows oldest first, one recording a file."
                )
            if times is not None and times[-1] > times[0] and len(np.unique(times)) > len(times) / 100:
                step = _step(times, table, name)
                rate = float(f"{1 / (step * unit):.12g}") if unit else rate
        if not is_clock or len(table.names) == 1:
            others.append(name)
    return others, rate


def _times(table: Table, name: str) -> tuple[Array | None, float | None]:
    """The column's times if it holds any, and their unit in seconds if that is known."""
    if table.numeric_share(name) < 0.5:
        return clock_times(table.text(name)), 1.0
    match = _TIME.fullmatch(fold(name))
    if not match or not (match[1] or len(match[3] or "") > 1):
        return _unix_times(table, name)
    times = table.numbers(name)
    steps = np.diff(times)
    if len(times) < 2 or (match[1] in (None, "t") and not (steps >= 0).all()):
        return None, None  # a channel that happens to be called T
    if match[3]:
        return times, _UNITS[match[3]]
    if 1e9 < times[0] < 4e18:  # counted from 1970, in seconds or a thousandth of the last unit
        return times - times[0], _unix_unit(times[0])
    if 25_569 < times[0] < 73_050 and steps.max() < 1e-3:
        return times, None  # a spreadsheet's days since 1900, or seconds since midnight
    return times, None if (times == np.rint(times)).all() else 1.0  # whole numbers may be ms, s or a count


def _unix_times(table: Table, name: str) -> tuple[Array | None, float | None]:
    """Under any name, they show by their size and by never going back."""
    times = table.numbers_or_nan(name)
    if not (is_since_1970(times) and times[-1] > times[0] and (np.diff(times) >= 0).all()):
        return None, None
    return times - times[0], _unix_unit(times[0])


def _unix_unit(time: float) -> float:
    return 1000.0 ** -int(np.log10(time / 1e9) // 3)


def clock_times(text: pd.Series) -> Array | None:
    """Seconds from the first cell, if the column holds dates or times of day."""
    if not re.search(r"\d:\d\d|\d[-/.]\w+[-/.]\d", text.iloc[0]):
        return None
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas says which format it guessed
        for options in ({"format": "ISO8601"}, {}, {"dayfirst": True}, {"format": "mixed"}):
            stamps = pd.to_datetime(text, errors="coerce", utc=True, **options)
            if stamps.notna().all() and stamps.is_monotonic_increasing:
                break
    return (stamps - stamps.iloc[0]).dt.total_seconds().to_numpy() if stamps.notna().mean() > 0.5 else None


def _step(times: Array, table: Table, name: str) -> float:
    """The time between samples. Timestamps may be rounded, even to more than a step, but may not skip or go back."""
    steps = np.diff(times)
    usual = np.median(steps[steps > 0])
    mean = (times[-1] - times[0]) / len(steps)
    # Rounding to a resolution r makes steps of n r and (n + 1) r. Only for n = 1 does that look like a lost sample,
    # and then both kinds are common.
    long = steps > 1.75 * usual
    if long.mean() > 0.1:
        long = steps > 2.5 * usual
    if (broken := long | ~(steps >= 0)).any():
        row = int(broken.argmax())
        before, after = table.text(name).iloc[row : row + 2]
        raise InputError(
            f"line {table.frame.index[row + 1]}: '{name}' jumps from {before} to {after}, so the samples "
            "are not evenly spaced. Split the recording there, or fill the gap."
        )
    # The roundest rate that the timestamps allow: 64 Hz, not 64.0003.
    slack = max(np.ptp(times - mean * np.arange(len(times))) / (times[-1] - times[0]), 1e-9)
    rates = (float(f"{1 / mean:.{digits}g}") for digits in range(1, 13))
    return 1 / next(rate for rate in rates if abs(rate * mean - 1) <= slack)
