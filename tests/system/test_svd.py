"""svd, by LAPACK's residual and orthogonality tests."""

import numpy as np
import pytest

from solver_problems import TYPES, adjoint, normal, with_singular_values
from spectral_jobs import assert_the_dry_run_counts_the_job, assert_the_same_bits_after_losing_agents
from spectral_problems import MODES, assert_sound, hard_hermitian_matrices, latms_values, singular_ratios
from tileyard.v1.error_pb2 import Error

ALL = ["E.values", "E.left", "E.right"]


def triplets(cluster, a, tile, full=False, **layout):
    result = cluster.run("E = svd(A, full=whole)", ALL, dict(whole=full), {"A": layout}, tile, A=a)
    values, left, right = (result[name] for name in ALL)
    assert [left.shape, right.shape] == [(side, side if full else min(a.shape)) for side in a.shape]
    assert_sound(singular_ratios(a, values, left, right))


def values_alone(cluster, a, tile):
    values = cluster.run("E = svd(A, vectors=false)", ["E.values"], tile=tile, A=a)["E.values"]
    assert_sound(singular_ratios(a, values))


def hard_matrices(n=63):
    def bidiagonal(diagonal, above):
        return np.diag(np.asarray(diagonal, float)) + np.diag(above, 1)

    glue = np.tile(np.r_[np.ones(20), 1e-12], n // 21)[:-1]
    return hard_hermitian_matrices(n) | {
        "glued bidiagonal": bidiagonal(np.tile(abs(np.arange(-10, 11)) + 1, n // 21), glue),
        "clustered bidiagonal": bidiagonal(np.ones(n), 1e-15 * normal(n - 1)),
        "graded bidiagonal": bidiagonal(0.1 ** np.arange(n), 0.1 ** np.arange(n - 1)),
        "zeros on the diagonal": bidiagonal(normal(n) * (np.arange(n) % 4 != 0), normal(n - 1, seed=1)),
        "shift": np.eye(n, k=1),
        "shift downwards": np.eye(n, k=-1),
        "orthogonal": np.linalg.qr(normal((n, n)))[0],
        "Kahan": np.sin(1.2) ** np.arange(n)[:, None] * (np.eye(n) - np.cos(1.2) * np.tri(n, k=-1).T),
        "graded rows": normal((n + 20, n)) * np.logspace(0, -100, n + 20)[:, None],
        "graded columns": normal((n, n + 20)) * np.logspace(-100, 0, n + 20),
        "tall of rank two": normal((150, 2)) @ normal((2, 30), seed=1),
        "wide zero": np.zeros((20, n)),
    }


HARD = hard_matrices()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("mode", MODES)
def test_the_spectra_of_dlatms(cluster, mode, dtype):
    values = latms_values(mode, 55, dtype)
    triplets(cluster, with_singular_values(values, 55, dtype), 13)
    tall = with_singular_values(values, [61, 130][mode % 2], dtype)
    triplets(cluster, tall if mode < 4 else adjoint(tall), 13)
    values_alone(cluster, tall, 13)


@pytest.mark.parametrize("name", HARD)
def test_clusters_projectors_and_graded_matrices(cluster, name):
    triplets(cluster, HARD[name], 8)
    values_alone(cluster, HARD[name], 32)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
@pytest.mark.parametrize("tile", [1, 4])
def test_every_small_shape_and_ragged_edge(cluster, tile, dtype):
    shapes = [
        (0, 0),
        (3, 0),
        (1, 1),
        (2, 1),
        (2, 2),
        (3, 2),
        (11, 1),
        (5, 4),
        (8, 8),
        (9, 9),
        (21, 5),
        (13, 12),
    ]
    for shape in sorted({*shapes, *(shape[::-1] for shape in shapes)}):
        triplets(cluster, normal(shape, dtype), tile)
        triplets(cluster, normal(shape, dtype), tile, full=True)
        values_alone(cluster, normal(shape, dtype), tile)


@pytest.mark.parametrize("name", ["tall of rank two", "wide zero", "graded rows"])
def test_full_vectors_complete_the_basis_of_a_deficient_matrix(cluster, name):
    triplets(cluster, HARD[name], 13, full=True)


@pytest.mark.parametrize(("shape", "tile"), [((149, 140), 13), ((140, 150), 70), ((131, 131), 130)])
def test_tiles_narrower_and_wider_than_a_band(cluster, shape, tile):
    triplets(cluster, normal(shape, np.complex128), tile)


def test_the_default_tile(yard):
    a = normal((701, 650))
    found = yard.routines.svd(a)
    assert_sound(singular_ratios(a, *(found[name].to_numpy() for name in ("values", "left", "right"))))


def test_the_same_bits_on_any_cluster(any_cluster, shared_cluster):
    steps = ["E = svd(A)", "F = svd(B, full=true)", "W = svd(A, vectors=false)"]
    outputs = [*ALL, "F.values", "F.left", "F.right", "W.values"]
    given = dict(tile=8, A=normal((53, 45)), B=normal((19, 60), np.complex64))
    ours, alone = (each.run(steps, outputs, **given) for each in (any_cluster, shared_cluster(1)))
    assert_sound(singular_ratios(given["A"], *(ours[name] for name in ALL)))
    assert [name for name in outputs if not np.array_equal(ours[name], alone[name])] == []


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float64, 1e300), (np.float64, 1e-300), (np.complex128, 1e300), (np.complex128, 1e-300)]
    + [(np.float32, 1e36), (np.complex64, 1e-33)],
)
def test_scales_at_the_ends_of_the_range(cluster, dtype, scale):
    for shape in (29, 29), (20, 61):
        triplets(cluster, normal(shape, dtype) * scale, 8)
        values_alone(cluster, normal(shape, dtype) * scale, 8)


