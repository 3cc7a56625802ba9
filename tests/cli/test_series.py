import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snnbench
from snnbench.classification.series.plan import SeriesFold, SeriesSettings
from snnbench.data.labelled.dataset import Dataset
from snnbench.data.labelled.series import read_trials, series_set, trials_of
from snnbench.data.labelled.splits import split
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.reservoir import Reservoir
from tests.networks.naive import dyadic

QUICK = "--runs 1 --evaluations 10 --set reservoir.neurons=60"


def trials(count, seed=0):
    """Slow or fast waves of random phase and length, beside a channel of noise."""
    rng, labels = np.random.default_rng(seed), np.array(["slow", "fast"])[np.arange(count) % 2]
    times = [np.arange(rng.integers(40, 70)) for _ in labels]
    waves = [
        np.sin(t / (6 if label == "slow" else 2) + rng.uniform(0, 7)) for t, label in zip(times, labels, strict=True)
    ]
    return [np.column_stack([wave, rng.normal(size=len(wave))]).round(4) for wave in waves], labels


def write_ts(path, series, labels):
    rows = [
        ":".join([*(",".join(map(str, channel)) for channel in one.T), label])
        for one, label in zip(series, labels, strict=True)
    ]
    Path(path).write_text("# waves\n@problemName waves\n@classLabel true slow fast\n@data\n" + "\n".join(rows))


def write_folder(folder, series):
    Path(folder).mkdir()
    for number, one in enumerate(series, 1):
        pd.DataFrame(one, columns=["wave", "noise"]).to_csv(f"{folder}/t{number}.csv", index=False)


def test_the_reservoir_matches_a_naive_simulation():
    rng = np.random.default_rng(0)
    recurrent = dyadic(rng, 70, 70) * (rng.random((70, 70)) < 0.2)
    reservoir = Reservoir(dyadic(rng, 70, 6), recurrent, dyadic(rng, 70) / 2, Neuron(leak=0.5), 2)
    trains, rates, operations = [rng.integers(-1, 2, (length, 3)) for length in (12, 8)], [], 0
    for train in trains:
        potential, spikes = np.zeros(70), [np.zeros(70)]
        for heard in np.hstack([train > 0, train < 0]):
            operations += (reservoir.inputs[:, heard] != 0).sum() + (recurrent[:, spikes[-1] > 0] != 0).sum()
            potential = 0.5 * potential + reservoir.bias + reservoir.inputs @ heard + recurrent @ spikes[-1]
            spikes.append(1.0 * (potential >= 1))
            potential -= spikes[-1]
        rates.append(np.reshape(spikes[1:], (2, -1, 70)).mean(axis=1).ravel())
    assert 0.05 < np.mean(rates) < 0.5
    np.testing.assert_allclose(reservoir.run(trains).rates, rates)
    assert reservoir.run(trains).synops == operations / 2


def test_ts_files_give_five_methods_and_a_model_that_repeats_its_score(cli):
    write_ts("train.ts", *trials(40))
    write_ts("test.ts", *(test := trials(30, 1)))
    runs = {run["method"]: run for run in cli("classify train.ts --test test.ts --out r --json", QUICK).json["runs"]}
    assert set(runs) == {"majority", "linear", "untuned", "snr-tuned", "task-tuned"}
    assert runs["task-tuned"]["accuracy"] > 0.9
    assert runs["task-tuned"]["afr"] < 0.4
    predictions = pd.read_csv(io.StringIO(cli("predict r test.ts").out))
    assert (predictions["prediction"] == test[1]).mean() == runs["task-tuned"]["accuracy"]
    assert "only a converted network" in cli("export r --out m.nir").err


