import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snnbench
from snnbench.data.labelled.columns import ColumnRoles
from snnbench.data.labelled.trial_files import Labelling, read_trials
from snnbench.data.signals.recording import ReadOptions
from tests.samples import trials, write_folder, write_ts

QUICK = "--runs 1 --set delays.columns=24"


@pytest.mark.parametrize(
    ("flags", "architecture", "budget"),
    [(QUICK, "delays", 16), ("--runs 1 --set reservoir.neurons=60", "reservoir", 0.4)],
)
def test_ts_files_give_every_method_and_a_model_that_repeats_its_score(cli, flags, architecture, budget):
    write_ts("train.ts", *trials(40))
    write_ts("test.ts", *(test := trials(30, 1)))
    runs = {run["method"]: run for run in cli("classify train.ts --test test.ts --out r --json", flags).json["runs"]}
    assert set(runs) - {"current"} == {"majority", "linear", "untuned", "snr-tuned", "task-tuned"}
    assert ("current" in runs) == (architecture == "delays")
    assert snnbench.load_model("r").architecture == architecture
    assert runs["task-tuned"]["accuracy"] > 0.9
    assert runs["task-tuned"]["afr"] < budget
    predictions = pd.read_csv(io.StringIO(cli("predict r test.ts").out))
    assert (predictions["prediction"] == test[1]).mean() == runs["task-tuned"]["accuracy"]
    assert "only a converted network" in cli("export r --out m.nir").err


def test_a_folder_with_a_label_file_and_groups(cli):
    series, labels = trials(36)
    write_folder("all", series)
    table = pd.DataFrame({"File": [f"t{n}" for n in range(1, 37)], "Label": labels, "Subject": np.arange(36) // 6})
    table.sample(frac=1, random_state=0).to_csv("all/labels.csv", sep=";", index=False)
    read = read_trials(Path("all"), Labelling(ColumnRoles(group="subject")), ReadOptions())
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
    assert [len(one) for one in read_trials(Path("Waves_TRAIN.tsv"), Labelling(), ReadOptions()).series] == list(
        map(len, series)
    )
    assert cli("classify Waves_TRAIN.tsv --out r --json", QUICK).json["runs"][0]["problem"] == "Waves"
    assert cli("predict r bare.tsv").out == cli("predict r Waves_TRAIN.tsv").out != ""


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


@pytest.mark.parametrize(("name", "least"), [("BasicMotions", 0.97), ("Epilepsy", 0.94)])
def test_the_public_series(cli, data, name, least):
    files = data / f"ts_{name}/{name}_TRAIN.ts", "--test", data / f"ts_{name}/{name}_TEST.ts"
    assert cli("classify", *files, "--runs 2 --set baselines=[] --json").json["summary"][0]["mean"] >= least
