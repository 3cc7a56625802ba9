import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snnbench

torch, nir, _ = (pytest.importorskip(name) for name in ("torch", "nir", "onnx"))
nn, functional = torch.nn, torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")


class Written(nn.Module):
    """As tutorials write them."""

    def __init__(self, skip=False):
        super().__init__()
        self.first, self.second = nn.Conv2d(1, 4, 3, padding="same"), nn.Conv2d(4, 4, 3, padding=1)
        self.norm, self.out, self.skip = nn.BatchNorm2d(4), nn.Linear(16, 3), skip

    def forward(self, x):
        x = functional.relu(functional.avg_pool2d(self.norm(self.first(x)), 2))
        x = functional.avg_pool2d(self.second(x).relu() + x if self.skip else self.second(x).relu(), 2)
        return functional.log_softmax(self.out(x.view(x.size(0), -1)), dim=1)


NETWORKS = {
    "written": (Written, (1, 8, 8)),
    "dense": (
        lambda: nn.Sequential(
            *(nn.BatchNorm1d(6), nn.Linear(6, 9, bias=False), nn.ReLU(), nn.BatchNorm1d(9), nn.Dropout()),
            *(nn.Linear(9, 5), nn.Linear(5, 4), nn.ReLU(), nn.Linear(4, 3)),
        ),
        (6,),
    ),
    "1-D": (
        lambda: nn.Sequential(
            *(nn.Unflatten(1, (2, 21)), nn.Conv1d(2, 5, 4, 2, 1), nn.BatchNorm1d(5), nn.ReLU(), nn.AvgPool1d(2)),
            *(nn.Conv1d(5, 6, 2), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(6, 3)),
        ),
        (42,),
    ),
}


def imported(module, shape, route, folder):
    from snnbench.networks.exchange.from_onnx import read_onnx
    from snnbench.networks.exchange.from_torch import from_module

    if route == "module":
        return from_module(module, shape)
    options = {"dynamic_axes": {"x": {0: "rows"}}, "do_constant_folding": False} if route == "script" else {}
    example = (torch.zeros(1, *shape),)
    torch.onnx.export(module.eval(), example, folder / "m.onnx", input_names=["x"], dynamo=route == "dynamo", **options)
    return read_onnx(folder / "m.onnx")


@pytest.mark.parametrize(
    ("name", "route"), [*((name, route) for name in NETWORKS for route in ("module", "script")), ("written", "dynamo")]
)
def test_an_imported_network_gives_the_same_outputs(name, route, tmp_path):
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    module, x = make(), 2 * torch.randn(40, *shape) + 1
    for _ in range(9):
        module(x)  # gives batch norm its statistics
    logits = imported(module, shape, route, tmp_path).logits(x.flatten(1).numpy())
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), module.eval()(x).softmax(1).detach(), atol=1e-5)


@pytest.mark.parametrize("route", ["module", "script"])
@pytest.mark.parametrize(
    ("middle", "message"),
    [
        (lambda: nn.MaxPool2d(1), "MaxPool.*train with average pooling"),
        (nn.Tanh, "Tanh"),
        (nn.Sigmoid, "Sigmoid"),
        (lambda: nn.Conv2d(2, 2, 1, groups=2), "groups"),
        (None, "joins branches"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(middle, message, route, tmp_path):
    module = (
        nn.Sequential(nn.Conv2d(1, 2, 1), nn.ReLU(), middle(), nn.Flatten(), nn.Linear(128, 2))
        if middle
        else Written(True)
    )
    with pytest.raises(snnbench.InputError, match=message):
        imported(module, (1, 8, 8), route, tmp_path)


@pytest.fixture
def trained(cli):
    """A network trained in plain PyTorch, as m.onnx, with its rows as train.csv and test.csv."""
    torch.manual_seed(0)
    y = torch.arange(420) % 3
    x = torch.rand(420, 1, 8, 8) + 0.8 * (torch.arange(8) // 3 == y[:, None])[:, None, None]
    module = Written()
    optimizer = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(40):
        optimizer.zero_grad()
        functional.nll_loss(module(x[:300]), y[:300]).backward()
        optimizer.step()
    torch.onnx.export(module.eval(), (x[:1],), "m.onnx", dynamo=False)
    frame = pd.DataFrame(x.flatten(1).numpy()).add_prefix("p").assign(label=np.array(["z", "a", "m"])[y])
    frame[:300].to_csv("train.csv", index=False)
    frame[300:].to_csv("test.csv", index=False)
    return module, frame


def test_a_users_module_is_converted_and_tuned(trained):
    module, frame = trained
    x, y = frame.drop(columns="label"), np.arange(420) % 3
    scores = snnbench.classify(
        x[:300], y[:300], test=(x[300:], y[300:]), model=module, shape=[1, 8, 8], evaluations=20
    ).scores
    assert scores.set_index("method")["accuracy"][["ann", "abfo-dsnn"]].min() > 0.95
    with pytest.raises(snnbench.InputError, match="rows that it never saw"):
        snnbench.classify(x, y, model=module, shape=[1, 8, 8])


def run_in_snntorch(file, x, steps, mend=False):
    import snntorch
    from snntorch.import_nir import import_from_nir

    network = import_from_nir(nir.read(file))
    for part in network.modules():
        if mend and isinstance(part, snntorch.Leaky):
            part.beta, part.reset_delay, part.init_hidden = torch.tensor(1.0), True, True
    with torch.no_grad():
        return sum(network(torch.tensor(x))[0] for _ in range(steps)) / steps


@pytest.mark.parametrize("own", [True, False])
@pytest.mark.parametrize("reset", ["hard", "subtract"])
def test_the_exported_network_predicts_in_snntorch_what_we_report(cli, trained, own, reset):
    pytest.importorskip("nirtorch")
    network = "--network m.onnx --set pretrained.classes=[z,a,m]" if own else "--set features=all"
    flags = f"--test test.csv --runs 1 --evaluations 20 --optimizer abfo --set baselines=[] --set nir={reset}"
    (run,) = cli("classify train.csv", network, flags, "--out r --json").json["runs"]
    printed = cli("export r --out m.nir", "--snntorch" * (reset == "hard")).out
    ours = pd.read_csv(io.StringIO(cli("predict r test.csv --nir", reset).out))
    model, test = snnbench.load_model("r/model.npz"), pd.read_csv("test.csv")
    x = model.inputs(test).reshape(120, *(model.network.shape if own else [-1]))
    theirs = run_in_snntorch("m.nir", x, 8, mend=reset == "subtract").softmax(1).numpy()
    assert np.array(model.classes)[theirs.argmax(axis=1)].tolist() == ours["prediction"].tolist()
    assert np.median(np.abs(theirs - ours.filter(like="p_").to_numpy())) < 1e-6
    accuracy = (ours["prediction"] == test["label"]).mean()
    assert accuracy == pytest.approx(run["accuracy"], abs=0.01)
    assert f"  {accuracy:.4f} where a spike {'resets' if reset == 'hard' else 'subtracts'}" in printed
    assert accuracy > 0.9


def test_what_nir_cannot_hold_is_refused(cli):
    cli("classify wine --runs 1 --set optimizers=[] --set neuron=lif --out r")
    assert "lif neurons" in cli("export r --out m.nir").err
    assert "an ANN" in cli("export r/models/ann.npz --out m.nir").err
    assert not Path("m.nir").exists()
