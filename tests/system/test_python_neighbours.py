"""Remote arrays in other libraries' code, and their arrays in the cluster."""

import importlib
import textwrap
import tracemalloc

import h5py
import numpy as np
import pytest
import scipy.sparse.linalg

from harness.neighbours import neighbours_folder, use_neighbours
from python_cases import assert_same, positive_definite, random

pytestmark = pytest.mark.filterwarnings("error::tileyard.DownloadWarning")


@pytest.fixture
def small_pieces(monkeypatch):
    use_neighbours()
    monkeypatch.setattr("tileyard._transfers.chunked._PIECE_BYTES", 4000)


@pytest.mark.parametrize(
    "solver", [scipy.sparse.linalg.cg, scipy.sparse.linalg.gmres, scipy.sparse.linalg.bicg]
)
def test_scipys_iterations_take_an_array_as_an_operator(yard, solver):
    a, b = positive_definite(30, "complex128"), random(30)
    remote = yard.asarray(a, tile=8)
    yard.download_limit = 16 * len(b)
    x, info = solver(remote, b, rtol=1e-12)
    assert info == 0
    np.testing.assert_allclose(x, np.linalg.solve(a, b), atol=1e-11)


def test_scikit_learn_fits_in_the_cluster(cluster, python):
    script = """
        import os, warnings
        os.environ["SCIPY_ARRAY_API"] = "1"
        sys.path.append(sys.argv[2])
        import sklearn
        from sklearn.decomposition import PCA
        from sklearn.linear_model import Ridge

        warnings.simplefilter("error", ty.DownloadWarning)
        rng = np.random.default_rng(0)
        x = rng.standard_normal((200, 12)) * np.arange(1, 13) + 3
        y = x @ rng.standard_normal(12) + rng.standard_normal(200)
        by_qr = dict(power_iteration_normalizer="QR")
        models = [
            (lambda: PCA(4, svd_solver="full"), "transform"),
            (lambda: PCA(0.9, svd_solver="covariance_eigh", whiten=True), "transform"),
            (lambda: PCA(3, svd_solver="randomized", random_state=0, **by_qr), "transform"),
            (lambda: Ridge(2.0, solver="svd"), "predict"),
        ]
        with ty.connect(sys.argv[1]) as yard:
            yard.download_limit = 1000
            a, b = yard.asarray(x, tile=64), yard.asarray(y, tile=64)
            for make, use in models:
                with sklearn.config_context(array_api_dispatch=True):
                    ours = getattr(make().fit(a, b), use)(a)
                np.testing.assert_allclose(ours.to_numpy(), getattr(make().fit(x, y), use)(x), atol=1e-9)
    """
    assert python(textwrap.dedent(script), cluster.directory, neighbours_folder()).wait(120) == 0


@pytest.mark.parametrize("shape", [(90, 70), (5000,), (12, 30, 7), (0, 4)])
def test_chunked_arrays_stream_in_and_out(yard, tmp_path, small_pieces, shape):
    zarr, dask = importlib.import_module("zarr"), importlib.import_module("dask.array")
    values, chunks = random(shape), (11, 9, 4)[: len(shape)]
    a = yard.asarray(dask.from_array(values, chunks) * 2, tile=32 if len(shape) > 1 else None)
    assert_same(a, values * 2)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        stores = [
            zarr.create_array(tmp_path / "a.zarr", shape=shape, chunks=chunks, dtype="f8"),
            file.create_dataset("a", shape, "f8"),
        ]
        stores += [
            np.lib.format.open_memmap(tmp_path / f"{order}.npy", "w+", "f8", shape, order)
            for order in (False, True)
        ]
        for store in stores:
            (a + 1).store(store)
            assert_same(store[...], values * 2 + 1)
            assert_same(yard.asarray(store, "float32"), (values * 2 + 1).astype("float32"))
    lazy = a.to_dask((40, 40, 7)[: len(shape)] if len(shape) > 1 else 2000)
    a[...] = 0
    assert_same(lazy.compute(), values * 2)


def test_a_chunked_array_is_never_whole_in_the_client(yard, small_pieces):
    source = importlib.import_module("dask.array").ones((1000, 1000), chunks=(100, 1000))
    source[:1].compute()
    tracemalloc.start()
    try:
        a = yard.asarray(source, structure="lower")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < a.nbytes * 0.75 and a.sum() == 500500


def test_a_source_that_fails_raises_its_own_error(yard, small_pieces):
    dask = importlib.import_module("dask.array")
    with pytest.raises(ValueError, match="does not fit in int8"):
        yard.asarray(dask.arange(9000, chunks=100), "int8")
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        yard.asarray(dask.arange(9)[dask.arange(9) > 3])
    with pytest.raises(ValueError, match="shape"):
        yard.ones(3).store(np.ones(4))
