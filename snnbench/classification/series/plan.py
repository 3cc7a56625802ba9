"""`classify` on time series: does an encoder tuned for the task beat one tuned for fidelity?"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from snnbench.classification.evaluation import majority, tested, working_on
from snnbench.classification.series.model import InputEncoder, SeriesModel
from snnbench.classification.tables.settings import Classifying, DataSource
from snnbench.config.base import ConfigPath, OptimizerConfig, Section, Several, distinct, one_of
from snnbench.data.labelled.series import SeriesSet, read_trials, series_set
from snnbench.data.labelled.splits import split
from snnbench.data.signals.formats import Hints
from snnbench.errors import InputError
from snnbench.networks.network import softmax
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.reservoir import Reservoir
from snnbench.networks.training.readout import Readout, fit_readout
from snnbench.optimizers.loop import Optimum, Problem
from snnbench.runner.plan import Key, Outcome, Plan, Run, seed_for
from snnbench.signal_encoding.fit import SearchEffort, fit
from snnbench.signal_encoding.scorer import Goal
from snnbench.signal_encoding.task import EncoderConfig, search
from snnbench.space import Array, Space, Values

BASELINES = ("majority", "linear", "untuned", "snr-tuned")
TUNING_TRIALS = 1000  # at most, in one evaluation
LINEAR_POINTS = 64  # that the linear baseline resamples each channel to
# The keys that do not bear on a baseline, which a sweep over them so runs once.
_OF_TUNING = {"evaluations", "spike_cost"}
UNAFFECTED = {
    **dict.fromkeys(["majority", "linear"], _OF_TUNING | {"max_afr", "encoder", "reservoir"}),
    "untuned": _OF_TUNING | {"max_afr"},
    "snr-tuned": _OF_TUNING,
}


class ReservoirConfig(Section):
    neurons: int = Field(300, ge=2, le=8192, description="leaky integrate-and-fire neurons")
    leak: float = Field(0.9, ge=0, le=1, description="the share of the potential that a step keeps")
    input_gain: float = Field(0.7, gt=0, description="the scale of the input weights, in thresholds")
    recurrent_gain: float = Field(0.3, ge=0, description="the scale of the recurrent weights")
    segments: int = Field(
        3, ge=1, le=64, description="parts of a trial to count spikes in, if that beats counting it whole"
    )


class SeriesSettings(Classifying):
    encoder: EncoderConfig = Field(EncoderConfig(name="sf"), description="it sees each channel as standard scores")
    max_afr: float = Field(1 / 3, gt=0, description="most spikes a sample for the tuned encoders, on training trials")
    reservoir: ReservoirConfig = Field(ReservoirConfig(), description="its weights are random and fixed")
    baselines: Several[Annotated[str, one_of("baseline", BASELINES)]] = Field(
        list(BASELINES), description=", ".join(BASELINES)
    )
    optimizers: Several[OptimizerConfig] = Field(
        [OptimizerConfig(name="lshade", label="task")], description="each tunes the encoder for the task, as NAME-tuned"
    )
    evaluations: int = Field(40, ge=1, le=10**6, description="each tuner's exact budget")
    spike_cost: float = Field(0.03, ge=0, description="the accuracy that one more spike a sample must buy")


class SeriesConfig(SeriesSettings, DataSource):
    labels: ConfigPath | None = Field(
        None, description="for a folder: a table of files and labels; by default its labels.csv"
    )
    channels_in: Annotated[str, one_of("layout", ("rows", "columns"))] | None = Field(
        None, description="rows or columns"
    )


@dataclass(frozen=True, eq=False)
class SeriesFold:
    """One split, and the reservoir that all its methods share. Training trials validate one another in five folds."""

    dataset: SeriesSet
    settings: SeriesSettings
    seed: int

    @cached_property
    def parts(self) -> tuple[Array, Array]:
        rows = split(self.dataset, self.settings.test_share, None, self.seed)
        return rows.train, rows.test

    def series(self, rows: Array) -> list[Array]:
        return [self.dataset.series[row] for row in rows]

    @cached_property
    def blank(self) -> InputEncoder:
        samples = np.concatenate(self.series(self.parts[0]))
        scale = np.where(np.ptp(samples, axis=0) > 0, samples.std(axis=0), 1)
        return InputEncoder(
            self.dataset.channels,
            self.dataset.rate,
            samples.mean(axis=0),
            scale,
            self.settings.encoder.name,
            {},
            self.dataset.label_column,
            self.dataset.left_out,
        )

    @cached_property
    def sample(self) -> Array:
        """The training trials' channels end to end. It opens with their mean, where a step encoder then starts."""
        return np.concatenate(
            [[0], *(self.blank.standard(one).T.ravel() for one in self.series(self.parts[0][:TUNING_TRIALS]))]
        )

    @cached_property
    def space(self) -> Space:
        return self.settings.encoder.encoder.space(self.sample, self.dataset.rate, self.settings.encoder.given)

    @cached_property
    def calibration(self) -> Values:
        return self.settings.encoder.encoder.calibrate(self.sample)

    def front(self, values: Values) -> InputEncoder:
        return replace(self.blank, values=values | self.calibration)

    @cached_property
    def reservoir(self) -> Reservoir:
        own = self.settings.reservoir
        gains, neuron = (own.input_gain, own.recurrent_gain), Neuron(leak=own.leak)
        return Reservoir.draw(len(self.dataset.channels), own.neurons, *gains, neuron, own.segments, self.seed)

    def readout(self, features: Array, rows: Array) -> Readout:
        groups = None if self.dataset.groups is None else self.dataset.groups[rows]
        balanced = self.settings.objective == "balanced_accuracy"
        return fit_readout(features, self.dataset.y[rows], len(self.dataset.classes), groups, balanced, self.seed)

    def learn(self, trains: list[Array], rows: Array) -> tuple[Reservoir, Readout]:
        """The folds choose whether to count spikes by segment, or over the whole trial if timing only adds noise."""
        rates = self.reservoir.run(trains).rates
        whole = rates.reshape(len(rates), self.reservoir.segments, -1).mean(axis=1)
        options = (self.reservoir, rates), (replace(self.reservoir, segments=1), whole)
        return min(((own, self.readout(np.sqrt(x), rows)) for own, x in options), key=lambda option: option[1].loss)

    @cached_property
    def faithful(self) -> tuple[Values, int]:
        own, goal = self.settings.encoder, Goal(max_afr=self.settings.max_afr)
        found = fit(own.encoder, [self.sample], self.dataset.rate, own.given, goal, SearchEffort(), self.seed)
        return found.values, found.evaluations

    @property
    def untuned(self) -> Values:
        middle = self.space.values((self.space.low + self.space.high) / 2)
        usual = self.settings.encoder.encoder.usual(self.sample)
        return middle | {name: value for name, value in usual.items() if name in self.space.ranges}

    def tune(self, optimizer: OptimizerConfig, seed: int) -> Optimum:
        """For cross-validated accuracy, less the price of the spikes. The read-out's error breaks accuracy's ties."""
        rows, space = self.parts[0][:TUNING_TRIALS], self.space
        trials = self.series(rows)
        if space.ranges:  # much of the default ranges fires always or never
            space = space.around(space.point(self.faithful[0]), 0.025 if self.settings.encoder.encoder.guess else 0.2)

        def judged(values: Values) -> tuple[float, float]:
            front = self.front(values)
            trains = [front.spikes(one) for one in trials]
            afr = sum(map(np.count_nonzero, trains)) / sum(one.size for one in trials)
            readout = self.learn(trains, rows)[1]
            return readout.accuracy - readout.loss - self.settings.spike_cost * afr, max(afr - self.settings.max_afr, 0)

        def evaluate(points: Array) -> tuple[Array, Array]:
            scores, breaches = np.array([judged(values) for values in space.each(points)]).T
            return scores, breaches

        return search(Problem(space, evaluate, maximize=True), optimizer, self.settings.evaluations, seed)


