"""One split of a data set, and the ANN trained on it. All methods of a run start from here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snnbench.classification.tables.model import input_values
from snnbench.classification.tables.settings import NetworkConfig, TableSettings
from snnbench.data.labelled import preprocessing
from snnbench.data.labelled.dataset import TableSet
from snnbench.data.labelled.preprocessing import RANKING_ROWS, Preprocessor
from snnbench.data.labelled.splits import Split, split
from snnbench.errors import RunError
from snnbench.networks.codings import FIELDS
from snnbench.networks.conversion import Levels, calibrate, convert
from snnbench.networks.exchange.to_nir import within_limits
from snnbench.networks.network import Dense, Network, Shape
from snnbench.networks.simulation.simulator import Simulator, SpikingLayer
from snnbench.networks.training.dense import Rows, train_dense
from snnbench.space import Array, Values

FEATURE_COUNTS = (8, 16, 32, 64, 256, 1024)
CALIBRATION_ROWS = 5000


@dataclass(frozen=True, eq=False)
class TableFold:
    dataset: TableSet
    settings: TableSettings
    seed: int
    pretrained: Network | None = None

    @cached_property
    def split(self) -> Split:
        return split(self.dataset, self.settings.test_share, self.settings.validation_share, self.seed)

    def rows(self, x: Array, indices: Array) -> Rows:
        return Rows.weighted(x, self.dataset.y[indices], self.settings.objective == "balanced_accuracy")

    @cached_property
    def preprocessor(self) -> Preprocessor:
        if own := self.settings.pretrained:
            return preprocessing.as_given(len(self.dataset.schema.numeric), own.center, own.scale)
        train = self.dataset.features[self.split.train]
        if self.settings.shape:
            return preprocessing.fit_image(train)
        fitted = preprocessing.fit_table(train)
        if not len(fitted.column):
            raise RunError("no column varies among the training rows, so there is nothing to learn from.")
        fitted = fitted.keeping(self._select(fitted))
        return fitted if self.settings.coding == "current" else fitted.to_unit(fitted(train))

    def _select(self, fitted: Preprocessor) -> Array:
        """The inputs to keep. Training rows rank them in two ways; validation rows choose the ranking and the count."""
        total, wanted = len(fitted.column), self.settings.features
        most = self.settings.max_features or total
        counts = (
            [count for count in FEATURE_COUNTS if min(2 * count, most) < total and count <= most]
            if wanted == "auto"
            else [wanted]
        )
        counts = [count for count in counts if isinstance(count, int) and count < total]
        if not counts:
            return np.arange(total)
        parts = self.split.train[:RANKING_ROWS], self.split.validation
        train, validation = (self.rows(fitted(self.dataset.features[part]), part) for part in parts)
        rankings = (
            preprocessing.rank_by_trees(train.x, train.y, self.seed, int(counts[0])),
            preprocessing.rank_by_variance(train.x, train.y),
        )
        choices = [np.sort(ranking[: int(count)]) for count in counts for ranking in rankings]

        def loss(inputs: Array) -> float:
            narrow = (Rows(rows.x[:, inputs], rows.y, rows.weights) for rows in (train, validation))
            network, classes = self.settings.network, len(self.dataset.classes)
            return train_dense(
                next(narrow), next(narrow), classes, network.hidden or [64], network.schedule, self.seed
            )[0]

        return min([*choices, *[np.arange(total)] * (wanted == "auto" and total <= most)], key=loss)

    def _prepared(self, indices: Array) -> Rows:
        return self.rows(input_values(self.preprocessor, self.settings.coding, self.dataset.features[indices]), indices)

    @cached_property
    def train(self) -> Rows:
        return self._prepared(self.split.train)

    @cached_property
    def validation(self) -> Rows:
        return self._prepared(self.split.validation)

    @cached_property
    def test(self) -> Rows:
        return self._prepared(self.split.test)

    def fit(self, config: NetworkConfig) -> Network:
        parts = [self.train, self.validation]
        # A table's values in 0 to 1 train badly, so they are trained as standard scores and the weights take that over.
        is_rescaled = self.settings.coding not in ("current", "population") and not (
            config.convolution or self.settings.shape
        )
        if is_rescaled:
            center, scale = self.train.x.mean(axis=0), np.maximum(self.train.x.std(axis=0), 0.05)
            parts = [Rows((rows.x - center) / scale, rows.y, rows.weights) for rows in parts]
        common = parts[0], parts[1], len(self.dataset.classes), config.hidden, config.schedule, self.seed
        if config.convolution:
            from snnbench.networks.training.with_torch import train_convolutional

            loss, network = train_convolutional(*common, self._shape(), config.convolution, config.kernel, config.pool)
        else:
            loss, network = train_dense(*common)
        if not np.isfinite(loss):
            raise RunError("training diverged. Lower network.learning_rate.")
        if is_rescaled:
            first = next(network.stages()).layer
            weights = first.weights / scale
            network = Network(network.shape, (Dense(weights, first.bias - weights @ center), *network.layers[1:]))
        return network

    def _shape(self) -> Shape:
        *leading, width = self.settings.shape or [len(self.preprocessor.column)]
        channels, height = [1, 1, *leading][-2:]
        return channels * (FIELDS if self.settings.coding == "population" else 1), height, width

    @cached_property
    def network(self) -> Network:
        return self.pretrained or self.fit(self.settings.network)

    @cached_property
    def levels(self) -> Levels:
        return calibrate(self.network, self.train.x[:CALIBRATION_ROWS])

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.network, self.settings.coding)

    def convert(self, levels: list[float], values: Values) -> list[SpikingLayer]:
        layers = convert(levels, values, self.settings.timesteps)
        return within_limits(layers, self.settings.timesteps, self.settings.nir) if self.settings.nir else layers
