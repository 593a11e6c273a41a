"""eigh, by LAPACK's residual and orthogonality tests."""

import numpy as np
import pytest
import scipy.linalg

from solver_problems import SOUND, TYPES, adjoint, norm1, positive_definite, scaled, with_eigenvalues
from spectral_jobs import assert_the_dry_run_counts_the_job, assert_the_same_bits_after_losing_agents
from spectral_problems import (
    MODES,
    assert_sound,
    eigen_ratios,
    hard_hermitian_matrices,
    hermitian,
    latms_values,
)
from tileyard.v1.error_pb2 import Error

BOTH = ["E.values", "E.vectors"]
HARD = hard_hermitian_matrices()


def pairs(cluster, a, tile, options="", wanted=slice(None), **layout):
    result = cluster.run(f"E = eigh(A{options})", BOTH, tile=tile, layouts={"A": layout}, A=a)
    assert_sound(eigen_ratios(a, result["E.values"], result["E.vectors"], wanted))
    return result["E.values"], result["E.vectors"]


def values_alone(cluster, a, tile, options="", wanted=slice(None)):
    values = cluster.run(f"E = eigh(A, vectors=false{options})", ["E.values"], tile=tile, A=a)["E.values"]
    assert_sound(eigen_ratios(a, values, wanted=wanted))
    return values


def assert_generalized(a, b, kind, values, vectors, wanted=slice(None)):
    """The tests of LAPACK's dsgt01, and SciPy's values and normalisation."""
    n, dtype = len(a), np.result_type(a, b)
    assert vectors.dtype == dtype
    a, b = a.astype(complex), b.astype(complex)
    expected = scipy.linalg.eigvalsh(a, b, type=kind)
    left = {1: a, 2: a @ b, 3: b @ a}[kind]
    difference = left @ vectors - (b @ vectors if kind == 1 else vectors) * values
    assert scaled(difference, norm1(left) * norm1(vectors), n, dtype) < SOUND
    assert scaled((values - expected[wanted])[None, :], abs(expected).max(), n, dtype) < SOUND
    gram = adjoint(vectors) @ (np.linalg.inv(b) if kind == 3 else b) @ vectors
    assert scaled(gram - np.eye(len(values)), 1, n, dtype) < SOUND


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("mode", MODES)
def test_the_spectra_of_dlatms(cluster, mode, dtype):
    a = with_eigenvalues(latms_values(mode, 70, dtype, signed=True), dtype)
    pairs(cluster, a, 13)
    values_alone(cluster, a, 13)


@pytest.mark.parametrize("name", HARD)
def test_clusters_projectors_and_graded_matrices(cluster, name):
    pairs(cluster, HARD[name], 8)
    pairs(cluster, HARD[name].astype(np.complex64 if "upwards" not in name else np.complex128), 32)
    values_alone(cluster, HARD[name], 13)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
@pytest.mark.parametrize("tile", [1, 4, 8])
def test_every_small_order_and_ragged_edge(cluster, tile, dtype):
    for n in [0, 1, 2, 3, 4, 5, 7, 8, 9, 17] + [31, 32, 33] * (tile > 1):
        pairs(cluster, hermitian(n, dtype), tile)
        values_alone(cluster, hermitian(n, dtype), tile)


@pytest.mark.parametrize(("n", "tile"), [(149, 13), (150, 70), (131, 130), (140, 200)])
def test_tiles_narrower_and_wider_than_a_band(cluster, n, tile):
    pairs(cluster, hermitian(n, np.complex128), tile)


def test_the_default_tile(yard):
    a = hermitian(701)
    found = yard.routines.eigh(a)
    assert_sound(eigen_ratios(a, found.values.to_numpy(), found.vectors.to_numpy()))


def test_the_same_bits_on_any_cluster(any_cluster, shared_cluster):
    steps = ["E = eigh(A)", "G = eigh(A, B, first=5, count=20)", "W = eigh(A, vectors=false)"]
    outputs = [*BOTH, "G.values", "G.vectors", "W.values"]
    given = dict(tile=8, A=hermitian(53), B=positive_definite(53))
    ours, alone = (each.run(steps, outputs, **given) for each in (any_cluster, shared_cluster(1)))
    assert_sound(eigen_ratios(given["A"], ours["E.values"], ours["E.vectors"]))
    assert [name for name in outputs if not np.array_equal(ours[name], alone[name])] == []


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float64, 1e300), (np.float64, 1e-300), (np.complex128, 1e300), (np.complex128, 1e-300)]
    + [(np.float32, 1e36), (np.complex64, 1e-33)],
)
def test_scales_at_the_ends_of_the_range(cluster, dtype, scale):
    a = hermitian(37, dtype) * scale
    values, _ = pairs(cluster, a, 8)
    values_alone(cluster, a, 8)
    low, high = (float(values[k] / 2 + values[k + 1] / 2) for k in (4, 20))
    pairs(cluster, a, 8, f", low={low}, high={high}", slice(5, 21))