@pytest.mark.parametrize("structure", ["lower", "upper", "symmetric"])
def test_a_structure_means_the_full_matrix(cluster, structure):
    g = normal((21, 21), np.complex128)
    a = {"lower": np.tril(g), "upper": np.triu(g), "symmetric": g + adjoint(g)}[structure]
    triplets(cluster, a, 8, structure=structure)


@pytest.mark.parametrize(
    "layout",
    [{"distribution": each} for each in ("row_cyclic", "column_cyclic", "blocks", "single", "replicated")]
    + [{"tile_width": 5}],
    ids=str,
)
def test_any_distribution_and_tile_shape(cluster, layout):
    triplets(cluster, normal((30, 21)), 8, **layout)


def test_integers_become_float64_and_the_input_stays(cluster):
    a = np.arange(45).reshape(9, 5) ** 2
    result = cluster.run(["E = svd(A)", "F = svd(B)"], [*ALL, "B"], tile=4, A=a, B=a[:5] / 2)
    assert_sound(singular_ratios(a.astype(float), *(result[name] for name in ALL)))
    assert np.array_equal(result["B"], a[:5] / 2)


@pytest.mark.parametrize("call", ["svd(A)", "svd(A, vectors=false)"])
@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN"), (-np.inf, "infinit")])
def test_nan_and_infinity_are_refused_and_left_intact(cluster, call, value, words):
    a = normal((9, 14))
    a[2, 11] = value
    cluster.upload("svd-input", a, tile=4)
    error = cluster.fail(f"E = {call}", A=dict(use="svd-input"))
    assert error.reason == Error.INVALID_INPUT and words in error.message, error
    np.testing.assert_array_equal(cluster.download("svd-input"), a)


def test_full_vectors_that_do_not_fit_are_refused_before_any_work(cluster):
    error = cluster.fail("E = svd(A, full=true)", A=dict(rows=20000, cols=10, fill="random"))
    assert error.reason == Error.OUT_OF_MEMORY and not error.task


def test_the_command_writes_what_it_is_asked_for(cluster, tmp_path):
    a = normal((14, 9))
    np.save(tmp_path / "A.npy", a)
    cluster.cli("svd", "A.npy", "--full", "--values", "s.npy", "--left", "u.npy", "--right", "v.npy")
    values, left, right = (np.load(tmp_path / f"{name}.npy") for name in "suv")
    assert left.shape == (14, 14)
    assert_sound(singular_ratios(a, values, left, right))
    assert cluster.cli.json("svd", "A.npy")["values"] == pytest.approx(values)


@pytest.mark.parametrize(
    ("rows", "step"), [(60, "svd(A)"), (150, "svd(A, full=true)"), (30, "svd(A, vectors=false)")]
)
def test_a_dry_run_counts_the_jobs_tasks(cluster, rows, step):
    assert_the_dry_run_counts_the_job(cluster, f"A: {{rows: {rows}, cols: 60, tile: 13, fill: random}}", step)


def test_it_goes_on_from_a_checkpoint_on_fewer_agents_with_the_same_bits(new_cluster):
    matrix = dict(rows=60, cols=50, fill="random", tile=4)
    assert_the_same_bits_after_losing_agents(new_cluster, "svd(A)", "left", **matrix)
