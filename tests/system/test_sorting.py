"""sort, argsort, cumsum and histogram give what NumPy gives."""

import numpy as np
import pytest

import tileyard as ty
from harness import make_workflow, wait_until
from python_cases import assert_same, random
from tileyard.v1 import error_pb2, tileyard_pb2

REAL_TYPES = ["int32", "int64", "float32", "float64"]


def assert_equal(ours, expected):
    np.testing.assert_array_equal(ours, expected, strict=True)


def awkward(n, dtype):
    """With many repeats, and the type's extremes."""
    rng = np.random.default_rng(n)
    if np.dtype(dtype).kind == "i":
        info = np.iinfo(dtype)
        keys, special = rng.integers(info.min, info.max, n, dtype), [info.min, info.max, info.max, 0, -1]
    else:
        keys = (rng.standard_normal(n) * 10.0 ** rng.integers(-30, 30, n)).astype(dtype)
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, np.finfo(dtype).smallest_subnormal]
    return np.where(rng.random(n) < 0.3, rng.choice(np.array(special, dtype), n), keys)


def check_sort(cluster, a, **layout):
    result = cluster.run(["S = sort(A)", "I = argsort(A)"], ["S", "I"], layouts={"A": layout}, A=a)
    assert_equal(result["S"], np.sort(a))
    assert_equal(result["I"], np.argsort(a, kind="stable"))
    bits = f"u{a.itemsize}"
    assert_equal(np.sort(result["S"].view(bits), axis=None), np.sort(a.view(bits), axis=None))


def test_a_vector_is_sorted_on_any_cluster(any_cluster):
    for n, tile, dtype in [(0, 4, "int64"), (1, 1, "float32"), (3, 1, "int32"), (5000, 37, "float64")]:
        check_sort(any_cluster, awkward(n, dtype), tile=tile)


@pytest.mark.parametrize("dtype", REAL_TYPES)
@pytest.mark.parametrize("distribution", ["block_cyclic", "blocks", "single", "replicated"])
def test_every_type_and_distribution_is_sorted(shared_cluster, dtype, distribution):
    check_sort(shared_cluster(3), awkward(3001, dtype), tile=100, distribution=distribution)


def spread(kind, n):
    rng = np.random.default_rng(1)
    return {
        "equal": np.full(n, 7),
        "mostly equal": np.where(rng.random(n) < 0.9, 7, rng.integers(-(2**62), 2**62, n)),
        "mostly greatest": np.where(rng.random(n) < 0.9, 2**63 - 1, rng.integers(-(2**63), 2**62, n)),
        "few": rng.integers(5, size=n),
        "falling": np.arange(n)[::-1],
        "clustered": rng.zipf(1.2, n),
    }[kind]


@pytest.mark.parametrize("kind", ["equal", "mostly equal", "few", "falling", "clustered"])
def test_any_spread_of_keys_is_sorted(shared_cluster, kind):
    check_sort(shared_cluster(5), spread(kind, 20000), tile=300)


