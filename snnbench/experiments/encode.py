"""`encode`: each channel to spikes, with the parameters that were not given tuned for it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field

from snnbench.config.base import ConfigPath, Several
from snnbench.data.signals.channel import Channel
from snnbench.encoders.base import Encoder, Train
from snnbench.errors import InputError, RunError, located
from snnbench.files import file_name
from snnbench.runner.plan import Key, Outcome, Plan, Run
from snnbench.runner.results import Results
from snnbench.signal_encoding.earlier import earlier_values
from snnbench.signal_encoding.scorer import Goal
from snnbench.signal_encoding.selection import DEFAULT_AFR, EncoderChoice, Selection, TuningSettings, encode_channel
from snnbench.signal_encoding.sources import Signals, SignalSource, open_signals
from snnbench.signal_encoding.spike_file import EncodedChannel, Encoding
from snnbench.signal_encoding.task import survey
from snnbench.space import Values


class EncodeSettings(TuningSettings):
    encoder: EncoderChoice = Field(EncoderChoice(), description="a number fixes a parameter; a range searches it")
    max_afr: float | None = Field(None, gt=0, description="most spikes a sample; 1/3 wherever a parameter is tuned")
    min_snr: float | None = Field(None, description="use the fewest spikes that reach this SNR about the mean, in dB")
    shared: bool = Field(False, description="one encoder and one set of parameters for all channels and files")


class EncodeConfig(EncodeSettings):
    signals: Several[SignalSource] = Field(min_length=1, description="recordings or synthetic signals")
    parameters_from: ConfigPath | None = Field(
        None, description="an earlier result, whose parameters are used as they are"
    )


def _check_goal(goal: Goal, snr: float, afr: float) -> None:
    if goal.min_snr is not None and not snr >= goal.min_snr:
        raise RunError(f"the best SNR found is {snr:.2f} dB, below {goal.min_snr:g}. Lower --min-snr.")
    if goal.max_afr is not None and afr > goal.max_afr:
        raise RunError(f"the lowest firing rate found is {afr:.4g}, above {goal.max_afr:.4g}. Raise --max-afr.")


def _selected(selection: Selection, channel: Channel, seed: int | None) -> Outcome:
    reading = selection.fits[0].reading
    _check_goal(selection.goal, reading.snr[0], reading.afr[0])
    return selection.outcome(channel, keep_spikes=True)


def _reused(
    channel: Channel, encoder: Encoder, values: Values, goal: Goal, settings: EncodeSettings, seed: None
) -> Outcome:
    outcome = encode_channel(channel, encoder, values, goal, settings, keep_spikes=True)
    _check_goal(goal, outcome.metrics["snr_centered"], outcome.metrics["afr"])
    return outcome


def _selecting_runs(settings: EncodeSettings, goal: Goal, channels: list[Channel]) -> list[Run]:
    if settings.shared and len({channel.rate for channel in channels}) > 1:
        raise InputError("channels at different rates cannot share parameters. Choose some with --channel.")
    runs = []
    for group in [channels] if settings.shared else [[channel] for channel in channels]:
        selection = Selection(group, settings.encoder, goal, settings)
        seed = selection.seed
        for channel in group:
            key = Key(channel.name, settings.encoder.name, 0)
            runs.append(Run(key, partial(_selected, selection, channel), selection, seed))
    return runs


def _reusing_runs(settings: EncodeSettings, goal: Goal, signals: Signals, earlier: Encoding) -> list[Run]:
    tunes = settings.shared or settings.min_snr is not None or settings.optimizer or settings.evaluations
    if tunes or settings.encoder != EncoderChoice():
        raise InputError(
            "earlier parameters are used as they are, so drop --encoder, --param, --shared, --min-snr, --optimizer "
            "and --evaluations."
        )
    runs = []
    for channel in signals.channels:
        with located(signals.places[channel.name]):
            encoder, values = earlier_values(channel, earlier)
            EncoderChoice(name=encoder.name).encoders(settings.causal)  # refuses one that is not causal, if asked
        work = partial(_reused, channel, encoder, values, goal, settings)
        runs.append(Run(Key(channel.name, settings.encoder.name, 0), work, seed=None))
    return runs


def plan_channels(settings: EncodeSettings, signals: Signals, earlier: Encoding | None = None) -> Plan:
    choice = settings.encoder
    if not earlier and choice.is_tuned(settings.causal) and settings.min_snr is None:
        settings = settings.model_copy(update={"max_afr": settings.max_afr or DEFAULT_AFR})
    goal = Goal(settings.objective, settings.max_afr, settings.min_snr)
    fingerprints = survey(signals, choice.encoders(settings.causal), choice.given)[1]
    if earlier:
        runs = _reusing_runs(settings, goal, signals, earlier)
    else:
        runs = _selecting_runs(settings, goal, signals.channels)
    facts = {"methods": {choice.name: {}}, "problems": fingerprints, "inputs": signals.inputs}
    return settings.to_plan("encode", runs, set(), goal.metric, goal.maximize, **facts)


def plan(config: EncodeConfig) -> Plan:
    signals, path = open_signals(config.signals), config.parameters_from
    if path is None:
        return plan_channels(config, signals)
    path = path / "spikes.npz" if path.is_dir() else path
    earlier = Encoding.load(path)
    return plan_channels(config, replace(signals, inputs=signals.inputs | {"parameters_from": path}), earlier)


def encoded(name: str, outcome: Outcome) -> EncodedChannel:
    train = Train(outcome.arrays["sample"], outcome.arrays["polarity"], outcome.details["decoder"])
    facts = {fact: outcome.details[fact] for fact in ("encoder", "length", "rate", "unit", "start")}
    clipped = int(outcome.metrics.get("clipped", 0))
    return EncodedChannel(name, train=train, clipped=clipped, metrics=outcome.metrics, **facts)


def finish(results: Results, folder: Path) -> None:
    """A sweep gets one file for each variant."""
    for number, (method, records) in enumerate(results.by_method.items(), 1):
        name = "spikes.npz" if len(results.by_method) == 1 else f"spikes-{number}-{file_name(method)}.npz"
        Encoding(tuple(encoded(record.key.problem, record.outcome) for record in records)).save(folder / name)


Config = EncodeConfig
