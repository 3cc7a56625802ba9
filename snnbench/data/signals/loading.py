"""The one way from a path to recordings."""

import glob
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from snnbench.data.signals.channel import Channel
from snnbench.data.signals.formats import FORMATS
from snnbench.data.signals.recording import ReadOptions, Recording
from snnbench.errors import InputError
from snnbench.files import format_of, require_file

_NOT_RECORDINGS = re.compile(r"[.~].*|(readme|licen[cs]e|sha256sums|.*labels)\b.*", re.I)


def load_recording(path: Path, options: ReadOptions | None = None) -> Recording:
    options = options or ReadOptions()
    require_file(path)
    kind = FORMATS.get(format_of(path))
    if kind is None:
        raise InputError(f"'{format_of(path)}' is not a signal format that snnbench reads: {', '.join(FORMATS)}.")
    if format_of(path) != path.suffix.lower() and not kind.may_be_text:
        raise InputError("only text is read compressed. Unpack this file first.")
    recording = kind.read(path, options)
    if not recording.channels:
        raise InputError("no column or channel of numbers was found.")
    return replace(recording, channels=_named_apart(recording.channels), files=_parts_of(path)).selected(options)


def _named_apart(channels: list[Channel]) -> list[Channel]:
    """EDF allows blank and repeated labels."""
    counts = Counter(channel.name for channel in channels)
    return [c if c.name and counts[c.name] == 1 else replace(c, name=f"{c.name}#{i}") for i, c in enumerate(channels)]


def check_options(options: ReadOptions, paths: Iterable[Path]) -> None:
    """Refuse an option that none of these files, or of the files in these folders, can follow."""
    if not (options.part or options.channels_in):
        return
    suffixes = {format_of(file) for path in paths for file in (recording_files(path) if path.is_dir() else [path])}
    if options.part and not suffixes & {".xlsx", ".xlsm", ".mat", ".npz"}:
        raise InputError("--part picks a sheet of a workbook, or a variable of a MAT or NPZ file. Drop it.")
    if options.channels_in and not any(FORMATS[suffix].may_be_matrix for suffix in suffixes & FORMATS.keys()):
        raise InputError("--channels-in is for recordings that are a table or a matrix. Drop it.")


def is_glob(path: Path) -> bool:
    return not path.exists() and bool(re.search(r"[*?[]", str(path)))


def _recordings_in(folder: Path) -> list[Path]:
    """Its own; or, if it has none, those of its sub-folders."""

    def among(files: Iterable[Path]) -> list[Path]:
        return [file for file in files if format_of(file) in FORMATS and not _NOT_RECORDINGS.fullmatch(file.name)]

    def is_hidden(file: Path) -> bool:
        return any(part.startswith((".", "__")) for part in file.relative_to(folder).parts)

    return among(folder.iterdir()) or among(file for file in folder.rglob("*") if not is_hidden(file))


def short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file's name, with as many of its folders as it takes to tell the files apart."""
    resolved = lru_cache(Path.resolve)
    parts = {path: resolved(path.parent).parts + path.parts[-1:] for path in paths}
    depth = 1
    while len({ends[-depth:] for ends in parts.values()}) < len(set(parts.values())):
        depth += 1
    return {path: "/".join(ends[-depth:]) for path, ends in parts.items()}


def recording_files(path: Path) -> list[Path]:
    """The recordings that a file, folder, glob or WFDB record name stands for, with trial2 before trial10."""
    if path.is_dir():
        found = _recordings_in(path)
    elif is_glob(path):
        found = [Path(file) for file in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        header = path.with_name(f"{path.name}.hea")
        return [header if header.is_file() and not path.exists() else path]
    files = {file for file in found if file.is_file()}
    # A WFDB record is one recording, however many of its files match.
    recordings = [file for file in files if file.suffix == ".hea" or file.with_suffix(".hea") not in files]
    if not recordings:
        raise InputError("no recordings were found here.")
    return sorted(recordings, key=_natural_order)


def _natural_order(file: Path) -> tuple[list[int | str], Path]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(file).casefold())], file


def _parts_of(path: Path) -> list[Path]:
    """Every file that a recording's samples depend on."""
    header = path.with_suffix(".hea")
    if path.suffix not in (".hea", ".dat", ".mat") or not header.is_file():
        return [path]
    words = (line.split()[0] for line in header.read_text("latin-1").splitlines() if line.strip())
    others = [header.with_suffix(".atr"), *(path.parent / word for word in words)]
    return sorted({path, header, *(file for file in others if file.is_file())})
