from dataclasses import replace

import numpy as np
import pytest

import snnbench
from snnbench.data.labelled.public import table_set_of
from snnbench.data.labelled.splits import hold_out


def test_splits_are_stratified_and_disjoint():
    y = np.repeat([0, 1, 2], [100, 50, 3])
    parts = vars(hold_out(table_set_of("d", np.zeros((153, 1)), y, None, 0, None, {}), 0.2, 0.25, 0)).values()
    assert sorted(np.concatenate(list(parts))) == list(range(153))
    assert [np.bincount(y[part]).tolist() for part in parts] == [[60, 30, 1], [20, 10, 1], [20, 10, 1]]


def test_a_group_stays_on_one_side():
    data = replace(
        table_set_of("d", np.zeros((120, 1)), np.arange(120) % 2, None, 0, None, {}), groups=np.arange(120) // 10
    )
    splits = [[set(data.groups[part]) for part in vars(hold_out(data, 0.25, 0.2, seed)).values()] for seed in range(5)]
    assert all(sum(map(len, parts)) == len(set.union(*parts)) == 12 for parts in splits)
    assert len({frozenset(parts[2]) for parts in splits}) > 1
    with pytest.raises(snnbench.InputError, match="too few groups"):
        hold_out(replace(data, groups=data.y), 0.25, 0.2, 0)


def test_a_few_groups_of_one_class_each_still_put_every_class_to_the_test():
    data = replace(table_set_of("d", np.zeros((80, 1)), np.arange(80) % 2, None, 0, None, {}), groups=np.arange(80) % 4)
    assert np.bincount(data.y[hold_out(data, 0.2, None, 0).test]).tolist() == [20, 20]
