"""Signal files. Each format goes through its field's library, and gives the channels that a file holds."""

import glob
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from snnbench.data.archive import read_arrays
from snnbench.data.signals.channel import Channel, channels_of, in_rows
from snnbench.data.tables.table import match_name, read_table
from snnbench.data.tables.timeline import split_time
from snnbench.errors import InputError, InputWarning, listed, require
from snnbench.files import format_of, require_file
from snnbench.space import Array

MOST_CHANNELS = 10_000
_RATE_NAMES = re.compile(r"fs|sr|s_?rate|s_?freq|rate|sampl(e|ing)_?(rate|freq(uency)?)", re.I)
_TIME_NAMES = re.compile(r"t|times?|timestamps?", re.I)
_CHANNEL_NAMES = re.compile(r"(ch(an(nel)?)?_?)?(names|labels)|channels", re.I)
_NOT_RECORDINGS = re.compile(r"[.~].*|(readme|licen[cs]e|sha256sums|.*labels)\b.*", re.I)


@dataclass(frozen=True)
class Hints:
    """What a file may leave open."""

    channels_in: str | None = None  # "rows" or "columns"
    part: str | None = None  # a workbook's sheet, or a variable of a MAT or NPZ file

    def check(self, paths: Iterable[Path]) -> None:
        """Refuse a hint that none of these files, or of the recordings in these folders, can follow."""
        if not (self.part or self.channels_in):
            return
        formats = {format_of(file) for path in paths for file in (path.iterdir() if path.is_dir() else [path])}
        if self.part and not formats & {".xlsx", ".xlsm", ".mat", ".npz"}:
            raise InputError("--part picks a sheet of a workbook, or a variable of a MAT or NPZ file. Drop it.")
        if self.channels_in and not any(READERS.get(kind) in (_table, _npy, _npz, _mat, _wfdb) for kind in formats):
            raise InputError("--channels-in is for recordings that are a table or a matrix. Drop it.")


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


def _table(path: Path, hints: Hints) -> list[Channel]:
    table = read_table(path, hints.part, partial(in_rows, given=hints.channels_in))
    names, rate = split_time(table)
    if table.empty_lines and len(names) == len(table.names):  # a time column would have shown a lost sample
        message = f"{path}: skipped the empty line(s) {listed(table.empty_lines, 3)}. For lost samples, write NaN."
        warnings.warn(message, InputWarning, stacklevel=1)
    # A column of labels or notes is no channel. One that is mostly numbers is, and its stray text is an error.
    return [Channel(name, partial(table.numbers, name), rate) for name in names if table.numeric_share(name) >= 0.5]


def _matrix(array: Array, hints: Hints, rate: float | None = None) -> list[Channel]:
    array = np.atleast_1d(array.squeeze())
    array = array.T if array.ndim == 2 and in_rows(len(array), array.shape[1], hints.channels_in) else array
    if array.ndim == 2 and array.shape[1] > MOST_CHANNELS:
        raise InputError(f"this has {array.shape[1]:,} channels; the limit is {MOST_CHANNELS:,}.")
    return channels_of(array, rate)


def _npy(path: Path, hints: Hints) -> list[Channel]:
    with _parsing("NPY"), path.open("rb") as file:
        if b"'|O'" in file.read(256):
            raise InputError("this NPY file holds Python objects, which are never loaded. Save an array of numbers.")
        return _matrix(np.lib.format.open_memmap(path, mode="r"), hints)


def _variables(variables: dict[str, Any], hints: Hints) -> list[Channel]:
    """The one array of samples among named variables, with a rate and channel names if others give them."""
    arrays = {name: np.asarray(value) for name, value in variables.items()}

    def called(pattern: re.Pattern[str], kinds: str) -> list[Array]:
        return [
            a.ravel() for n, a in arrays.items() if pattern.fullmatch(n.rpartition(".")[2]) and a.dtype.kind in kinds
        ]

    numeric = [name for name, array in arrays.items() if array.dtype.kind in "biufc" and array.size > 1]
    names = [name for name in numeric if not _TIME_NAMES.fullmatch(name.rpartition(".")[2])]
    names = [name for name in names if 20 * arrays[name].size > max(arrays[other].size for other in names)]
    if hints.part is None and len(names) != 1:
        raise InputError(
            f"choose the variable that holds the signal with --part: {listed(numeric) or 'there is none'}."
        )
    rate = next((float(a[0]) for a in called(_RATE_NAMES, "iuf") if a.size == 1 and 0 < a[0] < np.inf), None)
    channels = _matrix(arrays[match_name("variable", hints.part, numeric) if hints.part else names[0]], hints, rate)
    labels = next((a for a in called(_CHANNEL_NAMES, "UO") if len(a) == len(channels)), None)
    if labels is None or not all(isinstance(label, str) for label in labels):
        return channels
    return [replace(channel, name=str(label).strip()) for channel, label in zip(channels, labels, strict=True)]


