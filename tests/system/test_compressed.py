"""Compressed covariances against dense ones from NumPy and SciPy."""

import contextlib
import json
import re
import shutil

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from scipy.spatial.distance import cdist
from scipy.special import gamma, kv

import tileyard as ty
from harness import ROOT, Cluster, make_workflow
from recovery_steps import SMALL, checkpoint, finish_after_losing_agents, kill_agent
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

pytestmark = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
MATERN = dict(kernel="matern", nu=1.5, length=0.3)
CALL = "pairwise(P, kernel=matern, length=0.3, nugget=0.01, tol=1e-9, tile=128)"


def uniform(n, dimensions=2, seed=0):
    return np.random.default_rng(seed).random((n, dimensions))


def dense(x, y=None, kernel="matern", nu=1.5, length=1, variance=1, nugget=0):
    r = cdist(x / length, (x if y is None else y) / length)
    if kernel == "squared_exponential":
        k = np.exp(-r * r / 2)
    elif nu in (0.5, 1.5):
        s = np.sqrt(2 * nu) * r
        k = (1 + (nu - 0.5) * s) * np.exp(-s)
    else:
        s = np.sqrt(2 * nu) * np.maximum(r, 1e-100)
        k = np.where(r == 0, 1, 2 ** (1 - nu) / gamma(nu) * s**nu * kv(nu, s))
    return variance * k + nugget * np.eye(*k.shape)


def check_factor(yard, k, exact, tol):
    """The promise in both norms, and what follows from it."""
    factor = ty.linalg.cho_factor(k)
    root, values = factor[0].to_dense().to_numpy().astype(float), np.linalg.eigvalsh(exact)
    error = np.linalg.norm(exact - root @ root.T)
    assert error <= tol * np.linalg.norm(exact)
    assert abs(np.linalg.eigvalsh(exact - root @ root.T)).max() <= tol * values[-1]
    assert factor[0].error == pytest.approx(
        error / np.linalg.norm(exact), rel=0.7, abs=16 * np.finfo(k.dtype).eps
    )
    assert 0.1 < factor[0].condition / (values[-1] / values[0]) < 1.5

    y = np.random.default_rng(1).standard_normal(len(exact))
    expected, bound = np.linalg.solve(exact, y), 2 * error / values[0] + 1e-13 * factor[0].condition
    assert np.linalg.norm(ty.linalg.cho_solve(factor, y).to_numpy() - expected) <= bound * np.linalg.norm(
        expected
    )
    assert ty.linalg.slogdet(factor).logabsdet == pytest.approx(
        np.log(values).sum(), abs=np.sqrt(len(y)) * bound, rel=1e-6
    )
    return factor[0]


@pytest.mark.parametrize("tol", [1e-4, 1e-6, 1e-9, 1e-12])
@pytest.mark.parametrize(
    "model",
    [
        MATERN | dict(nugget=1e-2),
        dict(kernel="matern", nu=0.5, length=0.1, nugget=0),
        dict(kernel="matern", nu=0.8, length=np.array([0.05, 2]), nugget=0.3, variance=7),
        dict(kernel="matern", nu=2.5, length=3, nugget=1e-5),
        dict(kernel="squared_exponential", length=0.2, nugget=1),
        dict(kernel="squared_exponential", length=0.004, nugget=1e-3),
    ],
    ids=lambda model: "-".join(map(str, model.values())),
)
def test_the_tolerance_is_kept_or_refused(yard, model, tol):
    x = uniform(1300)
    exact = dense(x, **model)
    try:
        check_factor(yard, yard.pairwise(x, **model, tol=tol, tile=160), exact, tol)
    except ty.TileyardError as refusal:
        assert "no correct digit" in str(refusal) and tol * np.linalg.cond(exact) > 0.5


def clustered():
    centres = uniform(5, seed=1)
    return centres[np.arange(1200) % 5] + 1e-4 * uniform(1200)


POINTS = {
    "space": uniform(1200, 3),
    "line": uniform(1200, 1),
    "collinear": uniform(1200, 1) * [1, -2] + 5,
    "repeated": np.tile(uniform(150), (8, 1)),
    "all the same": np.ones((700, 2)),
    "clustered": clustered(),
    "a grid of integers": np.indices((30, 40)).reshape(2, -1).T / 40,
    "one": uniform(1),
    "one more than a tile": uniform(129),
}


@pytest.mark.parametrize("name", POINTS)
def test_any_points_work(yard, name):
    x = POINTS[name]
    check_factor(
        yard,
        yard.pairwise(x, **MATERN, nugget=0.01, tol=1e-9, tile=128),
        dense(x, **MATERN, nugget=0.01),
        1e-9,
    )


