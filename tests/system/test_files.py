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

from harness import wait_until

NARROW = ["bool", "int8", "int16", "uint8", "uint16"]


def random(shape, dtype="f8"):
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
    if dtype.kind in "biu" and dtype.itemsize <= 2:
        return rng.integers(0, 2 if dtype.kind == "b" else 2**16, shape).astype(dtype)
    parts = rng.uniform(0, 100, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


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
        ("|b1", "?", "C"),
        ("|i1", "i1", "C"),
        ("|u1", "u1", "F"),
        (">i2", "i2", "C"),
        ("<u2", "u2", "C"),
        (">u4", "i8", "C"),
        ("<u8", "i8", "C"),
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


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_types_go_in_and_come_out_at_their_own_size(cluster, folder, dtype):
    # Large enough for agents to map the file, and for the client to send several chunks.
    a = random((1031, 1029), dtype)
    np.save(folder / "a.npy", a)
    assert cluster.cli.json("put", folder / "a.npy", "from_file", "--tile", 333)["type"] == dtype
    np.testing.assert_array_equal(cluster.download("from_file"), a, strict=True)
    cluster.cli("get", "from_file", folder / "b.npy")
    np.testing.assert_array_equal(np.load(folder / "b.npy"), a, strict=True)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.h5"])
def test_any_byte_but_zero_is_true(cluster, folder, name):
    a = np.array([[0, 1, 2], [255, 0, 128]], "u1").view(bool)
    np.save(folder / "a.npy", a)
    np.savez(folder / "a.npz", a)
    with h5py.File(folder / "a.h5", "w") as file:
        file["a"] = a
    ours = loaded(cluster, folder / name)
    assert ours.dtype == bool and ours.view("u1").tolist() == [[0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_types_are_integers_in_text(cluster, tmp_path, dtype):
    a = random((7, 5), dtype)
    cluster.upload("to_file", a)
    for name in ["a.csv", "a.mtx"]:
        cluster.cli("get", "to_file", name)
        cluster.cli("put", name, "from_file", "--type", dtype)
        np.testing.assert_array_equal(cluster.download("from_file"), a, strict=True)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.csv", int, delimiter=","), a)
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "a.mtx"), a.astype(int), strict=True)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_matrix_market_from_scipy_arrives(cluster, tmp_path, sparse, symmetry):
    a = random((23, 23), "c16" if symmetry == "hermitian" else "f8")
    a = {"general": a, "skew-symmetric": a - a.T}.get(symmetry, a + a.conj().T)
    with gzip.open(tmp_path / "a.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array(a) if sparse else a, symmetry=symmetry)
    np.testing.assert_array_equal(loaded(cluster, "a.mtx.gz"), a, strict=True)


@pytest.mark.parametrize("coordinates", [False, True])
@pytest.mark.parametrize(("symmetry", "sign"), [("symmetric", 1), ("skew-symmetric", -1)])
def test_a_complex_matrix_market_symmetry_is_not_hermitian(
    cluster, yard, tmp_path, coordinates, symmetry, sign
):
    a = random((9, 9), "c16")
    a = a + sign * a.T
    scipy.io.mmwrite(tmp_path / "a.mtx", scipy.sparse.coo_array(a) if coordinates else a, symmetry=symmetry)
    np.testing.assert_array_equal(loaded(cluster, "a.mtx"), a, strict=True)
    if coordinates:
        np.testing.assert_array_equal((yard.sparse(tmp_path / "a.mtx") @ np.eye(9)).to_numpy(), a)
    if sign < 0:
        with pytest.raises(ValueError, match="skew-symmetric"):
            yard.load(tmp_path / "a.mtx", structure="symmetric")


KEYS = np.array([[2**53 + 1, 1], [2**63 - 1, 2**53]])


@pytest.mark.parametrize("name", ["a.csv", "a.mtx", "a.h5"])
def test_large_integers_go_out_and_come_back_exactly(cluster, name):
    cluster.upload("to_file", -KEYS)
    cluster.cli("get", "to_file", name)
    np.testing.assert_array_equal(loaded(cluster, name), -KEYS, strict=True)


@pytest.mark.parametrize("name", ["a.npy", "a.h5"])
def test_uint64_is_exact_or_refused(cluster, folder, name):
    def save(a):
        np.save(folder / "a.npy", a)
        with h5py.File(folder / "a.h5", "w") as file:
            file["a"] = a

    save(KEYS.astype("u8"))
    np.testing.assert_array_equal(loaded(cluster, folder / name), KEYS, strict=True)
    save(KEYS.astype("u8") + 1)
    error = cluster.cli("put", folder / name, "refused", exit=2).stderr
    assert name in error and f"row 2, column 1: {2**63} does not fit in int64" in error


def test_text_is_parsed_in_the_type_that_is_asked_for(cluster, yard, tmp_path):
    (tmp_path / "a.csv").write_text("9007199254740993.0\n3e10\n")
    expected = np.array([2**53 + 1, 3 * 10**10])
    cluster.cli("put", "a.csv", "from_file", "--type", "int64")
    np.testing.assert_array_equal(cluster.download("from_file"), expected, strict=True)

    flow = tmp_path / "flow.yaml"
    flow.write_text("params: {t: int64}\narrays: {A: {file: a.csv, type: t}}\noutputs: {A: b.npy}\n")
    for run in (lambda: cluster.cli("submit", flow), lambda: yard.submit(flow).result()):
        run()
        np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), expected, strict=True)
        (tmp_path / "b.npy").unlink()
    assert "a.csv, line 1: " in cluster.cli("submit", flow, "--set", "t=int32", exit=2).stderr


