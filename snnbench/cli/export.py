"""`export`: a network as NIR, or spikes as a table of events."""

from pathlib import Path

from snnbench.classification.models import load_model
from snnbench.classification.saved_model import SavedModel
from snnbench.classification.tables.model import TableModel
from snnbench.cli.decode import load_spikes
from snnbench.cli.output import writable
from snnbench.errors import InputError
from snnbench.files import write_csv
from snnbench.networks.exchange.nir_limits import RESETS


def exportable(model: SavedModel) -> TableModel:
    if not isinstance(model, TableModel):
        raise InputError("only a converted network goes to NIR, and this model is one of time series.")
    return model


def export(source: Path, out: Path, for_snntorch: bool, force: bool) -> None:
    if out.suffix.lower() == ".csv":
        if for_snntorch:
            raise InputError("--snntorch is for a model's .nir file, not for spikes. Drop it.")
        events = load_spikes(source).events()
        write_csv(writable(out, force, [source]), events)
        print(f"Wrote {out}: {len(events)} spikes.")
        return
    if out.suffix.lower() != ".nir":
        raise InputError(f"{out} should end in .nir for a model, or in .csv for spikes.")
    model = exportable(load_model(source))
    model.export(writable(out, force, [source]), for_snntorch)
    scores = model.tested
    print(f"Wrote {out}: {model.method}. Run it for {model.timesteps} steps, and average its output.")
    print(f"Its {scores['metric']} on the test rows is {scores['own']:.4f} in snnbench. As exported, it is:")
    has_joins = any(len(layer.connections) > 1 for layer in model.network.layers.values())
    for reset, about in RESETS.items():
        if reset in scores and (reset == "hard" or not for_snntorch) and not (reset == "sinabs" and has_joins):
            print(f"  {scores[reset]:.4f} {about}")
    if has_joins:
        print("Sinabs 3.1 and Norse 1.1 load branches that join, but run them wrongly. snnTorch runs them.")
    if not for_snntorch:
        print("snnTorch 1.0 adds a leak to NIR's IF neurons, and has no sum pooling. For it, export with --snntorch.")
    if scores["hard"] < scores["own"] - 0.005:
        print("`snnbench classify --set nir=hard` fits the network to these limits; so do nir=subtract and nir=sinabs.")
