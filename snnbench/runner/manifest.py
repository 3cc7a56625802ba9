"""A result folder's manifest: which experiment it holds, and which of its files snnbench wrote."""

import json
import os
import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from snnbench import __version__
from snnbench.errors import InputError
from snnbench.files import digest, sha256, strict_json, write_text
from snnbench.runner.plan import Plan

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_PACKAGES = ("numpy", "scipy", "numba", "pandas", "scikit-learn")
_IDENTITY = ("command", "snnbench", "inputs", "settings")

Manifest = dict[str, Any]


def manifest_for(plan: Plan) -> Manifest:
    manifest = {
        "format_version": FORMAT_VERSION,
        "command": plan.command,
        "snnbench": __version__,
        "metric": plan.metric,
        "maximize": plan.maximize,
        "inputs": {name: sha256(path) for name, path in plan.inputs.items()},
        "problems": plan.problems,
        "settings": plan.settings,
        "methods": plan.methods,
        "featured": plan.featured,
        "notes": plan.notes,
        "packages": {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}},
        "machine": {"system": platform.system(), "architecture": platform.machine(), "cores": os.cpu_count()},
        "files": [],
        "checksums": {},
        "plots_of": None,
    }
    return dict(json.loads(strict_json(manifest)))


def experiment_id(manifest: Manifest, method: str | None = None) -> str:
    """Equal for results that may stand side by side; with a method, for runs that may replace one another."""
    return digest([*(manifest[key] for key in _IDENTITY), manifest["methods"].get(method)])


def method_ids(manifest: Manifest) -> dict[str, str]:
    return {method: experiment_id(manifest, method) for method in manifest["methods"]}


def read_manifest(folder: Path) -> Manifest | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format_version"] > FORMAT_VERSION and "snnbench" in manifest
        is_ours = all(key in manifest for key in (*_IDENTITY, "methods", "problems", "files", "plots_of"))
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if is_newer:
        raise InputError(f"{folder}: a newer snnbench wrote these results. Upgrade snnbench.")
    return {"featured": [], "notes": [], "checksums": {}, **manifest} if is_ours else None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_text(folder / MANIFEST, strict_json(manifest))


def changes(old: Manifest, new: Manifest) -> Iterator[str]:
    """What keeps the results of two manifests from standing side by side."""
    for name, checksum in new["inputs"].items():
        if old["inputs"].get(name, checksum) != checksum:
            yield f"the input {name} has changed"
    for key in ("command", "snnbench", "settings", "inputs"):
        yield from _differences(old[key], new[key], "" if key == "settings" else key)
    for method in new["methods"].keys() & old["methods"].keys():
        yield from _differences(old["methods"][method], new["methods"][method], method)


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        yield from _differences(dict(enumerate(old)), dict(enumerate(new)), path)
    elif old != new:
        yield f"{path} was {json.dumps(old)} and is now {json.dumps(new)}"


def extended(old: Manifest, new: Manifest) -> Manifest:
    """The new manifest, which still knows the folder's files and the runs that are not asked for now."""
    merged = new | {key: old[key] for key in ("files", "checksums", "plots_of")}
    for key in ("methods", "problems"):
        merged[key] = new[key] | {name: entry for name, entry in old[key].items() if name not in new[key]}
    return merged
