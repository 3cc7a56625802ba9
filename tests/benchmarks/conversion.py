"""ResNet-20 on CIFAR-10, converted in each way."""

import numpy as np

import snnbench
from tests.benchmarks.timing import DATA, table

METHODS = ["ann", "dsnn", "dsnn-percentile", "dsnn-calibrated"]


def run():
    folder = DATA / "cifar10"
    train, test = ((arrays["x"], arrays["y"]) for arrays in map(np.load, (folder / "train.npz", folder / "test.npz")))
    rows = []
    for neuron, steps in [("if", 8), ("if", 16), ("if", 32), ("signed-if", 8), ("signed-if", 16)]:
        settings = {"neuron": neuron, "timesteps": steps, "baselines": METHODS, "optimizers": []}
        scores = snnbench.classify(*train, test=test, model=folder / "resnet20.onnx", **settings).scores.set_index(
            "method"
        )
        energies = (f"{scores['energy_pj'][method] / 1e6:.0f} µJ" for method in (METHODS[0], METHODS[-1]))
        rows.append(
            (f"`{neuron}`", str(steps), *(f"{scores['accuracy'][method]:.3f}" for method in METHODS), *energies)
        )
    return table(["Neuron", "Steps", *(f"`{method}`" for method in METHODS), "Energy, ANN", "Energy, calibrated"], rows)
