"""The commands that run no experiment."""

import sys
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from snnbench.classification.evaluation import AnyClassifier, load_model
from snnbench.classification.series.model import SeriesModel
from snnbench.classification.tables.model import TableModel
from snnbench.cli.flags import OutputFlags
from snnbench.cli.run import present
from snnbench.data.labelled.series import read_unlabelled
from snnbench.data.signals.formats import Hints
from snnbench.data.tables.table import read_table
from snnbench.errors import InputError, InputWarning, listed, located, lookup
from snnbench.experiments.kinds import experiment_of
from snnbench.experiments.templates import template
from snnbench.files import csv_text, format_of, is_among, strict_json, write_csv, write_text
from snnbench.report import figures
from snnbench.report import stats as stats_report
from snnbench.report.blocks import Plot
from snnbench.runner.folder import ResultFolder, choose
from snnbench.runner.manifest import FORMAT_VERSION, manifest_for
from snnbench.runner.plan import Plan
from snnbench.signal_encoding.spike_file import Encoding
from snnbench.summaries.scores import Question, read_scores


def writable(path: Path, force: bool, inputs: list[Path], *suffixes: str) -> Path:
    if is_among(path, inputs):
        raise InputError(f"{path} is an input of this command, so it is not replaced. Change --out.")
    if suffixes and format_of(path) not in suffixes:
        raise InputError(f"{path} would hold {suffixes[0][1:].upper()}, so its name should end in {suffixes[0]}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, but --out takes a file here.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _load_spikes(path: Path) -> Encoding:
    encoding = Encoding.load(path)
    if clipped := [channel.name for channel in encoding.channels if channel.clipped]:
        warnings.warn(f"artefacts were clipped before encoding, in: {listed(clipped)}.", InputWarning, stacklevel=1)
    return encoding


def decode(spikes: Path, out: Path, force: bool) -> None:
    encoding = _load_spikes(spikes)
    frame = pd.DataFrame(encoding.decode(), columns=[channel.name for channel in encoding.channels], copy=False)
    write_csv(writable(out, force, [spikes], ".csv", ".txt", ""), frame)
    print(f"Wrote {out}: {frame.shape[1]} channel(s) of {len(frame)} samples.")


def _converted(model: AnyClassifier) -> TableModel:
    if isinstance(model, SeriesModel):
        raise InputError("only a converted network goes to NIR, and this model is a reservoir behind an encoder.")
    return model


def predict(model: Path, source: Path, out: Path | None, part: str | None, nir: str | None, force: bool) -> None:
    classifier, inputs = load_model(model), [model, source]
    Hints(part=part).check([source])
    if isinstance(classifier, SeriesModel) and not nir:
        trials = read_unlabelled(source, classifier.front.label_column, classifier.front.left_out, Hints(part=part))
        inputs += trials.files
        with located(source):
            names, probabilities = {"trial": trials.names}, classifier.probabilities(trials)
    else:
        converted = _converted(classifier).as_exported(nir) if nir else _converted(classifier)
        with located(source):
            names, probabilities = {}, converted.probabilities(read_table(source, part))
    shares = {f"p_{name}": column for name, column in zip(classifier.classes, probabilities.T, strict=True)}
    predictions = pd.DataFrame(
        {**names, "prediction": np.array(classifier.classes)[probabilities.argmax(axis=1)], **shares}
    )
    if out is None:
        print(csv_text(predictions), end="")
    else:
        write_csv(writable(out, force, inputs, ".csv", ".txt", ""), predictions)
        print(f"Wrote {out}: {len(predictions)} predictions of {classifier.method}.")


def export(source: Path, out: Path, for_snntorch: bool, force: bool) -> None:
    if out.suffix.lower() == ".csv":
        if for_snntorch:
            raise InputError("--snntorch is for a model's .nir file, not for spikes. Drop it.")
        events = _load_spikes(source).events()
        write_csv(writable(out, force, [source]), events)
        print(f"Wrote {out}: {len(events)} spikes.")
        return
    if out.suffix.lower() != ".nir":
        raise InputError(f"{out} should end in .nir for a model, or in .csv for spikes.")
    model = _converted(load_model(source))
    model.export(writable(out, force, [source]), for_snntorch)
    scores = model.tested
    print(f"Wrote {out}: {model.method}. Run it for {model.timesteps} steps, and average its output.")
    print(f"Its {scores['metric']} on the test rows is {scores['own']:.4f} in snnbench. As exported, it is:")
    print(f"  {scores['hard']:.4f} where a spike resets the potential to 0, as the file says")
    if not for_snntorch:
        print(f"  {scores['subtract']:.4f} where a spike subtracts the threshold")
        print("snnTorch 1.0 adds a leak to NIR's IF neurons. For it, export with --snntorch.")
    if scores["hard"] < scores["own"] - 0.005:
        print("`snnbench classify --set nir=hard` tunes the network for these limits.")


def fetch(name: str, force: bool) -> None:
    from snnbench.data.labelled import public

    name = name.casefold()
    if not lookup("data set", name, public.DATASETS).parts:
        print(f"{name} ships with scikit-learn, so there is nothing to fetch.")
    else:
        if force or public.missing_files(name):
            print(f"Downloading {name}", file=sys.stderr)
            public.fetch(name)
        print(f"{name} is in {public.folder_of(name)}")


def stats(paths: list[Path], question: Question, output: OutputFlags) -> None:
    Hints(part=question.sheet).check(paths)
    scores, inputs = read_scores(paths, question)
    comparison = scores.compare()
    manifest = manifest_for(
        Plan("stats", metric=scores.metric, maximize=comparison.maximize, settings=asdict(question), inputs=inputs)
    )
    path = choose(manifest, output.out, paths[0].resolve().stem, output.force)
    folder = ResultFolder(path, manifest, [*paths, *inputs.values()])
    folder.check(["stats.json", "summary.csv", "pairs.csv"], output.force)
    folder.claim(output.force)
    document, blocks = {"format_version": FORMAT_VERSION, **asdict(comparison)}, stats_report.blocks(comparison)
    with folder.publishing() as draft:
        write_text(draft.path / "stats.json", strict_json(document))
        write_csv(draft.path / "summary.csv", pd.DataFrame(comparison.summary))
        write_csv(draft.path / "pairs.csv", pd.DataFrame(comparison.pairs))
        for plot in (block for block in blocks if isinstance(block, Plot)):
            figures.save(plot, draft.path / f"{plot.name}.png")
    if output.json or output.quiet:
        print(*comparison.notes, sep="\n", end="\n" if comparison.notes else "", file=sys.stderr)
    present(blocks, document, path, draft.names, output)


def init(command: str, out: Path | None, schema: bool, force: bool) -> None:
    text = strict_json(experiment_of(command).Config.model_json_schema()) if schema else template(command)
    if str(out) == "-" or (schema and out is None):
        print(text, end="")
    else:
        out = writable(out or Path(f"{command.lower()}.yaml"), force, [])
        write_text(out, text)
        print(f"Wrote {out}." if schema else f"Wrote {out}. Run it with: snnbench {command.lower()} {out}")
