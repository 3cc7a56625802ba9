import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import snnbench
from tests.samples import animals

QUICK = "--set baselines=[majority,dsnn] --set optimizers=[] --set network.epochs=3"


@pytest.mark.parametrize(("cv", "folds"), [("3", 3), ("groups", 6)])
def test_every_row_is_tested_once_and_no_group_is_parted(cli, cv, folds):
    table = animals(120).assign(farm=np.arange(120) % 6)
    table.to_csv("a.csv", index=False)
    assert "all folds together" in cli("classify a.csv --group farm --out r --cv", cv, QUICK).out
    answers, runs = pd.read_csv("r/predictions.csv"), pd.read_csv("r/runs.csv").set_index(["method", "run"])
    assert list(answers) == ["row", "method", "run", "label", "prediction"]
    own = answers[answers["method"] == "dsnn"].sort_values("row")
    assert (own["row"].tolist(), own["label"].tolist()) == (list(range(120)), table["y"].tolist())
    assert own["run"].nunique() == folds
    assert (own.groupby(own["row"] % 6)["run"].nunique() == 1).all()
    for key, part in answers.groupby(["method", "run"]):
        assert runs.loc[key, "kappa"] == pytest.approx(cohen_kappa_score(part["label"], part["prediction"]))
    assert 0 < runs.loc[("dsnn", 0), "firing_rate"] < 1


def test_each_round_draws_other_folds():
    x = np.random.default_rng(0).normal(size=(30, 2))
    answers = snnbench.classify(x, x[:, 0] > 0, cv=3, runs=2, baselines="majority", optimizers=[]).predictions
    assert (answers["row"].value_counts() == 2).all()
    assert len(set(answers.groupby("run")["row"].agg(frozenset))) == 6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cv groups", "--cv groups needs groups"),
        ("--cv 1", "from 2 up"),
        ("--cv 7 --group farm", "7 folds are more than the 6 group(s)"),
        ("--cv 3 --test b.csv", "cv does not apply"),
        ("--cv 3 --set test_share=0.3", "test_share does not apply"),
        ("--cv groups --group y", "no row of class"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(cli, flags, message):
    animals(120).assign(farm=np.tile([3, 1, 4, 5, 9, 2], 20)).to_csv("a.csv", index=False)
    animals(30, 1).assign(farm=0).to_csv("b.csv", index=False)
    finished = cli("classify a.csv", flags)
    assert (finished.code, message in finished.err) == (2, True), finished.err
