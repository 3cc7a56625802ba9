"""Signal files. Each reader returns the channels that a file holds."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from snnbench.data.signals import Channel, from_array
from snnbench.errors import InputError
from snnbench.files import require_file


def _table(path: Path) -> list[Channel]:
    from snnbench.data.tables import read_table
    from snnbench.data.timeline import split_time

    table = read_table(path)
    names, rate = split_time(table)
    # A column of labels or notes is no channel. One that is mostly numbers is, and its stray text is an error.
    numeric = [name for name in names if table.numeric_share(name) >= 0.5]
    return [Channel(name, partial(table.numbers, name), rate) for name in numeric]


def _npy(path: Path) -> list[Channel]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"this is not a whole NPY file of numbers ({error}).") from None
    # Recordings have more samples than channels.
    return from_array(array.T if array.ndim == 2 and array.shape[0] < array.shape[1] else array)


def _edf(path: Path) -> list[Channel]:
    import edfio

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)  # edfio reads a truncated file with only a warning
            edf = edfio.read_edf(path, header_encoding="latin-1")
            continuous = edf.is_continuous
    except (ValueError, IndexError, ArithmeticError, UnboundLocalError, UserWarning) as error:
        raise InputError(f"this EDF file is damaged or cut short ({error}).") from None
    if not continuous:
        raise InputError("this EDF+D file has gaps between its records. Export each stretch as a file of its own.")
    return [
        Channel(
            signal.label.strip(), partial(getattr, signal, "data"), signal.sampling_frequency, signal.physical_dimension
        )
        for signal in edf.signals
    ]


READERS: dict[str, Callable[[Path], list[Channel]]] = {
    ".csv": _table,
    ".tsv": _table,
    ".txt": _table,
    ".npy": _npy,
    ".edf": _edf,
}


def read_recording(path: Path) -> list[Channel]:
    require_file(path)
    if path.suffix.lower() not in READERS:
        raise InputError(f"'{path.suffix}' is not a signal format that snnbench reads: {', '.join(READERS)}.")
    channels = READERS[path.suffix.lower()](path)
    if not channels:
        raise InputError("no column or channel of numbers was found.")
    counts = Counter(channel.name for channel in channels)  # EDF allows blank and repeated labels
    return [c if c.name and counts[c.name] == 1 else replace(c, name=f"{c.name}#{i}") for i, c in enumerate(channels)]
