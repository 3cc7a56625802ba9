"""Exported networks in four other tools, and our costs beside those that NeuroBench measures."""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import snntorch
import torch
from neurobench.benchmarks import Benchmark
from neurobench.metrics.static import ConnectionSparsity, Footprint
from neurobench.metrics.workload import ActivationSparsity, SynapticOperations
from neurobench.models import TorchModel
from sklearn.datasets import load_digits
from torch import nn

import snnbench
from snnbench.classification.tables.responses import ann_response, spiking_response
from snnbench.networks.exchange.from_torch import from_module
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.simulator import Simulator, SpikingLayer
from tests.benchmarks.timing import table
from tests.networks.exchange import peers

NETWORKS = {
    "Dense": {},
    "Convolutional": {"convolution": [8, 16], "hidden": [32], "epochs": 30},
    "Residual": {"convolution": [8], "residual": True, "hidden": [32], "epochs": 30},
}
TOOLS = {  # how it is run, whether it takes the file for snnTorch, and its reset
    "snnTorch 1.0": (peers.in_snntorch, True, "hard"),
    "SpikingJelly 2.0": (peers.in_spikingjelly, True, "hard"),
    "Sinabs 3.1": (peers.in_sinabs, False, "sinabs"),
    "Norse 1.1": (peers.in_norse, False, "hard"),
}
STEPS = 8


def agreements(network, x, y, folder):
    model = snnbench.classify(x, y, network=network, baselines="dsnn-calibrated", optimizers=[]).models[
        "dsnn-calibrated"
    ]
    for run_in, for_snntorch, reset in TOOLS.values():
        model.export(folder / "m.nir", for_snntorch)
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            theirs = run_in(folder / "m.nir", model.inputs(x), STEPS).argmax(axis=1)
        yield f"{100 * (theirs == model.as_exported(reset).probabilities(x).argmax(axis=1)).mean():.1f} %"


def exports():
    digits = load_digits()
    with tempfile.TemporaryDirectory() as folder:
        rows = [(name, *agreements(own, digits.images, digits.target, Path(folder))) for name, own in NETWORKS.items()]
    return table(["Network", *TOOLS], rows)


class Stepped(nn.Module):
    """The ANN's layers with snnTorch's neurons. The first layer's current is computed once."""

    def __init__(self, ann):
        super().__init__()
        self.layers = nn.ModuleList(
            snntorch.Leaky(beta=1.0, init_hidden=True) if isinstance(layer, nn.ReLU) else layer for layer in ann
        )

    def forward(self, x):
        current, total = self.layers[0](x), 0
        for _ in range(STEPS):
            values = current
            for layer in self.layers[1:]:
                values = layer(values)
            total = total + values
        return total


def measured(module, x):
    metrics = [[Footprint, ConnectionSparsity], [ActivationSparsity, SynapticOperations]]
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, x), batch_size=len(x))
    with contextlib.redirect_stdout(io.StringIO()):
        found = Benchmark(TorchModel(module), loader, [], [], metrics).run(quiet=True)
    return found | found["SynapticOperations"]


def costs():
    torch.manual_seed(0)
    ann = nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 8, 3, 2, 1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, 10)),
    )
    for layer in (ann[0], ann[2], ann[5]):
        layer.weight.data *= 3 * (torch.rand_like(layer.weight) < 0.7)
    x = torch.tensor(load_digits().images[:200, None] / 16, dtype=torch.float32)
    network, rows = from_module(ann, (1, 8, 8)).network, x.flatten(1).numpy()
    ours = (
        ann_response(network, rows),
        spiking_response(Simulator(network), rows, STEPS, [SpikingLayer(Neuron(), 1)] * 3),
    )
    theirs = measured(ann, x), measured(Stepped(ann), x)
    names = {
        "footprint_bytes": "Footprint",
        "connection_sparsity": "ConnectionSparsity",
        "activation_sparsity": "ActivationSparsity",
        "synops": "Effective_ACs",
        "effective_macs": "Effective_MACs",
    }
    lines = []
    for own, other in names.items():
        figures = np.array(
            [(response.costs()[own], found[other]) for response, found in zip(ours, theirs, strict=True)]
        )
        lines.append(
            (f"`{own}`", *(f"{figure:.4f}" if 0 < figure < 1 else f"{figure:.0f}" for figure in figures.ravel()))
        )
    return table(["Measure", "ANN", "by NeuroBench", "Spiking", "by NeuroBench"], lines)
