"""However the runs are spread or interrupted, runs.csv is the same in all but `seconds`."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import finish, run_files, scores, start, wait_until

psutil = pytest.importorskip("psutil")
BATCH = "optimize sines --evaluations 2500 --runs 12 --quiet"
METHODS = "--optimizer de --optimizer ga"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one job")
    finish(start(folder, BATCH, METHODS, "--jobs 1 --out r"))
    return scores(folder / "r")


def under_way(folder, *flags):
    process = start(folder, BATCH, METHODS, "--out r", *flags)
    wait_until(lambda: len(run_files(folder / "r")) >= 2 or process.poll() is not None)
    assert process.poll() is None, process.communicate()[1]
    return process


def test_two_jobs_and_reordered_methods(tmp_path, expected):
    finish(start(tmp_path, BATCH, "--optimizer ga --optimizer de --jobs 2 --out r"))
    assert scores(tmp_path / "r").equals(expected)


def test_three_shards_at_once_and_a_gathering(tmp_path, expected):
    for process in [start(tmp_path, BATCH, METHODS, f"--jobs 1 --shard {i}/3 --out r") for i in (1, 2, 3)]:
        finish(process)
    before = run_files(tmp_path / "r")
    finish(start(tmp_path, BATCH, METHODS, "--out r"))
    assert run_files(tmp_path / "r") == before
    assert scores(tmp_path / "r").equals(expected)


def test_two_commands_on_one_folder(tmp_path, expected):
    for process in [start(tmp_path, BATCH, METHODS, "--jobs 1 --out r") for _ in range(2)]:
        finish(process)
    assert scores(tmp_path / "r").equals(expected)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_batch_leaves_no_worker_and_resumes(tmp_path, expected, stop, code):
    process = under_way(tmp_path, "--jobs 2")
    children = psutil.Process(process.pid).children()
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)  # Ctrl-C reaches the workers too
    assert "Traceback" not in finish(process, code)
    assert len(children) >= 2
    wait_until(lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children), 20)
    kept = run_files(tmp_path / "r")
    assert 2 <= len(kept) < 24
    finish(start(tmp_path, BATCH, METHODS, "--jobs 1 --out r"))
    assert kept.items() <= run_files(tmp_path / "r").items()
    assert scores(tmp_path / "r").equals(expected)


def test_a_killed_worker_costs_nothing(tmp_path, expected):
    process = under_way(tmp_path, "--jobs 2")
    children = psutil.Process(process.pid).children()
    next(child for child in children if "resource_tracker" not in " ".join(child.cmdline())).kill()
    finish(process)
    assert scores(tmp_path / "r").equals(expected)


def test_a_full_disk_stops_the_batch_cleanly(tmp_path, expected):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    errors = finish(start(tmp_path, BATCH, METHODS, "--jobs 2 --out r", preexec_fn=limit), 1)
    assert "File too large" in errors
    assert "Traceback" not in errors
    finish(start(tmp_path, BATCH, METHODS, "--jobs 1 --out r"))
    assert scores(tmp_path / "r").equals(expected)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on loopback, and two workers that start in another folder."""
    distributed = pytest.importorskip("distributed")
    (tmp_path / "elsewhere").mkdir()
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, silence_logs=60) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, cwd=tmp_path / "elsewhere", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            wait_until(lambda: len(local.scheduler.workers) == 2)
            yield local, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.parametrize("kill", [False, True])
def test_a_dask_cluster_even_when_a_worker_is_killed(tmp_path, expected, cluster, kill):
    local, workers = cluster
    process = under_way(tmp_path, f"--scheduler {local.scheduler_address}")
    assert sum(str(key).startswith("snnbench-data") for key in list(local.scheduler.tasks)) == 1  # for 24 runs
    if kill:
        workers[0].kill()
        assert len(run_files(tmp_path / "r")) < 24
    finish(process)
    assert scores(tmp_path / "r").equals(expected)
    assert not list((tmp_path / "elsewhere").iterdir())


def test_the_other_commands_run_on_a_cluster_too(cli, cluster):
    Path("mine.py").write_text("def cost(x):\n    return x * x")
    Path("own.yaml").write_text("functions: {call: mine.py:cost, space: {x: {min: -1, max: 1}}}\nruns: 1")
    commands = (
        "optimize own.yaml --evaluations 60",
        "encode sines --stop 600 --encoder sf",
        "classify wine --runs 1 --evaluations 9",
        "gridsearch steps --encoder tbr",
    )
    for command in commands:
        assert cli(command, "--force --out here").code == 0
        assert cli(command, "--force --out there --scheduler", cluster[0].scheduler_address).code == 0
        assert scores("there").equals(scores("here"))
