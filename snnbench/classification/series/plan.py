"""`classify` on time series: which methods run, and on which folds."""

from functools import partial
from typing import Annotated

from pydantic import Field

from snnbench.classification.plan import plan_runs
from snnbench.classification.series.fold import SeriesFold
from snnbench.classification.series.methods import METHODS
from snnbench.classification.series.settings import SeriesSettings
from snnbench.classification.series.tuning import task_tuned_method
from snnbench.classification.settings import DataSource
from snnbench.config.base import ConfigPath, Several, one_of
from snnbench.config.methods import OptimizerConfig
from snnbench.config.roles import Role
from snnbench.data.labelled.columns import ColumnRoles
from snnbench.data.labelled.trial_files import read_trials
from snnbench.data.labelled.trials import SeriesSet, series_set
from snnbench.data.signals.loading import check_options
from snnbench.data.signals.recording import ReadOptions
from snnbench.runner.plan import Plan


class SeriesExperiment(SeriesSettings):
    baselines: Annotated[Several[Annotated[str, one_of("baseline", METHODS)]], Role.METHODS] = Field(
        ["majority", "linear", "untuned", "snr-tuned"], description="methods without a search; see `snnbench list`"
    )
    optimizers: Annotated[Several[OptimizerConfig], Role.METHODS] = Field(
        [OptimizerConfig(name="lshade", label="task")], description="each tunes the encoder for the task, as NAME-tuned"
    )


class SeriesConfig(SeriesExperiment, DataSource):
    labels: ConfigPath | None = Field(
        None, description="for a folder: a table of files and labels; by default its labels.csv"
    )
    channels_in: Annotated[str, one_of("layout", ("rows", "columns"))] | None = Field(
        None, description="rows or columns"
    )


def plan_series_config(config: SeriesConfig) -> Plan:
    config.check_test()
    options, roles = ReadOptions(config.channels_in, config.part), ColumnRoles(config.target, config.group)
    check_options(options, filter(None, [config.data, config.test]))
    train = read_trials(config.data, roles, options, labels=config.labels)
    test = read_trials(config.test, roles, options, training=train) if config.test else None
    name = config.data.resolve().name.partition(".")[0].removesuffix("_TRAIN")
    return plan_series(config, series_set(name, train, test))


def plan_series(settings: SeriesExperiment, dataset: SeriesSet) -> Plan:
    methods = [*(METHODS[name] for name in settings.baselines), *map(task_tuned_method, settings.optimizers)]
    settings = settings.for_dataset(dataset)
    space = settings.encoder.encoder.space(dataset.series[0][:, 0], dataset.layout.rate, settings.encoder.given)
    for optimizer in settings.optimizers:
        optimizer.check(space)
    return plan_runs(dataset, settings, None, methods, partial(SeriesFold, dataset, settings))
