import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snnbench
from snnbench.classification.tables.fold import TableFold
from snnbench.classification.tables.settings import TableSettings
from snnbench.classification.tables.tuning import tune_network
from snnbench.data.labelled.dataset import Features
from snnbench.data.labelled.public import table_set_of
from snnbench.data.labelled.splits import split

QUICK = "--runs 1 --evaluations 20 --set network.hidden=24"
SMALL = {"evaluations": 20, "network": {"hidden": 24}}


def animals(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.03, np.nan, 1e4 + 5 * (kind == 0) + rng.normal(size=rows)),
            "coat": np.where(kind == 1, "fur", rng.choice(["scales", "none"], rows)),
            "name": [f"animal {i}" for i in range(rows)],
            "y": np.array(["whale", "cat", "$lizard_1$"])[kind],
        }
    )
    return frame.round(4)


@pytest.fixture(autouse=True)
def table(cli):
    animals().to_csv("t.csv", index=False)


def test_a_table_becomes_a_tested_and_saved_model(cli):
    runs = {run["method"]: run for run in cli("classify t.csv --target Y --out r --json", QUICK).json["runs"]}
    assert set(runs) == {"majority", "ann", "dsnn", "dsnn-percentile", "bfo-dsnn", "abfo-dsnn"}
    assert runs["majority"]["balanced_accuracy"] == 1 / 3
    assert runs["abfo-dsnn"]["accuracy"] > 0.9
    assert runs["abfo-dsnn"]["synops"] == pytest.approx(3 * runs["abfo-dsnn"]["spikes"])
    assert runs["abfo-dsnn"]["evaluations"] == 20
    assert Path("r/timesteps.png").exists()
    assert Path("r/confusion.png").exists()
    assert len(cli("stats r --metric balanced_accuracy --json").json["summary"]) == 6

    new = animals(60, seed=1)
    new[["coat", "size"]].rename(columns=str.upper).assign(extra=1).to_csv("new.csv", sep=";", decimal=",", index=False)
    predictions = pd.read_csv(io.StringIO(cli("predict r/model.npz new.csv").out))
    assert (predictions["prediction"] == new["y"]).mean() > 0.9
    assert predictions.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 60)
    new[["coat"]].to_csv("narrow.csv", index=False)
    assert "are missing: size" in cli("predict r narrow.csv").err


@pytest.mark.parametrize(
    "setting",
    [f"coding={name}" for name in ("rate", "latency", "phase", "burst", "population")]
    + ["neuron=lif --set neuron.reset=hard", "neuron=srm", "neuron.adaptation={min:0,max:1}".replace(":", ": ")],
)
def test_each_coding_and_neuron_classifies_and_its_saved_model_repeats_the_test_score(cli, setting):
    test = animals(90, seed=2)
    test.to_csv("test.csv", index=False)
    setting = Path(setting) if "{" in setting else setting  # a path is not split at its spaces
    flags = "--test test.csv --optimizer de --set baselines=[] --out r --json --set"
    (run,) = cli("classify t.csv", QUICK, flags, setting).json["runs"]
    assert run["method"] == "de-dsnn"
    assert run["accuracy"] > 0.85
    assert (snnbench.load_model("r/model.npz").predict(test) == test["y"]).mean() == run["accuracy"]


def test_on_pure_noise_every_method_stays_at_chance():
    scores = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        scores.append(
            snnbench.classify(
                rng.normal(size=(100, 1000)), np.arange(100) % 2, test_share=0.4, features=8, **SMALL
            ).scores
        )
    means = pd.concat(scores).groupby("method")["accuracy"].mean()
    assert len(means) == 6
    assert means.max() < 0.5 + 2.6 * np.sqrt(0.25 / 160)


def test_test_rows_change_nothing_that_is_learnt():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 40))
    clean = TableFold(table_set_of("d", x, x[:, 0] > 0, None, 0, None, {}), TableSettings(**SMALL), 7)
    spoiled, y = x.copy(), clean.dataset.y.copy()
    spoiled[clean.split.test], y[clean.split.test] = 1e9, 0
    other = TableFold(
        replace(clean.dataset, features=Features(spoiled, clean.dataset.features.words), y=y), clean.settings, 7
    )
    vars(other)["split"] = clean.split
    tuner = clean.settings.optimizers[1]
    assert tune_network(clean, tuner, 1) == tune_network(other, tuner, 1)
    assert np.array_equal(clean.network.layers[0].weights, other.network.layers[0].weights)
    assert 0 in clean.preprocessor.column


