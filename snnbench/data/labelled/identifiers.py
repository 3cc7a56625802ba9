"""Columns that say which row this is, or whose, or when: they can give the labels away, and are never inputs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from snnbench.data.tables.numbers import is_gap
from snnbench.data.tables.table import Table, words_of
from snnbench.data.tables.times import clock_times, holds_dates, is_since_1970, names_time
from snnbench.deferred import pd
from snnbench.errors import listed
from snnbench.space import Array

LEAST_ROWS = 20  # below which values alone show nothing
LEAST_VALUES = 10
LEAST_PEOPLE = 3  # that make groups: one each to train, validate and test
LEAST_THINGS = 5  # of another identifier; with fewer values, it is rather a code than a case
MOSTLY = 0.9

_PERSON = "subject|subj|sub|participant|patient|person|proband|volunteer|speaker|user|individual|customer|mouse|rat"
_THING = "session|recording|record|trial|file|filename|sample|case|row|run|animal"
_NUMBER = "no|nr|num|number|index|idx"
_PERSON_NAME = re.compile(rf"({_PERSON}) ?(id|key|code|name|{_NUMBER})?|[ps]id")
_THING_NAME = re.compile(rf"({_THING}) ?(id|code|name|{_NUMBER})?")
_NUMBERING = re.compile(r"(.* )?(no|nr)|index|idx")
_ROW_NUMBERS = re.compile(r"index|idx|id|row|(?-i:[Nn]o)\.?|nr\.?", re.I)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}


@dataclass(frozen=True)
class Identifiers:
    names: list[str]  # of the identifiers and clocks
    group: str | None  # the identifier that repeats, if one does
    empty: Sequence[str] = ()  # columns without any value

    @property
    def notes(self) -> list[str]:
        notes = [f"left out as identifiers, not measurements: {listed(self.names)}. The key `keep` makes one an input."]
        empty = [f"no row has a value in: {listed(self.empty)}. A workbook must be saved with its formulas' results."]
        return notes * bool(self.names) + empty * bool(self.empty)


def find_identifiers(table: Table, names: list[str], has_clocks: bool = True) -> Identifiers:
    """Among the columns `names`. Of several that repeat, the group is a person's, and then the coarsest."""
    clocks = {name for name in names if has_clocks and _is_clock(table, name)}
    found = [name for name in names if name in clocks or _is_identifier(table, name)]
    cells = {name: _filled(table, name) for name in found if name not in clocks}
    counts = {name: own.nunique() for name, own in cells.items() if own.nunique() < len(own)}
    people = [name for name, count in counts.items() if _names_a_person(name) and count >= LEAST_PEOPLE]
    things = [name for name, count in counts.items() if count >= LEAST_THINGS]
    return Identifiers(found, min(people or things, key=counts.__getitem__, default=None))


@lru_cache(maxsize=4096)
def names_a_case(name: str) -> bool:
    """Whether a column is named for a person, a session or the like."""
    return _names_a_person(name) or bool(_THING_NAME.fullmatch(" ".join(words_of(name))))


def _names_a_person(name: str) -> bool:
    return bool(_PERSON_NAME.fullmatch(" ".join(words_of(name))))


def group_names(table: Table, name: str) -> list[str]:
    """Each row's group; empty where its cell is."""
    return ["" if is_gap(cell) else cell for cell in table.text(name).str.casefold()]


def _filled(table: Table, name: str) -> pd.Series:
    cells = pd.Series(group_names(table, name), dtype=str)
    return cells[cells != ""]


def _known_numbers(table: Table, name: str) -> Array:
    values = table.numbers_or_nan(name)
    return values[np.isfinite(values)]


def _follows_rows(values: Array) -> bool:
    """Whether the values rise from row to row, or fall. They may start again now and then."""
    signs = np.sign(np.diff(values))
    most = max(np.count_nonzero(signs > 0), np.count_nonzero(signs < 0))
    return len(values) >= LEAST_ROWS and bool(most >= max(MOSTLY * np.count_nonzero(signs), LEAST_VALUES - 1))


def _step_evenly(values: Array) -> bool:
    steps = np.diff(values)
    return len(values) >= LEAST_ROWS and bool(
        np.mean(np.abs(steps - np.median(steps)) < 0.1 * abs(np.median(steps))) >= MOSTLY
    )