def _plain_features(series: Array) -> Array:
    """The signal at fixed points, and each channel's level, spread, extremes and mean change."""
    points = np.linspace(0, len(series) - 1, LINEAR_POINTS)
    resampled = [np.interp(points, np.arange(len(series)), column) / np.sqrt(LINEAR_POINTS) for column in series.T]
    summaries = series.mean(0), series.std(0), series.min(0), series.max(0), np.abs(np.diff(series, axis=0)).mean(0)
    return np.concatenate([*resampled, *summaries])


def _run(planned: SeriesFold, method: str, optimizer: OptimizerConfig | None, seed: int) -> Outcome:
    with working_on(planned) as trial:
        return _method(trial, method, optimizer, seed)


def _method(trial: SeriesFold, method: str, optimizer: OptimizerConfig | None, seed: int) -> Outcome:
    (train, test), data = trial.parts, trial.dataset
    judge = partial(tested, data, trial.settings.objective, [len(train), 0, len(test)], test)
    if method == "majority":
        return judge(majority(data, train, test))
    if method == "linear":
        x = np.array([_plain_features(trial.blank.standard(one)) for one in data.series])
        readout = trial.readout(x[train], train)
        return judge(softmax(x[test] @ readout.weights.T + readout.bias), macs=readout.weights.size)
    optimum = trial.tune(optimizer, seed) if optimizer else None
    values, evaluations = (optimum.parameters, optimum.evaluations) if optimum else (trial.untuned, 0)
    if method == "snr-tuned":
        values, evaluations = trial.faithful
    front = trial.front(values)
    reservoir, readout = trial.learn([front.spikes(one) for one in trial.series(train)], train)
    new = reservoir.run([front.spikes(one) for one in trial.series(test)])
    model = SeriesModel(method, data.classes, front, reservoir, readout.weights, readout.bias)
    outcome = judge(
        softmax(np.sqrt(new.rates) @ readout.weights.T + readout.bias), new.spikes, new.synops, model=model.pack()
    )
    metrics, details = (
        outcome.metrics | front.fidelity(trial.series(test)),
        outcome.details | {"validation_loss": readout.loss},
    )
    trace = optimum.trace if optimum else []
    return replace(outcome, evaluations=evaluations, metrics=metrics, parameters=values, trace=trace, details=details)