def test_splits_are_stratified_and_disjoint():
    y = np.repeat([0, 1, 2], [100, 50, 3])
    parts = vars(split(table_set_of("d", np.zeros((153, 1)), y, None, 0, None, {}), 0.2, 0.25, 0)).values()
    assert sorted(np.concatenate(list(parts))) == list(range(153))
    assert [np.bincount(y[part]).tolist() for part in parts] == [[60, 30, 1], [20, 10, 1], [20, 10, 1]]


def test_a_rare_class_is_not_ignored():
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 15 == 0
    scores = snnbench.classify(rng.normal(size=(1500, 2)) + y[:, None], y, **SMALL).scores.set_index("method")
    assert scores["score"].equals(scores["balanced_accuracy"])
    assert scores["score"]["abfo-dsnn"] > 0.65


@pytest.mark.parametrize("shape", [None, [6, 6]])
def test_convolutional_networks_and_the_torch_baselines(shape, tmp_path):
    pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    x = rng.normal(size=(200, 36)) + 3 * y[:, None] * (np.arange(36) % 3 == 0)
    network = {"convolution": [4, 4], "hidden": [], "epochs": 25, "learning_rate": 0.01}
    options = {"network": network, "shape": shape, "features": "all", "optimizers": "abfo", "evaluations": 15}
    result = snnbench.classify(x, y, baselines=["ann", "cnn", "rnn", "lstm"], **options)
    assert result.scores["accuracy"].min() >= 0.85
    result.models["abfo-dsnn"].save(tmp_path / "m.npz")
    assert np.array_equal(
        snnbench.load_model(tmp_path / "m.npz").probabilities(x), result.models["abfo-dsnn"].probabilities(x)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv --target sise", "unknown target column 'sise'. Did you mean 'size'?"),
        ("t.csv --target name", "holds no classes"),
        ("one.csv", "a single class"),
        ("rare.csv", "class 'dodo' has 1 row(s)"),
        ("gap.csv", "line 5 has no label"),
        ("untargeted.csv", "--target"),
        ("t.csv --test t.csv", "the training data itself"),
        ("t.csv --set baselines=lstm", "pip install '.[torch]'"),
        ("t.csv --set neuron.leak=0.5", "unknown parameter 'leak'"),
        ("madelon", "snnbench fetch madelon"),
        ("madelin", "neither a file nor a data set"),
    ],
)
def test_bad_input_exits_2_and_names_the_remedy(cli, monkeypatch, arguments, message):
    monkeypatch.setenv("SNNBENCH_DATA", "nowhere")
    monkeypatch.setattr("snnbench.errors.find_spec", lambda name: None)
    frame = animals()
    frame.assign(y="cat").to_csv("one.csv", index=False)
    frame.assign(y=frame["y"].where(frame.index != 3, "dodo")).to_csv("rare.csv", index=False)
    frame.assign(y=frame["y"].where(frame.index != 3, "")).to_csv("gap.csv", index=False)
    frame.rename(columns={"y": "kind"}).to_csv("untargeted.csv", index=False)
    finished = cli("classify", arguments)
    assert finished.code == 2
    assert message in finished.err


def test_test_functions_report_the_evaluations_to_their_target(cli):
    Path("c.yaml").write_text("functions: [{name: sphere, dimensions: 2, shifted: true}, griewank]\nruns: 1")
    solved, unsolved = cli("optimize c.yaml --optimizer pso --evaluations 3000 --out r --json").json["runs"]
    trace = pd.read_csv("r/traces.csv").query("problem == 'sphere-shifted-2d' and score <= 1e-5")
    assert solved["evaluations_to_target"] == trace["evaluations"].min()
    assert solved["x1"] == pytest.approx(40 * np.sin(2.4), abs=0.01)
    assert unsolved["evaluations_to_target"] is None


def test_new_rows_in_other_units_get_a_warning():
    frame = animals()
    model = snnbench.classify(frame.drop(columns="y"), frame["y"], baselines="ann", optimizers=[]).models["ann"]
    with pytest.warns(UserWarning, match="unlike the training rows in: coat, size"):
        model.predict(frame.assign(size=frame["size"] / 1000, coat="feathers"))
