"""Sparse Cholesky over gRPC, against SciPy and LAPACK. Narrow panels make small fronts shared ones."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import tileyard as ty
from harness import make_workflow, wait_until
from sparse_problems import BUILD, arrow, assert_close, dense, entries_of, laplacian, positive, scattered
from tileyard.v1 import job_pb2, tileyard_pb2
from tileyard.v1.error_pb2 import Error

SOLVE = [BUILD, "X = solve(S, B, assume=pos)"]
FACTOR = [BUILD, "F = cho_factor(S)"]
PROBLEMS = {
    "empty": sp.csr_array((0, 0)),
    "one element": sp.csr_array([[4.0]]),
    "diagonal": sp.diags_array(np.arange(1.0, 200)),
    "chain": laplacian(60),
    "disconnected": sp.block_diag(
        [laplacian(7, 6), sp.eye_array(5), laplacian(4, 4, 4), *[laplacian(2)] * 30]
    ),
    "arrow": arrow(300, at=17),
    "full": positive(scattered(70, 70, 1)),
    "random": positive(scattered(400, 400, 0.008)),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_any_pattern_is_solved(shared_cluster, name):
    a = PROBLEMS[name]
    b = dense((a.shape[0], 3))
    for cluster, panel in (shared_cluster(2), 0), (shared_cluster(5), 3), (shared_cluster(3, "tcp"), 8):
        result = cluster.run([*SOLVE, "d = logdet(S, assume=pos).logdet"], ["X"], B=b, **entries_of(a, panel))
        assert_close(result["X"], np.linalg.solve(a.toarray(), b))
        assert result["d"] == pytest.approx(np.linalg.slogdet(a.toarray()).logabsdet)
        assert result["residual"] < 30 and result["method"] == "sparse Cholesky"


def test_every_cluster_computes_the_same_bits(any_cluster, shared_cluster):
    a, b = laplacian(11, 10, 9), dense((990, 40))
    steps, outputs = [*FACTOR, "X = solve(F, B)"], ["X", "F.panels"]
    ours, alone = (c.run(steps, outputs, B=b, **entries_of(a, 16)) for c in (any_cluster, shared_cluster(1)))
    assert_close(ours["X"], scipy.sparse.linalg.spsolve(a.tocsc(), b))
    assert all(np.array_equal(ours[name], alone[name]) for name in outputs)


def test_a_crowded_front_has_the_same_bits_shared_or_not(shared_cluster):
    given = entries_of(positive(sp.hstack([sp.csr_array((400, 388)), scattered(400, 12, 0.9)])), 4)
    shared, alone = (
        c.run(FACTOR, ["F.panels"], **given) for c in (shared_cluster(3, "tcp"), shared_cluster(1))
    )
    assert np.array_equal(shared["F.panels"], alone["F.panels"])


@pytest.mark.parametrize("seed", range(6))
def test_the_analysis_counts_the_entries_that_lapack_finds(cluster, seed):
    a = positive(scattered(150, 150, 0.003 * (1 + seed), seed=seed))
    result = cluster.run(FACTOR, ["F.order"], **entries_of(a, 5))
    order = result["F.order"]
    assert sorted(order) == list(range(150))
    assert result["factor_entries"] == np.count_nonzero(np.linalg.cholesky(a.toarray()[np.ix_(order, order)]))


def test_tall_fronts_and_large_updates_cross_the_fabric(shared_cluster):
    a, x = laplacian(24, 24, 24), dense((24**3,))
    result = shared_cluster(2, "tcp").run(SOLVE, ["X"], B=a @ x, **entries_of(a))
    assert_close(result["X"], x)
    assert result["factor_entries"] < 0.3 * 24**5  # which is what the band would hold


@pytest.mark.parametrize(
    "matrix, side",
    [
        ("complex128", "float64"),
        ("complex64", "complex64"),
        ("float32", "float32"),
        ("float64", "complex128"),
    ],
)
def test_all_types_are_solved_also_transposed(cluster, matrix, side):
    a, b = positive(scattered(120, 120, 0.04, matrix)), dense((120,), side)
    steps = [
        *FACTOR,
        "x = solve(F, b0)",
        "y = solve(S, b0, assume=pos, trans=t)",
        "z = solve(F, b0, trans=c)",
    ]
    result = cluster.run(steps, ["x", "y", "z"], b0=b, **entries_of(a, 8))
    for name, op in ("x", a), ("y", a.T), ("z", a.conj().T):
        assert_close(result[name], np.linalg.solve(op.toarray(), b))


@pytest.mark.parametrize("row", [0, 123, 342])
def test_an_indefinite_matrix_names_the_row_in_the_users_numbering(shared_cluster, row):
    a = laplacian(7, 7, 7).tolil()
    a[row, row] = -1
    for cluster in shared_cluster(2), shared_cluster(3, "tcp"):
        error = cluster.fail(FACTOR, **entries_of(a, 8))
        assert (error.reason, error.index) == (Error.NOT_POSITIVE_DEFINITE, row + 1)
        assert f"row {row + 1} " in error.message


def test_an_empty_row_is_not_positive_definite(cluster):
    error = cluster.fail(
        FACTOR, **entries_of(sp.block_diag([laplacian(9), sp.csr_array((1, 1)), laplacian(4)]))
    )
    assert (error.reason, error.index) == (Error.NOT_POSITIVE_DEFINITE, 10)


@pytest.mark.parametrize("value, words", [(5, "is not symmetric"), (np.nan, "NaN"), (np.inf, "an infinity")])
def test_an_unsymmetric_or_infinite_entry_is_named(cluster, value, words):
    a = laplacian(5, 5).tolil()
    a[3, 20] = value
    error = cluster.fail(FACTOR, **entries_of(a))
    assert (
        error.reason == Error.INVALID_INPUT and words in error.message and "row 4, column 21" in error.message
    )


def test_without_the_check_only_the_lower_triangle_counts(cluster):
    a, x = laplacian(8, 8), dense((64,))
    steps = [BUILD, "X = solve(cho_factor(S, check=false), B)"]
    assert_close(cluster.run(steps, ["X"], B=a @ x, **entries_of(sp.tril(a)))["X"], x)


def test_a_matrix_that_only_rounding_makes_positive_gives_no_answer(cluster):
    for seed in range(4):
        weights = positive(scattered(200, 200, 0.03, seed=seed))
        a = sp.diags_array(weights.sum(axis=1)) - weights
        error = cluster.fail(SOLVE, B=dense((200,)), **entries_of(a))
        assert error.reason in (Error.SINGULAR, Error.NOT_POSITIVE_DEFINITE)


def test_a_factor_too_large_is_refused_with_its_size_and_nothing_is_lost(new_cluster):
    cluster = new_cluster("--agents", 2, "--memory", "16M", "--disk", 0)
    error = cluster.fail(FACTOR, **entries_of(positive(scattered(9000, 9000, 0.0006))))
    size = re.search(r"factor of .*, with (\d+) entries in ([\d.]+) MiB", error.message)
    assert error.reason == Error.OUT_OF_MEMORY and size, error.message
    assert 32 < 8 * int(size[1]) / 2**20 <= float(size[2])
    assert_close(
        cluster.run(SOLVE, ["X"], B=np.ones(1), **entries_of(sp.csr_array([[4.0]])))["X"], np.array([0.25])
    )


def test_the_ordering_stays_within_the_budget(new_cluster):
    """The first workspace fits. But this graph keeps its edges as METIS coarsens it, and so outgrows that."""
    cluster = new_cluster("--agents", 1, "--memory", "14M")
    with ty.connect(cluster.directory) as yard:
        a = yard.sparse(sp.tril(positive(scattered(20_000, 20_000, 0.0004))))
        with pytest.raises(MemoryError, match=r"the workspace of [\d.]+ MiB for ordering"):
            ty.linalg.cho_factor(a, check_finite=False)
        assert ty.linalg.cho_factor(yard.sparse(laplacian(30, 30)))[0].shape == (900, 900)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nothing_overflows_on_the_way_to_a_solution_that_fits(cluster, dtype):
    most = np.finfo(dtype).max
    a, x = laplacian(40).astype(dtype) * (most / 4), np.arange(1, 41) * np.arange(40, 0, -1) / 2
    result = cluster.run(SOLVE, ["X"], B=np.full(40, most / 4, dtype), **entries_of(a))
    assert_close(result["X"], x.astype(dtype))
    assert result["residual"] < 30 and "warning" not in result.scalars


def test_without_check_finite_python_still_judges_the_matrix(yard):
    a, x = laplacian(8, 8), dense((64,))
    unchecked = dict(assume_a="pos", check_finite=False)
    assert_close(ty.linalg.solve(yard.sparse(sp.tril(a)), a @ x, **unchecked).to_numpy(), x)
    with pytest.raises(ValueError, match="not symmetric"):
        ty.linalg.solve(yard.sparse(sp.triu(a)), a @ x, **unchecked)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        ty.linalg.solve(yard.sparse(sp.csr_array([[1, 1], [1, 1 + 2**-51]])), [1, 2], **unchecked)


def test_a_factorisation_claims_no_total_of_tasks(cluster):
    assert cluster.run(FACTOR, **entries_of(laplacian(5, 5))).job.total_tasks == 0


@pytest.mark.parametrize("agents", [1, 2])
def test_the_updates_of_thousands_of_children_do_not_pile_up(new_cluster, agents):
    """Together they would take 1.3 GB for the tall border, and 240 MB of heap for the short one."""
    cluster = new_cluster("--agents", agents, "--memory", "96M")
    for leaves, border in (1200, 410), (3000, 100):
        edge = sp.csr_array(dense((border, leaves)))
        a = positive(sp.block_array([[sp.eye_array(leaves), None], [edge, sp.eye_array(border)]]))
        x = dense((leaves + border,))
        with ty.connect(cluster.directory) as yard:
            assert_close(ty.linalg.solve(yard.sparse(a), a @ x, assume_a="pos").to_numpy(), x)
    for agent in cluster.status()["agents"]:
        peak = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{agent['pid']}/status").read_text())
        assert int(peak[1]) < 220 << 10


def test_a_cancelled_factorisation_stops_and_the_cluster_goes_on(cluster):
    a = laplacian(12, 12, 12)
    endless = [BUILD, {"repeat": 10**9, "do": ["F = cho_factor(S, check=false)"]}]
    job = cluster.submit(make_workflow(endless, **entries_of(a, 2)), wait=False)
    request = tileyard_pb2.GetJobRequest(id=job.id)
    wait_until(lambda: "factor_entries" in cluster.stub.GetJob(request).scalars)
    cluster.stub.CancelJob(tileyard_pb2.CancelJobRequest(id=job.id))
    wait_until(lambda: cluster.stub.GetJob(request).state == job_pb2.Job.CANCELLED)
    assert_close(cluster.run(SOLVE, ["X"], B=a @ np.ones(1728), **entries_of(a))["X"], np.ones(1728))


def test_the_cores_of_an_agent_share_subtrees_and_panels(new_cluster, shared_cluster):
    given = entries_of(laplacian(20, 20, 10), 64)
    ours, alone = (
        cluster.run(SOLVE, ["X"], B=np.ones(4000), **given)
        for cluster in (new_cluster("--agents", 2, "--cores", 3, "--memory", "128M"), shared_cluster(1))
    )
    assert ours["residual"] < 30 and np.array_equal(ours["X"], alone["X"])
