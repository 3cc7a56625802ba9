"""A paper's table or figure, the experiments that it needs, and the rules that give verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from snnbench.config.yaml_text import read_config
from snnbench.experiments.commands import command_of, plan_of
from snnbench.runner.plan import Plan
from snnbench.runner.results import Results

REPRODUCED, BETTER, NOT_REPRODUCED, NOT_COMPARABLE = "reproduced", "better", "not reproduced", "not comparable"
VERDICT_RULE = (
    "A figure is better or not reproduced if the 95 % t-interval of our mean lies wholly on the good or the bad side "
    "of the paper's. It is reproduced if the interval holds the paper's, rests on ten runs or more, and reaches less "
    "than half that figure either way. A finding is reproduced if ours is the same. All else is not comparable: too "
    "uncertain, or measured on other data or by an unstated definition."
)
_PACKAGE = Path(__file__).parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"  # wheel or checkout


@dataclass(frozen=True)
class Study:
    """A shipped config, on one data set if it sweeps several. `quick` holds the keys that shrink it."""

    config: str
    quick: Mapping[str, object] = field(default_factory=dict, compare=False)
    dataset: str | None = None

    @property
    def name(self) -> str:
        return f"{self.config}-{self.dataset}" if self.dataset else self.config

    def plan(self, quick: bool, seed: int | None) -> Plan:
        file = CONFIGS / f"{self.config}.yaml"
        data = read_config(file)[0] | (dict(self.quick) if quick else {}) | ({} if seed is None else {"seed": seed})
        if self.dataset:
            data |= {"sweep": None, "data": self.dataset}
        return plan_of(command_of(data), data, file)[0]


Studies = dict[str, Results]  # those that could run, by name


@dataclass(frozen=True)
class Claim:
    what: str
    paper: float | str
    ours: float | str
    verdict: str
    why: str


@dataclass(frozen=True)
class Sheet:
    """One of a paper's tables, laid out as it is there, with our figures under or beside its own."""

    header: list[str]
    rows: list[list[str | float | None]]
    note: str


@dataclass(frozen=True)
class Item:
    name: str
    title: str
    studies: tuple[Study, ...]
    claims: Callable[[Studies], list[Claim]] = lambda studies: []
    sheet: Callable[[Studies], Sheet] | None = None


def figure(
    what: str, paper: float, ours: Sequence[float], maximize: bool, paper_error: float = 0, note: str = ""
) -> Claim:
    """`paper_error` is the standard error of the paper's mean, where it gives one. It widens the interval."""
    from scipy.stats import t

    mean, error = float(np.mean(ours)), np.hypot(np.std(ours, ddof=1) / np.sqrt(len(ours)), paper_error)
    reach = t.ppf(0.975, len(ours) - 1) * error
    why = f"interval {mean - reach:.4g} to {mean + reach:.4g}{note and f'; {note}'}"
    if abs(mean - paper) > reach:
        return Claim(what, paper, mean, BETTER if (mean > paper) == maximize else NOT_REPRODUCED, why)
    if len(ours) < 10 or reach >= abs(paper) / 2:
        return Claim(what, paper, mean, NOT_COMPARABLE, f"too uncertain: {why}")
    return Claim(what, paper, mean, REPRODUCED, why)


def finding(what: str, paper: str, ours: str, why: str) -> Claim:
    return Claim(what, paper, ours, REPRODUCED if paper == ours else NOT_REPRODUCED, why)


def column(results: Results, method: str, metric: str = "score", problem: str | None = None) -> list[float]:
    return [row[metric] for row in results.rows if row["method"] == method and problem in (None, row["problem"])]
