from pathlib import Path

import pandas as pd
import pytest

from tests.processes import scores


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


def test_a_sweep_drops_no_variant_and_ignores_the_order_of_its_seeds(cli):
    Path("c.yaml").write_text("functions: sphere\nsweep: {optimizers: [{name: de, f: 0.3}, {name: de, f: 0.9}]}")
    assert "two sets of settings" in cli("run c.yaml").err
    for name, seeds in (("a", "[1,2]"), ("b", "[2,1]")):
        cli("optimize sphere --evaluations 9 --runs 1 --optimizer de --out", name, f"--set sweep.seed={seeds}")
    assert scores("a").equals(scores("b"))
