"""What a key is for. Each says so once, in its field's annotation, for sweeps, flags and result folders to read."""

from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import get_args, get_origin

from pydantic.fields import FieldInfo

from snnbench.config.base import Section


class Role(Enum):
    COMMAND = auto()  # steers the command, and changes no result
    DATA = auto()  # chooses the data, so its values make other problems
    METHODS = auto()  # lists methods; more of them extend a result folder
    MORE_RUNS = auto()  # only adds runs, so it may change within a result folder
    NO_SWEEP = auto()


def keys_with(model: type[Section], *roles: Role) -> set[str]:
    return {key for key, field in model.model_fields.items() if any(role in field.metadata for role in roles)}


def _types_in(annotation: object) -> Iterator[object]:
    yield get_origin(annotation) or annotation
    for inner in get_args(annotation):
        yield from _types_in(inner)


def section_model(field: FieldInfo) -> type[Section] | None:
    """The model of the section, or of the list of sections, that a key holds."""
    return next(
        (kind for kind in _types_in(field.annotation) if isinstance(kind, type) and issubclass(kind, Section)), None
    )


def is_list(field: FieldInfo) -> bool:
    return list in _types_in(field.annotation)


def field_at(model: type[Section], key: str) -> FieldInfo | None:
    """The field that a dotted key ends in. A step that is no key of its section picks an item of a list."""
    field = None
    inner: type[Section] | None = model
    for step in key.split("."):
        if inner and step in inner.model_fields:
            field = inner.model_fields[step]
            inner = section_model(field)
        elif not (field and is_list(field)):
            return None
    return field


def holds_path(model: type[Section], key: str) -> bool:
    """Whether text under this dotted key may name a file: as a path, or as a section in one word."""
    field = field_at(model, key)
    if field is None:
        return False
    inner = section_model(field)
    return Path in _types_in(field.annotation) or (inner is not None and "path" in inner.model_fields)
