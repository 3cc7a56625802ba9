import shutil

import pytest

from tests.conftest import ROOT
from tests.processes import finish, scores, start

ENTRY_POINTS = """
[snnbench.optimizers]
climb = my_methods:CLIMB
de = my_methods:CLIMB
broken = nowhere:NOTHING
[snnbench.encoders]
peaks = my_methods:PEAKS
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (info := tmp_path / "site/my_methods-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-methods\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    shutil.copy(ROOT / "tests/plugin/my_methods.py", tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


def test_a_users_encoder_and_optimiser_plug_in(installed, tmp_path):
    flags = "--encoder peaks --optimizer climb --optimizer de --runs 1 --evaluations 200 --jobs 2 --out r"
    finish(start(tmp_path, "optimize sines", flags))
    climb, de = scores(tmp_path / "r")["score"]
    assert climb == pytest.approx(de, abs=0.05)
    assert climb > 3
    assert "cr: 0.8" in (tmp_path / "r/config.yaml").read_text()  # de is still ours
    assert "nowhere:NOTHING does not load" in finish(start(tmp_path, "optimize sines --optimizer broken"), 2)
