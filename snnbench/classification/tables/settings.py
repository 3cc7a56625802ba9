"""The settings of `classify`."""

import filecmp
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from snnbench.config.base import (
    MOST_RUNS,
    ConfigPath,
    Experiment,
    MethodConfig,
    OptimizerConfig,
    Section,
    Several,
    distinct,
    one_of,
)
from snnbench.data.labelled.dataset import Dataset
from snnbench.errors import InputError, lookup, require
from snnbench.networks.codings import CODINGS
from snnbench.networks.exchange.to_nir import RESETS
from snnbench.networks.neurons import NEURONS
from snnbench.networks.training.dense import Schedule
from snnbench.optimizers import OPTIMIZERS
from snnbench.space import settle

TORCH_BASELINES = ("cnn", "rnn", "lstm")
BASELINES = ("majority", "ann", "dsnn", "dsnn-percentile", *TORCH_BASELINES)
POPULATION = 12  # of a tuner, unless given: a few hundred evaluations cannot feed fifty

Width = Annotated[int, Field(ge=1, le=16_384)]


class NetworkConfig(Section):
    hidden: Several[Width] = Field([128, 64], max_length=32, description="neurons of each dense hidden layer")
    convolution: Several[Width] = Field(
        [], max_length=16, description="channels of each convolution before them (needs the torch extra)"
    )
    kernel: int = Field(3, ge=1, le=63, description="a convolution's width")
    pool: int = Field(2, ge=1, le=64, description="the width of the average pooling after each convolution")
    epochs: int = Field(200, ge=1, description="most passes over the training rows")
    patience: int = Field(10, ge=1, description="passes without gain on the validation rows before training stops")
    learning_rate: float = Field(0.002, gt=0, le=1, description="Adam's")
    decay: float = Field(0.1, ge=0, description="L2 penalty, as scikit-learn's alpha")

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.epochs, self.patience, self.learning_rate, self.decay)

    @model_validator(mode="after")
    def _has_neurons(self) -> Self:
        if not (self.hidden or self.convolution):
            raise InputError("a network needs a hidden layer or a convolution, or nothing spikes.")
        return self


class NeuronConfig(MethodConfig):
    name: Annotated[str, one_of("neuron", NEURONS)] = "if"

    @model_validator(mode="after")
    def _settled(self) -> Self:
        return self._keep(settle(NEURONS[self.name].parameters, self.given))


class FitnessConfig(Section):
    accuracy: float = Field(1, ge=0, description="w1 of the paper's Eq. 27")
    spikes: float = Field(0.005, ge=0, description="-w2: the price of as many spikes as dsnn-percentile fires")
    agreement: float = Field(1, ge=0, description="the price of class probabilities that differ from the ANN's")
    rows: int = Field(2000, ge=1, description="most rows that one evaluation simulates")


class PretrainedConfig(Section):
    path: ConfigPath | None = Field(None, description="an ONNX file")
    center: float = Field(0, description="the network gets (value - center) / scale")
    scale: float = Field(1, gt=0, description="255 for pixels that it was trained on as 0 to 1")
    classes: Several[str] | None = Field(None, description="the label of each output; by default in sorted order")
    unseen: bool = Field(False, description="it was trained on none of these rows, so they can supply test rows")

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        return {"path": text}


class DataSource(Section):
    """Where the labelled data is."""

    data: ConfigPath = Field(
        description="a labelled table or time series, a folder of recordings, or a data set's name"
    )
    test: ConfigPath | None = Field(None, description="test rows, in the same form")
    target: str | None = Field(None, description="the column of labels; by default class, label, target or y")
    group: str | None = Field(
        None, description="the column whose rows stay on one side of a split, or none; by default a repeating id"
    )
    series: bool | None = Field(
        None, description="whether rows are time series; by default .ts files, UCR files and folders are"
    )
    part: str | None = Field(None, description="a workbook's sheet, or the variable of a MAT or NPZ file")

    def check_test(self) -> None:
        paths = [path for path in (self.data, self.test) if path and path.exists()]
        if len(paths) == 2 and (paths[0].samefile(paths[1]) or filecmp.cmp(paths[0], paths[1], shallow=False)):
            raise InputError(f"{self.test} is the training data itself. Leave --test out, and test rows are held back.")


