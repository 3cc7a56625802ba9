"""One run's training trials, which validate one another, and the reservoir that its methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from snnbench.classification.fold import Fold
from snnbench.classification.method import Classifier, Diagnosis
from snnbench.classification.saved_model import Response
from snnbench.classification.series.input_encoder import InputEncoder, Scaling
from snnbench.classification.series.model import SeriesModel
from snnbench.classification.series.settings import SeriesSettings
from snnbench.data.labelled.trials import SeriesSet
from snnbench.encoders.base import Encoder
from snnbench.networks.neurons import Neuron
from snnbench.networks.simulation.reservoir import Reservoir
from snnbench.networks.training.readout import Readout, fit_readout
from snnbench.signal_encoding.fit import Fit, SearchEffort, fit
from snnbench.signal_encoding.goal import Goal
from snnbench.space import Array, Space, Values

TUNING_TRIALS = 1000  # at most, in one evaluation


@dataclass(frozen=True, eq=False)
class SeriesFold(Fold[SeriesSet, SeriesSettings]):
    @property
    def encoder(self) -> Encoder:
        return self.settings.encoder.encoder

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.dataset.at(self.train_rows))

    @cached_property
    def joined_signal(self) -> Array:
        """The training trials' channels end to end. It opens with their mean, where a step encoder then starts."""
        trials = self.dataset.at(self.train_rows[:TUNING_TRIALS])
        return np.concatenate([[0], *(self.scaling(trial).T.ravel() for trial in trials)])

    @cached_property
    def space(self) -> Space:
        return self.encoder.space(self.joined_signal, self.dataset.layout.rate, self.settings.encoder.given)

    @cached_property
    def most_faithful(self) -> Fit:
        given, goal = self.settings.encoder.given, Goal(max_afr=self.settings.max_afr)
        return fit(self.encoder, [self.joined_signal], self.dataset.layout.rate, given, goal, SearchEffort(), self.seed)

    @cached_property
    def _calibration(self) -> Values:
        return self.encoder.calibrate(self.joined_signal)

    def input_encoder(self, values: Values) -> InputEncoder:
        return InputEncoder(self.scaling, self.encoder.name, values | self._calibration, self.dataset.layout.rate)

    @cached_property
    def reservoir(self) -> Reservoir:
        own, channels = self.settings.reservoir, len(self.dataset.layout.channels)
        neuron = Neuron(leak=own.leak)
        return Reservoir.draw(
            channels, own.neurons, own.input_gain, own.recurrent_gain, neuron, own.segments, self.seed
        )

    def fit_readout(self, features: Array, rows: Array) -> Readout:
        groups = None if self.dataset.groups is None else self.dataset.groups[rows]
        return fit_readout(
            features, self.dataset.y[rows], len(self.dataset.classes), groups, self.is_balanced, self.seed
        )

    def learn(self, trains: list[Array], rows: Array) -> tuple[Reservoir, Readout]:
        """The folds choose whether to count spikes by segment, or over the whole trial if timing only adds noise."""
        by_segment = self.reservoir.run(trains).rates
        whole = by_segment.reshape(len(by_segment), self.reservoir.segments, -1).mean(axis=1)
        options = [
            (self.reservoir, self.fit_readout(np.sqrt(by_segment), rows)),
            (replace(self.reservoir, segments=1), self.fit_readout(np.sqrt(whole), rows)),
        ]
        return min(options, key=lambda option: option[1].loss)

    def classifier(self, method: str, values: Values) -> Classifier[list[Array]]:
        """The network behind an encoder with these parameters."""
        encoder = self.input_encoder(values)
        trains = [encoder.spikes(trial) for trial in self.dataset.at(self.train_rows)]
        reservoir, readout = self.learn(trains, self.train_rows)
        classes, layout = self.dataset.classes, self.dataset.layout
        model = SeriesModel(method, classes, layout, encoder, reservoir, readout.weights, readout.bias)

        def diagnose(trials: list[Array], y: Array, response: Response) -> Diagnosis:
            return Diagnosis(encoder.fidelity(trials))

        return Classifier(model.respond, readout.loss, model, values, diagnose=diagnose)
