"""An experiment as the runner sees it: named runs, and what must match for results to share a folder."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from snnbench.files import digest
from snnbench.space import Array, Values


class Key(NamedTuple):
    problem: str
    method: str
    run: int


def seed_for(seed: int, *names: object) -> int:
    """A seed that depends on names alone, not on order or on workers. It has 48 bits, so spreadsheets keep it."""
    return int(digest([seed, *names])[:12], 16)


@dataclass(frozen=True)
class Outcome:
    """What one run found."""

    score: float
    evaluations: int
    metrics: dict[str, float] = field(default_factory=dict)
    parameters: Values = field(default_factory=dict)
    trace: list[tuple[int, float]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # JSON, for reports
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    key: Key
    seed: int | None
    seconds: float
    outcome: Outcome


@dataclass(frozen=True)
class Run:
    key: Key
    work: Callable[[Any], Outcome]  # of the seed; it must pickle, with its data, to reach a worker
    group: Hashable = None  # neighbouring runs of one group go to a worker together, to share costly work
    seed: int | Literal["own"] | None = "own"  # from its key; or one that it shares; or none, if nothing is random


@dataclass(frozen=True)
class Plan:
    command: str
    runs: list[Run] = field(default_factory=list)  # none for a command that only sums other results up
    seed: int = 0
    metric: str = "score"  # what `score` measures
    maximize: bool = True
    settings: dict[str, Any] = field(default_factory=dict)  # all that decides results, but for the methods and runs
    methods: dict[str, Any] = field(default_factory=dict)  # each method's own settings
    problems: dict[str, str] = field(default_factory=dict)  # a fingerprint of each problem's data
    inputs: dict[str, Path] = field(default_factory=dict)  # the input files, by name
    paths: list[Path] = field(default_factory=list)  # the files and folders that the config names
    unaffected: dict[str, set[str]] = field(default_factory=dict)  # for a method, the keys that it does not depend on
    featured: list[str] = field(default_factory=list)  # the methods that the experiment is about, not its baselines
    notes: list[str] = field(default_factory=list)  # what a reader of the results must know of the inputs
    config_text: Callable[[Path], str] = str  # the full config, with paths relative to a folder