def test_the_sphere_single_precision_and_a_kernel_in_python(yard):
    globe = uniform(1200) * [180, 360] - [90, 180]
    model = dict(kernel="matern", nu=0.5, length=0.5, nugget=0.1, metric="great_circle")
    check_factor(
        yard,
        yard.pairwise(globe, **model, tol=1e-8, tile=128),
        yard.pairwise(globe, **model).to_numpy(),
        1e-8,
    )
    x = uniform(1200).astype("float32")
    root = check_factor(
        yard,
        yard.pairwise(x, **MATERN, nugget=1, tol=1e-5, tile=128),
        dense(x.astype(float), **MATERN, nugget=1),
        1e-5,
    )
    assert (root @ x).dtype == "float32" and (root @ np.ones(1200)).dtype == "float64"
    k = yard.pairwise(
        x.astype(float), kernel=lambda r: 1 / (1 + r * r), variance=2, nugget=0.1, tol=1e-10, tile=128
    )
    check_factor(yard, k, 2 / (1 + cdist(x, x) ** 2) + 0.1 * np.eye(1200), 1e-10)


def test_order_16384_gives_the_dense_likelihood_and_prediction(new_cluster):
    x, new, y = uniform(16384), uniform(3000, seed=2), np.random.default_rng(1).standard_normal(16384)
    with ty.connect(new_cluster("--agents", 2, "--memory", "1G", "--no-journal").directory) as yard:
        factor = ty.linalg.cho_factor(yard.pairwise(x, **MATERN, nugget=0.01, tol=1e-10))
        exact = ty.linalg.cho_factor(yard.pairwise(x, **MATERN, nugget=0.01), lower=True, overwrite_a=True)
        assert factor[0].bytes < 4 * 16384**2 / 4
        assert ty.linalg.slogdet(factor)[1] == pytest.approx(ty.linalg.slogdet(exact)[1], abs=1e-3)
        weights, expected = (ty.linalg.cho_solve(f, y).to_numpy() for f in (factor, exact))
        assert y @ weights == pytest.approx(y @ expected, rel=1e-6)
        cross, some = yard.pairwise(new, x, **MATERN, tol=1e-10), dense(new[:100], x, **MATERN)
        np.testing.assert_allclose((cross @ weights).to_numpy()[:100], some @ expected, atol=1e-3)
        explained = (some.T * ty.linalg.cho_solve(exact, some.T).to_numpy()).sum(axis=0)
        np.testing.assert_allclose(
            1 - ty.linalg.explained_variance(factor, cross).to_numpy()[:100], 1 - explained, rtol=1e-3
        )


def test_products_and_solves_take_any_dense_operand(yard):
    x, z = uniform(900), uniform(500, seed=5)
    k, cross = (
        yard.pairwise(x, **MATERN, nugget=0.1, tol=1e-12, tile=128),
        yard.pairwise(z, x, **MATERN, tol=1e-12, tile=100),
    )
    exact, exact_cross = dense(x, **MATERN, nugget=0.1), dense(z, x, **MATERN)
    root = ty.linalg.cholesky(k, lower=True)
    factor = root.to_dense().to_numpy()
    b = np.random.default_rng(2).standard_normal((900, 300))
    for operand in (b, b[:, 0], b[:, :3] + 1j * b[:, 3:6], np.arange(900), b[:, :0]):
        for found, expected in [
            (k @ operand, exact @ operand),
            (operand.T @ k, operand.T @ exact),
            (cross @ yard.asarray(operand), exact_cross @ operand),
            (yard.asarray(operand).T @ cross.T, operand.T @ exact_cross.T),
            (root @ operand, factor @ operand),
            (ty.linalg.cholesky(k) @ operand, factor.T @ operand),
            (ty.linalg.solve(k, operand, assume_a="pos"), np.linalg.solve(exact, operand)),
        ]:
            np.testing.assert_allclose(found.to_numpy(), expected, atol=1e-7 * abs(expected).max(initial=0))
    explained = np.einsum("ij,ji->i", exact_cross, np.linalg.solve(exact, exact_cross.T))
    for c in (cross, cross.T, yard.pairwise(x, z, **MATERN, tol=1e-12)):
        np.testing.assert_allclose(
            ty.linalg.explained_variance((root, True), c).to_numpy(), explained, atol=1e-8
        )
    with pytest.raises(ty.InputError, match="neither set of points"):
        ty.linalg.explained_variance((root, True), yard.pairwise(z, x[::-1], **MATERN, tol=1e-9))


