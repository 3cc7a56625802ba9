"""What the runs of `gridsearch` show."""

from collections.abc import Sequence

import numpy as np

from snnbench.experiments.gridsearch import GridDetails
from snnbench.runner.plan import Record


def best_along(record: Record, names: Sequence[str], maximize: bool) -> np.ma.MaskedArray:
    """The best score over the other parameters, at each value of these. It is masked where no point is allowed."""
    scores = record.outcome.arrays["scores"]
    allowed = np.ma.array(scores, mask=~(record.outcome.arrays["allowed"] & np.isfinite(scores)))
    others = tuple(index for index, name in enumerate(GridDetails.of(record).axes) if name not in names)
    return allowed.max(others) if maximize else allowed.min(others)
