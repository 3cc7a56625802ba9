"""Dotted keys, such as optimizers.de.population, in a config's data."""

from typing import Any

from pydantic_core import to_jsonable_python

from snnbench.config.base import Section
from snnbench.config.yaml_text import key_name
from snnbench.errors import InputError
from snnbench.experiments.functions import FunctionConfig
from snnbench.signal_encoding.sources import SignalSource

Data = dict[str, Any]
Place = tuple[str | int, ...]  # the keys and list positions that lead to a value
_LISTS = ("signals", "functions", "optimizers", "encoders")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def section(key: str, entry: Any) -> Any:
    """A section that may be written as one word, as keys and values."""
    if not isinstance(entry, str):
        return {} if entry is None else entry
    readers = {"signals": SignalSource.from_text, "functions": FunctionConfig.from_text}
    return readers[key](entry) if key in readers else {"path" if key == "pretrained" else "name": entry}


def is_called(entry: Any, name: str) -> bool:
    entry = section("", entry)
    return isinstance(entry, dict) and str(entry.get("label") or entry.get("name")).casefold() == name.casefold()


def assign(model: type[Section], data: Data, key: str, value: Any) -> list[Place]:
    """Set a key, and give the places where it went.

    A list's item is addressed by its name or its number from 0; with neither, every item is.
    """
    first, *rest = key.split(".")
    first = key_name(first)
    if not rest:
        data[first] = value
        return [(first,)]
    field = model.model_fields.get(first)
    if data.get(first) is None and field and not field.is_required():
        data[first] = to_jsonable_python(field.get_default(), exclude_none=True)
    sections: dict[Place, Any]
    if first in _LISTS:
        data[first] = [section(first, item) for item in as_list(data.get(first))]
        items = dict(enumerate(data[first]))
        chosen = {index: item for index, item in items.items() if str(index) == rest[0] or is_called(item, rest[0])}
        if not items or (not chosen and len(rest) > 1) or (chosen and len(rest) == 1):
            raise InputError(
                f"'{key}' names no key of an item of {first}. Write it as {first}.NAME.KEY or {first}.0.KEY."
            )
        sections = {(first, index): item for index, item in (chosen or items).items()}
        rest = rest[1:] if chosen else rest
    else:
        data[first] = section(first, data.get(first))
        sections = {(first,): data[first]}
    *steps, last = map(key_name, rest)
    for node in sections.values():
        for step in steps:
            node = node.setdefault(step, {}) if isinstance(node, dict) else node
        if not isinstance(node, dict):
            raise InputError(f"'{key}' cannot be set inside the value {node}.")
        node[last] = value
    return [(*place, *steps, last) for place in sections]
