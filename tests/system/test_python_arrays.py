"""Remote arrays: what can be uploaded, how it travels, and how long it stays."""

import concurrent.futures
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import tileyard as ty
import tileyard._transfers.download
from harness import wait_until
from python_cases import assert_same, random, watch_leased_arrays

BASE = np.arange(42.0).reshape(6, 7)
AWKWARD = {
    "strided": (BASE[::2, ::-3], "float64"),
    "fortran": (np.asfortranarray(BASE), "float64"),
    "read-only": (np.frombuffer(BASE.tobytes()), "float64"),
    "broadcast": (np.broadcast_to(BASE[0], (3, 7)), "float64"),
    "big-endian": (BASE.astype(">f8"), "float64"),
    "big-endian complex": ((BASE * 1j).astype(">c8"), "complex64"),
    "int64": (BASE.astype("int64") + 2**60, "int64"),
    "uint8": (BASE.astype("uint8"), "uint8"),
    "uint32": (BASE.astype("uint32") + 2**31, "int64"),
    "uint64": (BASE.astype("uint64"), "int64"),
    "bool": (BASE > 9, "bool"),
    "half": (BASE.astype("float16"), "float32"),
    "lists": ([[1, 2], [3, 4.5]], "float64"),
    "empty list": ([], "float64"),
    "no rows": (np.empty((0, 3)), "float64"),
    "no columns": (np.empty((3, 0), "complex128"), "complex128"),
}


@pytest.fixture(scope="module")
def local_yard():
    with ty.local(agents=2, memory="256M") as private:
        yield private


def test_awkward_arrays_work(yard):
    for given, dtype in AWKWARD.values():
        expected = np.asarray(given).astype(dtype)
        assert_same(yard.asarray(given), expected, slack=0)
        assert_same(yard.zeros(expected.shape, dtype) + given, np.zeros_like(expected) + expected, slack=0)


def test_unsuitable_arrays_are_refused(yard):
    a = yard.ones(2)
    masked = np.ma.masked_array([1.0, 2.0], [True, False])
    for given in (
        np.array([1, None]),
        masked,
        [masked],
        ["1", "2"],
        np.ones(2, "longdouble"),
        scipy.sparse.eye(2),
    ):
        with pytest.raises(TypeError):
            yard.asarray(given)
        with pytest.raises(TypeError):
            a + given
        with pytest.raises(TypeError):
            ty.linalg.solve(np.eye(2), given)
    for given in (np.ones((1,) * 7), [[1], [2, 3]], np.array([2**63], "uint64")):
        with pytest.raises(ValueError):
            yard.asarray(given)
    with pytest.raises(ValueError, match="structure must be one of"):
        yard.asarray(BASE, structure="banded")
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(a)


@pytest.mark.parametrize("route", ["yard", "local_yard"])
def test_large_transfers_keep_every_element(request, route):
    yard = request.getfixturevalue(route)
    wide = random((1500, 1700))
    square = wide[:, :1500]
    for given in (wide, wide.T, wide.ravel(), wide[::-1].astype(">f8"), wide.reshape(2, -1)):
        tile = (1, 100_000) if len(given) == 2 else 100_000 if given.ndim == 1 else None
        assert np.array_equal(yard.asarray(given, tile=tile).to_numpy(), given)
    triangles = {"lower": np.tril, "upper": np.triu, "symmetric": lambda a: np.tril(a) + np.tril(a, -1).T}
    for structure, whole in triangles.items():
        for given in (square, square.T):
            assert np.array_equal(yard.asarray(given, structure=structure).T.to_numpy(), whole(given).T)


def test_a_local_cluster_skips_the_stream_and_leaves_no_file(local_yard, monkeypatch):
    monkeypatch.setattr("tileyard._transfers.upload._blocks", None)
    monkeypatch.setattr("tileyard._transfers.download._download_by_stream", None)
    given = random((2900, 2800))
    for part in (given, given[:1100, :1100], given.ravel()[:2_200_000], given.reshape(-1, 2)[:2_200_000]):
        assert np.array_equal(local_yard.asarray(part).to_numpy(), part)
    lower = local_yard.asarray(given[:1100, :1100], structure="lower")
    assert np.array_equal(lower.to_numpy(), np.tril(given[:1100, :1100]))
    with local_yard._connection.shared_folder.file() as path:
        assert list(Path(path).parent.iterdir()) == []


def test_an_array_that_changes_during_a_download_arrives_in_one_version(local_yard, monkeypatch):
    a, save_slab = local_yard.zeros((2000, 2000)), tileyard._transfers.download._save_slab

    def change_first(*args):
        local_yard.routines.add_diagonal(a, 1)
        return save_slab(*args)

    monkeypatch.setattr("tileyard._transfers.download._save_slab", change_first)
    assert set(a.to_numpy().diagonal()) == {2}


