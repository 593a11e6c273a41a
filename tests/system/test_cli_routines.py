"""The computing commands, against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.spatial
from numpy.testing import assert_allclose

from solver_problems import wilkinson
from sparse_problems import laplacian, scattered

N = 41
RANDOM = np.random.default_rng(3)
A = RANDOM.standard_normal((N, N))
K = A @ A.T + N * np.eye(N)
TALL = RANDOM.standard_normal((N, 9))
B = RANDOM.standard_normal((N, 3))


@pytest.fixture
def run(cluster, tmp_path):
    """run(line, **arrays) saves the arrays beside the usual ones, and returns the command's JSON."""

    def run_line(line, exit=0, **arrays):
        for name, array in (dict(A=A, K=K, TALL=TALL, B=B, b=B[:, 0]) | arrays).items():
            np.save(tmp_path / f"{name}.npy", array)
        return cluster.cli.json(*line.split(), exit=exit)

    return run_line


@pytest.fixture
def load(tmp_path):
    return lambda name: np.load(tmp_path / f"{name}.npy")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cholesky K.npy", np.linalg.cholesky(K)),
        ("solve K.npy b.npy --assume pos", np.linalg.solve(K, B[:, 0])),
        ("solve A.npy B.npy", np.linalg.solve(A, B)),
        ("solve A.npy B.npy --trans t --overwrite", np.linalg.solve(A.T, B)),
        ("solve A.npy B.npy --no-check --no-residual", np.linalg.solve(A, B)),
        ("solve K.npy B.npy --refine", np.linalg.solve(K, B)),
        ("lstsq TALL.npy b.npy", np.linalg.lstsq(TALL, B[:, 0])[0]),
        ("matmul A.npy b.npy", A @ B[:, 0]),
        ("matmul TALL.npy A.npy --trans-a t --trans-b t", TALL.T @ A.T),
        ("inverse A.npy", np.linalg.inv(A)),
        ("inverse K.npy --assume pos", np.linalg.inv(K)),
        ("transpose TALL.npy", TALL.T),
        ("pairwise B.npy", scipy.spatial.distance.cdist(B, B)),
        ("call multiply A.npy -2.5", -2.5 * A),
        ("call subtract B=A.npy A=1", 1 - A),
        ("call slice A.npy 2 5 col=1 cols=3", A[2:7, 1:4]),
        ("call add_diagonal A.npy b.npy", A + np.diag(B[:, 0])),
        ("call convert B.npy complex128", B.astype(complex)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_command_gives_numpys_result(run, load, line, expected):
    job = run(f"{line} --tile 8 -o X.npy")
    assert_allclose(load("X"), expected, atol=1e-11, strict=True)
    assert job["state"] == "succeeded" and job["agents"] == 2 and job["fabric_bytes"] == 0
    assert job["job"] > 0 and job["seconds"] > 0 and job["tasks"] > 0


def test_solve_reports_its_residual_and_rate_and_takes_integers(run, load, cluster):
    whole = np.array([[4, 1], [1, 3]])
    job = run("solve W.npy v.npy --assume pos -o x.npy", W=whole, v=np.array([1, 2]))
    assert_allclose(load("x"), np.linalg.solve(whole, [1, 2]))
    assert 0 <= job["residual"] < 30 and job["gflops"] > 0
    assert "residual = " in cluster.cli("solve", "A.npy", "b.npy", "-o", "x.csv").stdout


def test_numbers_are_printed(run, cluster):
    assert run("norm A.npy")["norm"] == pytest.approx(np.linalg.norm(A))
    assert run("norm A.npy --ord inf")["norm"] == pytest.approx(np.linalg.norm(A, np.inf))
    determinant = run("logdet A.npy")
    assert (determinant["sign"], determinant["logdet"]) == pytest.approx(np.linalg.slogdet(A))
    assert 0.1 < run("cond A.npy")["cond"] / np.linalg.cond(A, 1) < 1.01
    assert run("call sum A.npy")["result"] == pytest.approx(A.sum())
    assert_allclose(run("call sum B.npy axis=0")["result"], B.sum(axis=0))
    assert float(cluster.cli("norm", "b.npy").stdout.split("norm = ")[1]) == pytest.approx(
        np.linalg.norm(B[:, 0])
    )


@pytest.mark.parametrize(
    ("factor", "matrix"),
    [("lu A.npy", A), ("cholesky K.npy --factorization", K), ("qr A.npy", A)],
    ids=["lu", "cho", "qr"],
)
def test_a_kept_factorisation_solves_again_and_again(run, load, factor, matrix):
    run(f"{factor} --tile 8 -o @F")
    for sides in ("b", "B"):
        run(f"solve @F {sides}.npy -o x.npy")
        assert_allclose(load("x"), np.linalg.solve(matrix, load(sides)), atol=1e-11, strict=True)
    assert run("show @F")["record"]["parts"]
    assert "one at a time" in run("get F x.npy", exit=2)["error"]["message"]


def test_a_kept_operand_stays_unless_it_is_overwritten(run, cluster):
    cluster.upload("K", K, tile=8)
    run("cholesky @K -o @L")
    np.testing.assert_array_equal(cluster.download("K"), K)
    run("cholesky @K --overwrite -o @L")
    assert_allclose(cluster.download("L"), np.linalg.cholesky(K), atol=1e-12)
    assert run("show @K", exit=2)["error"]["reason"] == "not_found"


def test_the_parts_of_factorisations_go_to_files(run, load, tmp_path):
    run("lu A.npy --tile 8 --lu LU.npy --pivots p.npy")
    assert_allclose(scipy.linalg.lu_solve((load("LU"), load("p")), B), np.linalg.solve(A, B), atol=1e-11)
    run("solve LU.npy B.npy --pivots p.npy -o X.npy")
    assert_allclose(load("X"), np.linalg.solve(A, B), atol=1e-11)
    run("qr TALL.npy --tile 4 --q Q.npy --r R.csv")
    assert_allclose(load("Q") @ np.loadtxt(tmp_path / "R.csv", delimiter=","), TALL, atol=1e-12)
    run("call cho_factor K.npy --part L=L.npy")
    assert_allclose(load("L"), np.linalg.cholesky(K), atol=1e-12)


def test_eigenpairs_and_singular_triplets(run, load):
    values = run("eigsh K.npy -k 3 --values w.npy --vectors V.npy")["values"]
    assert_allclose(sorted(values), np.linalg.eigvalsh(K)[-3:])
    assert_allclose(K @ load("V"), load("V") * load("w"), atol=1e-8)
    values = run("svds TALL.npy -k 2 --left U.npy --right V.npy")["values"]
    assert_allclose(sorted(values, reverse=True), scipy.linalg.svdvals(TALL)[:2])
    assert_allclose(TALL @ load("V"), load("U") * values, atol=1e-8)


@pytest.mark.parametrize("length", ["1,2,0.5", "l.npy"])
def test_pairwise_takes_a_length_for_each_dimension(run, load, length):
    lengths = np.array([1, 2, 0.5])
    run(
        f"pairwise B.npy --kernel matern --nu 0.5 --length {length} --variance 2 --nugget 1e-2 -o C.npy",
        l=lengths,
    )
    distance = scipy.spatial.distance.cdist(B / lengths, B / lengths)
    assert_allclose(load("C"), 2 * np.exp(-distance) + 1e-2 * np.eye(N), atol=1e-12)


def changed(array, place, value):
    copy = array.copy()
    copy[place] = value
    return copy


@pytest.mark.parametrize(
    ("line", "bad", "exit", "words"),
    [
        ("solve M.npy b.npy --assume pos", changed(K, (26, 26), -1), 1, ["27", "Leave out --assume pos"]),
        ("solve M.npy b.npy --assume pos", A, 2, ["not symmetric", "Leave out --assume pos"]),
        ("solve M.npy b.npy", changed(A, (4, 30), np.nan), 2, ["NaN", "row 5, column 31"]),
        ("solve A.npy M.npy", changed(B, (7, 1), np.inf), 2, ["infinity", "row 8, column 2"]),
        ("solve M.npy b.npy", changed(A, (slice(None), 12), 0), 1, ["singular", "13"]),
        ("solve A.npy M.npy", B[:40], 2, ["A.npy", "41", "40"]),
        ("cholesky M.npy", TALL, 2, ["square"]),
        ("matmul M.npy A.npy", TALL, 2, ["A.npy", "41 x 9"]),
    ],
    ids=["indefinite", "unsymmetric", "nan", "infinity", "singular", "rows", "square", "product"],
)
def test_a_bad_matrix_is_named_and_the_next_job_runs(run, tmp_path, line, bad, exit, words):
    message = run(f"{line} --tile 8 -o x.npy", exit=exit, M=bad)["error"]["message"]
    assert all(word in message for word in ["M.npy", *words]), message
    assert not [path for path in tmp_path.iterdir() if "x.npy" in path.name]
    assert run("solve K.npy b.npy --assume pos -o x.npy")["residual"] < 30


def test_a_failed_job_is_in_the_json_with_lapacks_index(run):
    job = run("cholesky M.npy --tile 8 -o L.npy", exit=1, M=changed(K, (26, 26), -1))
    assert (job["state"], job["error"]["reason"], job["error"]["index"]) == (
        "failed",
        "not_positive_definite",
        27,
    )
    assert job["error"]["message"].startswith("M.npy is not positive definite")


def test_growth_is_outlived_with_the_matrix_and_refused_without_it(run, load):
    a = wilkinson(N)
    assert run("solve W.npy b.npy -o x.npy", W=a)["residual"] < 30
    assert_allclose(a @ load("x"), B[:, 0], atol=1e-12)
    run("inverse W.npy -o X.npy")
    assert_allclose(a @ load("X"), np.eye(N), atol=1e-12)
    assert "grew" in run("lu W.npy -o @F")["warning"]
    for line in ("solve @F b.npy", "solve W.npy b.npy --overwrite"):
        assert run(f"{line} -o y.npy", exit=1)["error"]["reason"] == "not_converged"
    assert "cannot assume" in run("solve @F b.npy --assume pos -o y.npy", exit=2)["error"]["message"]


def test_refinement_says_when_it_falls_back(cluster, tmp_path):
    np.save(tmp_path / "H.npy", scipy.linalg.hilbert(9))
    np.save(tmp_path / "b.npy", np.ones(9))
    assert (
        "warning: solve fell back" in cluster.cli("solve", "H.npy", "b.npy", "--refine", "-o", "x.npy").stderr
    )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("call mulitply A.npy 2", "did you mean 'multiply'"),
        ("call sum A.npy axes=0", "axis"),
        ("call add_diagonal A.npy 1", "say with -o"),
        ("call norm A.npy -o x.npy", "leave out -o"),
        ("call lu A.npy -o x.npy", "--part"),
    ],
)
def test_call_explains_its_misuse(run, line, complaint):
    assert complaint in run(line, exit=2)["error"]["message"]


