"""`predict`: a saved model on new rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.classification.models import load_model
from snnbench.cli.export import exportable
from snnbench.cli.output import writable
from snnbench.data.signals.loading import check_options
from snnbench.data.signals.recording import ReadOptions
from snnbench.errors import located
from snnbench.files import csv_text, write_csv


def predict(path: Path, source: Path, out: Path | None, part: str | None, nir: str | None, force: bool) -> None:
    model, options = load_model(path), ReadOptions(part=part)
    check_options(options, [source])
    if nir:
        model = exportable(model).as_exported(nir)
    new = model.read(source, options)
    with located(source):
        probabilities = model.probabilities(new.rows)
    shares = {f"p_{name}": column for name, column in zip(model.classes, probabilities.T, strict=True)}
    predictions = pd.DataFrame(
        {**new.names, "prediction": np.array(model.classes)[probabilities.argmax(axis=1)], **shares}
    )
    if out is None:
        print(csv_text(predictions), end="")
    else:
        write_csv(writable(out, force, [path, source, *new.files], ".csv", ".txt", ""), predictions)
        print(f"Wrote {out}: {len(predictions)} predictions of {model.method}.")
