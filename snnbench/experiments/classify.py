"""`classify`: train, convert to spikes, tune, and test, on the same splits for every method."""

from pathlib import Path
from typing import Any

from snnbench.classification.evaluation import best_models, featured_method, model_in
from snnbench.classification.series import plan as classify_series
from snnbench.classification.tables import plan as classify_table
from snnbench.data.labelled.public import is_dataset
from snnbench.data.labelled.series import holds_series
from snnbench.files import data_folder, file_name
from snnbench.runner.plan import Plan, Record
from snnbench.runner.results import Results

Config = classify_table.TableConfig


def config_for(data: dict[str, Any], folder: Path) -> type[classify_table.TableConfig | classify_series.SeriesConfig]:
    """Time series have keys of their own. The key `series` tells them, or a folder, or a .ts or UCR file name."""
    said, path = (
        str(data.get("series")).casefold(),
        folder / str(data.get("data")).replace("$SNNBENCH_DATA", str(data_folder().absolute())),
    )
    is_series = (
        said in ("true", "yes", "on", "1")
        if data.get("series") is not None
        else holds_series(path) and not is_dataset(path)
    )
    return classify_series.SeriesConfig if is_series else Config


def plan(config: classify_table.TableConfig | classify_series.SeriesConfig) -> Plan:
    return classify_table.plan(config) if isinstance(config, Config) else classify_series.plan(config)


def finish(results: Results, folder: Path) -> None:
    """Every method's model goes to models/. With one data set, the featured method's also goes to model.npz."""
    paths: dict[Path, Record] = {}
    for problem, methods in results.groups.items():
        best = best_models([record for records in methods.values() for record in records])
        for method in (method for method in methods if method in best):
            name = file_name(method if len(results.groups) == 1 else f"{problem} {method}")
            path = folder / "models" / f"{name}.npz"
            paths[path.with_stem(f"{name}-{len(paths)}") if path in paths else path] = best[method]
        if best and len(results.groups) == 1:
            paths[folder / "model.npz"] = best[featured_method(results.manifest["featured"], methods)]
    for path, record in paths.items():
        path.parent.mkdir(exist_ok=True)
        model_in(record).save(path)
