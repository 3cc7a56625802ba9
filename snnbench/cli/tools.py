"""The commands that run no experiment."""

import sys
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from snnbench.cli.flags import OutputFlags
from snnbench.errors import InputError, located, lookup
from snnbench.files import csv_text, strict_json, write_csv, write_text


def writable(path: Path, force: bool) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder, but --out takes a file here.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def decode(spikes: Path, out: Path, force: bool) -> None:
    from snnbench.experiments.spikes import Encoding

    encoding = Encoding.load(spikes / "spikes.npz" if spikes.is_dir() else spikes)
    frame = pd.DataFrame(encoding.decode(), columns=[channel.name for channel in encoding.channels], copy=False)
    write_csv(writable(out, force), frame)
    print(f"Wrote {out}: {frame.shape[1]} channel(s) of {len(frame)} samples.")


def predict(model: Path, source: Path, out: Path | None, force: bool) -> None:
    from snnbench.data.tables import read_table
    from snnbench.experiments.model import Classifier

    classifier = Classifier.load(model / "model.npz" if model.is_dir() else model)
    with located(source):
        predictions = classifier.table(read_table(source))
    if out is None:
        print(csv_text(predictions), end="")
    else:
        write_csv(writable(out, force), predictions)
        print(f"Wrote {out}: {len(predictions)} predictions of {classifier.method}.")


def fetch(name: str, force: bool) -> None:
    from snnbench.data import datasets

    name = name.casefold()
    if not lookup("data set", name, datasets.DATASETS).parts:
        print(f"{name} ships with scikit-learn, so there is nothing to fetch.")
    else:
        if force or datasets.missing_files(name):
            print(f"Downloading {name}", file=sys.stderr)
            datasets.fetch(name)
        print(f"{name} is in {datasets.folder_of(name)}")


def stats(paths: list[Path], metric: str | None, maximize: bool | None, output: OutputFlags) -> None:
    from snnbench.cli.running import present
    from snnbench.experiments.scores import read_scores
    from snnbench.report import stats as report
    from snnbench.runner import folder as folders
    from snnbench.runner.plan import Plan

    scores, inputs = read_scores(paths, metric, maximize)
    comparison = scores.compare()
    settings = {"metric": scores.metric, "maximize": scores.maximize}
    manifest = folders.manifest_for(Plan("stats", [], 0, scores.metric, scores.maximize, settings, {}, {}, inputs, str))
    folder = folders.choose(manifest, output.out, paths[0].resolve().stem, output.force)
    folders.claim(folder, manifest, output.force)
    document = {"format_version": folders.FORMAT_VERSION, **asdict(comparison)}
    files = [folder / name for name in ("stats.json", "summary.csv", "pairs.csv")]
    write_text(files[0], strict_json(document))
    write_csv(files[1], pd.DataFrame(comparison.summary))
    write_csv(files[2], pd.DataFrame(comparison.pairs))
    if output.json or output.quiet:
        print(*comparison.notes, sep="\n", end="\n" if comparison.notes else "", file=sys.stderr)
    present(report.blocks(comparison), document, folder, files, output)


def init(command: str, out: Path | None, force: bool) -> None:
    from snnbench.experiments.templates import template

    text = template(command)
    if str(out) == "-":
        print(text, end="")
    else:
        out = writable(out or Path(f"{command.lower()}.yaml"), force)
        write_text(out, text)
        print(f"Wrote {out}. Run it with: snnbench {command.lower()} {out}")