@pytest.mark.parametrize(
    "layout",
    [{"structure": each} for each in ("lower", "upper", "symmetric")]
    + [{"distribution": each} for each in ("row_cyclic", "column_cyclic", "blocks", "single", "replicated")]
    + [{"tile_width": 5}],
    ids=str,
)
def test_any_layout_stands_for_the_whole_matrix(cluster, layout):
    pairs(cluster, hermitian(29, np.complex128), 8, **layout)


def test_without_check_only_the_lower_triangle_is_read(cluster):
    a = hermitian(29, np.complex128)
    result = cluster.run("E = eigh(A, check=false)", BOTH, tile=8, A=a + np.triu(np.ones_like(a), 1))
    assert_sound(eigen_ratios(a, result["E.values"], result["E.vectors"]))


def test_integers_become_float64(cluster):
    a = np.add.outer(np.arange(9), np.arange(9)) ** 2
    result = cluster.run("E = eigh(A)", BOTH, tile=4, A=a)
    assert_sound(eigen_ratios(a.astype(float), result["E.values"], result["E.vectors"]))


@pytest.mark.parametrize(("first", "count"), [(0, 1), (0, 9), (7, 18), (44, 1), (30, -1), (0, 45), (3, 0)])
def test_a_range_by_index(cluster, first, count):
    a, wanted = hermitian(45, np.complex128), slice(first, None if count < 0 else first + count)
    pairs(cluster, a, 8, f", first={first}, count={count}", wanted)
    values_alone(cluster, a, 8, f", first={first}, count={count}", wanted)


def test_a_range_may_cut_through_a_cluster(cluster):
    pairs(cluster, HARD["projector"], 13, ", first=50, count=12", slice(50, 62))
    pairs(cluster, HARD["Wilkinson, glued by 1e-14"], 13, ", first=79", slice(79, None))


@pytest.mark.parametrize(
    ("bounds", "wanted"),
    [
        ("low=3, high=11", slice(4, 12)),
        ("high=0", slice(0, 1)),
        ("low=18.5", slice(19, 21)),
        ("low=3.25, high=3.75", slice(0)),
        ("low=100", slice(0)),
    ],
)
def test_a_range_by_value_is_open_below_and_closed_above(cluster, bounds, wanted):
    a = np.diag(np.random.default_rng(0).permutation(21).astype(float))
    pairs(cluster, a, 4, ", " + bounds, wanted)
    values_alone(cluster, a, 4, ", " + bounds, wanted)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("kind", [1, 2, 3])
def test_the_three_generalized_problems(cluster, kind, dtype):
    a, b = hermitian(43, dtype), positive_definite(43, dtype)
    steps = [f"E = eigh(A, B, type={kind})", f"P = eigh(A, B, first=3, count=10, type={kind})"]
    result = cluster.run(steps, [*BOTH, "P.values", "P.vectors"], tile=8, A=a, B=b)
    assert_generalized(a, b, kind, result["E.values"], result["E.vectors"])
    assert_generalized(a, b, kind, result["P.values"], result["P.vectors"], slice(3, 13))


def test_a_and_b_may_differ_in_type_tile_and_structure(cluster):
    for a, b in [
        (hermitian(22, np.float32), positive_definite(22, np.complex128)),
        (hermitian(22, np.complex128), positive_definite(22, np.float32)),
    ]:
        layouts = {"A": {"tile": 8, "structure": "lower"}, "B": {"tile": 5, "structure": "upper"}}
        result = cluster.run("E = eigh(A, B)", BOTH, layouts=layouts, A=a, B=b)
        assert_generalized(a, b, 1, result["E.values"], result["E.vectors"])


def test_a_factor_of_b_serves_again_and_again(cluster):
    a, c, b = hermitian(30), hermitian(30, seed=1), positive_definite(30)
    steps = ["F = cho_factor(B)", "E = eigh(A, F)", "G = eigh(C, F)"]
    result = cluster.run(steps, [*BOTH, "G.values", "G.vectors"], tile=8, A=a, B=b, C=c)
    assert_generalized(a, b, 1, result["E.values"], result["E.vectors"])
    assert_generalized(c, b, 1, result["G.values"], result["G.vectors"])


@pytest.mark.parametrize(("of_a", "of_b"), [(1e300, 1e300), (1e-300, 1e-300), (1e150, 1e-150), (1e-300, 1)])
def test_generalized_problems_at_the_ends_of_the_range(cluster, of_a, of_b):
    a, b = hermitian(21), positive_definite(21)
    result = cluster.run("E = eigh(A, B)", BOTH, tile=8, A=a * of_a, B=b * of_b)
    assert_generalized(a, b, 1, result["E.values"] / (of_a / of_b), result["E.vectors"] * of_b**0.5)