def plan_series(settings: SeriesSettings, dataset: SeriesSet) -> Plan:
    settings.check_split(dataset)
    settings = settings.model_copy(update={"objective": settings.objective_for(dataset)})
    tuners = {f"{optimizer.method}-tuned": optimizer for optimizer in settings.optimizers}
    distinct(
        "method", [*settings.baselines, *(f"{o.method}-tuned" for o in settings.optimizers)], "Remove one, or label it."
    )
    methods: dict[str, Any] = {name: {} for name in settings.baselines} | {m: o.model_dump() for m, o in tuners.items()}
    if not methods:
        raise InputError("there is no method to run. List baselines or optimizers.")
    runs = []
    for run in range(settings.runs):
        trial = SeriesFold(dataset, settings, seed_for(settings.seed, dataset.name, "split", run))
        for method in methods:
            key, work = Key(dataset.name, method, run), partial(_run, trial, method, tuners.get(method))
            runs.append(Run(key, work, trial, "own" if method in tuners else trial.seed))
    space = replace(trial).space  # refuses bad parameters now, and a split that cannot be made
    for optimizer in settings.optimizers:
        optimizer.optimizer.own_budget(space, optimizer.settings)
    facts: dict[str, Any] = {
        "methods": methods,
        "problems": {dataset.name: dataset.fingerprint},
        "inputs": dataset.inputs,
    }
    saved = [method for method in methods if method not in ("majority", "linear")]
    facts |= {"unaffected": UNAFFECTED, "featured": saved[-1:], "notes": dataset.notes}
    return settings.to_plan("classify", runs, {"baselines", "optimizers", "runs"}, settings.objective, True, **facts)


def plan(config: SeriesConfig) -> Plan:
    config.check_test()
    hints = Hints(config.channels_in, config.part)
    hints.check(filter(None, [config.data, config.test]))
    train = read_trials(config.data, config.labels, config.target, config.group, hints)
    test = read_trials(config.test, None, config.target, config.group, hints, train) if config.test else None
    name = config.data.resolve().name.partition(".")[0].removesuffix("_TRAIN")
    return plan_series(config, series_set(name, train, test))