def _npz(path: Path, hints: Hints) -> list[Channel]:
    arrays = read_arrays(path)
    if {"meta", "polarity"} <= arrays.keys():
        raise InputError("this holds spikes, not a signal. `snnbench decode` rebuilds the signal.")
    return _variables(arrays, hints)


def _mat(path: Path, hints: Hints) -> list[Channel]:
    from scipy.io import loadmat

    if path.with_suffix(".hea").is_file():
        if find_spec("wfdb"):
            return _wfdb(path, hints)
        message = f"{path}: its .hea file has the units, rate and names, but needs the 'wfdb' extra. Using raw values."
        warnings.warn(message, InputWarning, stacklevel=1)

    def flat(entries: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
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
    return _variables(variables, hints)


def _edf(path: Path, hints: Hints) -> list[Channel]:
    import edfio

    is_bdf = format_of(path) == ".bdf"
    with _parsing("BDF" if is_bdf else "EDF"):
        edf: Any = (edfio.read_bdf if is_bdf else edfio.read_edf)(path, header_encoding="latin-1")
        if not edf.is_continuous:
            raise InputError("this recording has gaps between its records. Export each stretch as a file of its own.")

        def read(signal: Any) -> Array:
            with _parsing("EDF"):  # a header with an empty range of values shows only now
                return np.asarray(signal.get_data_slice(0, edf.duration))  # `data` would keep each channel in memory

        signals = [signal for signal in edf.signals if not (is_bdf and signal.label == "Status")]  # BioSemi's triggers
        return [Channel(s.label.strip(), partial(read, s), s.sampling_frequency, s.physical_dimension) for s in signals]


def _audio(path: Path, hints: Hints) -> list[Channel]:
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
    return [Channel(str(index), partial(read, index), float(info.samplerate)) for index in range(info.channels)]


def _wfdb(path: Path, hints: Hints) -> list[Channel]:
    if not path.with_suffix(".hea").is_file():
        return _table(path, hints)  # .dat also names plain text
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
    columns = zip(header.sig_name, header.samps_per_frame, header.units, strict=True)
    return [
        Channel(name or "", partial(read, i), float(header.fs * n), unit) for i, (name, n, unit) in enumerate(columns)
    ]


READERS: dict[str, Callable[[Path, Hints], list[Channel]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".data", ".xlsx"], _table),
    ".npy": _npy,
    ".npz": _npz,
    ".mat": _mat,
    ".edf": _edf,
    ".bdf": _edf,
    ".wav": _audio,
    ".flac": _audio,
    ".hea": _wfdb,
    ".dat": _wfdb,
}


def read_recording(path: Path, hints: Hints | None = None) -> list[Channel]:
    require_file(path)
    reader = READERS.get(format_of(path))
    if reader is None:
        raise InputError(f"'{format_of(path)}' is not a signal format that snnbench reads: {', '.join(READERS)}.")
    if format_of(path) != path.suffix.lower() and reader not in (_table, _wfdb):
        raise InputError("only text is read compressed. Unpack this file first.")
    channels = reader(path, hints or Hints())
    if not channels:
        raise InputError("no column or channel of numbers was found.")
    counts = Counter(channel.name for channel in channels)  # EDF allows blank and repeated labels
    return [c if c.name and counts[c.name] == 1 else replace(c, name=f"{c.name}#{i}") for i, c in enumerate(channels)]


def recording_files(path: Path) -> list[Path]:
    """The recordings that a file, folder, glob or WFDB record name stands for, with trial2 before trial10."""
    if path.is_dir():
        files = [
            file for file in path.iterdir() if format_of(file) in READERS and not _NOT_RECORDINGS.fullmatch(file.name)
        ]
    elif not path.exists() and re.search(r"[*?[]", str(path)):
        files = [Path(file) for file in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        header = path.with_name(f"{path.name}.hea")
        return [header if header.is_file() and not path.exists() else path]
    names = {file for file in files if file.is_file()}
    # A WFDB record is one recording, however many of its files match.
    files = [f for f in names if f.suffix == ".hea" or f.with_suffix(".hea") not in names]
    if not files:
        raise InputError("no recordings were found here.")
    return sorted(
        files, key=lambda f: ([int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", str(f).casefold())], f)
    )


def parts_of(path: Path) -> list[Path]:
    """Every file that a recording's samples depend on."""
    header = path.with_suffix(".hea")
    if path.suffix not in (".hea", ".dat", ".mat") or not header.is_file():
        return [path]
    words = (line.split()[0] for line in header.read_text("latin-1").splitlines() if line.strip())
    return sorted({path, header, *(file for word in words if (file := path.parent / word).is_file())})