@pytest.mark.parametrize("kind", ["even", "narrow", "bell", "pairs", "clumps", "awkward"])
def test_buckets_of_thousands_of_keys_are_sorted(cluster, kind):
    rng, n = np.random.default_rng(2), 400_000
    even = rng.integers(-(2**63), 2**63 - 1, n)
    keys = {
        "even": even,
        "narrow": rng.integers(-9000, 9000, n, "int32"),
        "bell": rng.standard_normal(n),
        "pairs": rng.choice(even[: n // 3], n) ^ rng.integers(4, size=n),
        "clumps": rng.choice(even[:1000], n) ^ rng.integers(2**20, size=n),
        "awkward": awkward(n, "float64"),
    }[kind]
    cluster.upload("keys", keys)
    cluster.run(
        ["S = sort(A)", "I = argsort(A)"], {"S": {"keep": "keys"}, "I": {"keep": "order"}}, A={"use": "keys"}
    )
    assert_equal(cluster.download("keys"), np.sort(keys))
    assert_equal(cluster.download("order"), np.argsort(keys, kind="stable"))
    cluster.cli("rm", "keys", "order")


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_sort_of_several_rounds_moves_no_equal_keys(shared_cluster, transport):
    cluster, n = shared_cluster(2, transport), 1_300_000
    moved = {}
    for kind in ("falling", "mostly equal", "mostly greatest"):
        cluster.upload("keys", a := spread(kind, n), tile=50_000)
        job = cluster.run("S = sort(A)", {"S": {"keep": "keys"}}, A={"use": "keys"}).job
        assert_equal(cluster.download("keys"), np.sort(a))
        moved[kind] = job.fabric_bytes
    assert transport == "shm" or max(moved["mostly equal"], moved["mostly greatest"]) < moved["falling"] / 4


@pytest.mark.parametrize("shape", [(7, 9), (1, 9), (4, 5, 6), (3, 0, 2), (1, 8, 1)])
def test_each_axis_is_sorted_and_summed(cluster, shape):
    a = np.round(3 * random(shape)) / 7
    for axis in range(-1, a.ndim):
        steps = [f"{name} = {name}(A, {axis})" for name in ("sort", "argsort", "cumsum")]
        result = cluster.run(steps, ["sort", "argsort", "cumsum"], tile=3, A=a)
        assert_equal(result["sort"], np.sort(a, axis))
        assert_equal(result["argsort"], np.argsort(a, axis, kind="stable"))
        assert_equal(result["cumsum"], np.cumsum(a, axis))


def test_running_sums_have_numpys_bits_on_any_cluster(any_cluster):
    arrays = {dtype: random((40, 25), dtype) for dtype in ("float32", "float64", "complex64")}
    arrays |= {dtype: awkward(1000, dtype) for dtype in ("int32", "int64")}
    arrays |= {"zeros": np.array([-0.0, -0.0, 0.0]), "empty": np.zeros(0)}
    steps = [f"{name}_sums = cumsum({name})" for name in arrays]
    result = any_cluster.run(steps, [f"{name}_sums" for name in arrays], tile=7, **arrays)
    for name, a in arrays.items():
        assert_equal(result[f"{name}_sums"], np.cumsum(a))
        assert result[f"{name}_sums"].tobytes() == np.cumsum(a).tobytes()


@pytest.mark.parametrize("dtype", REAL_TYPES)
@pytest.mark.parametrize("distribution", ["block_cyclic", "blocks"])
def test_histograms_are_numpys(yard, dtype, distribution):
    a = (np.round(30 * random((60, 50))) / (1 if dtype[0] == "i" else 10)).astype(dtype)
    remote = yard.asarray(a, tile=3, distribution=distribution)
    weights = np.arange(a.size).reshape(a.shape)
    for options in (
        {},
        dict(bins=37),
        dict(bins=30, range=(-1.5, 1.5)),
        dict(bins=[-50, -3, -3, 0, 1, 2]),
        dict(bins=[-np.inf, 0.1, np.inf], weights=weights),
        dict(bins=7, weights=weights / 4),
    ):
        for ours, expected in zip(ty.histogram(remote, **options), np.histogram(a, **options), strict=True):
            assert_equal(ours.to_numpy(), expected)


def test_a_histogram_takes_a_computed_end(cluster):
    a = np.arange(40.0)
    result = cluster.run("C = histogram(A, 4, low=10, high=norm(A, max)).counts", ["C"], A=a)
    np.testing.assert_array_equal(result["C"], np.histogram(a, 4, (10, 39))[0])


def test_odd_histograms_are_numpys(yard):
    for a, options in [
        (np.zeros(0), {}),
        (np.full(4, 2.5), {}),
        (np.array([np.nan, 0.5, np.inf, 1]), dict(range=(0, 1))),
        (2**60 + np.arange(5), dict(bins=2**60 + np.array([0, 1, 4]))),
        (random(100), dict(density=True)),
    ]:
        for ours, expected in zip(ty.histogram(a, **options), np.histogram(a, **options), strict=True):
            assert_same(ours, expected, 2)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("R = sort(Z)", "only integers and floats"),
        ("R = argsort(A, axis=1)", "A (3) has no axis 1"),
        ("R = cumsum(A, axis=-2)", "has no axis -2"),
        ("R = histogram(Z)", "needs integers or floats"),
        ("R = histogram(A / 0)", "NaN or infinity"),
        ("R = histogram(A, 0)", "bins, not 0"),
        ("R = histogram(A, low=1)", "both low and high"),
        ("R = histogram(A, low=2, high=1)", "finite and rising"),
        ("R = histogram(A, 100, 1, 1 + 1e-15)", "cannot be cut into 100 bins"),
        ("R = histogram(A, A)", "edge 3"),
        ("R = histogram(A, weights=slice(A, 0, 2))", "must have the shape"),
    ],
)
def test_bad_input_is_refused(cluster, step, words):
    error = cluster.fail(step, A=np.array([0.0, 2, 1]), Z=np.ones(3, complex))
    assert error.reason == error_pb2.Error.INVALID_INPUT and words in error.message, error


def test_the_commands(cluster, tmp_path):
    np.save(tmp_path / "a.npy", a := random((6, 5)))
    for words, expected in [
        (["sort"], np.sort(a)),
        (["argsort", "--axis", -2], np.argsort(a, 0)),
        (["cumsum"], np.cumsum(a)),
        (["histogram", "--bins", 4, "--low", -1.5, "--high", 1], np.histogram(a, 4, (-1.5, 1))[0]),
    ]:
        cluster.cli(*words, "a.npy", "-o", "b.npy")
        assert_equal(np.load(tmp_path / "b.npy"), expected)
    np.save(tmp_path / "edges.npy", edges := [-1, 0, 2])
    printed = cluster.cli.json("histogram", "a.npy", "--bins", "edges.npy")
    assert (printed["counts"], printed["edges"]) == (np.histogram(a, edges)[0].tolist(), edges)


def test_python_has_numpys_names(yard):
    a = random((6, 5))
    remote = yard.asarray(a, tile=2)
    assert_same(ty.sort(remote.T), np.sort(a.T), 0)
    assert_same(ty.sort(a, axis=None), np.sort(a, axis=None), 0)
    assert_same(ty.argsort([3, 1, 2]), [1, 2, 0])
    assert_same(np.argsort(remote, 0), np.argsort(a, 0))
    assert_same(np.cumsum(remote), np.cumsum(a), 0)
    assert_same(ty.cumsum(a, 1, "float32"), np.cumsum(a, 1, "float32"), 0)
    assert_same(ty.cumsum(np.array([True, True])), [1, 2])
    with pytest.raises(np.exceptions.AxisError):
        ty.sort(remote, 2)


@pytest.mark.parametrize("step", ["B = argsort(A)", "B = fft(A)"])
def test_a_cancelled_job_leaves_the_cluster_working(cluster, step):
    endless = make_workflow([{"repeat": 10**9, "do": [step]}], A=dict(rows=200_000, fill="random"))
    job = cluster.submit(endless, wait=False)
    wait_until(lambda: cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job.id)).tasks > 5)
    cluster.cli("cancel", job.id)
    assert "cancelled" in cluster.cli("wait", job.id, exit=1).stderr
    check_sort(cluster, awkward(100, "float64"), tile=7)
