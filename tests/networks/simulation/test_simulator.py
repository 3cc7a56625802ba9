import numpy as np
import pytest

from snnbench.networks import codings
from snnbench.networks.conversion import calibrate, convert, untuned
from snnbench.networks.network import AveragePool, Dense, Network
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.simulator import Simulator, SpikingLayer
from tests.networks.naive import random_network, simulate

HALVE = AveragePool((2, 2), (2, 2))
PLANS = {
    "dense": ((21, 1, 1), 70, 17, 3),
    "1-D": ((2, 1, 19), (5, (1, 3), (1, 1), (0, 1)), AveragePool((1, 2), (1, 2)), (18, (1, 4), (1, 2), (0, 0)), 9, 3),
    "2-D": ((1, 9, 11), (4, (3, 3), (1, 1), (1, 1)), HALVE, (17, (3, 2), (2, 1), (2, 0)), HALVE, 4),
    "overlapping pools": ((3, 8, 8), HALVE, (6, (2, 2), (1, 1), (1, 1)), AveragePool((2, 2), (1, 1)), HALVE, 5, 2),
}
NEURONS = {
    "if": Neuron(start=0.5),
    "primed if": Neuron(start=1.0),
    "hard if": Neuron(threshold=0.75, hard_reset=True),
    "lif": Neuron(leak=0.5),
    "dynamic": Neuron(leak=0.5, adaptation=0.5, adaptation_decay=0.5),
    "hard dynamic": Neuron(hard_reset=True, adaptation=0.25, adaptation_decay=1),
    "srm": Neuron(threshold=1.37, leak=0.8, tau=2.0, delay=1, start=0.3),
    "hard dynamic srm": Neuron(
        threshold=1.37, leak=0.8, tau=1.5, hard_reset=True, adaptation=0.3, adaptation_decay=0.6
    ),
}


def case(plan, neuron):
    rng = np.random.default_rng(0)
    network = random_network(rng, *PLANS[plan])
    x = (rng.integers(0, 9, (5, np.prod(network.shape))) / 8).astype(np.float32)
    return network, x, [SpikingLayer(neuron, 0.5)] * (len(list(network.stages())) - 1)


