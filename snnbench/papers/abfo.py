"""Wang and Wu: An Improved Deep Spiking Neural Network Model Based on Bionic Optimization Algorithm."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from snnbench.papers.claims import NOT_COMPARABLE, Claim, Item, Study, column, figure, finding
from snnbench.runner.results import Results

COMPARED, NETWORKS = ("pso", "bfo", "abfo"), ("dsnn", "bfo-dsnn", "abfo-dsnn")
TABLE_2 = {
    "sphere": (3.812, 1.204, 1.102),
    "rastrigin": (12.9343, 8.9024, 5.9124),
    "griewank": (0.1232, 0.0887, 0.0314),
}
TABLE_4 = {  # mean accuracy
    "wine": (0.8534, 0.9301, 0.9582),
    "gisette-valid": (0.8629, 0.9202, 0.9482),
    "madelon": (0.8605, 0.9224, 0.9466),
    "secom": (0.8628, 0.9205, 0.9441),
}
TABLE_5 = {  # mean RMSE
    "wine": (0.9542, 0.8242, 0.7372),
    "gisette-valid": (1.0305, 0.8468, 0.7637),
    "madelon": (1.1566, 0.9271, 0.8289),
    "secom": (1.1429, 0.9253, 0.8296),
}
FIGURE_6 = {"cnn": "about 0.7", "rnn": "0.8 to 0.9", "lstm": "0.8 to 0.9", "abfo-dsnn": "above 0.9"}  # from its text

ON_FUNCTIONS = tuple(Study(f"abfo-table-2-{kind}", {"runs": 3}) for kind in ("iterations", "evaluations"))
_QUICK = {"runs": 2, "evaluations": 40, "max_features": 32}
DENSE = tuple(Study("abfo-dense", _QUICK, name) for name in TABLE_4)
CONVOLUTIONAL = tuple(Study("abfo-convolutional", _QUICK, name) for name in TABLE_4)


def _table_2(studies: dict[str, Results]) -> list[Claim]:
    claims = []
    for name, results in studies.items():
        for function, row in TABLE_2.items():
            for method, paper in zip(COMPARED, row, strict=True):
                shifted = (
                    f"{np.mean(column(results, method, problem=f'{function}-shifted')):.4g} with the optimum shifted"
                )
                what = f"{function}, {method}, equal {name.rpartition('-')[2]}"
                claims.append(figure(what, paper, column(results, method, problem=function), False, note=shifted))
    why = "the paper does not say when a run counts as converged"
    return [*claims, Claim("iterations to converge", "70 to 223", "-", NOT_COMPARABLE, why)]


def _convergence(function: str, studies: dict[str, Results]) -> list[Claim]:
    claims = []
    for name, results in studies.items():
        ends = {method: np.median(column(results, method, problem=function)) for method in COMPARED}
        why = "medians: " + ", ".join(f"{method} {cost:.3g}" for method, cost in ends.items())
        claims.append(
            finding(f"lowest at equal {name.rpartition('-')[2]}", "abfo", min(ends, key=ends.__getitem__), why)
        )
    return claims


def _cells(
    studies: dict[str, Results], table: Mapping[str, tuple[float, ...]]
) -> Iterator[tuple[str, str, str, float, Results]]:
    for name, results in studies.items():
        dataset = next(iter(results.groups))
        for method, paper in zip(NETWORKS, table[dataset], strict=True):
            yield f"{dataset}, {method}, {name.split('-')[1]}", dataset, method, paper, results


def _table_4(studies: dict[str, Results]) -> list[Claim]:
    claims = []
    for what, dataset, method, paper, results in _cells(studies, TABLE_4):
        ours = column(results, method, "accuracy")
        note = f"runs {min(ours):.3f} to {max(ours):.3f}"
        if dataset == "secom":
            balanced, majority = np.mean(column(results, method)), np.mean(column(results, "majority", "accuracy"))
            note = f"trained for balanced accuracy, {balanced:.3f}; always answering pass scores {majority:.3f}"
        claim = figure(what, paper, ours, True, note=note)
        partial_data = {"verdict": NOT_COMPARABLE, "why": f"1000 of Gisette's 7000 rows; {claim.why}"}
        claims.append(replace(claim, **partial_data) if dataset == "gisette-valid" else claim)
    return claims


def _table_5(studies: dict[str, Results]) -> list[Claim]:
    why = "the paper does not define its RMSE; ours is of class probabilities"
    return [
        Claim(what, paper, float(np.mean(column(results, method, "rmse"))), NOT_COMPARABLE, why)
        for what, _, method, paper, results in _cells(studies, TABLE_5)
    ]


def _figure_6(studies: dict[str, Results]) -> list[Claim]:
    claims = []
    for results in studies.values():
        dataset = next(iter(results.groups))
        ours = {method: float(np.mean(column(results, method, "accuracy"))) for method in FIGURE_6}
        why = "the paper gives no architecture and no exact value"
        claims += [
            Claim(f"{dataset}, {method}", paper, ours[method], NOT_COMPARABLE, why)
            for method, paper in FIGURE_6.items()
        ]
        claims.append(
            finding(f"{dataset}, most accurate", "abfo-dsnn", max(ours, key=ours.__getitem__), "by mean accuracy")
        )
    return claims


ITEMS = (
    Item("abfo-table-2", "PSO, BFO and ABFO on three test functions", ON_FUNCTIONS, _table_2),
    Item("abfo-table-4", "Accuracy of the converted networks", DENSE + CONVOLUTIONAL, _table_4),
    Item("abfo-table-5", "RMSE of the converted networks", DENSE + CONVOLUTIONAL, _table_5),
    *(
        Item(
            f"abfo-figure-{number}",
            f"Convergence on the {function} function",
            ON_FUNCTIONS,
            partial(_convergence, function),
        )
        for number, function in enumerate(TABLE_2, 3)
    ),
    Item("abfo-figure-6", "ABFO-DSNN against CNN, RNN and LSTM", CONVOLUTIONAL, _figure_6),
)
