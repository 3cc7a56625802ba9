"""The errors that users see."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The input cannot be used. The message names the place, the cause and the remedy."""


class RunError(RuntimeError):
    """The input was valid, but a run gave no result."""


class InputWarning(UserWarning):
    """The input was used, but not in full."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file, channel or key in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def parsing(kind: str, harmless: str | None = None) -> Iterator[None]:
    """Libraries meet a broken file with errors of every kind, and some with only a warning."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            if harmless:
                warnings.filterwarnings("ignore", harmless)
            yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"this {kind} file is damaged or cut short ({str(error)[:200]}).") from None


def say_read(place: object, what: str, left_out: Iterable[str] = ()) -> None:
    """Log one line on what was understood of an input. The command line prints it."""
    others = listed(dict.fromkeys(left_out), 8)
    logging.getLogger("snnbench").info("Read %s: %s.%s", place, what, f" Left out: {others}." if others else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int = 12) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a mistyped name, with the nearest known one."""
    folded = {option.casefold(): option for option in known}
    close = get_close_matches(name.casefold(), folded, n=1)
    hint = f"Did you mean '{folded[close[0]]}'?" if close else f"Choose from: {listed(folded.values(), 24)}."
    return InputError(f"unknown {kind} '{name}'. {hint}")


def lookup(kind: str, name: str, table: Mapping[str, T]) -> T:
    """The entry of a registry, in any letter case."""
    if name.casefold() not in table:
        raise unknown(kind, name, table)
    return table[name.casefold()]


def require(module: str, extra: str, purpose: str) -> None:
    """Check that an optional library is installed, without the time that importing it takes."""
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs the '{extra}' extra. Install snnbench with it, as in: pip install '.[{extra}]'"
        )