def test_maximum_likelihood_finds_the_dense_parameters(yard):
    x = uniform(900)
    y = np.linalg.cholesky(dense(x, **MATERN, nugget=0.01)) @ np.random.default_rng(3).standard_normal(900)

    def fitted(tol):
        def objective(length):
            factor = ty.linalg.cho_factor(
                yard.pairwise(x, **MATERN | dict(length=length), nugget=0.01, tile=128, tol=tol)
            )
            return y @ ty.linalg.cho_solve(factor, y).to_numpy() + ty.linalg.slogdet(factor)[1]

        return scipy.optimize.minimize_scalar(objective, bounds=(0.1, 1), options=dict(xatol=1e-4)).x

    assert fitted(1e-10) == pytest.approx(fitted(None), rel=1e-3)


def test_truncation_does_not_stop_a_positive_definite_matrix_from_factoring(yard):
    x = uniform(1000)
    x[-200:] = 0.9 + 0.01 * x[-200:]  # which the first tile does not show
    exact = dense(x, kernel="matern", nu=1.5, length=0.1)
    np.linalg.cholesky(exact)
    with pytest.warns(scipy.linalg.LinAlgWarning, match="condition"):
        root = ty.linalg.cholesky(
            yard.pairwise(x, kernel="matern", length=0.1, tol=1e-3, tile=128), lower=True
        )
    root = root.to_dense().to_numpy()
    assert np.linalg.norm(exact - root @ root.T) <= 1e-3 * np.linalg.norm(exact)


def test_the_figures_hold_for_an_oscillating_kernel_and_a_pair_of_near_points(yard):
    x = uniform(1000, 1)
    k = yard.pairwise(x, kernel=np.cos, length=0.002, nugget=0.01, tol=1e-8, tile=128)
    check_factor(yard, k, np.cos(cdist(x, x) / 0.002) + 0.01 * np.eye(1000), 1e-8)
    x = uniform(1000)
    x[1] = x[0] + 1e-6
    model = dict(kernel="matern", nu=0.5, length=0.1)
    exact = dense(x, **model)
    root = check_factor(yard, yard.pairwise(x, **model, tol=1e-6, tile=128), exact, 1e-6)
    dense_root = root.to_dense().to_numpy()
    assert (
        np.linalg.norm(np.eye(1000) - np.linalg.solve(dense_root @ dense_root.T, exact), 2)
        < root.solve_error
        < 0.05
    )


@pytest.mark.parametrize("offset", [13, 15, 17, 18, 19])
def test_covariances_near_underflow_are_not_refused(yard, offset):
    x, far = uniform(600).astype("float32"), (uniform(300) + [offset, 0]).astype("float32")
    found = (yard.pairwise(far, x, **MATERN, tol=1e-5, tile=128) @ np.ones(600, "float32")).to_numpy()
    np.testing.assert_allclose(found, dense(far, x, **MATERN).sum(axis=1), rtol=1e-2, atol=1e-33)


def test_kept_records_follow_their_names(yard):
    x = uniform(600)
    yard["compressed"] = yard.pairwise(x, **MATERN, nugget=0.01, tol=1e-10, tile=128)
    k = yard["compressed"]
    for nugget in (0.01, 5):
        yard["compressed"] = yard.pairwise(x, **MATERN, nugget=nugget, tol=1e-10, tile=128)
        np.testing.assert_allclose((k @ x).to_numpy(), dense(x, **MATERN, nugget=nugget) @ x, rtol=1e-8)
    yard["compressed"] = ty.linalg.cho_factor(k)[0]
    found = ty.linalg.cho_solve((yard["compressed"], True), x).to_numpy()
    np.testing.assert_allclose(found, np.linalg.solve(dense(x, **MATERN, nugget=5), x), atol=1e-8)
    del yard["compressed"]


def test_the_figures_of_a_kept_factor_follow_its_name(yard):
    def factor(nugget):
        return ty.linalg.cho_factor(yard.pairwise(uniform(300), **MATERN, nugget=nugget, tol=1e-9))[0]

    yard["followed"], second = factor(5), factor(0.01)
    handle = yard["followed"]
    assert handle.condition < second.condition / 10
    yard["followed"] = second
    assert (handle.condition, handle["logdet"]) == (second.condition, second.logdet)
    yard["followed"] = np.ones(3)
    with pytest.raises(ty.StateError, match="replaced"):
        handle["condition"]
    del yard["followed"]
    assert handle.condition == second.condition


