"""Puts flags into a config's data, before it is checked."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snnbench.cli.flags import ClassifyFlags, EncodeFlags, OutputFlags, RunFlags, SearchFlags, SignalFlags, TuneFlags
from snnbench.errors import InputError, located
from snnbench.experiments.config import Experiment, read_config
from snnbench.experiments.keys import Data, as_list, assign, is_called, section
from snnbench.experiments.kinds import command_of, experiment_of, model_of, plan_of
from snnbench.experiments.yaml_text import key_name, parse_yaml
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.runner.plan import Plan


@dataclass(frozen=True)
class Request:
    plan: Plan
    config: Experiment
    file: Path | None
    flags_change_file: bool


def request(command: str | None, source: str, groups: tuple[Any, ...]) -> Request:
    """What INPUT, a YAML file or data, asks for with the flags."""
    file = Path(source) if source.lower().endswith((".yaml", ".yml")) or command is None else None
    data, lines = read_config(file) if file else ({}, {})
    command = command or command_of(data)
    data = data if file else _config_of(experiment_of(command).Config, source)
    data |= {"series": True} if any(getattr(group, "series", False) for group in groups) else {}
    model = model_of(command, data, file.parent if file else Path())
    before = copy.deepcopy(data)
    for group in groups:
        _APPLY[type(group)](data, group, model)
        if not isinstance(group, RunFlags) and (extra := data.keys() - before.keys() - model.model_fields.keys()):
            raise InputError(f"--{min(extra).replace('_', '-')} does not apply to this command.")
    if isinstance(before.get("sweep"), dict) and isinstance(
        data["sweep"], dict
    ):  # a flag wins over the file's sweep too
        data["sweep"] = {key: values for key, values in data["sweep"].items() if data.get(key) == before.get(key)}
    changed = {key for key in data if data[key] != before.get(key)} - {"out", "jobs"}
    return Request(*plan_of(command, data, file, lines), file, bool(changed))


def _config_of(model: type[Experiment], source: str) -> Data:
    if "data" in model.model_fields:
        return {"data": source}
    is_function = source.casefold().removesuffix("-shifted") in FUNCTIONS and not Path(source).is_file()
    return {"functions" if is_function and "functions" in model.model_fields else "signals": [source]}


def _given(**values: Any) -> Data:
    return {key: value for key, value in values.items() if value is not None and value is not False}


def _output(data: Data, flags: OutputFlags, model: type[Experiment]) -> None:
    data |= _given(out=flags.out and flags.out.absolute())


def _run(data: Data, flags: RunFlags, model: type[Experiment]) -> None:
    data |= _given(seed=flags.seed, jobs=flags.jobs)
    for assignment in flags.set or ():
        with located(f"--set {assignment}"):
            assign(model, data, *_split(assignment))


def _encoder(data: Data, name: str | None, parameters: list[str] | None, model: type[Experiment]) -> None:
    if name and not is_called(data.get("encoder"), name):
        data["encoder"] = {"name": name}  # another encoder's parameters do not carry over
    seen = set()
    for assignment in parameters or ():
        with located(f"--param {assignment}"):
            key, value = _split(assignment)
            if key_name(key) in seen:
                raise InputError(f"{key} is given twice. Keep one.")
            seen.add(key_name(key))
            assign(model, data, f"encoder.{key}", value)


def _signals(data: Data, flags: SignalFlags, model: type[Experiment]) -> None:
    shared = _given(
        rate=flags.rate, channels=flags.channel, start=flags.start, stop=flags.stop, fill_gaps=flags.fill_gaps
    )
    shared |= _given(channels_in=flags.channels_in, part=flags.part)
    if "signals" in data:
        sources = [section("signals", source) for source in as_list(data["signals"])]
        data["signals"] = [source | shared if isinstance(source, dict) else source for source in sources]
    elif shared:
        raise InputError("flags such as --rate and --channel need signals, and there are none.")
    _encoder(data, flags.encoder, flags.param, model)
    if "encoders" in model.model_fields and (flags.encoder or flags.param):
        data["encoders"] = [data.pop("encoder")]
    data |= _given(max_afr=flags.max_afr, min_snr=flags.min_snr, causal=flags.causal)


def _encode(data: Data, flags: EncodeFlags, model: type[Experiment]) -> None:
    data |= _given(shared=flags.shared, parameters_from=flags.parameters_from and flags.parameters_from.absolute())


def _search(data: Data, flags: SearchFlags, model: type[Experiment]) -> None:
    data |= _given(runs=flags.runs, evaluations=flags.evaluations)
    if flags.optimizer:
        listed = as_list(data.get("optimizers"))  # an optimiser keeps the settings that the file gives it
        data["optimizers"] = [next((own for own in listed if is_called(own, name)), name) for name in flags.optimizer]


def _tune(data: Data, flags: TuneFlags, model: type[Experiment]) -> None:
    data |= _given(evaluations=flags.evaluations)
    if flags.optimizer and not is_called(data.get("optimizer"), flags.optimizer):
        data["optimizer"] = flags.optimizer


def _classify(data: Data, flags: ClassifyFlags, model: type[Experiment]) -> None:
    data |= _given(
        target=flags.target, timesteps=flags.timesteps, test=flags.test and flags.test.absolute(), part=flags.part
    )
    data |= _given(group=flags.group, labels=flags.labels and flags.labels.absolute(), channels_in=flags.channels_in)
    _encoder(data, flags.encoder, flags.param, model)
    if flags.network:
        assign(model, data, "pretrained.path", flags.network.absolute())


def _split(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not (key and equals):
        raise InputError("write it as KEY=VALUE.")
    return key, parse_yaml(text)[0] if text.strip().startswith(("[", "{", "'", '"', "null")) else text.strip() or None


_APPLY: dict[type, Any] = {
    OutputFlags: _output,
    RunFlags: _run,
    SignalFlags: _signals,
    SearchFlags: _search,
    TuneFlags: _tune,
    EncodeFlags: _encode,
    ClassifyFlags: _classify,
}
