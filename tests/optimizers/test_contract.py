"""What every optimiser must do."""

import numpy as np
import pytest

import snnbench
from snnbench import Range
from snnbench.optimizers import OPTIMIZERS, loop
from snnbench.space import Space

SPACE = {"x": (-5.0, 5.0), "n": Range(-3, 9, integer=True), "scale": Range(0.01, 100, log=True), "word": "fixed"}


@pytest.fixture(params=[name for name in OPTIMIZERS if name != "grid"])
def name(request):
    if needs := OPTIMIZERS[request.param].needs:
        pytest.importorskip(needs[0])
    return request.param


def bowl(x, n, scale, word):
    return (x - 1) ** 2 + (n - 4) ** 2 + np.log10(scale) ** 2


@pytest.mark.parametrize("budget", [1, 7, 233])
def test_the_budget_is_exact_and_points_keep_their_bounds_and_types(name, budget):
    calls = []

    def objective(**values):
        calls.append(values)
        return -values["x"]  # drives the search into a bound

    result = snnbench.optimize(objective, SPACE, optimizer=name, evaluations=budget)
    assert len(calls) == result.evaluations == budget
    assert all(-5 <= c["x"] <= 5 and -3 <= c["n"] <= 9 and 0.01 <= c["scale"] <= 100 for c in calls)
    assert {(type(c["n"]), c["word"]) for c in calls} == {(int, "fixed")}
    assert result.score == -max(c["x"] for c in calls) == result.trace[-1][1]
    assert all(score == -calls[spent - 1]["x"] for spent, score in result.trace)


def test_a_seed_fixes_the_search(name):
    a, b, c = (snnbench.optimize(bowl, SPACE, optimizer=name, evaluations=120, seed=seed) for seed in (1, 1, 2))
    assert a == b
    assert a != c


def test_both_directions_find_the_optimum(name):
    low = snnbench.optimize(bowl, SPACE, optimizer=name, evaluations=60 if name == "tpe" else 600)
    high = snnbench.optimize(
        lambda **v: -bowl(**v), SPACE, optimizer=name, evaluations=60 if name == "tpe" else 600, maximize=True
    )
    assert low.score == -high.score < 1


def test_nan_is_the_worst_score(name):
    result = snnbench.optimize(lambda x: np.nan if x < 0 else x, {"x": (-5.0, 5.0)}, optimizer=name, evaluations=300)
    assert 0 <= result.score < 0.5


def test_a_constraint_outranks_the_score(name):
    problem = loop.Problem(Space({"x": Range(0, 10)}), lambda p: (p[:, 0], np.maximum(p[:, 0] - 3, 0)), maximize=True)
    result = loop.run(problem, OPTIMIZERS[name], {}, 400, seed=0)
    assert 2.5 < result.score <= 3
    assert max(score for _, score in result.trace) <= 3