def test_tiles_that_do_not_compress_stay_dense_and_the_job_says_so(yard):
    x = uniform(1000, 12)
    with pytest.warns(scipy.linalg.LinAlgWarning, match="28 of its 28 tiles"):
        check_factor(
            yard,
            yard.pairwise(x, **MATERN, nugget=0.01, tol=1e-9, tile=128),
            dense(x, **MATERN, nugget=0.01),
            1e-9,
        )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (dict(tol=1e-16), "below the rounding of float64"),
        (dict(tol=1e-9, dtype="float32"), "below the rounding of float32"),
        (dict(tol=0), "between 0 and 1"),
        (dict(tol=float("nan")), "between 0 and 1"),
        (dict(tol=1e-3), "too loose beside the nugget"),
        (dict(kernel="distance", nu=None), "not positive definite"),
        (dict(kernel=lambda r: np.sin(r) / r, nu=None), "NaN"),
        (dict(kernel=lambda r: np.exp(1j * r), nu=None), "complex"),
        (dict(y=uniform(5), nugget=0), "between two"),
    ],
)
def test_what_cannot_work_is_refused(yard, change, words):
    options = MATERN | dict(nugget=0.01, tol=1e-9) | change
    with pytest.raises(ty.TileyardError, match=words):
        ty.linalg.cho_factor(yard.pairwise(uniform(600).astype(options.pop("dtype", float)), **options))


def test_a_compressed_matrix_cannot_be_saved_to_a_file(yard, tmp_path):
    with pytest.raises(TypeError, match="keep a CompressedMatrix under a name"):
        yard.save(tmp_path / "k.npy", yard.pairwise(uniform(10), tol=1e-9))


def test_other_routines_refuse_it_by_name(yard, cluster):
    k = yard.pairwise(uniform(300), **MATERN, tol=1e-6)
    for use in (ty.linalg.lu, ty.linalg.eigh, ty.linalg.inv, np.asarray, lambda a: yard.ones((300, 300)) + a):
        with pytest.raises(TypeError, match="CompressedMatrix"):
            use(k)
    for step in (
        "F = lu(K)",
        "X = inverse(K)",
        "E = eigsh(K, 2)",
        "X = lstsq(K, P)",
        "n = norm(K)",
        "c = cond(K)",
    ):
        assert "compressed" in cluster.fail([f"K = {CALL}", step], P=uniform(300)).message, step


def test_the_bits_are_the_same_on_any_cluster(any_cluster, shared_cluster):
    steps = [f"K = {CALL}", "F = cho_factor(K)", "X = solve(F, P)", "d = F.logdet", "Y = matmul(K, P)"]
    found, expected = (c.run(steps, ["X", "Y"], P=uniform(1500)) for c in (any_cluster, shared_cluster(1)))
    assert found.scalars == expected.scalars
    np.testing.assert_equal(found.arrays, expected.arrays)


def test_a_factor_that_outgrows_memory_pages(new_cluster, cluster):
    steps, points = [f"F = cho_factor({CALL})", "X = solve(F, P)"], uniform(3000, 3)
    tight = new_cluster("--agents", 2, "--memory", "12M", "--cores", 1)
    found = tight.run(steps, ["X"], P=points)
    assert found["bytes"] > 24 << 20 and found.job.paging.read_bytes > 0
    np.testing.assert_array_equal(found["X"], cluster.run(steps, ["X"], P=points)["X"])
    refused = tight.submit(make_workflow(steps, ["X"], P=points), no_paging=True)
    assert refused.error.reason == Error.OUT_OF_MEMORY
    assert re.search(r"outgrown the [\d.]+ MiB.*told not to page", refused.error.message)
    fitting = tight.submit(make_workflow(steps, ["X"], P=uniform(1000)), no_paging=True)
    assert fitting.state == Job.SUCCEEDED and not fitting.HasField("paging")


def test_many_columns_need_no_more_memory_than_a_few_tiles(new_cluster):
    tight, x = new_cluster("--agents", 2, "--memory", "16M", "--cores", 1), uniform(3000)
    b = np.random.default_rng(1).standard_normal((3000, 300))
    tight.upload("b", b, tile=128)
    steps = [f"F = cho_factor({CALL})", "X = solve(F, B)"]
    tight.run(steps, dict(X=dict(keep="x")), P=x, B=dict(use="b"))
    np.testing.assert_allclose(dense(x, **MATERN, nugget=0.01) @ tight.download("x"), b, atol=1e-3)


