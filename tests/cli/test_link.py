import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.processes import refuses


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_redoes_only_what_is_out_of_date(tmp_path):
    (tmp_path / "configs").mkdir()
    (tmp_path / "my data.csv").write_text("1\n5\n2\n7\n")
    for name in "ab":
        (tmp_path / f"configs/{name}.yaml").write_text(
            f"signals: {'../my data.csv' if name == 'a' else 'steps'}\nencoder: sf"
        )

    def made():
        command = [
            "make",
            "-j2",
            "-f",
            ROOT / "Makefile",
            "-o",
            ".venv/installed",
            f"SNNBENCH={sys.executable} -m snnbench",
        ]
        printed = subprocess.run(
            [*command, "results/a", "results/b"], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        return [name for name in "ab" if f"run configs/{name}.yaml" in printed.stdout]

    assert (made(), made()) == (["a", "b"], [])
    old = (tmp_path / "results/a").resolve()
    (tmp_path / "my data.csv").write_text("1\n5\n2\n9\n")
    assert (made(), made()) == (["a"], [])
    assert (old / "spikes.npz").exists()
    assert (tmp_path / "results/a").resolve() != old


def test_only_our_own_link_is_repointed(cli):
    Path("c.yaml").write_text("functions: sphere\nevaluations: 9\nruns: 1")
    cli("run c.yaml --out r")
    Path("best").symlink_to("r")
    refuses(cli, "run c.yaml --link best", "a link that snnbench did not make")
    Path(".other.d").write_text("main.o: main.c")
    refuses(cli, "run c.yaml --link other", ".other.d was not written by snnbench")
    targets = [cli("run c.yaml --link latest --json --seed", seed).json["folder"] for seed in "12"]
    assert Path("latest").resolve() == Path(targets[1]).resolve() != Path(targets[0]).resolve()
