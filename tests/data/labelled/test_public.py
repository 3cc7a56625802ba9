import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from sklearn import datasets

from snnbench.data.labelled import public


@pytest.mark.parametrize(
    ("name", "shape", "test_rows", "counts"),
    [
        ("wine", (178, 13), 0, [59, 71, 48]),
        ("madelon", (2600, 500), 600, [1000, 1000]),
        ("secom", (1567, 590), 0, [1463, 104]),
        ("gisette-valid", (1000, 5000), 0, [500, 500]),
        ("mnist", (70_000, 784), 10_000, [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949]),
    ],
)
def test_the_public_sets_have_their_published_sizes(data, name, shape, test_rows, counts):
    dataset = public.load(name)
    assert (dataset.features.numbers.shape, dataset.test_rows, dataset.counts.tolist()) == (shape, test_rows, counts)
    assert np.isnan(dataset.features.numbers).sum() == (41_951 if name == "secom" else 0)


@pytest.mark.parametrize("name", ["wine", "digits"])
def test_the_bundled_sets_are_those_that_scikit_learn_loads(name):
    ours, theirs = public.load(name), getattr(datasets, f"load_{name}")()
    assert np.array_equal(ours.features.numbers, theirs.data)
    assert (ours.y.tolist(), ours.schema.numeric) == (theirs.target.tolist(), list(theirs.feature_names))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with a small madelon.zip. Gives its checksum."""
    (tmp_path / "served").mkdir()
    with zipfile.ZipFile(tmp_path / "served/madelon.zip", "w") as archive:
        for part in ("train", "valid"):
            archive.writestr(f"MADELON/madelon_{part}.data", "1 2 \n3 4 \n")
            archive.writestr(f"madelon_{part}.labels", "1\n-1\n")
        archive.writestr("../other.txt", "not wanted")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SNNBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("SNNBENCH_DATA", str(tmp_path / "data"))
        yield hashlib.sha256((tmp_path / "served/madelon.zip").read_bytes()).hexdigest()
        server.shutdown()


def test_fetch_keeps_the_files_that_we_read(cli, mirror, monkeypatch, tmp_path):
    source = public.DATASETS["madelon"]
    monkeypatch.setitem(public.DATASETS, "madelon", replace(source, downloads=((source.downloads[0][0], mirror),)))
    assert cli("fetch madelon").code == 0
    assert {path.name for path in (tmp_path / "data").rglob("*")} == {"madelon", *source.files}
    assert public.load("madelon").features.numbers.tolist() == [[1, 2], [3, 4]] * 2
    assert "Downloading" not in cli("fetch madelon").err


@pytest.mark.parametrize(("name", "message"), [("madelon", "does not match"), ("secom", "404")])
def test_a_wrong_checksum_or_a_missing_file_keeps_nothing(cli, mirror, tmp_path, name, message):
    finished = cli("fetch", name)
    assert finished.code == 1
    assert message in finished.err
    assert not list((tmp_path / "data" / name).iterdir())