@pytest.mark.parametrize(
    ("line", "flops"),
    [
        ("cholesky --n 150 --tile 32", 150**3 / 3),
        ("lu --n 150 --tile 32", 2 * 150**3 / 3),
        ("gemm --n 150 --tile 32", 2 * 150**3),
        ("qr --n 150 --cols 40 --tile 32", 2 * 150 * 40**2 - 2 * 40**3 / 3),
        ("solve --n 150 --tile 32", 2 * 150**3 / 3),
        ("solve --n 150 --tile 32 --refine", 2 * 150**3 / 3),
        ("gauss-seidel --n 150 --tile 32 --sweeps 3", 4 * 148**2 * 3),
    ],
)
def test_a_benchmark_counts_flops_as_lapack_does_and_checks_its_result(run, line, flops):
    job = run(f"bench {line}")
    assert job["gflops"] * job["seconds"] * 1e9 == pytest.approx(flops)
    assert job["residual"] < 1e-12 and job["tile"] == 32 and job["kept_bytes"] >= 150 * 40 * 8


def test_the_empty_benchmark_counts_tasks(run):
    job = run("bench empty-cholesky --n 12")
    assert (job["tasks"], job["residual"], job["tile"]) == (12 * 13 * 14 // 6, 0, 1)
    assert job["tasks_per_s"] == pytest.approx(job["tasks"] / job["seconds"])


def test_the_cholesky_benchmark_needs_room_for_one_triangle_only(cli):
    job = cli.json("bench", "cholesky", "--n", 2048, "--tile", 128, "--memory", "28M")
    assert 16 << 20 < job["kept_bytes"] < 18 << 20


# The command, the matrix, and how scipy.io.mmwrite is to write it.
COORDINATE_FILES = {
    "symmetric": ("solve --assume pos", laplacian(20, 23), dict(symmetry="symmetric")),
    "refined": ("solve --assume pos --refine", laplacian(19, 26), dict(symmetry="symmetric")),
    "zeros on the diagonal": ("solve --tile 16", laplacian(6, 11)[np.roll(np.arange(66), 30)], {}),
    "complex": ("solve --tile 50", scattered(300, 300, 0.02, "complex128") + laplacian(300) * 9j, {}),
    "tall pattern": (
        "lstsq --tile 32",
        scipy.sparse.vstack([scattered(134, 85, 0.03), scipy.sparse.eye_array(85)]),
        dict(field="pattern"),
    ),
}


@pytest.mark.parametrize("kind", COORDINATE_FILES)
def test_a_coordinate_file_is_solved_as_scipy_solves_it(run, load, tmp_path, kind):
    line, matrix, form = COORDINATE_FILES[kind]
    scipy.io.mmwrite(tmp_path / "M.mtx", matrix, **form)
    a = scipy.io.mmread(tmp_path / "M.mtx", spmatrix=False).toarray()
    b = np.cos(np.arange(len(a)))
    command, _, options = line.partition(" ")
    run(f"{command} M.mtx b.npy {options} -o x.npy", b=b)
    expected = scipy.linalg.lstsq(a, b)[0]
    assert np.linalg.norm(load("x") - expected) < 1e-8 * np.linalg.norm(expected)
