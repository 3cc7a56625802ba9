"""Result folders: which one an experiment may use, and its manifest."""

import itertools
import json
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

from snnbench import __version__
from snnbench.errors import InputError, RunError, listed
from snnbench.files import PARTIAL, digest, file_name, sha256, strict_json, write_text
from snnbench.runner.plan import Plan
from snnbench.runner.store import RUNS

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
        "packages": {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}},
        "machine": {"system": platform.system(), "architecture": platform.machine(), "cores": os.cpu_count()},
        "files": [],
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
    return dict(manifest) if is_ours else None


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        yield from _differences(dict(enumerate(old)), dict(enumerate(new)), path)
    elif old != new:
        yield f"{path} was {json.dumps(old)} and is now {json.dumps(new)}"


def obstacle(folder: Path, new: Manifest) -> str | None:
    """Why the experiment cannot use this folder as it stands, if there is a reason."""
    if not folder.exists():
        return None
    names = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    old = read_manifest(folder)
    if old is None:
        return f"files that are not results of snnbench ({listed(names, 3)})" if names else None
    changes = [
        f"the input {name} has changed" for name, sha in new["inputs"].items() if old["inputs"].get(name, sha) != sha
    ]
    for key in ("command", "snnbench", "settings", "inputs"):
        changes += _differences(old[key], new[key], "" if key == "settings" else key)
    for method in new["methods"].keys() & old["methods"].keys():
        changes += _differences(old["methods"][method], new["methods"][method], method)
    return f"another experiment ({changes[0][:200]})" if changes else None


def choose(manifest: Manifest, out: Path | None, label: str, force: bool, home: Path = Path("results")) -> Path:
    """The folder to use: `out`, or one in `home`. Nothing is written."""
    if out is None:
        name = f"{manifest['command']}-{file_name(label)}-{experiment_id(manifest)[:6]}"
        folders = (home / (f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
        return next(folder for folder in folders if not folder.is_file() and not obstacle(folder, manifest))
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, but --out takes a folder.")
    if not force and (reason := obstacle(out, manifest)):
        raise InputError(f"{out} holds {reason}. Choose another --out, or write there anyway with --force.")
    return out


def _lock(folder: Path) -> FileLock:
    """Held only while the folder's shared files change. The system frees it if its holder dies."""
    return FileLock(folder / ".lock")


@contextmanager
def claimed(folder: Path, manifest: Manifest, force: bool) -> Iterator[None]:
    """Make the folder this experiment's. `force` removes earlier results, and never a file that we did not write."""
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        if not force:
            choose(manifest, folder, "", force)  # another command may have come first
        old = read_manifest(folder)
        if old and force:
            for path in [
                folder / "config.yaml",
                *(folder / name for name in old["files"]),
                *(folder / RUNS).glob("*.npz"),
            ]:
                if path.resolve().is_relative_to(folder.resolve()):
                    path.unlink(missing_ok=True)
        elif old:
            kept = {key: old[key] for key in ("files", "plots_of")}
            manifest = {
                **manifest,
                **kept,
                **{
                    key: manifest[key] | {k: v for k, v in old[key].items() if k not in manifest[key]}
                    for key in ("methods", "problems")
                },
            }
        write_text(folder / MANIFEST, strict_json(manifest))
        yield


@dataclass
class Published:
    files: list[Path]
    plots_of: str | None  # a fingerprint of the runs that the folder's plots show


@contextmanager
def publishing(folder: Path, manifest: Manifest) -> Iterator[Published]:
    """For writing the files that sum the runs up. The manifest then lists them as ours."""
    with _lock(folder):
        stored = read_manifest(folder)
        if stored is None or obstacle(folder, manifest):
            raise RunError(f"another command has taken {folder} over. Run this one again with another --out.")
        yield (published := Published([], stored["plots_of"]))
        files = sorted({*stored["files"], *(path.relative_to(folder).as_posix() for path in published.files)})
        write_text(folder / MANIFEST, strict_json({**stored, "files": files, "plots_of": published.plots_of}))
        for path in [*folder.glob(f"{PARTIAL}*"), *folder.glob(f"*/{PARTIAL}*")]:  # left by a killed command
            with suppress(FileNotFoundError):
                if path.parent == folder or time.time() - path.stat().st_mtime > 600:
                    path.unlink()
