"""In a result folder, snnbench replaces or removes only what it wrote, and never an input."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import ROOT
from tests.processes import refuses

SMALL = "optimize sphere --evaluations 9 --runs 2"
ENCODE = "--encoder sf --param threshold=1"
SIGNAL = "x\n1.5\n5\n2\n7\n"


@pytest.mark.parametrize("source", ["r", "r/runs.csv", "link"])
def test_stats_never_clears_the_experiment_that_it_reads(cli, source):
    cli(SMALL, "--out r")
    Path("link").symlink_to("r")
    refuses(cli, f"stats {source} --out r --force", "is an input of this command")


def test_a_recording_is_not_replaced_by_a_table_of_its_name(cli):
    Path("traces.csv").write_text(SIGNAL)
    refuses(cli, "encode traces.csv --out . --force", "traces.csv is an input")


def test_results_do_not_go_into_a_folder_that_is_read(cli):
    Path("trials").mkdir()
    Path("trials/a.csv").write_text(SIGNAL)
    refuses(cli, "encode trials --out trials --force", "trials is an input")
    cli("encode trials --out r", ENCODE)
    refuses(cli, "encode trials --parameters-from r/spikes.npz --out r --force", "spikes.npz is an input")


def test_predict_never_replaces_its_rows(cli):
    shutil.copy(ROOT / "tests/formats/1/table-model.npz", "m.npz")
    rows = json.loads((ROOT / "tests/formats/1/expected.json").read_text())["rows"]
    pd.DataFrame(rows).to_csv("new.csv", index=False)
    refuses(cli, "predict m.npz new.csv --out new.csv --force", "new.csv is an input")


@pytest.mark.parametrize("name", ["config.yaml", "manifest.json", "runs.csv", "summary.json"])
def test_force_does_not_replace_a_users_file_of_our_name(cli, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("{}")
    refuses(cli, f"{SMALL} --out mine --force", f"{name} was not written by snnbench")


def test_a_clash_that_shows_late_keeps_the_file_and_the_runs(cli):
    Path("mine").mkdir()
    Path("mine/convergence.png").write_text("precious")
    assert "convergence.png was not written" in cli(SMALL, "--out mine --force").err
    assert Path("mine/convergence.png").rename("moved.png").read_text() == "precious"
    assert "6 of 6 runs are done" in cli(SMALL, "--out mine").err


def test_force_removes_our_files_and_no_others(cli):
    cli(SMALL, "--out r")
    cli("report r")
    shutil.copy(next(Path("r/runs").iterdir()), "r/runs/kept.npz")
    Path("r/runs/mine.npz").write_text("precious")
    Path("r/tables.tex").write_text("edited")
    assert "more finished runs" not in cli("encode sines --out r --force", ENCODE).err
    assert sorted(path.name for path in Path("r/runs").iterdir())[:-1] == ["kept.npz", "mine.npz"]
    assert Path("r/tables.tex").read_text() == "edited"
    assert not Path("r/tables.md").exists()


def test_report_keeps_a_file_that_is_the_users_or_was_edited(cli):
    cli(SMALL, "--out r")
    Path("r/tables.tex").write_text("mine")
    refuses(cli, "report r", "tables.tex was not written by snnbench")
    Path("r/tables.tex").unlink()
    assert cli("report r").code == cli("report r").code == 0
    Path("r/tables.tex").write_text("edited")
    refuses(cli, "report r", "tables.tex has changed since")
    extended = cli(SMALL, "--runs 3 --out r")
    assert (extended.code, Path("r/tables.tex").read_text()) == (0, "edited")
    assert "the report is out of date" in extended.err


@pytest.mark.parametrize("force", ["", "--force"])
def test_the_folders_own_config_runs_and_stays_as_it_is(cli, force):
    cli(SMALL, "--out r")
    config = Path("r/config.yaml")
    config.write_text(text := "# mine\n" + config.read_text().replace("runs: 2", "runs: 3"))
    assert len(cli("run r/config.yaml --out r --json", force).json["runs"]) == 9
    assert config.read_text() == text
    refuses(cli, f"run r/config.yaml --out r --set runs=4 {force}", "cannot be rewritten")


def test_a_kill_between_two_files_leaves_none_unknown(cli, monkeypatch):
    cli(SMALL, "--out r")
    replace = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda a, b: 1 / 0 if b == Path("r/summary.json") else replace(a, b))
        with pytest.raises(ZeroDivisionError):
            cli(SMALL, "--runs 3 --out r")
    assert cli(SMALL, "--runs 3 --out r").code == 0


def test_force_clears_a_folder_of_the_first_release(cli):
    shutil.copytree(ROOT / "tests/formats/1/result", "r")
    assert cli(SMALL, "--out r --force").code == 0
    assert not list(Path("r/runs").glob("sines*"))


def test_a_results_own_files_are_no_place_for_other_output(cli):
    cli("encode sines --out r", ENCODE)
    refuses(cli, "decode r --out r/runs.csv --force", "belongs to the results in r")
    Path("r/runs.csv").write_text(Path("r/runs.csv").read_text().replace(",", ";"))
    refuses(cli, "report r", "runs.csv has been changed")
