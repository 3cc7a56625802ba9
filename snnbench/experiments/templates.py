"""Commented configs for `init`, written from the config models."""

import json
from typing import Any

import yaml

from snnbench.errors import lookup
from snnbench.experiments.kinds import OPTIMIZE_KEYS, experiment_of

_SIGNALS = [{"synthetic": "sines"}]
# What each command needs beyond its defaults.
EXAMPLES: dict[str, dict[str, Any]] = {
    "encode": {"signals": _SIGNALS},
    "optimize": {"signals": _SIGNALS, "encoder": "bsa"},
    "compare": {"signals": _SIGNALS},
    "classify": {"data": "wine"},
    "gridsearch": {"signals": _SIGNALS, "encoder": "bsa-kedri"},
}
_UNUSED = {"gridsearch": OPTIMIZE_KEYS}
_HINTS = {
    "signals": "- {path: rest.edf, channels: [Cz, Pz], start: 0, stop: 4000}",
    "encoder": "cutoff: {min: 20, max: 80, step: 2}",
}


def _inline(value: Any) -> str:
    is_scalar = not isinstance(value, dict | list)
    flow = yaml.safe_dump([value] if is_scalar else value, default_flow_style=True, sort_keys=False, width=1000).strip()
    return flow[1:-1] if is_scalar else flow


def template(command: str) -> str:
    example = lookup("command", command, EXAMPLES)
    command = command.casefold()
    model = experiment_of(command).Config
    data = json.loads(model(command=command, **example).model_dump_json(exclude_none=True))
    data |= {key: value for key, value in example.items() if isinstance(value, list)}
    general = ["sweep", "seed", "jobs", "out"]
    keys = dict.fromkeys(["command", *example, *(key for key in model.model_fields if key not in general), *general])
    lines = [
        f"# Run with: snnbench {command} FILE",
        "# Paths are relative to this file. `snnbench list` shows the methods.",
    ]
    for key in (key for key in keys if key not in _UNUSED.get(command, ())):
        value = data.get(key)
        lines += ["", f"# {model.model_fields[key].description}"]
        if isinstance(value, list) and value and isinstance(value[0], dict):
            lines += [f"{key}:", *(f"  - {_inline(item)}" for item in value)]
        elif isinstance(value, dict) and value:
            lines += [f"{key}:", *(f"  {name}: {_inline(item)}" for name, item in value.items())]
        else:
            lines.append(f"# {key}:" if value is None else f"{key}: {_inline(value)}")
        if key in _HINTS and value:
            lines.append(f"  # {_HINTS[key]}")
    return "\n".join(lines) + "\n"
