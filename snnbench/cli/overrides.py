"""Puts flags into a config's data, before it is checked."""

from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from snnbench.cli.flags import ClassifyFlags, EncodeFlags, OutputFlags, RunFlags, SearchFlags, SignalFlags
from snnbench.errors import InputError, located
from snnbench.experiments.config import Experiment, read_config, validate
from snnbench.experiments.sources import SignalSource
from snnbench.experiments.yaml_text import key_name, parse_yaml
from snnbench.optimizers.functions import FUNCTIONS

Data = dict[str, Any]


def configure(model: type[Experiment], source: str, groups: tuple[Any, ...]) -> Experiment:
    """The config that INPUT, a YAML file or data, makes with the flags."""
    file = Path(source) if source.lower().endswith((".yaml", ".yml")) else None
    data, lines = read_config(file) if file else (_config_of(model, source), {})
    keys = set(data)
    for group in groups:
        _APPLY[type(group)](data, group, model)
        if not isinstance(group, RunFlags) and (extra := data.keys() - keys - model.model_fields.keys()):
            raise InputError(f"--{min(extra).replace('_', '-')} does not apply to this command.")
    return validate(model, data, file, lines)


def _config_of(model: type[Experiment], source: str) -> Data:
    if "data" in model.model_fields:
        return {"data": source}
    is_function = source.casefold().removesuffix("-shifted") in FUNCTIONS and not Path(source).is_file()
    return {"functions" if is_function and "functions" in model.model_fields else "signals": [source]}


def _given(**values: Any) -> Data:
    return {key: value for key, value in values.items() if value is not None and value is not False}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _named(entry: Any) -> Any:
    return {"name": entry} if isinstance(entry, str) else {} if entry is None else entry


def _is_called(entry: Any, name: str) -> bool:
    entry = _named(entry)
    return isinstance(entry, dict) and str(entry.get("label") or entry.get("name")).casefold() == name.casefold()


def _output(data: Data, flags: OutputFlags, model: type[Experiment]) -> None:
    data |= _given(out=flags.out and flags.out.absolute())


def _run(data: Data, flags: RunFlags, model: type[Experiment]) -> None:
    data |= _given(seed=flags.seed, jobs=flags.jobs)
    for assignment in flags.set or ():
        with located(f"--set {assignment}"):
            key, value = _split(assignment)
            first = key_name(key.split(".")[0])
            if "." in key and data.get(first) is None and first in model.model_fields:
                data[first] = _default(model, first)
            _assign(data, key.split("."), value)


def _default(model: type[Experiment], key: str) -> Any:
    """A key's default as data, so that --set can change a part of it."""
    field = model.model_fields[key]
    return None if field.is_required() else to_jsonable_python(field.get_default(), exclude_none=True)


def _signals(data: Data, flags: SignalFlags, model: type[Experiment]) -> None:
    shared = _given(
        rate=flags.rate, channels=flags.channel, start=flags.start, stop=flags.stop, fill_gaps=flags.fill_gaps
    )
    shared |= _given(channels_in=flags.channels_in, part=flags.part)
    if "signals" in data:
        sources = [SignalSource.from_text(s) if isinstance(s, str) else s for s in _as_list(data["signals"])]
        data["signals"] = [source | shared if isinstance(source, dict) else source for source in sources]
    elif shared:
        raise InputError("flags such as --rate and --channel need signals, and there are none.")
    if flags.encoder and not _is_called(data.get("encoder"), flags.encoder):
        data["encoder"] = {"name": flags.encoder}  # another encoder's parameters do not carry over
    seen = set()
    for assignment in flags.param or ():
        with located(f"--param {assignment}"):
            key, value = _split(assignment)
            if key_name(key) in seen:
                raise InputError(f"{key} is given twice. Keep one.")
            seen.add(key_name(key))
            _assign(data, ["encoder", *key.split(".")], value)
    if "encoders" in model.model_fields and (flags.encoder or flags.param):
        data["encoders"] = [data.pop("encoder")]
    data |= _given(max_afr=flags.max_afr, min_snr=flags.min_snr, causal=flags.causal)


def _encode(data: Data, flags: EncodeFlags, model: type[Experiment]) -> None:
    data |= _given(shared=flags.shared, parameters_from=flags.parameters_from and flags.parameters_from.absolute())


def _search(data: Data, flags: SearchFlags, model: type[Experiment]) -> None:
    data |= _given(runs=flags.runs, evaluations=flags.evaluations)
    if flags.optimizer:
        key = "optimizers" if "optimizers" in model.model_fields else "optimizer"
        listed = _as_list(data.get(key))  # an optimiser keeps the settings that the file gives it
        chosen = [next((entry for entry in listed if _is_called(entry, name)), name) for name in flags.optimizer]
        if key == "optimizer" and len(chosen) > 1:
            raise InputError("this command takes one --optimizer. `snnbench optimize` compares several.")
        data[key] = chosen if key == "optimizers" else chosen[0]


def _classify(data: Data, flags: ClassifyFlags, model: type[Experiment]) -> None:
    data |= _given(
        target=flags.target, timesteps=flags.timesteps, test=flags.test and flags.test.absolute(), part=flags.part
    )
    if flags.network:
        _assign(data, ["pretrained", "path"], flags.network.absolute())


def _split(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not (key and equals):
        raise InputError("write it as KEY=VALUE.")
    return key, parse_yaml(text)[0] if text.strip().startswith(("[", "{", "'", '"', "null")) else text.strip() or None


def _assign(node: Any, path: list[str], value: Any) -> None:
    """Set a key below `node`. A list's item is addressed by its number from 0, or by its name."""
    step: Any = key_name(path[0])
    if isinstance(node, list):
        places = [i for i, entry in enumerate(node) if str(i) == step or _is_called(entry, path[0])]
        if not places:
            raise InputError(f"the list has no item '{path[0]}'. Give an item's name, or its number from 0.")
        step = places[0]
    elif not isinstance(node, dict):
        raise InputError(f"'{path[0]}' cannot be set inside the value {node}.")
    if len(path) == 1:
        node[step] = value
    else:
        inner = node[step] if isinstance(node, list) else node.get(step)
        node[step] = {"path": inner} if step in ("pretrained", "signals") and isinstance(inner, str) else _named(inner)
        _assign(node[step], path[1:], value)


_APPLY: dict[type, Any] = {
    OutputFlags: _output,
    RunFlags: _run,
    SignalFlags: _signals,
    SearchFlags: _search,
    EncodeFlags: _encode,
    ClassifyFlags: _classify,
}
