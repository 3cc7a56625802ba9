import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from snnbench.runner.attempt import Failure, RunOptions
from snnbench.runner.batch import shard_of
from snnbench.runner.plan import Key, Run
from snnbench.runner.workers import local_pool, perform
from tests.conftest import ROOT
from tests.processes import run_files, scores

SMALL = "optimize sphere --evaluations 60 --runs 3 --out r"


def test_a_run_that_always_kills_its_worker_fails_alone():
    from snnbench.runner.plan import Outcome

    runs = [Run(Key("p", "m", i), (lambda seed: os._exit(9)) if i == 2 else partial(Outcome, 1.0)) for i in range(6)]
    ends = list(perform(runs, RunOptions(0), local_pool(2, runs)))
    assert sorted(end.key.run for end in ends) == list(range(6))
    assert [end.key.run for end in ends if isinstance(end, Failure)] == [2]


def test_a_failing_run_is_reported_not_stored_and_tried_again(cli, monkeypatch):
    from snnbench.experiments import optimize

    search = optimize.search
    with monkeypatch.context() as patch:
        patch.setattr(optimize, "search", lambda p, o, *rest: 1 / 0 if o.name == "ga" else search(p, o, *rest))
        failed = cli(SMALL)
    assert failed.code == 1
    assert "sphere, ga, run 1: ZeroDivisionError" in failed.err
    assert set(scores("r")["method"]) == {"de", "pso"}
    assert "6 of 9 runs are done" in cli(SMALL).err
    assert len(scores("r")) == 9


def test_a_damaged_run_file_is_redone(cli):
    cli(SMALL)
    before, (cut, flipped, swapped, whole, *_) = scores("r"), sorted(Path("r/runs").iterdir())
    cut.write_bytes(cut.read_bytes()[:50])
    flipped.write_bytes(flipped.read_bytes().replace(b'"evaluations": 60', b'"evaluations": 61'))
    shutil.copy(whole, swapped)
    assert cli(SMALL, "--dry-run --json").json["done"] == 6
    cli(SMALL)
    assert scores("r").equals(before)


def test_a_changed_input_is_noticed(cli):
    Path("x.csv").write_text("1\n5\n2\n7\n")
    cli("encode x.csv --encoder sf --out r")
    Path("x.csv").write_text("1\n5\n2\n8\n")
    assert "the input x.csv has changed" in cli("encode x.csv --encoder sf --out r").err


def test_asking_for_less_loses_nothing(cli):
    cli(SMALL)
    before = run_files("r")
    assert "6 more finished runs stay" in cli(SMALL, "--optimizer de").err
    assert run_files("r") == before


@pytest.mark.parametrize("numbers", [range(3), range(1, 4)])
def test_shards_cover_each_run_once_in_any_order(numbers):
    runs = [Run(Key("p", method, run), None) for method in "ab" for run in range(4)]
    parts = [shard_of(runs[:: (-1) ** index], index, 3) for index in numbers]
    assert sorted(run.key for part in parts for run in part) == [run.key for run in runs]


@pytest.mark.parametrize(("flags", "message"), [("--shard 4/3", "I/N"), ("--shard 1/3 --force", "delete the others")])
def test_bad_shards_are_refused(cli, flags, message):
    assert message in cli(SMALL, flags).err


def test_a_sweep_varies_keys_as_columns_that_stats_compares(cli):
    text = (
        "functions: sphere\noptimizers: [de, pso]\nevaluations: 99\nruns: 2\nsweep:\n  functions.dimensions: [2, 5]\n"
    )
    Path("c.yaml").write_text(text + "  optimizers.de.population: [5, 10]")
    assert cli("run c.yaml --out r").code == 0
    runs = scores("r")
    assert set(runs["method"]) == {"de optimizers.de.population=5", "de optimizers.de.population=10", "pso"}
    assert runs.groupby(["functions.dimensions", "optimizers.de.population"]).size().tolist() == [2] * 4
    assert runs.query("`functions.dimensions` == 2")["x3"].isna().all()
    result = cli("stats r --by optimizers.de.population --json").json
    assert (len(result["summary"]), result["blocks"]) == (2, 2)
    assert cli("run r/config.yaml --out r --dry-run --json").json["done"] == 12
    Path("c.yaml").write_text(text + "  optimizers.de.population: [20, 5, 10]")
    assert "12 of 16 runs are done" in cli("run c.yaml --out r").err


@pytest.mark.parametrize(
    ("command", "key", "values", "file"),
    [
        ("encode x.csv --evaluations 50", "encoder", "[sf,lif]", "spikes-2-lif.npz"),
        ("classify wine --runs 1 --set optimizers=[]", "timesteps", "[1,4]", "models/dsnn-timesteps-4.npz"),
        (
            "classify wine --runs 1 --set optimizers=[] --set network.epochs=2",
            "data",
            "[wine,digits]",
            "models/digits-ann.npz",
        ),
        ("optimize x.csv --runs 1 --evaluations 50", "encoder.name", "[sf,bsa]", "convergence.png"),
        ("gridsearch x.csv --encoder mw", "max_afr", "[0.1,0.5]", "grid.csv"),
        ("compare x.csv --encoder sf", "signals.stop", "[20,40]", "fidelity.png"),
    ],
)
def test_every_command_sweeps_and_its_config_resumes(cli, command, key, values, file):
    pd.DataFrame({"x": [i * i % 17 for i in range(50)]}).to_csv("x.csv", index=False)
    assert cli(command, f"--set sweep.{key}={values} --out r").code == 0
    assert scores("r")[key].nunique() == 2
    assert Path("r", file).exists()
    again = cli("run r/config.yaml --out r --dry-run --json").json
    assert again["done"] == again["runs"]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_redoes_only_what_is_out_of_date(tmp_path):
    (tmp_path / "configs").mkdir()
    (tmp_path / "my data.csv").write_text("1\n5\n2\n7\n")
    for name in "ab":
        (tmp_path / f"configs/{name}.yaml").write_text(
            f"signals: {'../my data.csv' if name == 'a' else 'steps'}\nencoder: sf"
        )

    def made():
        command = [
            "make",
            "-j2",
            "-f",
            ROOT / "Makefile",
            "-o",
            ".venv/installed",
            f"SNNBENCH={sys.executable} -m snnbench",
        ]
        printed = subprocess.run(
            [*command, "results/a", "results/b"], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        return [name for name in "ab" if f"run configs/{name}.yaml" in printed.stdout]

    assert (made(), made()) == (["a", "b"], [])
    old = (tmp_path / "results/a").resolve()
    (tmp_path / "my data.csv").write_text("1\n5\n2\n9\n")
    assert (made(), made()) == (["a"], [])
    assert (old / "spikes.npz").exists()
    assert (tmp_path / "results/a").resolve() != old


def test_a_sweep_drops_no_variant_and_ignores_the_order_of_its_seeds(cli):
    Path("c.yaml").write_text("functions: sphere\nsweep: {optimizers: [{name: de, f: 0.3}, {name: de, f: 0.9}]}")
    assert "two sets of settings" in cli("run c.yaml").err
    for name, seeds in (("a", "[1,2]"), ("b", "[2,1]")):
        cli("optimize sphere --evaluations 9 --runs 1 --optimizer de --out", name, f"--set sweep.seed={seeds}")
    assert scores("a").equals(scores("b"))
