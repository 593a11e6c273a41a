"""Files from NumPy, SciPy and h5py come through `put` unchanged, and they can read what `get` writes."""

import gzip
import resource
import signal
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse


def random(shape, dtype="f8"):
    parts = np.random.default_rng(1).uniform(0, 100, (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def loaded(cluster, file):
    cluster.cli("put", file, "from_file")
    return cluster.download("from_file")


@pytest.fixture(params=["agents", "client"])
def folder(request, tmp_path):
    """One under the cluster's data root, whose .npy files the agents read themselves, or one outside it."""
    if request.param == "agents":
        yield tmp_path
    else:
        with tempfile.TemporaryDirectory() as outside:
            yield Path(outside)


@pytest.mark.parametrize(
    ("stored", "ours", "order"),
    [
        ("<f8", "f8", "C"),
        (">f8", "f8", "F"),
        ("<f2", "f4", "C"),
        (">c8", "c8", "C"),
        ("<c16", "c16", "F"),
        ("|u1", "i4", "F"),
        (">u4", "i8", "C"),
        ("<u8", "f8", "C"),
    ],
)
def test_npy_types_and_orders_arrive(cluster, folder, stored, ours, order):
    a = np.asarray(random((411, 389), stored), order=order)
    np.save(folder / "a.npy", a)
    np.testing.assert_array_equal(loaded(cluster, folder / "a.npy"), a.astype(ours), strict=True)


@pytest.mark.parametrize("shape", [(5,), (5, 1), (1, 5), (0, 3), (411, 389)])
def test_numpy_loads_what_get_writes(cluster, folder, shape):
    a = random(shape)
    cluster.upload("to_file", a)
    cluster.cli("get", "to_file", folder / "a.npy")
    np.testing.assert_array_equal(np.load(folder / "a.npy"), a, strict=True)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_matrix_market_from_scipy_arrives(cluster, tmp_path, sparse, symmetry):
    a = random((23, 23), "c16" if symmetry == "hermitian" else "f8")
    a = {"general": a, "skew-symmetric": a - a.T}.get(symmetry, a + a.conj().T)
    with gzip.open(tmp_path / "a.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array(a) if sparse else a, symmetry=symmetry)
    np.testing.assert_array_equal(loaded(cluster, "a.mtx.gz"), a, strict=True)


@pytest.mark.parametrize("dtype", ["f8", "c16", "i8"])
def test_scipy_numpy_and_h5py_read_what_get_writes(cluster, tmp_path, dtype):
    a = random((7, 5), dtype)
    cluster.upload("to_file", a)
    for name in ["a.mtx.gz", "a.csv", "a.txt", "a.h5:/results/a"]:
        cluster.cli("get", "to_file", name)
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "a.mtx.gz", spmatrix=False), a, strict=True)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.csv", dtype, delimiter=","), a)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.txt", dtype), a)
    with h5py.File(tmp_path / "a.h5") as file:
        np.testing.assert_array_equal(file["results/a"][()], a, strict=True)


@pytest.mark.parametrize(("shape", "dtype"), [((9,), "f8"), ((4, 3), "f8"), ((4, 3), "c16")])
def test_savetxt_tables_arrive(cluster, tmp_path, shape, dtype):
    a = random(shape, dtype)
    np.savetxt(tmp_path / "a.txt", a, header="from NumPy")
    np.testing.assert_array_equal(loaded(cluster, "a.txt"), a, strict=True)


@pytest.mark.parametrize(
    ("shape", "stored", "ours", "options"),
    [
        ((700, 650), "f8", "f8", dict(chunks=(300, 110), compression="gzip")),
        ((700, 650), ">f4", "f4", dict(chunks=(700, 1))),
        ((9, 4), "c8", "c8", {}),
        ((9,), "u2", "i4", dict(chunks=(2,))),
        ((9,), "f2", "f4", {}),
        ((9,), "?", "i4", {}),
    ],
)
def test_hdf5_datasets_from_h5py_arrive(cluster, tmp_path, shape, stored, ours, options):
    a = random(shape, stored)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("group/a", data=a, **options)
    np.testing.assert_array_equal(loaded(cluster, "a.h5:/group/a"), a.astype(ours), strict=True)


def test_hdf5_that_is_no_matrix_is_refused(cluster, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["cube"], file["words"] = np.zeros((2, 2, 2)), ["a", "b"]
    (tmp_path / "cut.h5").write_bytes((tmp_path / "a.h5").read_bytes()[:1000])
    for name, reason in [
        ("a.h5:/cube", "a.h5:/cube has 3 dimensions"),
        ("a.h5:/words", "a.h5:/words does not hold numbers"),
        ("a.h5:/other", "it holds /cube, /words"),
        ("cut.h5:/cube", "cannot read cut.h5 as HDF5: truncated file"),
    ]:
        (error,) = cluster.cli("put", name, "refused", exit=2).stderr.splitlines()
        assert reason in error


def test_a_fault_late_in_a_file_leaves_the_old_array(cluster, tmp_path):
    cluster.upload("from_file", np.ones(2))
    (tmp_path / "a.csv").write_text("1.5,2.5\n" * 200_000 + "3.5\n")
    assert "a.csv, line 200001: " in cluster.cli("put", "a.csv", "from_file", exit=2).stderr
    np.testing.assert_array_equal(cluster.download("from_file"), np.ones(2))


@pytest.mark.parametrize("name", ["a.npy", "a.csv", "a.mtx.gz", "a.h5"])
@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("size", [60, 400])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(cluster, name, killed, size):
    cluster.upload("small", np.ones(1))
    cluster.upload("to_file", random((size, size)))

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    # Outside the data root, so that the client does the writing.
    with tempfile.TemporaryDirectory() as outside:
        file = Path(outside) / name
        cluster.cli("get", "small", file)
        old = file.read_bytes()
        done = cluster.cli("get", "to_file", file, check=False, preexec_fn=limit_file_size)
        assert done.returncode != 0
        if not killed:
            assert done.returncode > 0
            (error,) = done.stderr.splitlines()
            assert f"cannot write {file}" in error
        assert list(file.parent.iterdir()) == [file]
        assert file.read_bytes() == old


def test_hdf5_output_touches_only_its_own_dataset(cluster, tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["a"] = np.arange(3)
    other = (tmp_path / "other.h5").read_bytes()
    # A user block, as MATLAB's files have, shifts every address.
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512) as file:
        file["kept"], file["a"] = np.arange(999), np.arange(5)
        file["elsewhere"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "/")
    a = random((30, 20))
    cluster.upload("to_file", a)
    cluster.cli("get", "to_file", "a.h5:/a")
    assert cluster.cli("get", "to_file", "a.h5:/elsewhere/a", check=False).returncode > 0
    with h5py.File(tmp_path / "a.h5") as file:
        np.testing.assert_array_equal(file["a"][()], a, strict=True)
        np.testing.assert_array_equal(file["kept"][()], np.arange(999))
    assert (tmp_path / "other.h5").read_bytes() == other
