"""What all configs share, and how one is checked."""

import itertools
import os
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

import pydantic
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from snnbench.config.yaml_text import MOST_BYTES, Lines, dump_yaml, parse_yaml
from snnbench.data.labelled.public import is_dataset
from snnbench.errors import InputError, InputWarning, located, require, unknown
from snnbench.files import as_text, data_folder, require_file
from snnbench.optimizers import OPTIMIZERS
from snnbench.optimizers.base import Optimizer
from snnbench.runner.plan import Plan, Run
from snnbench.space import Range, Space, Value, settle

MOST_RUNS = 1_000_000
T = TypeVar("T")


def _from_config_folder(path: Path, info: pydantic.ValidationInfo) -> Path:
    if path.parts[:1] == ("$SNNBENCH_DATA",):
        return Path(data_folder(), *path.parts[1:])
    return Path((info.context or {}).get("folder", ""), path.expanduser())


def _path_text(path: Path, info: pydantic.SerializationInfo) -> str:
    """Relative to the folder that a config is written to. Without one, the name: where a file lies is no setting."""
    folder = (info.context or {}).get("folder")
    if folder is None or is_dataset(path):
        return path.name
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder), PlainSerializer(_path_text)]
Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]


def one_of(kind: str, *groups: Collection[str]) -> Any:
    """A validator for a name from some lists, in any letter case."""

    def known(name: str) -> str:
        if not any(name.casefold() in names for names in groups):
            raise unknown(kind, name, itertools.chain(*groups))
        return name.casefold()

    return AfterValidator(known)


class Section(pydantic.BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        """What a bare word in place of this section means."""
        raise InputError(f"'{text}' stands where keys and values belong, such as {next(iter(cls.model_fields))}: ...")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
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


class RangeConfig(Section):
    min: float
    max: float
    step: float | None = Field(None, description="matters to the grid only")
    log: bool = Field(False, description="search on a logarithmic scale")


def setting(name: str, value: Any) -> Value | Range:
    """A method's parameter as a config gives it: a value, or a range."""
    if isinstance(value, dict):
        with located(name):
            return Range(**validate(RangeConfig, value).model_dump())
    if not isinstance(value, str | int | float | Range):
        raise InputError(f"{name} takes a value, or a range such as {{min: 1, max: 5}}, not {value}")
    return value


def setting_data(value: Value | Range) -> Any:
    if not isinstance(value, Range):
        return value
    data = {"min": value.min, "max": value.max, "step": value.step, "log": value.log or None}
    return {key: item for key, item in data.items() if item is not None}


class MethodConfig(Section):
    """A method's name, beside its parameters."""

    model_config = ConfigDict(extra="allow")
    name: str

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        return {"name": text}

    @property
    def given(self) -> dict[str, Value | Range]:
        return {name: setting(name, value) for name, value in (self.model_extra or {}).items()}

    def _keep(self, settled: dict[str, Value | Range]) -> Self:
        """Hold the parameters with their types and defaults, as a written config should show them."""
        object.__setattr__(self, "__pydantic_extra__", {name: setting_data(v) for name, v in settled.items()})
        return self


class OptimizerConfig(MethodConfig):
    may_be_tuned: ClassVar[bool] = False
    name: Annotated[str, one_of("optimiser", OPTIMIZERS)]
    label: str | None = Field(None, description="its name in results, to compare one optimiser at two settings")

    @property
    def optimizer(self) -> Optimizer:
        return OPTIMIZERS[self.name]

    @property
    def method(self) -> str:
        return self.label or self.name

    @property
    def settings(self) -> dict[str, Value]:
        return dict(self.model_extra or {})

    @model_validator(mode="after")
    def _settled(self) -> Self:
        if self.optimizer.needs:
            require(*self.optimizer.needs, f"The optimiser {self.name}")
        settled = settle(self.optimizer.parameters, self.given)
        if not self.may_be_tuned and (ranged := Space(settled).ranges):
            raise InputError(
                f"{next(iter(ranged))} takes one value here. Only `optimize` tunes an optimiser's settings."
            )
        return self._keep(settled)


def distinct(kind: str, names: Iterable[str], remedy: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the {kind} '{repeated[0]}' is listed twice. {remedy}")


class Experiment(Section):
    command: str | None = Field(None, description="the command that `snnbench run` gives this config to")
    sweep: dict[str, Any] | None = Field(None, description="keys to vary, each over a list: {timesteps: [2, 4, 8]}")
    seed: int = Field(1, ge=0, description="every run's seed derives from this one")
    jobs: int | None = Field(None, ge=1, le=4096, description="worker processes; by default one a core")
    out: ConfigPath | None = Field(None, description="the result folder; by default a new one under results/")

    def to_plan(
        self, command: str, runs: list[Run], extensible: set[str], metric: str, maximize: bool, **facts: Any
    ) -> Plan:
        """`extensible` names the keys that only add runs, and so may change within one folder."""

        idle = {"command", "sweep", "jobs", "out"}

        def config_text(folder: Path) -> str:
            data = self.model_dump(mode="json", exclude=idle, exclude_none=True, context={"folder": folder})
            return dump_yaml({"command": command, **data})

        settings = self.model_dump(mode="json", exclude=idle | extensible, exclude_none=True)
        for note in facts.get("notes", ()):
            warnings.warn(note, InputWarning, stacklevel=1)
        paths = list(_paths_in([value for key, value in self if key != "out"]))
        return Plan(command, runs, self.seed, metric, maximize, settings, paths=paths, config_text=config_text, **facts)


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Section):
        yield from _paths_in([item for _, item in value])
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item)


M = TypeVar("M", bound=Section)


def read_config(path: Path) -> tuple[dict[str, Any], Lines]:
    with located(path):
        require_file(path)
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"this is past a config's limit of {MOST_BYTES:,} bytes.")
        data, lines = parse_yaml(as_text(path.read_bytes()))
        if not isinstance(data, dict):
            raise InputError("a config holds keys and values. `snnbench init COMMAND` writes an example.")
    return data, lines


def validate(model: type[M], data: Any, source: Path | None = None, lines: Lines | None = None) -> M:
    """The checked config, or one error that names the file, line and key of the first fault."""
    try:
        return model.model_validate(data, context={"folder": source.parent} if source else None)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
    cause, path = error.get("ctx", {}).get("error"), error["loc"]
    if isinstance(cause, InputError):
        message = str(cause)
    elif error["type"] == "missing":
        message = "this key is required."
    else:
        message = f"{error['msg'].replace('Input should', 'this should')}, not {repr(error['input'])[:60]}."
    line = (lines or {}).get((*path, cause.key) if isinstance(cause, _KeyError) else path) if path or cause else None
    place = [str(source or ""), f"line {line}" if line and (path or isinstance(cause, _KeyError)) else ""]
    where = ", ".join(filter(None, [*place, ".".join(map(str, path))]))
    raise InputError(f"{where}: {message}" if where else message)