def test_a_folder_with_a_label_file_and_groups(cli):
    series, labels = trials(36)
    write_folder("all", series)
    table = pd.DataFrame({"File": [f"t{n}" for n in range(1, 37)], "Label": labels, "Subject": np.arange(36) // 6})
    table.sample(frac=1, random_state=0).to_csv("all/labels.csv", sep=";", index=False)
    read = read_trials(Path("all"), group="subject")
    assert (read.labels, read.groups) == (list(labels), [str(n // 6) for n in range(36)])
    assert cli("classify all --group subject --encoder lif --out r", QUICK).code == 0
    pd.DataFrame(series[1], columns=["WAVE", "noise"]).iloc[:, ::-1].to_csv("one.csv", index=False)
    assert cli("predict r one.csv").out.splitlines()[1].startswith("one.csv,fast,")
    table[1:].to_csv("all/labels.csv", index=False)
    assert "35 labels for 36 recordings. t1.csv" in cli("classify all").err


def test_ucr_text_with_padded_rows(cli):
    series, labels = trials(40)
    rows = [
        np.r_[label == "fast", one[:, 0], [np.nan] * (70 - len(one))] for one, label in zip(series, labels, strict=True)
    ]
    np.savetxt("Waves_TRAIN.tsv", rows, delimiter="\t")
    np.savetxt("bare.tsv", np.array(rows)[:, 1:], delimiter="\t")
    assert [len(one) for one in read_trials(Path("Waves_TRAIN.tsv")).series] == list(map(len, series))
    assert cli("classify Waves_TRAIN.tsv --out r --json", QUICK).json["runs"][0]["problem"] == "Waves"
    assert cli("predict r bare.tsv").out == cli("predict r Waves_TRAIN.tsv").out != ""


def test_test_trials_change_nothing_that_is_learnt():
    series, labels = trials(30)
    found = []
    for scale in (1, 1e6):
        data = series_set(
            "d",
            trials_of(series[:20], list(labels[:20])),
            trials_of([s * scale for s in series[20:]], list(labels[20:])),
        )
        trial = SeriesFold(data, SeriesSettings(evaluations=5, reservoir={"neurons": 20}), 3)
        found.append((trial.tune(trial.settings.optimizers[0], 1), trial.faithful, trial.blank.scale.tolist()))
    assert found[0] == found[1]


def test_a_group_stays_on_one_side():
    data = Dataset(name="d", y=np.arange(120) % 2, classes=["a", "b"], groups=(np.arange(120) // 10).astype(str))
    splits = [[set(data.groups[part]) for part in vars(split(data, 0.25, 0.2, seed)).values()] for seed in range(5)]
    assert all(sum(map(len, parts)) == len(set.union(*parts)) == 12 for parts in splits)
    assert len({frozenset(parts[2]) for parts in splits}) > 1
    with pytest.raises(snnbench.InputError, match="too few groups"):
        split(replace(data, groups=data.y.astype(str)), 0.25, 0.2, 0)


@pytest.mark.parametrize("series", [False, True])
def test_groups_expose_a_classifier_that_only_knows_the_subjects(series):
    rng, subject = np.random.default_rng(0), np.arange(240) // 6
    x, y = rng.normal(size=(40, 12))[subject] + rng.normal(0, 0.05, (240, 12)), subject % 2
    options = {
        "series": series,
        "baselines": "linear" if series else "ann",
        "optimizers": [],
        "runs": 3,
        "test_share": 0.3,
    }
    leaky, fair = (snnbench.classify(x, y, groups=g, **options).scores["accuracy"].mean() for g in (None, subject))
    assert fair < 0.68 < leaky


def test_self_tuning_judges_on_other_problems(cli):
    text = "functions: {name: sphere, dimensions: 3}\nevaluations: 1500\nruns: 7\n"
    text += "optimizers: [{name: pso, w: 1.5}, {name: pso, label: tuned, w: {min: 0.1, max: 1.9}}]\n"
    Path("c.yaml").write_text(
        text + "self_tuning: {functions: {name: sphere, dimensions: 3, shifted: true}, evaluations: 12}"
    )
    assert "tuned uses: w=0." in cli("optimize c.yaml --out r").out
    medians = pd.read_csv("r/runs.csv").groupby("method")["score"].median()
    assert medians["tuned"] < medians["pso"] / 10
    assert "both tuned on and judged on" in cli("optimize c.yaml --set self_tuning.functions.shifted=false").err
    Path("c.yaml").write_text(text)
    assert "self_tuning.functions" in cli("optimize c.yaml").err


@pytest.mark.parametrize(("name", "least"), [("BasicMotions", 0.97), ("Epilepsy", 0.94)])
def test_the_public_series(cli, data, name, least):
    files = data / f"ts_{name}/{name}_TRAIN.ts", "--test", data / f"ts_{name}/{name}_TEST.ts"
    assert cli("classify", *files, "--runs 2 --set baselines=[] --json").json["summary"][0]["mean"] >= least


@pytest.mark.parametrize(
    ("files", "header", "cells"),
    [
        ("1234", "id", "3412"),
        (["001", "002", "003", "004"], "file", ["003", "004", "001", "002"]),
        ("abcd", "file", ["c.wav", "d.wav", "a.wav", "b.wav"]),
    ],
)
def test_labels_find_their_files_or_are_refused(tmp_path, files, header, cells):
    for name in files:
        (tmp_path / f"{name}.csv").write_text("1.5\n2\n")
    rows = "".join(f"{cell},{label}\n" for cell, label in zip(cells, "yyxx", strict=True))
    (tmp_path / "labels.csv").write_text(f"{header},label\n{rows}")
    assert read_trials(tmp_path).labels == list("xxyy")
    (tmp_path / "labels.csv").write_text(f"{header},label\nq,x\nr,x\ns,y\nt,y\n")
    with pytest.raises(snnbench.InputError, match="holds 'q', but the files are named like"):
        read_trials(tmp_path)
