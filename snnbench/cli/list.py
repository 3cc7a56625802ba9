"""`list`: every method, with its parameters."""

from typing import Any

from snnbench.data.labelled.public import DATASETS
from snnbench.data.signals.synthetic import SYNTHETIC
from snnbench.encoders import ENCODERS
from snnbench.errors import unknown
from snnbench.files import strict_json
from snnbench.networks.codings import CODINGS
from snnbench.networks.neurons import NEURONS
from snnbench.optimizers import OPTIMIZERS
from snnbench.optimizers.functions import FUNCTIONS
from snnbench.report import terminal
from snnbench.report.blocks import TableBlock


def _entry(name: str, about: str | None, parameters: Any = ()) -> dict[str, Any]:
    described = [
        {"name": p.name, "default": p.default, "about": p.about + (f": {', '.join(p.choices)}" if p.choices else "")}
        for p in parameters
    ]
    return {"name": name, "about": (about or "").splitlines()[0].rstrip("."), "parameters": described}


def catalogue() -> dict[str, list[dict[str, Any]]]:
    return {
        "encoders": [
            _entry("auto", "The best of the promising encoders, for each channel"),
            *(
                _entry(e.name, e.about + "; signed" * e.signed + "; causal" * bool(e.delay), e.parameters)
                for e in ENCODERS.values()
            ),
        ],
        "optimizers": [_entry(o.name, o.about, o.parameters) for o in OPTIMIZERS.values()],
        "neurons": [_entry(n.name, n.about, n.parameters) for n in NEURONS.values()],
        "codings": [_entry(name, about) for name, about in CODINGS.items()],
        "datasets": [_entry(name, source.about) for name, source in DATASETS.items()],
        "functions": [
            _entry(name, f"In -{f.bound} to {f.bound}; solved at {f.target:g}") for name, f in FUNCTIONS.items()
        ],
        "signals": [_entry(name, shape.__doc__) for name, shape in SYNTHETIC.items()],
    }


def show(wanted: str | None, as_json: bool) -> None:
    kinds = catalogue()
    if wanted:
        names = [*kinds, *(entry["name"] for entries in kinds.values() for entry in entries)]
        if wanted.casefold() not in names:
            raise unknown("name", wanted, names)
        kinds = {k: [e for e in entries if wanted.casefold() in (k, e["name"])] for k, entries in kinds.items()}
        kinds = {kind: entries for kind, entries in kinds.items() if entries}
    if as_json:
        print(strict_json(kinds), end="")
        return
    for kind, entries in kinds.items():
        rows = []
        for entry in entries:
            rows.append([entry["name"], "", entry["about"]])
            for p in entry["parameters"]:
                rows.append([f"  {p['name']}", "tuned" if p["default"] is None else str(p["default"]), p["about"]])
        terminal.show([TableBlock(kind.capitalize(), ["name", "default", ""], rows)])