def with_element(a, row, col, value):
    a = a.copy()
    a[row, col] = value
    return a


GOOD, MASS = hermitian(12), positive_definite(12)


@pytest.mark.parametrize(
    ("options", "a", "b", "words"),
    [
        ("", with_element(GOOD, 9, 2, np.nan), MASS, "NaN"),
        (", check=false", with_element(GOOD, 9, 2, np.nan), MASS, "NaN"),
        (", check=false", with_element(GOOD, 5, 5, np.inf), MASS, "infinit"),
        ("", with_element(GOOD, 2, 9, 7), MASS, "not symmetric"),
        ("", GOOD * (1 + 1j), MASS, "not Hermitian"),
        ("", GOOD[:, :7], MASS, "square"),
        (", B", GOOD, with_element(MASS, 9, 2, np.nan), "NaN"),
        (", B", GOOD, with_element(MASS, 2, 9, 7), "not symmetric"),
        (", B", GOOD, MASS[:7, :7], "7"),
        (", B, type=4", GOOD, MASS, "type"),
        (", qr(B)", GOOD, MASS, "cho_factor"),
        (", first=-1", GOOD, MASS, "12 eigenvalues"),
        (", first=13", GOOD, MASS, "12 eigenvalues"),
        (", first=5, count=8", GOOD, MASS, "12"),
        (", count=-2", GOOD, MASS, "count"),
        (", count=3, low=0", GOOD, MASS, "not both"),
        (", low=2, high=1", GOOD, MASS, "low"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_left_intact(cluster, options, a, b, words):
    cluster.upload("eigh-input", a, tile=4)
    error = cluster.fail(f"E = eigh(A{options})", tile=4, A=dict(use="eigh-input"), B=b)
    assert error.reason == Error.INVALID_INPUT and words in error.message, error
    np.testing.assert_array_equal(cluster.download("eigh-input"), a)


def test_an_indefinite_b_is_refused_with_its_index_and_both_are_left_intact(cluster):
    b = with_element(MASS, 6, 6, -1)
    cluster.upload("eigh-input", GOOD, tile=4)
    cluster.upload("eigh-mass", b, tile=4)
    error = cluster.fail("E = eigh(A, B)", A=dict(use="eigh-input"), B=dict(use="eigh-mass"))
    assert (error.reason, error.index) == (Error.NOT_POSITIVE_DEFINITE, 7)
    np.testing.assert_array_equal(cluster.download("eigh-input"), GOOD)
    np.testing.assert_array_equal(cluster.download("eigh-mass"), b)


def test_a_job_that_does_not_fit_is_refused_before_any_work(cluster):
    """The matrix alone would fit."""
    error = cluster.fail("E = eigh(A)", A=dict(rows=6000, cols=6000, fill="spd"))
    assert error.reason == Error.OUT_OF_MEMORY and not error.task


def test_the_inputs_stay_as_they_were(cluster):
    result = cluster.run("E = eigh(A, B)", ["A", "B"], tile=4, A=GOOD, B=MASS)
    assert np.array_equal(result["A"], GOOD) and np.array_equal(result["B"], MASS)


def test_the_command_writes_values_and_vectors(cluster, tmp_path):
    np.save(tmp_path / "H.npy", GOOD)
    np.save(tmp_path / "S.npy", MASS)
    cluster.cli("eigh", "H.npy", "S.npy", "--count", 5, "--values", "w.npy", "--vectors", "v.npy")
    assert_generalized(GOOD, MASS, 1, np.load(tmp_path / "w.npy"), np.load(tmp_path / "v.npy"), slice(5))
    expected = np.linalg.eigvalsh(GOOD)
    assert cluster.cli.json("eigh", "H.npy", "--low", 0)["values"] == pytest.approx(expected[expected > 0])
    assert "12" in cluster.cli("eigh", "H.npy", "--count", 13, exit=2).stderr


@pytest.mark.parametrize("step", ["eigh(A)", "eigh(A, A, count=20)", "eigh(A, vectors=false)"])
def test_a_dry_run_counts_the_jobs_tasks(cluster, step):
    assert_the_dry_run_counts_the_job(cluster, "A: {rows: 90, cols: 90, tile: 13, fill: spd}", step)


def test_it_goes_on_from_a_checkpoint_on_fewer_agents_with_the_same_bits(new_cluster):
    matrix = dict(rows=70, cols=70, fill="random", structure="symmetric", tile=4)
    assert_the_same_bits_after_losing_agents(new_cluster, "eigh(A)", "vectors", **matrix)
