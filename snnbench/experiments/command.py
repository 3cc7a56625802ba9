"""What a kind of experiment provides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from snnbench.config.experiment import Experiment
from snnbench.files import Data
from snnbench.runner.plan import Plan
from snnbench.runner.results import Results

C = TypeVar("C", bound=Experiment)


@dataclass(frozen=True)
class Command(Generic[C]):
    name: str
    config: type[C]
    plan: Callable[[C], Plan]
    example: Data  # what a config needs beyond its defaults, for `init`
    telling_keys: frozenset[str] = frozenset()  # that give away a config that does not name its command
    # Writes the command's own files, beyond the tables that every result has, into a folder.
    finish: Callable[[Results, Path], None] = lambda results, folder: None
    # Where the keys depend on the input: the model for a config's data, whose paths start from a folder.
    choose_config: Callable[[Data, Path], type[C]] | None = None
    passes_over: frozenset[str] = frozenset()  # keys of `config` that only the other command that shares it obeys

    def config_for(self, data: Data, folder: Path) -> type[C]:
        return self.choose_config(data, folder) if self.choose_config else self.config
