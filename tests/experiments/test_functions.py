import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from snnbench.optimizers.functions import FUNCTIONS
from snnbench.runner.results import Results
from snnbench.summaries.runtimes import runtimes

MINE = """
from pathlib import Path
from helper import CENTER

Path(__file__).with_name("imported").touch()

def cost(x, n, kind):
    print("chatter")
    assert isinstance(n, int) and kind == "plain"
    return (x - CENTER) ** 2 + abs(n - 4)

def gain(x):
    return -abs(x)

def faulty(x):
    return 1 / 0

def wordy(x):
    return "good"
"""
SPACE = "{x: {min: -5, max: 5}, n: {min: 1, max: 9, integer: true}, kind: plain}"


@pytest.fixture
def config(cli):
    Path("own").mkdir()
    Path("own/mine.py").write_text(MINE)
    Path("own/helper.py").write_text("CENTER = 1.5")

    def write(function):
        Path("own/c.yaml").write_text(
            f"functions: [{{{function}}}]\noptimizers: [cmaes, random]\nevaluations: 300\nruns: 2"
        )
        return "run own/c.yaml --out r"

    return write


def test_a_users_function_is_optimised_and_only_a_run_imports_it(cli, config):
    command = config(f"call: mine.py:cost, space: {SPACE}, target: 0.01")
    assert cli(command, "--dry-run").code == 0
    assert not Path("own/imported").exists()
    runs = [run for run in cli(command, "--json").json["runs"] if run["method"] == "cmaes"]
    assert [(round(run["x"], 1), run["n"], run["evaluations_to_target"] <= 300) for run in runs] == [(1.5, 4, True)] * 2
    Path("own/imported").unlink()
    assert "The best cost is" in cli("run r/config.yaml --out r").out
    assert cli("stats r").code == cli("report r").code == 0
    assert not Path("own/imported").exists()
    assert Path("r/ecdf.pdf").exists()


@pytest.mark.parametrize("file", ["mine.py", "helper.py"])
def test_resume_notices_a_changed_function(cli, config, file):
    command = config(f"call: mine.py:cost, space: {SPACE}")
    cli(command)
    Path("own", file).write_text(Path("own", file).read_text() + "\nCENTER = -2")
    assert cli(command).code == 2
    assert round(cli(command, "--force --json").json["runs"][0]["x"]) == -2


def test_a_function_may_be_maximised(cli, config):
    found = cli(config("call: mine.py:gain, name: peak, space: {x: {min: -5, max: 5}}, maximize: true"), "--json").json
    assert found["maximize"]
    assert [(run["problem"], run["score"] > -0.2) for run in found["runs"]] == [("peak", True)] * 4


@pytest.mark.parametrize(
    ("function", "code", "message"),
    [
        ("call: mine.py:faulty, space: {x: {min: 0, max: 1}}", 1, "mine.py, line 16: ZeroDivisionError"),
        ("call: mine.py:wordy, space: {x: {min: 0, max: 1}}", 1, "must return one number, not 'good'"),
        ("call: mine.py:cots, space: {x: {min: 0, max: 1}}", 2, "Did you mean 'cost'"),
        ("call: gone.py:cost, space: {x: {min: 0, max: 1}}", 2, "gone.py"),
        ("call: mine.cost, space: {x: {min: 0, max: 1}}", 2, "such as mine.py:cost"),
        ("call: mine.py:cost", 2, "needs a space"),
        ("call: mine.py:cost, space: {x: [0, 1]}", 2, "a range such as"),
        ("call: mine.py:cost, space: {x: {min: 0}}", 2, "max: this key is required"),
        ("name: sphere, maximize: true", 2, "maximize does not go with sphere"),
    ],
)
def test_a_fault_in_a_function_is_named(cli, config, function, code, message):
    finished = cli(config(function))
    assert (finished.code, message in finished.err) == (code, True), finished.err


def test_known_values_of_the_tuning_functions():
    ones = np.ones((1, 3))
    assert [FUNCTIONS[name].cost(0 * ones)[0] for name in FUNCTIONS] == [0] * len(FUNCTIONS)
    assert FUNCTIONS["ackley"].cost(ones)[0] == pytest.approx(3.6253849)
    assert FUNCTIONS["rosenbrock"].cost(-ones)[0] == 2
    assert FUNCTIONS["ridge"].cost(ones)[0] == 1 + 4 + 9


def test_bbob_can_name_a_winner_and_counts_the_problems_solved(cli):
    ioh = pytest.importorskip("ioh")
    Path("c.yaml").write_text(
        "functions: {name: bbob, dimensions: 2}\noptimizers: [lshade, random]\nevaluations: 600\nruns: 1"
    )
    assert "lshade wins" in cli("run c.yaml --out r").out
    runs = pd.read_csv("r/runs.csv").set_index(["problem", "method"])
    assert len(runs) == 48
    run, problem = runs.loc["bbob-f15-2d", "random"], ioh.get_problem(15, 1, 2)
    assert run["score"] == pytest.approx(problem([run["x1"], run["x2"]]) - problem.optimum.y)
    solved = runtimes(Results.load(Path("r"))).solved["lshade"]
    final = runs["score"].xs("lshade", level="method").to_numpy()
    assert solved[-1] == pytest.approx((final[:, None] <= np.geomspace(1e2, 1e-8, 51)).mean())
    assert (np.diff(solved) >= 0).all()
    assert json.loads(Path("r/summary.json").read_text())
