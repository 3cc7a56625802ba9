"""The model that every part of a config builds on, and how one is checked."""

import itertools
import os
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import pydantic
from pydantic import AfterValidator, BeforeValidator, ConfigDict, PlainSerializer, model_validator

from snnbench.data.labelled.public import is_dataset
from snnbench.errors import InputError, unknown
from snnbench.files import Data, data_folder

T = TypeVar("T")
Lines = dict[tuple[str | int, ...], int]  # the line of each key and list item in a file


def in_config_folder(path: Path, folder: Path) -> Path:
    """Where a path in a config leads, if the config lies in `folder`."""
    if path.parts[:1] == ("$SNNBENCH_DATA",):
        return Path(data_folder(), *path.parts[1:])
    return folder / path.expanduser()


def _from_config_folder(path: Path, info: pydantic.ValidationInfo) -> Path:
    return in_config_folder(path, (info.context or {}).get("folder", Path()))


def _path_text(path: Path, info: pydantic.SerializationInfo) -> str:
    """Relative to the folder that a config is written to. Without one, the name: where a file lies is no setting."""
    folder = (info.context or {}).get("folder")
    if folder is None or is_dataset(path):
        return path.name
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder), PlainSerializer(_path_text)]
Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]


def one_of(kind: str, *groups: Collection[str]) -> AfterValidator:
    """A validator for a name from some lists, in any letter case."""

    def known(name: str) -> str:
        if not any(name.casefold() in names for names in groups):
            raise unknown(kind, name, itertools.chain(*groups))
        return name.casefold()

    return AfterValidator(known)


class Section(pydantic.BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    def changed(self, *keys: str) -> list[str]:
        """Those of the keys that differ from their defaults."""
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    @classmethod
    def from_text(cls, text: str) -> Data:
        """What a bare word in place of this section means."""
        raise InputError(f"'{text}' stands where keys and values belong, such as {next(iter(cls.model_fields))}: ...")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if isinstance(data, str):
            data = cls.from_text(data)
        if not isinstance(data, dict):
            return data
        if cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    raise _KeyError(key, str(unknown("key", key, cls.model_fields)))
        return {key: value for key, value in data.items() if value is not None}  # a blank value asks for the default


class _KeyError(InputError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def distinct(kind: str, names: Iterable[str], remedy: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the {kind} '{repeated[0]}' is listed twice. {remedy}")


S = TypeVar("S", bound=Section)


def validate(model: type[S], data: object, source: Path | None = None, lines: Lines | None = None) -> S:
    """The checked config, or one error that names the file, line and key of the first fault."""
    try:
        return model.model_validate(data, context={"folder": source.parent} if source else None)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
    cause, keys = error.get("ctx", {}).get("error"), error["loc"]
    if isinstance(cause, InputError):
        message = str(cause)
    elif error["type"] == "missing":
        message = "this key is required."
    else:
        message = f"{error['msg'].replace('Input should', 'this should')}, not {repr(error['input'])[:60]}."
    at_fault = (*keys, cause.key) if isinstance(cause, _KeyError) else keys
    line = lines.get(at_fault) if lines and at_fault else None
    place = ", ".join(filter(None, [str(source or ""), f"line {line}" if line else "", ".".join(map(str, keys))]))
    raise InputError(f"{place}: {message}" if place else message)