def test_an_upload_converts_a_little_at_a_time(yard):
    given = np.broadcast_to(np.arange(4000, dtype=">i2"), (4000, 4000))
    tracemalloc.start()
    try:
        a = yard.asarray(given, "int32")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < a.nbytes / 6
    assert a.sum() == given.sum()


def test_numpy_downloads_only_within_the_limit(yard):
    a = yard.ones((30, 30))
    assert np.allclose(a, 1) and np.arctan(a).shape == (30, 30)
    yard.download_limit = 7000
    with pytest.raises(ValueError, match="to_numpy"):
        np.asarray(a)
    assert isinstance(np.exp(np.ones(30) * a), ty.Array) and np.sum(a) == 900 and np.mean(a) == 1
    assert a.to_numpy().flags.writeable


def test_a_notebook_shows_a_corner_and_escapes_errors(yard):
    a = yard.asarray(np.arange(100.0).reshape(10, 10) + 0.5, tile=4)
    assert repr(a) == "<tileyard.Array shape=(10, 10) dtype=float64>"
    assert "<td>0.5</td><td>10.5</td>" in a.T._repr_html_() and "4 x 4" in a._repr_html_()
    assert "99.5" not in a._repr_html_()
    assert "<table>" in yard.zeros((0, 9)).wait()._repr_html_()
    a._view.stored.give_up("<script>")
    assert "&lt;script&gt;" in a._repr_html_()


def test_dropped_arrays_are_deleted_and_named_ones_stay(cluster):
    leased_arrays = watch_leased_arrays(cluster)
    with ty.connect(cluster.directory) as yard:
        a = yard.asarray(BASE)
        view = ((a + 1) * 2).T.wait()
        wait_until(lambda: len(leased_arrays()) == 2)
        yard["python-kept"] = view
        yard["python-given"] = [1, 2]
        del view
        wait_until(lambda: len(leased_arrays()) == 1)
    assert leased_arrays() == []
    with pytest.raises(ty.ClusterError, match="closed"):
        a + 1
    with ty.connect(cluster.directory) as yard:
        kept = yard["python-kept"]
        assert kept.name == "python-kept" and "python-given" in yard
        assert_same(kept, ((BASE + 1) * 2).T)
        yard["python-kept"] = yard["python-given"]
        with pytest.raises(ty.StateError, match="replaced"):
            kept + 1
        del yard["python-kept"], yard["python-given"]
        with pytest.raises(KeyError, match="no array called"):
            yard["python-kept"]
        with pytest.raises(ValueError, match="no name for an array"):
            yard["<b>"] = BASE


def test_repeated_likelihoods_fit_in_little_more_than_one_triangle():
    n, tile = 3072, 256
    triangle = 8 * n * (n + tile) // 2
    points, y = random((n, 2)), random(n)
    with ty.local(memory=int(1.3 * triangle)) as yard:

        def evaluate(length):
            k = yard.pairwise(points, kernel="matern", length=length, nugget=1e-2, tile=tile)
            factor = ty.linalg.cho_factor(k, overwrite_a=True)
            return y @ ty.linalg.cho_solve(factor, y) + ty.linalg.slogdet(factor).logabsdet

        first, second, third = map(evaluate, (0.3, 0.4, 0.3))
    assert first == third != second


def test_threads_share_a_connection(yard):
    def work(seed):
        a = random((40, 40), seed=seed) + 40 * np.eye(40)
        for _ in range(5):
            assert_same(ty.linalg.solve(yard.asarray(a) * 2, a[0]), np.linalg.solve(a * 2, a[0]))

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(16)))


def test_files_load_and_save(yard, tmp_path):
    np.save(tmp_path / "a.npy", BASE)
    yard.save(tmp_path / "t.mtx", yard.load(tmp_path / "a.npy", tile=4).T)
    assert np.array_equal(scipy.io.mmread(tmp_path / "t.mtx"), BASE.T)
    loaded = yard.load(tmp_path / "t.mtx", tile=3)
    assert_same(loaded, BASE.T)
    assert loaded.tiles.shape == (3, 2) and not any(name.startswith("py-") for name in yard.names())
    with pytest.raises(ValueError, match="absent.csv"):
        yard.load(tmp_path / "absent.csv")


def test_asarray_does_not_wrap_a_remote_integer_around(yard):
    assert yard.asarray(yard.asarray([7]), dtype="int32").to_numpy().tolist() == [7]
    with pytest.raises(ValueError, match="int32"):
        yard.asarray(yard.asarray([2**40 + 5]), dtype="int32").wait()
