"""Signal files. Each format goes through its field's library, and gives the recording that a file holds."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from snnbench.data.archive import read_arrays
from snnbench.data.signals.channel import Channel, channels_of, in_rows
from snnbench.data.signals.events import Event, runs_of
from snnbench.data.signals.recording import ReadOptions, Recording
from snnbench.data.tables.table import match_name, read_table
from snnbench.data.tables.timeline import split_time
from snnbench.errors import InputError, InputWarning, listed, require
from snnbench.files import format_of
from snnbench.space import Array

MOST_CHANNELS = 10_000
_RATE_NAMES = re.compile(r"fs|sr|s_?rate|s_?freq|rate|sampl(e|ing)_?(rate|freq(uency)?)", re.I)
_TIME_NAMES = re.compile(r"t|times?|timestamps?", re.I)
_LABEL_NAMES = re.compile(r"(class|label|target|event|marker|trigger|annotation|stim(ulus)?)s?", re.I)
_CHANNEL_NAMES = re.compile(r"(ch(an(nel)?)?_?)?(names|labels)|channels", re.I)


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """The libraries meet a broken file with errors of every kind, and some with only a warning."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"this {kind} file is damaged or cut short ({str(error)[:200]}).") from None


def _table(path: Path, options: ReadOptions) -> Recording:
    table = read_table(path, options.part, partial(in_rows, given=options.channels_in))
    names, rate = split_time(table)
    if table.empty_lines and len(names) == len(table.names):  # a time column would have shown a lost sample
        message = f"{path}: skipped the empty line(s) {listed(table.empty_lines, 3)}. For lost samples, write NaN."
        warnings.warn(message, InputWarning, stacklevel=1)
    # A column of labels or notes is no channel. One that is mostly numbers is, and its stray text is an error.
    numeric = [name for name in names if table.numeric_share(name) >= 0.5]
    labels = partial(_label_column, names, numeric, options.preparation.target)
    hidden = labels() if options.preparation.events else None

    def events() -> list[Event]:
        return runs_of(table.text(column).to_numpy(), rate) if (column := labels()) else []

    return Recording([Channel(name, partial(table.numbers, name), rate) for name in numeric if name != hidden], events)


def _label_column(names: list[str], numeric: list[str], target: str | None) -> str | None:
    """The one that is asked for; or that has a usual name; or that holds text."""
    if target:
        return match_name("target column", target, names)
    found = [name for name in names if _LABEL_NAMES.fullmatch(name)] or [name for name in names if name not in numeric]
    if len(found) > 1:
        raise InputError(f"name the column of events with --target: {listed(found)}.")
    return found[0] if found else None


def _matrix(array: Array, options: ReadOptions, rate: float | None = None) -> list[Channel]:
    array = np.atleast_1d(array.squeeze())
    array = array.T if array.ndim == 2 and in_rows(len(array), array.shape[1], options.channels_in) else array
    if array.ndim == 2 and array.shape[1] > MOST_CHANNELS:
        raise InputError(f"this has {array.shape[1]:,} channels; the limit is {MOST_CHANNELS:,}.")
    return channels_of(array, rate)


def _npy(path: Path, options: ReadOptions) -> Recording:
    with _parsing("NPY"), path.open("rb") as file:
        if b"'|O'" in file.read(256):
            raise InputError("this NPY file holds Python objects, which are never loaded. Save an array of numbers.")
        return Recording(_matrix(np.lib.format.open_memmap(path, mode="r"), options))


def _variables(variables: Mapping[str, ArrayLike], options: ReadOptions) -> list[Channel]:
    """The one array of samples among named variables, with a rate and channel names if others give them."""
    arrays = {name: np.asarray(value) for name, value in variables.items()}

    def called(pattern: re.Pattern[str], kinds: str) -> list[Array]:
        return [
            a.ravel() for n, a in arrays.items() if pattern.fullmatch(n.rpartition(".")[2]) and a.dtype.kind in kinds
        ]

    numeric = [name for name, array in arrays.items() if array.dtype.kind in "biufc" and array.size > 1]
    names = [name for name in numeric if not _TIME_NAMES.fullmatch(name.rpartition(".")[2])]
    names = [name for name in names if 20 * arrays[name].size > max(arrays[other].size for other in names)]
    if options.part is None and len(names) != 1:
        raise InputError(
            f"choose the variable that holds the signal with --part: {listed(numeric) or 'there is none'}."
        )
    rate = next((float(a[0]) for a in called(_RATE_NAMES, "iuf") if a.size == 1 and 0 < a[0] < np.inf), None)
    channels = _matrix(
        arrays[match_name("variable", options.part, numeric) if options.part else names[0]], options, rate
    )
    labels = next((a for a in called(_CHANNEL_NAMES, "UO") if len(a) == len(channels)), None)
    if labels is None or not all(isinstance(label, str) for label in labels):
        return channels
    return [replace(channel, name=str(label).strip()) for channel, label in zip(channels, labels, strict=True)]


def _npz(path: Path, options: ReadOptions) -> Recording:
    arrays = read_arrays(path)
    if {"meta", "polarity"} <= arrays.keys():
        raise InputError("this holds spikes, not a signal. `snnbench decode` rebuilds the signal.")
    return Recording(_variables(arrays, options))


