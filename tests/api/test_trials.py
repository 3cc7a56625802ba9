import numpy as np
import pytest

import snnbench
from tests.samples import trials


def test_an_array_of_trials_comes_back_as_a_batch_with_its_labels(tmp_path):
    x = np.random.default_rng(0).normal(size=(5, 80, 2)).cumsum(axis=1)
    spikes = snnbench.encode(x, 100, labels=np.arange(5) % 2, encoder="sf", names=["a", "b"])
    spikes.save(tmp_path / "s.npz")
    loaded = snnbench.Encoding.load(tmp_path / "s.npz")
    assert (loaded.labels.tolist(), loaded.names) == ([0, 1, 0, 1, 0], ["a", "b"])
    assert (loaded.decode().shape, loaded.dense(polarities=True).shape) == ((5, 80, 2), (80, 5, 4))
    assert np.abs(loaded.dense()).mean(axis=(0, 1)).max() <= 1 / 3
    for channel in range(2):
        alone = snnbench.encode(x[3, :, channel], 100, encoder="sf", parameters=spikes.channels[channel].parameters)
        assert np.array_equal(loaded.dense()[:, 3, channel], alone.dense()[:, 0])
        assert np.array_equal(loaded.decode()[3, :, channel], alone.decode())
    snr = 10 * np.log10(x[..., 0].var() / np.square(x - loaded.decode())[..., 0].mean())
    assert spikes.channels[0].metrics["snr_centered"] == pytest.approx(snr)


def test_trials_of_unequal_length_are_padded():
    series = [trial[:, 0] for trial in trials(4)[0]]
    spikes = snnbench.encode(series, evaluations=100)
    assert (spikes.lengths.tolist(), spikes.labels) == (list(map(len, series)), None)
    assert np.isfinite(spikes.decode()).sum(axis=1).tolist() == list(map(len, series))
    assert not spikes.dense()[min(spikes.lengths) :, spikes.lengths.argmin()].any()


@pytest.mark.parametrize(
    ("signal", "options", "message"),
    [
        (np.ones((3, 9, 2)), {"labels": [1, 2]}, "there are 3 trials"),
        (np.ones(9), {"labels": [1]}, "labels are for trials"),
        ([np.ones((9, 2)), np.ones((9, 3))], {}, "trial 1 has 3 channel"),
        (np.ones((2, 9, 2, 2)), {}, "shape"),
        (np.ones(9), {"event": "A"}, "event is for files"),
    ],
)
def test_trials_that_do_not_fit_are_refused(signal, options, message):
    with pytest.raises(snnbench.InputError, match=message):
        snnbench.encode(signal, **options)


def test_a_model_filters_raw_arrays_as_it_did_in_training():
    series, labels = trials(60)
    hum = [trial + 9 * np.sin(np.arange(len(trial)) * 2.5)[:, None] for trial in series]
    options = {"rate": 100, "band": ":20", "resample": 50, "baselines": [], "delays": {"columns": 16}}
    result = snnbench.classify(hum[:40], labels[:40], test=(hum[40:], labels[40:]), series=True, **options)
    assert result.models["task-tuned"].predict(hum[40:]).tolist() == result.predictions["prediction"].tolist()
    assert result.scores["accuracy"][0] > 0.9
