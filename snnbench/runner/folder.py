"""Result folders. In one, snnbench replaces or removes only what it wrote, and never an input of the command.

The manifest lists each file that snnbench wrote, with its checksum. Any other file is the user's, and so is one of
ours that has been edited since.
"""

import itertools
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from snnbench.errors import InputError, RunError, listed
from snnbench.files import PARTIAL, file_name, is_among, partial_beside, sha256
from snnbench.runner.manifest import (
    MANIFEST,
    Manifest,
)
from snnbench.runner.store import RUNS, Store

CONFIG = "config.yaml"
ABANDONED_SECONDS = 600  # after which no worker is still writing a run's partial file


@dataclass
class Draft:
    """An empty folder, whose files all move into the result folder if every one of them may."""

    path: Path
    plots_of: str | None  # a fingerprint of the runs that the result folder's plots show
    names: list[str] = field(default_factory=list)  # of the files, once they have moved


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    manifest: Manifest
    inputs: Sequence[Path] = ()  # the files and folders that the running command reads

    def check(self, names: Iterable[str], force: bool) -> None:
        """Refuse now, before any work, what would touch an input or replace a user's file of one of these names."""
        if not self.path.exists():
            return
        if is_among(self.path, self.inputs):
            raise InputError(f"{self.path} is an input of this command, so it cannot take the results. Change --out.")
        stored = Manifest.read(self.path)
        if stored is None:
            names = [MANIFEST, *names]
        for name in names:
            self._check_replaceable(name, stored)
        if stored and force:
            for name in stored.files:
                if name != CONFIG:  # it stays, if it is the config that is run
                    self._check_not_input(name)

    def claim(self, force: bool) -> None:
        """Make the folder this experiment's. `force` removes the earlier results first."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock():
            if not force:
                _refuse_obstacle(self.path, self.manifest)  # another command may have come first
            stored = Manifest.read(self.path)
            if stored and force:
                self._clear(stored)
            manifest = stored.extended_to(self.manifest) if stored and not force else self.manifest
            manifest.write(self.path)

    @contextmanager
    def publishing(self) -> Iterator[Draft]:
        """For writing any file but a run's."""
        with self._lock():
            stored = Manifest.read(self.path)
            if stored is None or _obstacle(self.path, self.manifest):
                raise RunError(f"another command has taken {self.path} over. Run this one again with another --out.")
            self._remove_leftovers()
            draft = Draft(partial_beside(self.path / "draft"), stored.plots_of)
            draft.path.mkdir()
            try:
                yield draft
                self._move_in(draft, stored)
            finally:
                shutil.rmtree(draft.path)

    def wrote(self, name: str) -> bool:
        """Whether the folder has this file as snnbench wrote it."""
        return self._is_ours(name, Manifest.read(self.path))

    def _lock(self) -> FileLock:
        """Held only while the folder's shared files change. The system frees it if its holder dies."""
        return FileLock(self.path / ".snnbench.lock")

    def _is_ours(self, name: str, stored: Manifest | None) -> bool:
        path = self.path / name
        if stored is None or name not in stored.files or not path.is_file() or path.is_symlink():
            return False
        if not path.resolve().is_relative_to(self.path.resolve()):
            return False
        return name not in stored.checksums or sha256(path) in stored.checksums[name]

    def _check_not_input(self, name: str) -> None:
        if is_among(self.path / name, self.inputs):
            raise InputError(f"{self.path / name} is an input of this command, so it is not replaced. Change --out.")

    def _check_replaceable(self, name: str, stored: Manifest | None) -> None:
        path = self.path / name
        self._check_not_input(name)
        if (path.exists() or path.is_symlink()) and not self._is_ours(name, stored):
            was_ours = stored is not None and name in stored.files
            cause = "has changed since snnbench wrote it" if was_ours else "was not written by snnbench"
            raise InputError(f"{path} {cause}, so it is not replaced. Move it away, and run the command again.")

    def _clear(self, stored: Manifest) -> None:
        for name in stored.files:
            if self._is_ours(name, stored) and not is_among(self.path / name, self.inputs):
                (self.path / name).unlink()
        for path, _ in Store(self.path, stored.method_ids()).records():
            path.unlink()

    def _move_in(self, draft: Draft, stored: Manifest) -> None:
        files = sorted(path for path in draft.path.rglob("*") if path.is_file())
        checksums = {path.relative_to(draft.path).as_posix(): [sha256(path)] for path in files}
        for name in checksums:
            self._check_replaceable(name, stored)
        # The manifest learns of the new files first, and keeps the old ones, so that a kill leaves none unknown.
        old = {name: [sha256(self.path / name)] for name in checksums if (self.path / name).exists()}
        either = {name: new + old.get(name, []) for name, new in checksums.items()}
        stored.with_files(either, stored.plots_of).write(self.path)
        for name in checksums:
            (self.path / name).parent.mkdir(exist_ok=True)
            (draft.path / name).replace(self.path / name)
        stored.with_files(checksums, draft.plots_of).write(self.path)
        draft.names = list(checksums)

    def _remove_leftovers(self) -> None:
        """The partial files of a command that was killed."""
        for path in [*self.path.glob(f"{PARTIAL}*"), *(self.path / RUNS).glob(f"{PARTIAL}*")]:
            if not re.fullmatch(rf"{re.escape(PARTIAL)}[0-9a-f]{{12}}(\.\w+)?", path.name):
                continue
            with suppress(FileNotFoundError):
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.parent == self.path or time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()


def choose(manifest: Manifest, out: Path | None, label: str, force: bool, home: Path = Path("results")) -> Path:
    """The folder to use: `out`, or one in `home`. Nothing is written."""
    if out is None:
        name = f"{manifest.command}-{file_name(label)}-{manifest.experiment_id()[:6]}"
        folders = (home / (f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
        return next(folder for folder in folders if not folder.is_file() and not _obstacle(folder, manifest))
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, but --out takes a folder.")
    if not force:
        _refuse_obstacle(out, manifest)
    return out


def _refuse_obstacle(folder: Path, manifest: Manifest) -> None:
    if reason := _obstacle(folder, manifest):
        raise InputError(f"{folder} holds {reason}. Choose another --out, or write there anyway with --force.")


def _obstacle(folder: Path, manifest: Manifest) -> str | None:
    """Why the experiment cannot use this folder as it stands, if there is a reason."""
    if not folder.exists():
        return None
    names = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    stored = Manifest.read(folder)
    if stored is None:
        return f"files that are not results of snnbench ({listed(names, 3)})" if names else None
    change = next(stored.changes(manifest), None)
    return f"another experiment ({change[:200]})" if change else None
