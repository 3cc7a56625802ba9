"""A function in a user's Python file. Planning only reads the file; a run imports it."""

import ast
import symtable
import sys
import tokenize
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from snnbench.config.base import ConfigPath, Section
from snnbench.errors import InputError, RunError, located, unknown
from snnbench.files import Data, digest, require_file
from snnbench.space import Array, Space


class Call(Section):
    path: ConfigPath = Field(description="a Python file")
    function: str = Field(description="the function's name in it")

    @classmethod
    def from_text(cls, text: str) -> Data:
        path, _, function = text.rpartition(":")
        if not (path.endswith(".py") and function.isidentifier()):
            raise InputError(f"name a Python file and a function in it, such as mine.py:cost, not '{text}'.")
        return {"path": path, "function": function}


@dataclass(frozen=True)
class UserFunction:
    """It carries its file's text, so that a worker needs no shared disk, and runs what was planned."""

    path: Path
    name: str
    source: str
    neighbours: tuple[tuple[str, str], ...]  # the files beside it that it imports, by relative path, with their text

    @classmethod
    def read(cls, call: Call) -> Self:
        with located(call.path):
            source = _source(call.path)
            names = symtable.symtable(source, call.path.name, "exec").get_identifiers()
            if call.function not in names and "import *" not in source:
                raise unknown("function", call.function, names)
        neighbours: dict[str, str] = {}
        _add_neighbours(source, call.path.parent, neighbours)
        return cls(call.path.absolute(), call.function, source, tuple(sorted(neighbours.items())))

    @property
    def files(self) -> dict[str, Path]:
        return {name: self.path.parent / name for name in [self.path.name, *dict(self.neighbours)]}

    @property
    def fingerprint(self) -> str:
        return digest([self.name, self.source, self.neighbours])[:16]

    def on(self, space: Space) -> Callable[[Array], Array]:
        """As a function of points (candidates, ranges)."""
        with self._running():
            function = _imported(self)

        def values(points: Array) -> Array:
            with self._running():
                found = [function(**own) for own in space.each(points)]
            try:
                return np.array([float(value) for value in found])
            except (TypeError, ValueError):
                raise RunError(f"{self.name} must return one number, not {found[0]!r:.60}.") from None

        return values

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with redirect_stdout(sys.stderr):  # standard output may be JSON
                yield
        except (Exception, SystemExit) as error:
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.path)
            ]
            place = f"{self.path.name}, line {lines[-1]}" if lines else self.path.name
            raise RunError(f"{place}: {type(error).__name__}: {error}") from None


def _source(path: Path) -> str:
    require_file(path)
    try:
        with tokenize.open(path) as file:
            source = file.read()
        ast.parse(source, path.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"this is not valid Python: {error}") from None
    return source


def _add_neighbours(source: str, folder: Path, found: dict[str, str]) -> None:
    for node in ast.walk(ast.parse(source)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        for name in sorted({own.partition(".")[0] for own in names}):
            for file in (folder / f"{name}.py", *sorted((folder / name).rglob("*.py"))):
                if file.is_file() and (relative := file.relative_to(folder).as_posix()) not in found:
                    with located(file):
                        found[relative] = _source(file)
                    _add_neighbours(found[relative], folder, found)


@lru_cache(maxsize=16)
def _imported(function: UserFunction) -> Callable[..., float]:
    """A worker that lives long may hold older versions of the neighbours."""
    neighbours = {name.partition("/")[0].removesuffix(".py") for name, _ in function.neighbours} - {"snnbench"}
    for name in [name for name in sys.modules if name.partition(".")[0] in neighbours]:
        del sys.modules[name]
    sys.path.insert(0, str(function.path.parent))
    module = types.ModuleType(f"snnbench_objective_{function.fingerprint}")
    module.__file__ = str(function.path)
    sys.modules[module.__name__] = module
    exec(compile(function.source, function.path, "exec"), vars(module))
    return getattr(module, function.name)
