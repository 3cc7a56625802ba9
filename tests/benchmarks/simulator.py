"""The simulator beside snnTorch and SpikingJelly, on one core, with networks trained on MNIST."""

import numpy as np
import snntorch
import torch
from spikingjelly.activation_based import neuron as jelly

from snnbench.classification.tables.fold import TableFold
from snnbench.classification.tables.settings import TableSettings
from snnbench.data.labelled import public
from snnbench.data.labelled.splits import hold_out
from snnbench.networks.conversion import convert, untuned
from snnbench.networks.network import Dense
from tests.benchmarks.timing import fastest, table

CASES = {
    "Dense 784-256-128-10, 2000 images, 32 steps": ({"hidden": [256, 128], "epochs": 3}, 2000, 32),
    "Convolutional 16-32-128-10, 1000 images, 8 steps": (
        {"convolution": [16, 32], "hidden": [128], "epochs": 1},
        1000,
        8,
    ),
}
BATCHES = (50, 250, 2000)


def torch_stage(stage, gain, level):
    """A stage with the scales folded into its weights, so that the peers' neurons have a threshold of 1."""
    weights, bias = torch.tensor(stage.layer.weights * gain / level), torch.tensor(stage.layer.bias / level)
    functional = torch.nn.functional
    if weights.ndim == 4:
        weights = weights.contiguous(memory_format=torch.channels_last)

    def apply(x):
        for pool in stage.pools:
            x = functional.avg_pool2d(x, pool.size, pool.stride)
        if isinstance(stage.layer, Dense):
            return functional.linear(x.flatten(1), weights, bias)
        return functional.conv2d(x, weights, bias, stage.layer.stride, stage.layer.padding)

    return apply


def snntorch_neurons():
    neurons = snntorch.Leaky(beta=1.0)
    potential = None

    def step(current):
        nonlocal potential
        spikes, potential = neurons(current, torch.full_like(current, 0.5) if potential is None else potential)
        return spikes

    return step


def jelly_neurons():
    neurons = jelly.IFNode(v_reset=None).eval()
    neurons.v = 0.5
    return neurons


def peer(make_neurons, stages, x, steps, batch):
    """The first layer is computed once, and the last once, on summed spikes: the same savings as ours."""
    answers = []
    with torch.no_grad():
        for part in x.split(batch):
            first, neurons, total = stages[0](part), [make_neurons() for _ in stages[1:]], 0
            for _ in range(steps):
                spikes = neurons[0](first)
                for stage, layer in zip(stages[1:-1], neurons[1:], strict=True):
                    spikes = layer(stage(spikes))
                total = total + spikes
            answers.append(stages[-1](total / steps).argmax(dim=1))
    return torch.cat(answers).numpy()


def row(name, mnist, network, images, steps):
    rows = hold_out(mnist, 0.2, 0.2, 1)
    settings = TableSettings(shape=[28, 28], network=network | {"decay": 0.001})
    fold = TableFold(mnist, settings, rows.train, rows.validation, 1)
    levels, x = fold.levels.percentile, fold.inputs_of(mnist.at(rows.test[:images]))
    layers = convert(levels, untuned("if", {}, len(levels)), steps)
    stages = [torch_stage(*parts) for parts in zip(fold.network.stages(), [1, *levels], [*levels, 1], strict=True)]
    tensor = torch.tensor(x).reshape(-1, *fold.network.shape)

    def ours():
        return fold.simulator.run(x, steps, layers).logits.argmax(axis=1)

    works = [
        lambda m=m, b=b: peer(m, stages, tensor, steps, b) for m in (snntorch_neurons, jelly_neurons) for b in BATCHES
    ]
    assert min((work() == ours()).mean() for work in works) >= 0.999
    own, *others = 1e3 * np.array(fastest(ours, *works, rounds=3))
    peers = min(others[: len(BATCHES)]), min(others[len(BATCHES) :])
    return name, f"{own:.1f} ms", *(f"{time:.0f} ms ({time / own:.1f}x)" for time in peers)


def run():
    torch.set_num_threads(1)
    mnist = public.load("mnist")
    return table(
        ["IF network", "snnbench", "snnTorch", "SpikingJelly"], [row(n, mnist, *case) for n, case in CASES.items()]
    )
