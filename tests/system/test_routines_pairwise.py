"""Distance and covariance matrices, and the Gaussian-process example, against SciPy."""

import shutil

import numpy as np
import pytest
import scipy.special
import scipy.stats
from scipy.spatial.distance import cdist

from harness import ROOT
from harness.operands import Operands
from tileyard.v1.error_pb2 import Error


def matern(r, nu):
    x = np.sqrt(2 * nu) * np.where(r == 0, 1, r)
    return np.where(r == 0, 1, 2 * (x / 2) ** nu / scipy.special.gamma(nu) * scipy.special.kv(nu, x))


def test_pairwise_matches_cdist_in_any_layout(any_cluster, request):
    job = Operands(request.node.name)
    x, y = job.new("X", (17, 3), "float64"), job.new("Y", (6, 3), "int32")
    length = job.add("S", np.array([0.5, 2, 3]))
    expected = {
        "pairwise(X, Y, tile=4)": cdist(x, y),
        "pairwise(X, kernel=squared_exponential, length=S, variance=2, nugget=0.1, tile=5)": (
            2 * np.exp(-(cdist(x / length, x / length) ** 2) / 2) + 0.1 * np.eye(17)
        ),
        "pairwise(Y, X, kernel=matern, nu=0.8, length=4, tile=5)": matern(cdist(y, x) / 4, 0.8),
    }
    job.check(any_cluster, expected)


@pytest.mark.parametrize("structure", ["lower", "upper", "symmetric"])
def test_points_in_one_triangle_have_zeros_or_mirror_images_in_the_other(cluster, structure):
    given = np.arange(16.0).reshape(4, 4)
    x = Operands(0).add("X", given, structure)
    result = cluster.run("D = pairwise(X)", ["D"], layouts={"X": dict(structure=structure)}, X=given)
    np.testing.assert_allclose(result["D"], cdist(x, x))


@pytest.mark.parametrize("nu", [0.01, 0.3, 0.5, 1, 1.5, 2.5, 3.7, 12])
def test_matern_is_accurate_at_every_distance(cluster, nu):
    r = np.r_[0, np.geomspace(1e-14, 100, 3000), 1e30]
    result = cluster.run(f"K = pairwise(X, Y, kernel=matern, nu={nu})", outputs=["K"], X=r, Y=np.zeros(1))
    np.testing.assert_allclose(result["K"][:, 0], np.r_[matern(r[:-1], nu), 0], rtol=1e-12)


@pytest.mark.parametrize("nu", [1e3, 1e9, "inf"])
def test_a_very_smooth_matern_nears_the_squared_exponential(cluster, nu):
    r = np.linspace(0, 8, 100)
    result = cluster.run(f"K = pairwise(X, Y, kernel=matern, nu={nu})", outputs=["K"], X=r, Y=np.zeros(1))
    np.testing.assert_allclose(result["K"][:, 0], np.exp(-(r**2) / 2), rtol=0, atol=1 / float(nu) + 1e-15)


def test_great_circle_distances_hold_near_and_far(cluster):
    places = np.array([[0, 0], [0, 1e-7], [90, 13], [0, -180], [0, 179.999999], [-45, 0]])
    result = cluster.run("D = pairwise(X, metric=great_circle)", outputs=["D"], X=places)
    np.testing.assert_allclose(np.degrees(result["D"][0]), [0, 1e-7, 90, 180, 179.999999, 45], rtol=1e-13)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("length=0", "length must be positive"),
        ("length=negative(diagonal(X))", "length must be positive"),
        ("nu=-1", "nu must be positive"),
        ("nu=2.5", "only the kernel matern"),
        ("Y=X, kernel=matern, nugget=0.5", "leave out the nugget"),
        ("metric=great_circle", "latitude 100 at row 2"),
        ("Y=diagonal(X)", "equally many"),
        ("Y=log(negative(X))", "NaN at row 1"),
    ],
)
def test_bad_arguments_are_refused(cluster, arguments, words):
    error = cluster.fail(f"K = pairwise(X, {arguments})", X=np.array([[1.0, 2], [100, 3]]))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


def test_the_gaussian_process_example_matches_scipy(cluster, tmp_path):
    shutil.copy(ROOT / "examples/gaussian_process.yaml", tmp_path)
    job = cluster.cli.json("submit", "gaussian_process.yaml", "--set", "n=300", "--set", "nu=1.2")
    points = dict(
        X=dict(rows=300, cols=2, fill="random", seed=1), Z=dict(rows=100, cols=2, fill="random", seed=2)
    )
    x, new = (cluster.run([], outputs=["X", "Z"], **points)[name] for name in "XZ")
    y = np.sin(3 * x.sum(1))
    k = matern(cdist(x, x) / 0.3, 1.2) + 1e-2 * np.eye(300)
    cross = matern(cdist(x, new) / 0.3, 1.2)
    weights = np.linalg.solve(k, cross)
    assert job["scalars"]["log_likelihood"] == pytest.approx(scipy.stats.multivariate_normal.logpdf(y, cov=k))
    np.testing.assert_allclose(np.load(tmp_path / "mean.npy"), y @ weights, atol=1e-9)
    np.testing.assert_allclose(np.load(tmp_path / "variance.npy"), 1 - (cross * weights).sum(0), atol=1e-9)
