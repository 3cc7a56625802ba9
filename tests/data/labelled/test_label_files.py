import pytest

import snnbench
from snnbench.data.labelled.trial_files import Labelling, read_trials
from snnbench.data.signals.recording import ReadOptions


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
    assert read_trials(tmp_path, Labelling(), ReadOptions()).labels == list("xxyy")
    (tmp_path / "labels.csv").write_text(f"{header},label\nq,x\nr,x\ns,y\nt,y\n")
    with pytest.raises(snnbench.InputError, match="holds 'q', but the files are named like"):
        read_trials(tmp_path, Labelling(), ReadOptions())