def _is_clock(table: Table, name: str) -> bool:
    """A date that does not follow the rows, such as a birthday, is none."""
    is_named = names_time(name)
    is_stamp = is_named and "date" not in words_of(name)
    if not table.is_numeric(name):
        cells = _filled(table, name)
        times = clock_times(cells) if len(cells) >= LEAST_ROWS else None
        return times is not None and (is_stamp or _follows_rows(times[np.isfinite(times)]))
    values = _known_numbers(table, name)
    if _follows_rows(values):
        return is_named or is_since_1970(values) or (bool((values % 1).any()) and _step_evenly(values))
    return is_stamp and (is_since_1970(values) or _step_evenly(np.sort(values)))


def numbers_rows(table: Table, name: str) -> bool:
    """Whether a first column is named for the rows' numbers, and tells them all apart."""
    return name == table.names[0] and bool(_ROW_NUMBERS.fullmatch(name)) and table.frame[name].is_unique


def _is_identifier(table: Table, name: str) -> bool:
    if numbers_rows(table, name) and not np.nansum(table.numbers_or_nan(name) % 1):
        return True
    words = words_of(name)
    names_an_id, names_a_thing = bool(_ID_WORDS & set(words)), bool(_THING_NAME.fullmatch(" ".join(words)))
    if not table.is_numeric(name):
        cells = _filled(table, name)
        is_named = names_an_id or _names_a_person(name) or (names_a_thing and cells.nunique() >= LEAST_VALUES)
        return is_named or (_are_codes(cells) and not holds_dates(cells))
    values = _known_numbers(table, name)
    if np.isin(values, [0, 1]).all():  # a yes and a no
        return False
    if _names_a_person(name) or (values % 1).any():
        return _names_a_person(name)
    names_a_number = name != "NO" and bool(_NUMBERING.fullmatch(" ".join(words)))  # NO is a gas
    return names_an_id or names_a_thing or _count_rows(values, names_a_number) or _count_blocks(values)


def _count_rows(values: Array, is_named: bool) -> bool:
    """Whole numbers, nearly all different, that are named as a numbering, follow the rows, or fill their range."""
    distinct = len(np.unique(values))
    if len(values) < LEAST_ROWS or distinct < MOSTLY * len(values):
        return False
    return is_named or _follows_rows(values) or bool(np.ptp(values) < 1.25 * distinct)


def _count_blocks(values: Array) -> bool:
    """As in 1, 1, 1, 2, 2, 3; or from any first number, if the blocks are of one size."""
    if np.ptp(values) < LEAST_VALUES - 1 or not np.isin(np.diff(values), [0, 1]).all():
        return False
    sizes = np.unique(values, return_counts=True)[1]
    return bool(values[0] in (0, 1) or np.mean(sizes == np.median(sizes)) >= MOSTLY)


def _are_codes(cells: pd.Series) -> bool:
    """Text with digits: each value in one block of rows, or as in S01, S02 and too many for categories."""
    codes = pd.Series(cells.unique(), dtype=str)
    if len(codes) < LEAST_VALUES or codes.str.contains(r"\d").mean() < MOSTLY:
        return False
    prefixes = codes.str.extract(r"^(\D+)\d+$", expand=False)
    are_serial = len(codes) >= 2 * LEAST_VALUES and prefixes.notna().all() and prefixes.nunique() == 1
    return bool(are_serial or (len(codes) < len(cells) and (cells != cells.shift()).sum() == len(codes)))


def clock_channels(trials: list[Array]) -> list[int]:
    """The channels that climb in a straight line, at one pace in nearly every trial. Each is (samples, channels)."""
    paces = np.array([(trial[-1] - trial[0]) / (len(trial) - 1) for trial in trials])
    usual = np.median(paces, axis=0)
    is_clock = (usual > 0) & ((np.abs(paces - usual) <= 0.1 * usual).mean(axis=0) >= 0.75)
    for trial in trials if is_clock.any() else ():
        off_line = np.abs(trial - np.linspace(trial[0], trial[-1], len(trial))).max(axis=0)
        is_clock &= (np.diff(trial, axis=0) >= 0).all(axis=0) & (off_line <= 0.1 * (trial[-1] - trial[0]))
    return np.flatnonzero(is_clock).tolist()


def tag_channels(trials: list[Array]) -> list[int]:
    """The channels that are constant within each trial, but not across them, as a subject's number or a label is."""
    is_tag = np.ptp([trial[0] for trial in trials], axis=0) > 0
    for trial in trials:
        if not is_tag.any():
            break
        is_tag &= np.ptp(trial, axis=0) == 0
    return np.flatnonzero(is_tag).tolist()
