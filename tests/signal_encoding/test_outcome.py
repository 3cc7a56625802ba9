"""An encoding keeps the signal's events, and its summary does not flatter it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snnbench
from snnbench.data.signals.synthetic import generate
from snnbench.encoders import ENCODERS
from snnbench.metrics import quiet_snr

TIME = np.arange(3000)
NOISE = np.random.default_rng(0).normal(0, 0.01, 3000)
EVENTS = NOISE + sum(np.exp(-np.square((TIME - peak) / 12)) for peak in (500, 1500, 2500))
SINES = generate("sines", 600, 1000, 1)


def test_rare_events_are_kept_and_the_loss_of_the_rest_is_shown(cli):
    np.save("x.npy", EVENTS)
    printed = cli("encode x.npy --max-afr 0.03 --evaluations 300 --out r").out
    (run,) = pd.read_csv("r/runs.csv").to_dict("records")
    assert run["snr_centered"] > 18
    assert run["snr_quiet"] < 1
    assert "the quietest quarter of the signal is mostly lost" in printed
    assert "quietest quarter" not in cli("encode sines --evaluations 300").out


def test_min_snr_holds_on_the_signal_as_given():
    assert snnbench.encode(EVENTS, min_snr=6, evaluations=300).channels[0].metrics["snr_centered"] >= 6


def test_the_quiet_part_is_scored_about_its_own_mean():
    signal = np.concatenate([np.zeros(100), np.tile([1.0, -1], 30), np.tile([100.0, -100], 120)])
    assert quiet_snr(signal, signal + 0.1) == pytest.approx(20)
    assert np.isnan(quiet_snr(0 * NOISE, NOISE))


@pytest.mark.parametrize("flags", ["--evaluations 50", "--param threshold=0.01"])
def test_clipping_is_obeyed_and_every_output_says_so(cli, flags):
    np.save("x.npy", EVENTS)
    command = f"encode x.npy --encoder sf --set clip_artefacts=true --out r {flags}"
    assert "with artefacts clipped" in cli(command).out
    clipped = cli(command, "--json").json["runs"][0]["clipped"]
    assert clipped == pd.read_csv("r/runs.csv")["clipped"][0] == snnbench.Encoding.load("r").channels[0].clipped > 50
    assert "clipped" in cli("decode r --out back.csv").err
    assert "clipped" in cli("export r --out events.csv").err
    cli("report r")
    assert "clipped the artefact" in Path("r/tables.tex").read_text()


def test_compare_says_that_it_clipped(cli):
    np.save("x.npy", EVENTS)
    assert "clipped the artefact" in cli("compare x.npy --encoder sf --evaluations 20 --set clip_artefacts=true").out


@pytest.mark.parametrize("name", [name for name, encoder in ENCODERS.items() if encoder.delay])
def test_earlier_causal_parameters_give_the_spikes_of_a_stream(name):
    parameters = {"tbr": {"factor": 0.5}, "mw": {"threshold": 20, "window": 6}}.get(name)
    calibrated = snnbench.encode(SINES[:300], 1000, encoder=name, parameters=parameters, evaluations=200)
    later, stream = 1.5 * SINES[300:] + 80, snnbench.Stream(calibrated)
    parts = stream.push(later), stream.close()
    train = snnbench.encode(later, 1000, parameters_from=calibrated).channels[0].train
    assert train.sample.tolist() == [sample for part in parts for sample in part.sample] != []
    assert train.polarity.tolist() == [polarity for part in parts for polarity in part.polarity]


def test_a_new_channel_gets_the_median_of_a_shared_calibration():
    signals = SINES[:, None] + [0, 10, 1000]
    calibrated = snnbench.encode(signals, encoder="lif", shared=True, evaluations=30)
    (new,) = snnbench.encode(SINES - 500, names="new", parameters_from=calibrated).channels
    assert new.train.parameters["offset"] == pytest.approx(SINES.mean() + 10)


@pytest.mark.parametrize("encoder", ["lsq", "sf"])
def test_one_busy_channel_does_not_silence_those_that_share_its_parameters(encoder):
    signals = np.column_stack([generate("sines", 300, 1000, seed) * (30 if seed == 0 else 1) for seed in range(20)])
    channels = snnbench.encode(signals, encoder=encoder, shared=True, evaluations=300).channels
    assert 0.25 < np.mean([channel.metrics["afr"] for channel in channels]) <= 1 / 3
    assert np.median([channel.metrics["snr_centered"] for channel in channels]) > 8


def test_what_is_no_better_than_a_flat_line_is_called_so_and_not_ranked(cli):
    np.save("x.npy", NOISE[:500])
    flags = "--encoder tbr --encoder mw --evaluations 100 --set budgets=0.01"
    printed = cli("compare x.npy --out r", flags).out
    assert "no encoder is better than a flat line" in printed
    assert pd.read_csv("r/runs.csv")[["score", "flat"]].to_numpy().tolist() == [[0, True]] * 2
    assert "no better than a flat line" in cli("encode x.npy --encoder tbr --max-afr 0.01 --evaluations 100").out