def assert_same(simulator, x, layers, inputs):
    rasters, logits = simulate(simulator.network, inputs, layers)
    assert 0 < rasters[0].mean() < 1
    for ours, theirs in zip(simulator.rasters(x, len(inputs), layers), rasters, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_allclose(simulator.run(x, len(inputs), layers).logits, logits, atol=1e-4)


@pytest.mark.parametrize("neuron", NEURONS)
@pytest.mark.parametrize("plan", PLANS)
def test_spikes_match_a_naive_simulation(plan, neuron):
    network, x, layers = case(plan, NEURONS[neuron])
    assert_same(Simulator(network), x, layers, np.tile(x, (9, 1, 1)))


@pytest.mark.parametrize("coding", ["rate", "latency", "phase", "burst"])
@pytest.mark.parametrize("plan", ["dense", "2-D"])
def test_coded_inputs_match_a_naive_simulation(plan, coding):
    network, x, layers = case(plan, Neuron(threshold=1.0013))
    spikes, gains = codings.SPIKE_CODINGS[coding](x, 7)
    assert_same(Simulator(network, coding), x, layers, (spikes * gains[:, None]).swapaxes(0, 1))


def test_costs_are_counted_spike_by_spike():
    network, x, layers = case("dense", Neuron())
    first, second = (raster.sum() / 5 for raster in Simulator(network, "rate").rasters(x, 8, layers))
    activity, coded = Simulator(network, "rate").run(x, 8, layers), 8 * x.sum() / 5
    assert activity.spikes == pytest.approx(coded + first + second)
    assert activity.synops == pytest.approx(70 * coded + 17 * first + 3 * second)


def one_neuron(current, neuron, steps):
    unit = Dense(np.ones((1, 1), np.float32), np.zeros(1, np.float32))
    network = Network((1, 1, 1), (unit, Dense(unit.weights, unit.bias)))
    return np.flatnonzero(Simulator(network).rasters(np.array([[current]]), steps, [SpikingLayer(neuron, 1)])[0]) + 1


def test_neurons_follow_their_closed_forms():
    assert len(one_neuron(0.375, Neuron(), 100)) == 37  # floor(steps * current)
    assert one_neuron(0.375, Neuron(hard_reset=True), 10).tolist() == [3, 6, 9]
    interval = np.ceil(np.log(1 - 0.1 / 0.15) / np.log(0.9))
    assert one_neuron(0.15, Neuron(leak=0.9, hard_reset=True), 30).tolist() == [interval, 2 * interval]
    assert len(one_neuron(0.099, Neuron(leak=0.9), 500)) == 0  # it settles at 0.99
    assert one_neuron(1, Neuron(adaptation=1, adaptation_decay=1), 16).tolist() == [1, 3, 6, 10, 15]


@pytest.mark.parametrize("steps", [1, 5, 8, 16])
@pytest.mark.parametrize("coding", ["rate", "latency", "phase", "burst"])
def test_a_coding_carries_its_value(coding, steps):
    values = np.linspace(0, 1, 101, dtype=np.float32)[None]
    spikes, gains = codings.SPIKE_CODINGS[coding](values, steps)
    step = 1 / (2 ** min(steps, 8) - 1) if coding == "phase" else 1 / steps
    assert np.abs(gains @ spikes[0] / steps - values).max() <= step / 2 + 1e-6


def test_each_coding_has_its_pattern():
    trains = {name: code(np.array([[0.25]]), 8)[0].ravel() for name, code in codings.SPIKE_CODINGS.items()}
    patterns = {name: "".join(str(int(spike)) for spike in train) for name, train in trains.items()}
    assert patterns == {
        "rate": "01000100",
        "latency": "00000010",
        "phase": "01000000",
        "burst": "11000000",
        "population": "01000100",
    }
    np.testing.assert_allclose(codings.receptive_fields(np.array([[0.25]]))[0], np.exp(-np.array([1, 0, 1, 4, 9])))


@pytest.mark.parametrize(("model", "given"), [("if", {}), ("lif", {"leak": 0.995}), ("srm", {"leak": 0.995})])
def test_a_converted_network_tends_to_the_ann(model, given):
    network, x, _ = case("2-D", None)
    layers = convert(calibrate(network, x).maximum, untuned(model, given, 2), 4000)
    error = Simulator(network).run(x, 4000, layers).logits - network.logits(x)
    assert np.abs(error).max() < (0.05 if model == "srm" else 0.02) * np.abs(network.logits(x)).max()


def test_levels_are_the_maximum_and_the_999th_permille(monkeypatch):
    monkeypatch.setattr("snnbench.networks.network.CHUNK_VALUES", 7000)
    network = case("dense", None)[0]
    x = np.random.default_rng(1).normal(size=(1000, 21)).astype(np.float32)
    levels, values = calibrate(network, x), network.activations(x)[0]
    assert levels.maximum[0] == pytest.approx(values.max())
    assert levels.percentile[0] == pytest.approx(np.percentile(values, 99.9), rel=2e-3)


@pytest.mark.parametrize("plan", ["dense", "2-D"])
def test_spikes_match_snntorch(plan):
    snntorch, torch = pytest.importorskip("snntorch"), pytest.importorskip("torch")
    functional = torch.nn.functional
    threshold = 1 + 2**-12  # off the weights' grid, since snnTorch fires above the threshold and we fire at it
    network, x, layers = case(plan, Neuron(threshold=threshold))
    trains = [torch.tensor(x).reshape(5, *network.shape)] * 12
    for stage, ours in zip(network.stages(), Simulator(network).rasters(x, 12, layers), strict=False):
        weights, bias = torch.tensor(stage.layer.weights), torch.tensor(stage.layer.bias)
        neurons, theirs = snntorch.Leaky(beta=1.0, threshold=threshold), []
        potential = torch.zeros(1)
        for values in trains:
            for pool in stage.pools:
                values = functional.avg_pool2d(values, pool.size, pool.stride)
            if isinstance(stage.layer, Dense):
                current = functional.linear(values.flatten(1), weights, bias)
            else:
                current = functional.conv2d(values, weights, bias, stage.layer.stride, stage.layer.padding)
            spikes, potential = neurons(current, potential)
            theirs.append(spikes)
        np.testing.assert_array_equal(ours, torch.stack(theirs, 1).flatten(2).numpy())
        trains = [0.5 * spikes for spikes in theirs]
