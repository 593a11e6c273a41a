"""The LU factorisation itself: its pivots, and what it moves."""

import numpy as np
import pytest
import scipy.linalg

from solver_problems import SOUND, TYPES, lu_residual, normal
from tileyard.v1.error_pb2 import Error


def factored(cluster, a, options="", **layout):
    result = cluster.run(f"F = lu(A{options})", ["F.LU", "F.pivots"], layouts={"A": layout}, A=a)
    return result["F.LU"], result["F.pivots"]


@pytest.mark.parametrize("distribution", ["block_cyclic", "row_cyclic", "column_cyclic"])
def test_pivots_are_lapacks_and_bits_are_the_same_in_any_layout(any_cluster, shared_cluster, distribution):
    a = normal((211, 211))
    lu, pivots = factored(any_cluster, a, ", overwrite=true", tile=40, distribution=distribution)
    assert np.array_equal(pivots, scipy.linalg.lu_factor(a)[1])
    assert lu_residual(a, lu, pivots) < SOUND
    assert np.array_equal(lu, factored(any_cluster, a, tile=40, distribution=distribution)[0])
    assert np.array_equal(lu, factored(shared_cluster(1), a, tile=40, distribution="single")[0])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("tile", [1, 8, 37])
def test_any_shape_factors_with_and_without_pivoting(cluster, dtype, tile):
    shapes = [(0, 0), (0, 4), (4, 0), (1, 1), (9, 1), (1, 9), (5, 5)]
    for shape in shapes + ([(83, 42), (42, 83), (74, 74)] if tile > 1 else []):
        a = normal(shape, dtype)
        lu, pivots = factored(cluster, a, tile=tile)
        assert (lu.shape, lu.dtype, pivots.shape) == (shape, dtype, (min(shape),))
        assert lu_residual(a, lu, pivots) < SOUND

        dominant = a + 100 * np.eye(*shape, dtype=dtype)
        lu, pivots = factored(cluster, dominant, ", pivot=false", tile=tile)
        assert np.array_equal(pivots, np.arange(min(shape)))
        assert lu_residual(dominant, lu, pivots) < SOUND


def test_a_reversal_needs_pivots_from_other_tiles(any_cluster):
    a = np.eye(23)[::-1]
    assert np.array_equal(factored(any_cluster, a, tile=4)[0], np.eye(23))
    error = any_cluster.fail("F = lu(A, pivot=false)", tile=4, A=a)
    assert (error.reason, error.index) == (Error.SINGULAR, 1)


def test_a_singular_matrix_factors_only_if_allowed(cluster):
    a = normal((30, 30))
    a[:, 19] = 0
    assert cluster.fail("F = lu(A)", tile=8, A=a).index == 20
    assert lu_residual(a, *factored(cluster, a, ", allow_singular=true", tile=8)) < SOUND
    error = cluster.fail(["F = lu(A, allow_singular=true)", "X = solve(F, B)"], tile=8, A=a, B=np.ones(30))
    assert (error.reason, error.index) == (Error.SINGULAR, 20)


@pytest.mark.parametrize("distribution", ["row_cyclic", "column_cyclic"])
def test_only_pivot_rows_and_panels_cross_the_fabric(shared_cluster, distribution):
    """Moving tile columns for the swaps would cost a third of the matrix for each of the 32 steps."""
    n, tile = 1024, 32
    a = dict(rows=n, cols=n, fill="normal", distribution=distribution)
    job = shared_cluster(2, "tcp").run("F = lu(A, overwrite=true, check=false)", tile=tile, A=a).job
    assert 0 < job.fabric_bytes < (4 if distribution == "row_cyclic" else 1) * 8 * n * n


def test_lu_gives_its_copy_whole_tile_columns_and_leaves_an_overwritten_matrix_where_it_is(cluster, tmp_path):
    def distribution_after(*command):
        cluster.cli(*command, "-o", "@F")
        return cluster.cli.json("show", "@F.LU")["distribution"]

    np.save(tmp_path / "A.npy", normal((40, 40)))
    cluster.cli("put", "A.npy", "A", "--tile", 8)
    assert distribution_after("call", "lu", "@A") == "column_cyclic"
    assert distribution_after("lu", "@A", "--overwrite") == "block_cyclic"
    cluster.cli("put", "A.npy", "A", "--tile", 8)
    assert distribution_after("lu", "@A", "--pivoting", "tournament") == "block_cyclic"