@pytest.mark.parametrize(
    ("field", "value", "options"),
    [
        ("real", "3e10", ["--type", "int32"]),
        ("real", "nan", ["--type", "int64"]),
        ("integer", "128", ["--type", "int8"]),
        ("integer", "-1", ["--type", "uint16"]),
        ("integer", "77", ["--type", "bool"]),
        ("real", "1e39", ["--type", "float32", "--sparse"]),
        ("complex", "1 2", ["--type", "float64"]),
        ("integer", "9007199254740993", ["--type", "float64"]),
        ("integer", "9007199254740993", ["--sparse"]),
    ],
)
def test_an_entry_that_would_change_is_refused(cluster, tmp_path, field, value, options):
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate {field} general\n2 2 1\n2 1 {value}\n")
    assert value in cluster.cli("put", "a.mtx", "refused", *options, exit=2).stderr


def test_a_sparse_matrix_takes_no_narrow_type(cluster, tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1\n")
    cluster.cli("put", "a.mtx", "from_file", "--type", "bool")
    np.testing.assert_array_equal(cluster.download("from_file"), np.eye(2, k=-1, dtype=bool), strict=True)
    error = cluster.cli("put", "a.mtx", "refused", "--type", "bool", "--sparse", exit=2).stderr
    assert "a.mtx cannot be read as a sparse matrix of bool" in error


def test_what_a_table_loses_is_said_once(cluster, yard, tmp_path):
    (tmp_path / "a.csv").write_text(",a,b\n7,1,2\n8,3,4\n")
    for command in (["show", "a.csv"], ["put", "a.csv", "from_file"], ["norm", "a.csv"]):
        assert cluster.cli(*command).stderr.count("a.csv: column 1 is skipped") == 1
    with pytest.warns(UserWarning, match="a.csv: column 1 is skipped"):
        np.testing.assert_array_equal(yard.load(tmp_path / "a.csv").to_numpy(), [[1, 2], [3, 4]])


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


@pytest.mark.parametrize("dtype", NARROW)
def test_h5py_reads_narrow_types_as_they_are(cluster, tmp_path, dtype):
    a = random((7, 5), dtype)
    cluster.upload("to_file", a)
    cluster.cli("get", "to_file", "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        np.testing.assert_array_equal(file["data"][()], a, strict=True)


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
        ((9,), "u2", "u2", dict(chunks=(2,))),
        ((9, 4), ">i2", "i2", {}),
        ((9, 4), "i1", "i1", {}),
        ((9, 4), "u1", "u1", {}),
        ((9, 4), "u4", "i8", {}),
        ((9,), "f2", "f4", {}),
        ((9,), "?", "?", {}),
        ((9, 4), ">u8", "i8", {}),
        ((700, 650), "i4", "i4", dict(chunks=(300, 110), compression="lzf")),
        ((90, 65), "f8", "f8", dict(compression="lzf", shuffle=True, fletcher32=True)),
    ],
)
def test_hdf5_datasets_from_h5py_arrive(cluster, tmp_path, shape, stored, ours, options):
    a = random(shape, stored)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("group/a", data=a, **options)
    np.testing.assert_array_equal(loaded(cluster, "a.h5:/group/a"), a.astype(ours), strict=True)


def test_only_the_enumeration_of_false_and_true_is_boolean(cli, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=[0, 2], dtype=h5py.enum_dtype({"RED": 0, "BLUE": 2}, basetype="i1"))
    shown = cli.json("show", "a.h5")
    assert (shown["type"], shown["values"]) == ("int8", [0, 2])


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
        wait_until(lambda: list(file.parent.iterdir()) == [file])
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


@pytest.mark.parametrize(("field", "value"), [("real", "1e308"), ("integer", 2**62 + 1)])
def test_entries_whose_sum_does_not_fit_are_refused(cluster, tmp_path, field, value):
    path = tmp_path / "twice.mtx"
    path.write_text(f"%%MatrixMarket matrix coordinate {field} general\n1 1 2\n" + f"1 1 {value}\n" * 2)
    for command in (["show", path], ["put", path, "twice"]):
        assert "add up to more" in cluster.cli(*command, exit=2).stderr
