"""`run --link`: a link to the result folder, and a rule that tells make the files that the results depend on."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from snnbench.errors import InputError
from snnbench.files import write_text
from snnbench.runner.manifest import Manifest


def _rule_file(link: Path) -> Path:
    return link.with_name(f".{link.name}.d")


def check_link(link: Path) -> None:
    """Refuse a link or a rule that is someone else's. Our link has our rule beside it, and leads to results."""
    rule = _rule_file(link)
    has_our_rule = rule.is_file() and rule.read_bytes().partition(b": ")[0].endswith(
        os.fsencode(f"{link.name}/runs.csv")
    )
    if rule.exists() and not has_our_rule:
        raise InputError(f"{rule} was not written by snnbench, so it is not replaced. Move it away.")
    if link.exists() and not link.is_symlink():
        raise InputError(f"{link} exists and is not a link. Move it away.")
    if link.is_symlink() and not (has_our_rule and (not link.exists() or Manifest.read(link))):
        raise InputError(f"{link} is a link that snnbench did not make, so it is not changed. Move it away.")


def write_link(link: Path, folder: Path, inputs: Iterable[Path]) -> None:
    check_link(link)
    names = [re.sub(r"([ #:])", r"\\\1", os.path.relpath(path)).replace("$", "$$") for path in inputs]
    rules = [f"{link}/runs.csv: {' '.join(names)}", *(f"{name}:" for name in names)]
    link.parent.mkdir(parents=True, exist_ok=True)
    write_text(_rule_file(link), "\n".join(rules) + "\n")
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(folder.resolve(), link.parent.resolve()), target_is_directory=True)
