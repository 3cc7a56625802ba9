"""How many problems each optimiser has solved after each number of evaluations: the ECDF of runtimes.

A problem is a function with a target, as in COCO (Hansen et al., 2021). Each function has 51 targets.
"""

from dataclasses import dataclass

import numpy as np

from snnbench.experiments.functions import FunctionDetails
from snnbench.runner.plan import Record
from snnbench.runner.results import Results
from snnbench.space import Array

PRECISIONS = np.geomspace(1e2, 1e-8, 51)


@dataclass(frozen=True)
class Runtimes:
    evaluations: Array
    solved: dict[str, Array]  # for each method, the share of its runs' targets that are reached by then
    is_relative: bool  # some function's best value is unknown, so its targets follow the best that any run found


def runtimes(results: Results) -> Runtimes:
    sign = -1 if results.maximize else 1
    spent: dict[str, list[Array]] = {method: [] for method in results.by_method}
    is_relative = False
    for methods in results.groups.values():
        records = [record for runs in methods.values() for record in runs]
        is_own = FunctionDetails.of(records[0]).is_own
        is_relative |= is_own
        targets = _relative_targets(records, sign) if is_own else PRECISIONS
        for record in records:
            counts, scores = np.array([*record.outcome.trace, (np.inf, -sign * np.inf)]).T
            spent[record.key.method].append(counts[np.searchsorted(-sign * scores, -targets)])
    evaluations = np.unique(np.geomspace(1, max(record.outcome.evaluations for record in results.records), 300).round())
    ordered = {method: np.sort(np.concatenate(own)) for method, own in spent.items()}
    solved = {method: np.searchsorted(own, evaluations, side="right") / len(own) for method, own in ordered.items()}
    return Runtimes(evaluations, solved, is_relative)


def _relative_targets(records: list[Record], sign: int) -> Array:
    """From a run's usual first cost down to the best of all, on the same scale of ten decades."""
    best = min(sign * record.outcome.score for record in records)
    firsts = [next(sign * score for _, score in record.outcome.trace if np.isfinite(score)) for record in records]
    return best + (np.median(firsts) - best) * PRECISIONS / PRECISIONS[0]
