"""LU with tournament pivoting."""

import numpy as np
import pytest
import scipy.linalg

from solver_problems import SOUND, TYPES, lu_residual, normal, solve_residual
from tileyard.v1.error_pb2 import Error


def factored(cluster, a, options="", **layout):
    step = f"F = lu(A, pivoting=tournament{options})"
    result = cluster.run(step, ["F.LU", "F.pivots"], layouts={"A": layout}, A=a)
    return result["F.LU"], result["F.pivots"]


def sparse(n, density, seed):
    rng = np.random.default_rng(seed)
    return rng.integers(-2, 3, (n, n)) * (rng.random((n, n)) < density)


def structured(n):
    """In each, most groups of rows are singular in most panels."""
    rng = np.random.default_rng(1)
    band = np.triu(np.tril(normal((n, n)), 2), -3) + 3 * np.eye(n)
    arrow = np.eye(n)
    arrow[-1], arrow[:, -1] = 2, 3
    blocks = scipy.linalg.block_diag(*normal((n // 5, 5, 5)))
    shuffled = sparse(n, 0.01, 2) + 7 * np.eye(n)
    return [band[::-1], arrow, blocks[rng.permutation(n)], shuffled[rng.permutation(n)], np.eye(n)[::-1]]


@pytest.mark.parametrize("distribution", ["block_cyclic", "row_cyclic"])
def test_bits_are_the_same_in_any_layout(any_cluster, shared_cluster, distribution):
    a = normal((203, 203))
    lu, pivots = factored(any_cluster, a, ", overwrite=true", tile=8, distribution=distribution)
    assert lu_residual(a, lu, pivots) < SOUND
    assert not np.array_equal(pivots, scipy.linalg.lu_factor(a)[1])
    assert np.abs(np.tril(lu, -1)).max() < 4
    assert np.array_equal(lu, factored(shared_cluster(1), a, tile=8)[0])


@pytest.mark.parametrize("dtype", TYPES)
def test_any_shape_and_structure_factors(cluster, dtype):
    shapes = [(0, 0), (9, 1), (21, 21), (90, 3), (91, 42), (42, 91), (101, 101)]
    for a in [normal(shape, dtype) for shape in shapes] + [a.astype(dtype) for a in structured(120)]:
        assert lu_residual(a, *factored(cluster, a, tile=5, distribution="row_cyclic")) < SOUND


def test_large_tiles_are_shared_among_workers(new_cluster):
    cluster = new_cluster("--agents", 1, "--cores", 2)
    a = dict(rows=2000, cols=2000, fill="normal", tile=400)
    job = cluster.run("X = solve(A, b, pivoting=tournament)", A=a, b=np.ones(2000))
    assert job["residual"] < SOUND


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
def test_singular_matrices_give_true_factors(cluster, dtype):
    thin = sparse(60, 0.3, 0)[:, :7]
    singular = [sparse(60, density, seed) for seed in range(8) for density in (0.02, 0.05)]
    singular += [
        thin @ thin.T,
        np.ones((60, 60)),
        np.zeros((60, 60)),
        np.repeat(sparse(60, 0.1, 1)[:20], 3, 0),
    ]
    singular += [np.repeat(normal((60, 20)), 3, 1), normal((60, 9)) @ normal((9, 60))]
    for a in (a.astype(dtype) for a in singular):
        lu, pivots = factored(cluster, a, ", allow_singular=true, check=false", tile=4)
        assert lu_residual(a, lu, pivots) < SOUND
        assert np.abs(np.tril(lu, -1)).max() < 100


def test_a_zero_pivot_is_named(cluster):
    a = normal((60, 60))
    a[:, 9] = 0
    for step in ("lu(A, pivoting=tournament, check=false)", "inverse(A, pivoting=tournament)"):
        error = cluster.fail(f"F = {step}", tile=4, A=a)
        assert (error.reason, error.index) == (Error.SINGULAR, 10)
        assert "A is singular" in error.message


def test_the_solvers_and_kept_factors_work_on_a_grid(shared_cluster):
    a, b = normal((125, 125), np.complex128), normal((125, 37), np.complex128, 1)
    steps = [
        "X = solve(A, B, pivoting=tournament)",
        "R = solve(A, B, pivoting=tournament, refine=true)",
        "I = inverse(A, pivoting=tournament)",
        "D = logdet(A, pivoting=tournament)",
        "d = D.logdet",
        "c = cond(A, pivoting=tournament)",
        "Y = solve(lu(A, pivoting=tournament), B, trans=c)",
    ]
    result = shared_cluster(4).run(steps, ["X", "R", "I", "Y"], tile=17, A=a, B=b)
    assert max(solve_residual(a, result[name], b) for name in "XR") < SOUND
    assert solve_residual(a.conj().T, result["Y"], b) < SOUND
    assert solve_residual(a, result["I"], np.eye(125)) < SOUND
    assert result["d"] == pytest.approx(np.linalg.slogdet(a)[1])
    assert 1 / 3 < result["c"] / np.linalg.cond(a, 1) < 1.001


def test_no_task_gathers_a_tile_column(cli):
    def task_tiles(step):
        arrays = "A: {rows: 20000, cols: 20000, tile: 100, fill: random}"
        (cli.cwd / "flow.yaml").write_text(f"arrays: {{{arrays}}}\nsteps: ['F = {step}']\n")
        estimate = cli.json("submit", "flow.yaml", "--dry-run", "--agents", 256, "--core-gflops", 50)
        return estimate["task_bytes"] / (8 * 100 * 100)

    assert task_tiles("inverse(A)") < 12 < task_tiles("lu(A, overwrite=true, pivoting=partial)") / 10
