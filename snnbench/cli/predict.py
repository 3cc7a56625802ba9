"""`predict`: a saved model on new rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.classification.models import load_model
from snnbench.classification.tables.model import TableModel
from snnbench.cli.export import exportable
from snnbench.cli.output import writable
from snnbench.config.base import validate
from snnbench.config.preparation import RecordingKeys
from snnbench.data.signals.loading import check_options
from snnbench.data.signals.recording import ReadOptions
from snnbench.errors import InputError, located
from snnbench.files import csv_text, write_csv


def read_options(part: str | None, rate: float | None, events: list[str] | None) -> ReadOptions:
    keys = validate(RecordingKeys, {"rate": rate, "event": events})
    return keys.read_options(part, None, keys.preparation())


def predict(path: Path, source: Path, out: Path | None, options: ReadOptions, nir: str | None, force: bool) -> None:
    model = load_model(path)
    if isinstance(model, TableModel) and (options.rate or options.preparation.events):
        raise InputError("--rate and --event are for models of time series. Drop them.")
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
