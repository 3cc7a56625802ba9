import numpy as np
import pandas as pd
import pytest

import snnbench

SIGNALS = np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0)


@pytest.mark.parametrize("clock", [np.arange(300) / 250, pd.date_range("2020-01-01", periods=300, freq="4ms")])
def test_a_dataframe_is_read_as_its_file_would_be(clock):
    frame = pd.DataFrame({"time": clock, "Cz": SIGNALS[:, 0], "Pz": SIGNALS[:, 1]})
    spikes = snnbench.encode(frame, encoder="sf")
    assert (spikes.names, spikes.channels[0].rate) == (["Cz", "Pz"], pytest.approx(250))
    assert np.array_equal(spikes.dense(), snnbench.encode(SIGNALS, 250, encoder="sf", names=["Cz", "Pz"]).dense())
    assert snnbench.encode(frame, encoder="sf", channels="pz").names == ["Pz"]


def test_a_spike_file_stands_for_its_encoding(tmp_path):
    spikes, path = snnbench.encode(SIGNALS, encoder="sf"), str(tmp_path / "s.npz")
    spikes.save(path)
    assert np.array_equal(snnbench.decode(path), spikes.decode())
    np.testing.assert_allclose(snnbench.StreamDecoder(path).push(snnbench.Stream(path).push(SIGNALS)), spikes.decode())


def test_a_model_predicts_a_file(tmp_path):
    frame = pd.DataFrame(SIGNALS, columns=["a", "b"])
    model = snnbench.classify(frame, frame["a"] > frame["a"].median(), baselines="ann", optimizers=[]).models["ann"]
    frame[["b", "a"]].to_csv(tmp_path / "new.csv", index=False)
    assert np.array_equal(model.predict(str(tmp_path / "new.csv")), model.predict(frame))
