"""Sparse matrices from the command line, from workflow files and from Python."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import tileyard as ty
from sparse_problems import assert_close, dense, laplacian, positive, scattered

WORKFLOW = """
arrays:
  K: {file: K.mtx, structure: sparse, tile: 16}
  b: {rows: K.cols, fill: ones}
steps:
  - F = cho_factor(K)
  - x = solve(F, matmul(K, b))
  - worst = norm(x - 1, ord=max)
"""


def test_solve_picks_sparse_cholesky_for_a_large_sparse_file_and_says_so(cluster, tmp_path):
    a, x = laplacian(100, 100), dense((10000,))  # dense, it would not fit the cluster
    scipy.io.mmwrite(tmp_path / "K.mtx", a, symmetry="symmetric")
    np.save(tmp_path / "b.npy", a @ x)
    done = cluster.cli("solve", "K.mtx", "b.npy", "--assume", "pos", "-o", "x.npy")
    assert "uses sparse Cholesky" in done.stderr and "residual" in done.stdout
    np.testing.assert_allclose(np.load(tmp_path / "x.npy"), x, atol=1e-10)
    assert (
        "needs"
        in cluster.cli("solve", "K.mtx", "b.npy", "--assume", "pos", "--dense", "-o", "x.npy", exit=2).stderr
    )

    assert "uses a sparse product" in cluster.cli("matmul", "K.mtx", "b.npy", "-o", "y.npy").stderr
    assert_close(np.load(tmp_path / "y.npy"), a @ (a @ x))
    cluster.cli("matmul", "b.npy", "K.mtx", "-o", "y.npy")
    assert_close(np.load(tmp_path / "y.npy"), a @ (a @ x))
    line = 2 - 2 * np.cos(np.arange(1, 101) * np.pi / 101)
    logdet = cluster.cli.json("logdet", "K.mtx", "--assume", "pos")["logdet"]
    assert logdet == pytest.approx(np.log(np.add.outer(line, line)).sum())


def test_an_indefinite_file_exits_with_1_and_its_own_row_number(cluster, tmp_path):
    a = laplacian(50, 50).tolil()
    a[1233, 1233] = -4
    scipy.io.mmwrite(tmp_path / "K.mtx", a, symmetry="symmetric")
    np.save(tmp_path / "b.npy", np.ones(2500))
    done = cluster.cli("solve", "K.mtx", "b.npy", "--assume", "pos", "-o", "x.npy", exit=1)
    assert "K.mtx is not positive definite: the pivot of row 1234 " in done.stderr
    assert not (tmp_path / "x.npy").exists()


@pytest.mark.parametrize(
    "kind, lines",
    [
        ("real general", "3 4 4\n3 4 1.5\n1 1 2\n3 4 -4\n1 2 0"),
        ("real general", "2 2 0"),
        ("pattern symmetric", "3 3 2\n2 1\n3 3"),
        ("integer symmetric", "3 3 3\n1 3 7\n1 3 1\n2 2 5"),
        ("real skew-symmetric", "3 3 2\n2 1 1\n3 1 -2"),
        ("complex hermitian", "2 2 2\n1 1 3 0\n2 1 1 -2"),
    ],
)
def test_every_kind_of_coordinate_file_is_read_as_scipy_reads_it(yard, tmp_path, kind, lines):
    (tmp_path / "A.mtx").write_text(f"%%MatrixMarket matrix coordinate {kind}\n{lines}\n")
    ours, theirs = (
        yard.sparse(tmp_path / "A.mtx"),
        scipy.io.mmread(tmp_path / "A.mtx", spmatrix=False).tocsr(),
    )
    assert (ours.shape, ours.nnz) == (theirs.shape, theirs.nnz)
    np.testing.assert_array_equal(ours.to_scipy().toarray(), theirs.toarray())


def test_a_file_of_many_chunks_arrives_whole(yard, tmp_path):
    a = positive(scattered(900, 900, 0.1, "complex128"))
    scipy.io.mmwrite(tmp_path / "A.mtx", a, symmetry="hermitian", precision=17)
    assert (yard.sparse(tmp_path / "A.mtx").to_scipy() != a).nnz == 0


def test_a_kept_matrix_and_its_kept_factor_serve_later_commands(cluster, tmp_path):
    a, b = laplacian(9, 8), dense((72, 2))
    scipy.io.mmwrite(tmp_path / "K.mtx", a)
    np.save(tmp_path / "b.npy", b)
    cli = cluster.cli
    assert "72 x 72 sparse" in cli("put", "K.mtx", "stiffness", "--sparse").stdout
    cli("cholesky", "@stiffness", "--factorization", "-o", "@stiffness-factor")
    for a_or_factor in "@stiffness", "@stiffness-factor", "K.mtx":
        report = cli.json("solve", a_or_factor, "b.npy", "--assume", "pos", "--sparse", "-o", "x.npy")
        assert ("method" in report["scalars"]) == (a_or_factor != "@stiffness-factor")
        assert_close(np.load(tmp_path / "x.npy"), np.linalg.solve(a.toarray(), b))
    assert "sparse matrix" in cli("norm", "@stiffness", exit=2).stderr
    cli("rm", "stiffness", "stiffness-factor")


def test_a_file_that_cannot_be_sparse_is_refused(cluster, tmp_path):
    np.save(tmp_path / "A.npy", np.eye(2))
    (tmp_path / "cut.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n")
    assert "coordinate format" in cluster.cli("put", "A.npy", "unfit", "--sparse", exit=2).stderr
    assert "cut short" in cluster.cli("put", "cut.mtx", "unfit", "--sparse", exit=2).stderr
    assert "unfit" not in cluster.cli("ls").stdout


def test_a_workflow_file_names_a_sparse_file(cluster, yard, tmp_path):
    scipy.io.mmwrite(tmp_path / "K.mtx", laplacian(10, 10), symmetry="symmetric")
    (tmp_path / "flow.yaml").write_text(WORKFLOW)
    assert cluster.cli.json("submit", "flow.yaml")["scalars"]["worst"] < 1e-13
    assert cluster.cli.json("submit", "flow.yaml", "--dry-run")["tasks"] > 0
    assert yard.submit(tmp_path / "flow.yaml").result()["worst"] < 1e-13
    assert (
        yard.submit(tmp_path / "flow.yaml", arrays={"K": sp.eye_array(100)}).result()["factor_entries"] == 100
    )


@pytest.mark.parametrize(
    "kind", [sp.csr_array, sp.csc_matrix, sp.coo_array, sp.lil_array, sp.dok_array, sp.bsr_array]
)
def test_python_takes_every_format_of_scipy(yard, kind):
    a = scattered(30, 20, 0.2)
    assert (yard.sparse(kind(a)).to_scipy() != a).nnz == 0


def test_python_multiplies_on_either_side(yard):
    a, b, c = scattered(300, 200, 0.7, "complex128"), dense((200, 5)), dense((4, 300))
    s = yard.sparse(a)
    assert (s.shape, s.nnz, s.dtype) == (a.shape, a.nnz, a.dtype)
    for ours, theirs in [
        (s @ b, a @ b),
        (s @ yard.asarray(b[:, 0]), a @ b[:, 0]),
        (c @ s, c @ a),
        (yard.asarray(c) @ s, c @ a),
        (yard.asarray(c) @ a, c @ a),
        (s.H @ c.T, a.conj().T @ c.T),
    ]:
        assert_close(ours.to_numpy(), theirs)
    with pytest.raises(ValueError, match="do not match"):
        s @ c
    with pytest.raises(TypeError, match="another sparse"):
        s @ s.T
    with pytest.raises(TypeError, match="needs a dense array"):
        ty.linalg.lu_factor(s)


def test_python_solves_and_keeps_factors(yard):
    a, x = laplacian(12, 11), dense((132,))
    assert_close(ty.linalg.solve(a, a @ x, assume_a="pos").to_numpy(), x)
    yard["sparse-factor"] = ty.linalg.cho_factor(yard.sparse(a, tile=8))[0]
    factor = yard["sparse-factor"], True
    assert isinstance(factor[0], ty.SparseFactor) and a.nnz / 2 < factor[0].nnz < 132 * 12
    assert_close(ty.linalg.cho_solve(factor, a @ x).to_numpy(), x)
    assert ty.linalg.slogdet(factor) == pytest.approx(np.linalg.slogdet(a.toarray()))
    del yard["sparse-factor"]
    with pytest.raises(ValueError, match="assume_a"):
        ty.linalg.solve(a, x)
    with pytest.raises(np.linalg.LinAlgError) as raised:
        ty.linalg.cho_factor(sp.diags_array([1.0, 2, -3, 4]))
    assert raised.value.index == 3
