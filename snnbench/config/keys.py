"""Dotted keys, such as optimizers.de.population, in a config's data."""

from pydantic_core import to_jsonable_python

from snnbench.config.base import Section
from snnbench.config.roles import is_list, section_model
from snnbench.config.yaml_text import key_name
from snnbench.errors import InputError
from snnbench.files import Data

Place = tuple[str | int, ...]  # the keys and list positions that lead to a value


def as_list(value: object) -> list[object]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def is_called(entry: object, name: str) -> bool:
    """Whether a method, given as a word or as a section, goes by this name."""
    own = entry.get("label") or entry.get("name") if isinstance(entry, dict) else entry
    return own is not None and str(own).casefold() == name.casefold()


def assign(model: type[Section], data: Data, key: str, value: object) -> list[Place]:
    """Set a key, and give the places where it went.

    A list's item is addressed by its name or its number from 0; with neither, every item is.
    """
    return _assign(model, data, key.split("."), value, key)


def _assign(model: type[Section] | None, data: object, steps: list[str], value: object, key: str) -> list[Place]:
    if not isinstance(data, dict):
        raise InputError(f"'{key}' cannot be set inside the value {data}.")
    name, rest = key_name(steps[0]), steps[1:]
    if not rest:
        data[name] = value
        return [(name,)]
    field = model.model_fields.get(name) if model else None
    inner = section_model(field) if field else None
    if data.get(name) is None and field and not field.is_required():
        data[name] = to_jsonable_python(field.get_default(), exclude_none=True)
    if not (field and inner and is_list(field)):
        data[name] = _in_full(inner, data.get(name))
        return [(name, *place) for place in _assign(inner, data[name], rest, value, key)]

    data[name] = items = [_in_full(inner, item) for item in as_list(data.get(name))]
    chosen = [index for index, item in enumerate(items) if str(index) == rest[0] or is_called(item, rest[0])]
    if not items or bool(chosen) == (len(rest) == 1):
        raise InputError(f"'{key}' names no key of an item of {name}. Write it as {name}.NAME.KEY or {name}.0.KEY.")
    rest = rest[1:] if chosen else rest
    return [
        (name, index, *place)
        for index in chosen or range(len(items))
        for place in _assign(inner, items[index], rest, value, key)
    ]


def _in_full(model: type[Section] | None, entry: object) -> object:
    """A section that is blank, or written as one word, as keys and values."""
    if entry is None:
        return {}
    return model.from_text(entry) if model and isinstance(entry, str) else entry