def _mat(path: Path, options: ReadOptions) -> Recording:
    from scipy.io import loadmat

    if path.with_suffix(".hea").is_file():
        if find_spec("wfdb"):
            return _wfdb(path, options)
        message = f"{path}: its .hea file has the units, rate and names, but needs the 'wfdb' extra. Using raw values."
        warnings.warn(message, InputWarning, stacklevel=1)

    def flat(entries: dict[str, object], prefix: str) -> Iterator[tuple[str, ArrayLike]]:
        for name, value in entries.items():
            if isinstance(value, dict):
                yield from flat(value, f"{prefix}{name}.")
            elif not name.startswith("__") and isinstance(value, np.ndarray | float | int):
                yield prefix + name, value

    with _parsing("MAT"):
        try:
            variables = dict(flat(loadmat(path, simplify_cells=True), ""))
        except NotImplementedError:
            raise InputError("MAT files of version 7.3 are not read. Save it with MATLAB's option -v7.") from None
    return Recording(_variables(variables, options))


def _edf(path: Path, options: ReadOptions) -> Recording:
    import edfio

    is_bdf = format_of(path) == ".bdf"
    with _parsing("BDF" if is_bdf else "EDF"):
        edf = (
            edfio.read_bdf(path, header_encoding="latin-1")
            if is_bdf
            else edfio.read_edf(path, header_encoding="latin-1")
        )
        if not edf.is_continuous:
            raise InputError("this recording has gaps between its records. Export each stretch as a file of its own.")

        def read(signal: edfio.EdfSignal | edfio.BdfSignal) -> Array:
            with _parsing("EDF"):  # a header with an empty range of values shows only now
                return np.asarray(signal.get_data_slice(0, edf.duration))  # `data` would keep each channel in memory

        signals = [signal for signal in edf.signals if not (is_bdf and signal.label == "Status")]  # BioSemi's triggers
        channels = [
            Channel(s.label.strip(), partial(read, s), s.sampling_frequency, s.physical_dimension) for s in signals
        ]

    def events() -> list[Event]:
        with _parsing("EDF"):
            found = [Event(note.text.strip(), note.onset, note.duration or 0) for note in edf.annotations]
            for status in (signal for signal in edf.signals if is_bdf and signal.label == "Status"):
                found += [run for run in runs_of(status.digital & 0xFFFF, status.sampling_frequency) if run.name != "0"]
            return found

    return Recording(channels, events)


def _audio(path: Path, options: ReadOptions) -> Recording:
    import soundfile

    def read(index: int) -> Array:
        with _parsing("audio"):
            blocks = [block[:, index].copy() for block in soundfile.blocks(path, 2**18, always_2d=True)]
            return np.concatenate(blocks) if blocks else np.empty(0)

    with _parsing("audio"):
        info = soundfile.info(path)
        # libsndfile reads what is there, and only logs that the header promised more. Pipes write a huge size.
        if (cut := re.search(r"^data : (\d+) \(should be", info.extra_info, re.M)) and int(cut[1]) < 0x7FFF0000:
            raise ValueError("its header promises more samples")
    return Recording(
        [Channel(str(index), partial(read, index), float(info.samplerate)) for index in range(info.channels)]
    )


def _wfdb(path: Path, options: ReadOptions) -> Recording:
    if not path.with_suffix(".hea").is_file():
        return _table(path, options)  # .dat also names plain text
    require("wfdb", "wfdb", "A WFDB record")
    import wfdb

    record = str(path.absolute().with_suffix(""))

    def read(index: int) -> Array:
        with _parsing("WFDB"):
            return np.asarray(wfdb.rdrecord(record, channels=[index], smooth_frames=False).e_p_signal[0])

    with _parsing("WFDB"):
        header = wfdb.rdheader(record)
        if isinstance(header, wfdb.MultiRecord):
            raise InputError("this WFDB record has several segments. Give the segments' own .hea files.")

    def events() -> list[Event]:
        if not path.with_suffix(".atr").is_file():
            return []
        with _parsing("WFDB annotation"):
            notes = wfdb.rdann(record, "atr")
        return [
            Event(str(name), int(at) / (notes.fs or header.fs))
            for name, at in zip(notes.symbol, notes.sample, strict=True)
        ]

    columns = zip(header.sig_name, header.samps_per_frame, header.units, strict=True)
    return Recording(
        [
            Channel(name or "", partial(read, i), float(header.fs * n), unit)
            for i, (name, n, unit) in enumerate(columns)
        ],
        events,
    )


@dataclass(frozen=True)
class Format:
    read: Callable[[Path, ReadOptions], Recording]
    may_be_text: bool = False
    may_be_matrix: bool = False  # whose channels could lie along either side


FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".data", ".xlsx"], Format(_table, may_be_text=True, may_be_matrix=True)),
    ".npy": Format(_npy, may_be_matrix=True),
    ".npz": Format(_npz, may_be_matrix=True),
    ".mat": Format(_mat, may_be_matrix=True),
    ".edf": Format(_edf),
    ".bdf": Format(_edf),
    ".wav": Format(_audio),
    ".flac": Format(_audio),
    ".hea": Format(_wfdb),
    ".dat": Format(_wfdb, may_be_text=True, may_be_matrix=True),
}