class Classifying(Experiment):
    """What tables and time series share."""

    test_share: float = Field(0.2, gt=0, lt=1, description="of the rows, where there is no test file")
    objective: Annotated[str, one_of("objective", ("auto", "accuracy", "balanced_accuracy"))] = Field(
        "auto", description="accuracy or balanced_accuracy; auto balances if one class has twice the rows of another"
    )
    runs: int = Field(10, ge=1, le=MOST_RUNS // 100, description="seeded splits; every method gets the same ones")

    def changed(self, *keys: str) -> list[str]:
        """Those of the keys that differ from their defaults."""
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    def check_split(self, dataset: Dataset) -> None:
        if dataset.test_rows and self.changed("test_share"):
            raise InputError(f"{dataset.name} has test rows of its own, so test_share does not apply. Remove it.")

    def objective_for(self, dataset: Dataset) -> str:
        by_counts = "balanced_accuracy" if dataset.counts.max() >= 2 * dataset.counts.min() else "accuracy"
        return by_counts if self.objective == "auto" else self.objective


class TableSettings(Classifying):
    validation_share: float = Field(0.2, gt=0, lt=1, description="of the rest; at most 5000 rows")
    features: int | str = Field(
        "auto", description="inputs to keep: a number, all, or auto to choose on validation rows"
    )
    max_features: int | None = Field(None, ge=8, description="the most that auto may keep")
    shape: Several[Width] | None = Field(
        None, min_length=1, max_length=3, description="if a row is an image or sequence: [channels,] [height,] width"
    )
    network: NetworkConfig = Field(NetworkConfig(), description="the ANN, and how it is trained")
    pretrained: PretrainedConfig | None = Field(None, description="your own trained network, in place of ours")
    neuron: NeuronConfig = Field(
        NeuronConfig(), description="if, lif or srm. A number fixes a parameter; a range is tuned"
    )
    coding: Annotated[str, one_of("coding", CODINGS)] = Field("current", description=", ".join(CODINGS))
    timesteps: int = Field(8, ge=1, le=4096, description="simulated steps for each row")
    nir: Annotated[str, one_of("reset", RESETS)] | None = Field(
        None, description="tune and test within NIR's limits, for a tool whose reset is hard or subtract"
    )
    baselines: Several[Annotated[str, one_of("baseline", BASELINES)]] = Field(
        list(BASELINES[:4]), description=f"methods without tuning: {', '.join(BASELINES)}"
    )
    optimizers: Several[OptimizerConfig] = Field(
        ["bfo", "abfo"], validate_default=True, description="each tunes the conversion, as the method NAME-dsnn"
    )
    evaluations: int = Field(300, ge=1, le=10**9, description="each tuner's exact budget")
    fitness: FitnessConfig = Field(FitnessConfig(), description="what the tuners maximise")

    @property
    def tuners(self) -> dict[str, OptimizerConfig]:
        return {f"{optimizer.method}-dsnn": optimizer for optimizer in self.optimizers}

    @field_validator("features")
    @classmethod
    def _count_or_word(cls, value: int | str) -> int | str:
        if str(value).isdecimal() and int(value) > 0:
            return int(value)
        if str(value).casefold() not in ("all", "auto"):
            raise InputError(f"this should be a number above 0, all or auto, not '{value}'.")
        return str(value).casefold()

    @field_validator("optimizers", mode="before")
    @classmethod
    def _small_populations(cls, entries: Any) -> Any:
        def sized(entry: Any) -> Any:
            entry = {"name": entry} if isinstance(entry, str) else entry
            if isinstance(entry, dict) and isinstance(entry.get("name"), str) and entry.get("population") is None:
                parameters = lookup("optimiser", entry["name"], OPTIMIZERS).parameters
                return {**entry, **{p.name: POPULATION for p in parameters if p.name == "population"}}
            return entry

        return [sized(entry) for entry in (entries if isinstance(entries, list | tuple) else [entries])]

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        distinct(
            "method", [*self.baselines, *(f"{o.method}-dsnn" for o in self.optimizers)], "Remove one, or label it."
        )
        if not (self.baselines or self.optimizers):
            raise InputError("there is no method to run. List baselines or optimizers.")
        if self.nir and (
            self.neuron.name != "if" or self.neuron.given["adaptation"] != 0 or self.coding in ("latency", "phase")
        ):
            raise InputError("nir needs `if` neurons with no adaptation, and neither latency nor phase coding.")
        if self.pretrained and self.coding == "population":
            raise InputError("population coding needs a network that was trained on it. Choose another coding.")
        trains_its_own = set(self.baselines) & set(TORCH_BASELINES)
        if self.pretrained and (idle := self.changed("max_features", *([] if trains_its_own else ["network"]))):
            raise InputError(f"{idle[0]} is for a network that snnbench trains, not for your own. Remove it.")
        if self.pretrained and isinstance(self.features, int):
            raise InputError("your own network takes every column, so features cannot be selected. Remove the key.")
        if self.max_features and self.features != "auto":
            raise InputError("max_features bounds only `features: auto`. Remove one of the two keys.")
        if self.network.convolution:
            require("torch", "torch", "A convolutional network")
        for baseline in set(self.baselines) & set(TORCH_BASELINES):
            require("torch", "torch", f"The {baseline} baseline")
        return self