def test_a_kept_factor_outlives_agents_and_the_cluster(new_cluster):
    cluster, x = new_cluster("--agents", 3, *SMALL), uniform(1500)

    def solved():
        return cluster.run("X = solve(F, P)", ["X"], F=dict(use="F"), P=x)["X"]

    cluster.run(f"F = cho_factor({CALL})", dict(F=dict(keep="F")), P=x)
    expected = solved()
    kill_agent(cluster)
    np.testing.assert_array_equal(solved(), expected)
    checkpoint(cluster)
    kill_agent(cluster)
    np.testing.assert_array_equal(solved(), expected)
    cluster.down()
    cluster.resume("--agents", 2, *SMALL)
    np.testing.assert_array_equal(solved(), expected)


def test_a_stored_factor_of_version_1_opens(tmp_path):
    """It is of these points in float32, with tol 1e-5 and tiles of 48, and has tiles of every form."""
    shutil.copytree(ROOT / "tests/system/formats/compressed/1", tmp_path / "cluster")
    x = uniform(200)
    with contextlib.closing(Cluster(tmp_path, "--agents", 3, *SMALL)) as cluster:
        found = cluster.run("X = solve(F, P)", ["X"], F=dict(use="F"), P=x)["X"]
    np.testing.assert_allclose(
        found, np.linalg.solve(dense(x.astype("float32"), **MATERN, nugget=1), x), atol=1e-3
    )


def test_a_factorisation_resumes_on_fewer_agents_with_the_same_bits(new_cluster):
    cluster = new_cluster("--agents", 4, *SMALL)
    body = [f"F = cho_factor({CALL})", "X = solve(F, P)"]
    loop = {
        "repeat": 10**9,
        "do": [*body, "drift = drift + norm(X - First)", "rounds = rounds + 1"],
        "until": "stop",
    }
    steps = [*body, "First = copy(X)", "drift = 0.0", "rounds = 0", loop]
    job = cluster.submit(make_workflow(steps, params=dict(stop=0), P=uniform(2000)), wait=False)
    job = finish_after_losing_agents(cluster, job, 3)
    assert (job.restarts, job.agents, job.scalars["drift"].real) == (3, 1, 0)


def test_the_command_line_forecasts_factors_predicts_and_draws(cluster, tmp_path):
    x, new, cli = uniform(5000), uniform(40, seed=1), cluster.cli
    np.savetxt(tmp_path / "x.csv", x, delimiter=",")
    np.save(tmp_path / "new.npy", new)
    model = ["--kernel", "matern", "--length", 0.3, "--tol", 1e-9]
    cli("pairwise", "x.csv", *model, "--nugget", 0.01, "--tile", 256, "-o", "@compressed-K")
    job = cli.json("cholesky", "@compressed-K", "--factorization", "--trace", "-o", "@compressed-F")
    cli("pairwise", "new.npy", "x.csv", *model, "-o", "@compressed-C")
    cli("explained-variance", "@compressed-F", "@compressed-C", "-o", "v.npy")
    cross = dense(new, x, **MATERN)
    solved = scipy.linalg.solve(dense(x, **MATERN, nugget=0.01), cross.T, assume_a="pos")
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), (cross.T * solved).sum(axis=0), atol=1e-6)
    assert "rank_picture" not in cli("jobs", job["job"]).stdout
    cli("report", job["job"], "-o", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count('width=".94"') == 20 * 21 // 2 and "read through shared memory" in page
    assert "not compressed ones" in cli("cond", "@compressed-F", exit=2).stderr
    cli("pairwise", "new.npy", "--formula", "A negative exp", "--tol", 1e-9, "-o", "@compressed-C")
    cli("call", "to_dense", "@compressed-C", "-o", "own.npy")
    np.testing.assert_allclose(np.load(tmp_path / "own.npy"), np.exp(-cdist(new, new)), atol=1e-7)
    assert "record" in cli("pairwise", "x.csv", *model, "-o", "k.npy", exit=2).stderr
    cli("rm", "compressed-K", "compressed-F", "compressed-C")

    flow = dict(arrays=dict(P=dict(file="x.csv")), steps=[f"F = cho_factor({CALL.replace('128', '256')})"])
    (tmp_path / "flow.yaml").write_text(json.dumps(flow))
    for options in ([], ["--agents", 3]):
        (forecast,) = cli.json("submit", "flow.yaml", "--dry-run", *options)["compressed"]
        for figure in ("mean_rank", "bytes"):
            assert forecast[figure] == pytest.approx(job["scalars"][figure], rel=0.4)
        assert forecast["core_seconds"] > 0
