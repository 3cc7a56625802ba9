"""López-Herrera, Acosta-Mesa and Mezura-Montes: Spiking Neural Networks Codification Using Bio-Inspired Computation."""

import numpy as np

from snnbench.papers.claims import NOT_COMPARABLE, Claim, Item, Study, column, figure, finding
from snnbench.runner.results import Results
from snnbench.stats import ALPHA
from snnbench.summaries.scores import of_results

ONE = Study("bsa-experiment-1", {"runs": 8, "evaluations": 4050})
TWO = Study("bsa-experiment-2", {"evaluations": 4050})
METHODS = ("ga", "de", "pso")
OTHER_SIGNAL = "the paper's signal is unpublished; ours is another draw"
TABLE_3 = {
    "best": (10.7257, 10.7826, 10.7825),
    "mean": (10.6966, 10.7726, 10.7294),
    "median": (10.7024, 10.7825, 10.7250),
    "worst": (10.6349, 10.7310, 10.5168),
    "std": (0.0206, 0.0151, 0.0497),
}
TABLE_4 = {
    "snr_shifted": (10.7024, 10.7825, 10.7250),
    "smape_shifted": (13.6305, 13.2633, 13.5431),
    "afr": (0.3337, 0.3357, 0.3337),
    "filter_size": (71, 69, 71),
    "cutoff": (49.7601, 38.8649, 49.1676),
    "threshold": (0.9563, 0.9572, 0.9564),
}
TABLE_5 = {"grid": (9.1896, 0.9367), "de": (9.4786, 0.9811)}  # mean and s.d. over ten signals


def _significance(p: float) -> str:
    return "significant" if p < ALPHA else "not significant"


def _table_3(studies: dict[str, Results]) -> list[Claim]:
    comparison = of_results(studies[ONE.name]).compare()
    ours, p = {row.method: vars(row) for row in comparison.summary}, comparison.friedman.p if comparison.friedman else 1
    return [
        *(
            Claim(f"{method} {name}", paper, ours[method][name], NOT_COMPARABLE, OTHER_SIGNAL)
            for name, row in TABLE_3.items()
            for method, paper in zip(METHODS, row, strict=True)
        ),
        finding("order by mean", "de, pso, ga", ", ".join(sorted(ours, key=lambda m: -ours[m]["mean"])), "best first"),
        finding("steadiest", "de", min(ours, key=lambda m: ours[m]["std"]), "by s.d."),
        finding("Friedman test", "significant", _significance(p), f"p = {p:.3g}; the paper has 2.46e-13"),
    ]


def _table_4(studies: dict[str, Results]) -> list[Claim]:
    results = studies[ONE.name]
    medians = {method: results.median_run(runs).outcome for method, runs in results.by_method.items()}
    ours = {method: outcome.metrics | outcome.parameters for method, outcome in medians.items()}
    return [
        *(
            Claim(f"{method} {name}", paper, ours[method][name], NOT_COMPARABLE, OTHER_SIGNAL)
            for name, row in TABLE_4.items()
            for method, paper in zip(METHODS, row, strict=True)
        ),
        finding("highest SNR", "de", max(ours, key=lambda m: ours[m]["snr_shifted"]), "of the median runs"),
        finding("lowest sMAPE", "de", min(ours, key=lambda m: ours[m]["smape_shifted"]), "of the median runs"),
        finding("shortest filter", "de", min(ours, key=lambda m: ours[m]["filter_size"]), "of the median runs"),
    ]


def _table_5(studies: dict[str, Results]) -> list[Claim]:
    results = studies[TWO.name]
    ours, (pair,) = {method: column(results, method) for method in TABLE_5}, of_results(results).compare().pairs
    gains, paired = (
        np.subtract(ours["de"], ours["grid"]),
        "not in the paper, whose test ignores that the scores are pairs",
    )
    return [
        *(figure(f"{m} mean", mean, ours[m], True, std / 10**0.5) for m, (mean, std) in TABLE_5.items()),
        *(
            Claim(f"{m} s.d.", std, float(np.std(ours[m], ddof=1)), NOT_COMPARABLE, "of ten other signals")
            for m, (_, std) in TABLE_5.items()
        ),
        figure("de less grid", TABLE_5["de"][0] - TABLE_5["grid"][0], list(gains), True),
        finding(
            "rank-sum test",
            "not significant",
            _significance(pair.p_rank_sum),
            f"p = {pair.p_rank_sum:.3g}; the paper has 0.273",
        ),
        Claim(
            "signed-rank p",
            "-",
            pair.p_signed_rank,
            NOT_COMPARABLE,
            f"{paired}; de wins {(gains > 0).sum()} of {len(gains)}",
        ),
    ]


def _picture(why: str) -> list[Claim]:
    return [Claim("the picture", "-", "-", NOT_COMPARABLE, why)]


ITEMS = (
    Item("bsa-table-3", "GA, DE and PSO over 30 runs", (ONE,), _table_3),
    Item("bsa-table-4", "The median run of each optimiser", (ONE,), _table_4),
    Item("bsa-table-5", "The grid against DE on ten signals", (TWO,), _table_5),
    Item("bsa-figure-1", "The eleven signals", (ONE, TWO), lambda _: _picture("the same recipe, other random draws")),
    Item("bsa-figure-2", "Convergence, and the best reconstructions", (ONE,), lambda _: _picture(OTHER_SIGNAL)),
    Item("bsa-figure-3", "The grid's and DE's reconstructions", (TWO,), lambda _: _picture(OTHER_SIGNAL)),
)
