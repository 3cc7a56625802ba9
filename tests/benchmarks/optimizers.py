"""Which optimiser tunes an encoder best on each budget."""

import numpy as np

from snnbench.config.methods import OptimizerConfig
from snnbench.data.signals.channel import channels_of
from snnbench.data.signals.synthetic import generate
from snnbench.encoders import ENCODERS
from snnbench.experiments.encoding_task import EncodingTask
from snnbench.experiments.task import problem_of
from snnbench.signal_encoding.goal import Goal
from tests.benchmarks.fidelity import RECORDINGS, recording
from tests.benchmarks.timing import table

NAMES = ("random", "ga", "de", "pso", "abfo", "cmaes", "lshade")


def run():
    signals = [generate("sines", 1001, 1000, 101), *(recording(*place)[:1500] for place in RECORDINGS.values())]
    encoders = [ENCODERS[name] for name in ("bsa-kedri", "bsa", "mhsa", "sf", "lif", "mw", "pwm")]
    tasks = [
        EncodingTask(channels_of(s)[0], e, e.space(s, None, {}), Goal(max_afr=1 / 3)) for s in signals for e in encoders
    ]
    problems, budgets = [problem_of(task) for task in tasks], (100, 300, 1000, 3000, 10_000)

    def score(name, budget, problem, seed):
        optimum = OptimizerConfig(name=name).search(problem, budget, seed)
        return optimum.score if optimum.feasible else -20

    scores = np.array(
        [[[[score(n, b, p, seed) for seed in range(2)] for p in problems] for n in NAMES] for b in budgets]
    )
    losses = (scores.max(axis=(0, 1, 3), keepdims=True) - scores).mean(axis=(2, 3))
    cells = [[f"**{v:.2f}**" if v == row.min() else f"{v:.2f}" for v in row] for row in losses]
    return table(
        ["Evaluations", *(f"`{name}`" for name in NAMES)], [[b, *row] for b, row in zip(budgets, cells, strict=True)]
    )
