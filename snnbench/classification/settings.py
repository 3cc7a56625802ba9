"""The settings of `classify` that tables and time series share."""

import filecmp
from typing import Annotated, Self

from pydantic import Field

from snnbench.config.base import ConfigPath, Section, one_of
from snnbench.config.experiment import MOST_RUNS, Experiment
from snnbench.config.roles import Role
from snnbench.data.labelled.dataset import Dataset
from snnbench.errors import InputError


class DataSource(Section):
    """Where the labelled data is."""

    data: Annotated[ConfigPath, Role.DATA] = Field(
        description="a labelled table or time series, a folder of recordings, or a data set's name"
    )
    test: Annotated[ConfigPath | None, Role.DATA] = Field(None, description="test rows, in the same form")
    target: Annotated[str | None, Role.DATA] = Field(
        None, description="the column of labels; by default class, label, target or y"
    )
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


class ClassifySettings(Experiment):
    test_share: float = Field(0.2, gt=0, lt=1, description="of the rows, where there is no test file")
    objective: Annotated[str, one_of("objective", ("auto", "accuracy", "balanced_accuracy"))] = Field(
        "auto", description="accuracy or balanced_accuracy; auto balances if one class has twice the rows of another"
    )
    runs: Annotated[int, Role.MORE_RUNS, Role.NO_SWEEP] = Field(
        10, ge=1, le=MOST_RUNS // 100, description="seeded splits; every method gets the same ones"
    )

    def for_dataset(self, dataset: Dataset[object]) -> Self:
        """With the objective that `auto` stands for."""
        if dataset.test_rows and self.changed("test_share"):
            raise InputError(f"{dataset.name} has test rows of its own, so test_share does not apply. Remove it.")
        if self.objective != "auto":
            return self
        is_imbalanced = dataset.counts.max() >= 2 * dataset.counts.min()
        return self.model_copy(update={"objective": "balanced_accuracy" if is_imbalanced else "accuracy"})
