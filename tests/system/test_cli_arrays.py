"""Files in and out of the cluster, both through the CLI and by the agents themselves."""

import gzip
import os

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import Cluster

RANDOM = np.random.default_rng(1)
A = RANDOM.standard_normal((37, 23))


@pytest.fixture(scope="module")
def rootless(tmp_path_factory):
    """With no data root, every file goes through the CLI."""
    cluster = Cluster(tmp_path_factory.mktemp("home"), "--agents", 2, "--memory", "64M")
    yield cluster
    cluster.close()


@pytest.fixture(params=["by agents", "streamed"])
def either_cli(request, cluster, rootless, tmp_path):
    rootless.cli.cwd = tmp_path
    return (cluster if request.param == "by agents" else rootless).cli


@pytest.mark.parametrize(
    "array",
    [A, np.asfortranarray(A), A.astype(">f8"), A.astype("f4"), (9 * A).astype("i8"), A + 1j, A[:, 0], A[:0]],
    ids=["c", "fortran", "big-endian", "single", "integer", "complex", "vector", "empty"],
)
def test_an_npy_comes_back_as_it_went_in(either_cli, tmp_path, array):
    np.save(tmp_path / "in.npy", array)
    assert either_cli.json("put", "in.npy", "round", "--tile", 8)["shape"] == list(array.shape)
    either_cli("get", "@round", "out.npy")
    back = np.load(tmp_path / "out.npy")
    assert back.dtype == array.dtype.newbyteorder("=") and back.shape == array.shape
    np.testing.assert_array_equal(back, array)


def test_an_array_of_many_chunks_comes_back(either_cli, tmp_path):
    array = RANDOM.standard_normal((700, 1100))
    np.save(tmp_path / "in.npy", array)
    either_cli("transpose", "in.npy", "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), array.T)


def test_text_formats_go_in_and_come_out(cluster, tmp_path):
    sparse = scipy.sparse.random(30, 30, 0.2, random_state=2)
    scipy.io.mmwrite(tmp_path / "S.mtx", sparse + sparse.T, symmetry="symmetric")
    (tmp_path / "S.mtx.gz").write_bytes(gzip.compress((tmp_path / "S.mtx").read_bytes()))
    expected = scipy.io.mmread(tmp_path / "S.mtx", spmatrix=False).toarray()
    cluster.cli("put", "S.mtx.gz", "text", "--tile", 7)
    for name in ("out.csv", "out.h5:/S", "out.mtx.gz"):
        cluster.cli("get", "text", name)
        cluster.cli("put", name, "text")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "out.csv", delimiter=","), expected)
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "out.mtx.gz"), expected)


@pytest.mark.parametrize("name", ["a b.npy", "{n}.npy", "zoë.npy", os.fsdecode(b"latin\xe9.npy")], ids=ascii)
def test_any_file_name_will_do(cluster, tmp_path, name):
    np.save(tmp_path / name, A)
    cluster.cli("transpose", name, "-o", "t" + name)
    np.testing.assert_array_equal(np.load(tmp_path / ("t" + name)), A.T)


def test_put_takes_a_layout_and_ls_show_and_rm_see_it(either_cli, tmp_path):
    np.save(tmp_path / "S.npy", A.T @ A)
    layout = dict(tile=5, type="float32", structure="symmetric", distribution="row_cyclic")
    either_cli("put", "S.npy", "laid-out", *(f"--{key}={value}" for key, value in layout.items()))
    listed = {array["name"]: array for array in either_cli.json("ls")["arrays"]}["laid-out"]
    assert {key: listed[key] for key in layout} == layout and "23 x 23 float32" in either_cli("ls").stdout
    np.testing.assert_allclose(either_cli.json("show", "@laid-out")["values"], (A.T @ A)[:8, :6], rtol=1e-6)
    assert "absent" in either_cli("rm", "laid-out", "absent", exit=2).stderr
    either_cli("rm", "@laid-out")
    assert "laid-out" in either_cli("get", "laid-out", "x.npy", exit=2).stderr
    assert not (tmp_path / "x.npy").exists()


@pytest.mark.parametrize(
    ("dtype", "rows"),
    [("int8", [[65, -128], [10, 127]]), ("uint16", [[65535, 0], [1, 2]]), ("bool", [[1, 0], [0, 1]])],
)
def test_show_prints_narrow_types_as_numbers(cluster, tmp_path, dtype, rows):
    np.save(tmp_path / "A.npy", np.array(rows, dtype, order="F"))
    cluster.cli("put", "A.npy", "narrow")
    for operand in ("A.npy", "@narrow"):
        shown = cluster.cli.json("show", operand)
        assert (shown["type"], shown["values"]) == (dtype, rows)
        assert cluster.cli("show", operand).stdout.split()[-4:] == [str(x) for row in rows for x in row]


def test_gen(cluster, tmp_path):
    def gen(*arguments):
        cluster.cli("gen", *arguments, "-o", "G.npy")
        return np.load(tmp_path / "G.npy")

    np.testing.assert_array_equal(gen("ones", 5), np.ones(5), strict=True)
    np.testing.assert_array_equal(gen("identity", 4, 6), np.eye(4, 6))
    np.testing.assert_array_equal(gen("ones", 5, "--type", "int8"), np.ones(5, "i1"), strict=True)
    np.testing.assert_array_equal(gen("identity", 3, "--type", "bool"), np.eye(3, dtype=bool), strict=True)
    spd = gen("spd", 31, "--tile", 4)
    assert (spd == spd.T).all() and np.linalg.eigvalsh(spd).min() > 0
    np.testing.assert_array_equal(gen("random", 9, 8, "--tile", 2), gen("random", 9, 8))
    assert (gen("random", 9, 8, "--seed", 1) != gen("random", 9, 8)).all()


BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("bad.mtx", BANNER + "2 2 2\n1 1 1\n3 1 1\n", "line 4"),
        ("bad.mtx", BANNER + "2 2 2\n1 1 1\n2 2 one\n", "line 4"),
        ("bad.mtx", BANNER + "2 2 3\n1 1 1\n", "3"),
        ("bad.mtx", "", "bad.mtx"),
        ("bad.csv", "1,2\n3,4\n5\n", "line 3"),
        ("bad.npy", "not an array", "bad.npy"),
    ],
)
def test_a_bad_file_is_named_with_its_place_and_changes_nothing(cluster, tmp_path, name, text, place):
    (tmp_path / name).write_text(text)
    (tmp_path / "out.csv").write_text("precious")
    cluster.upload("precious", A)
    for command in (["put", name, "precious"], ["transpose", name, "-o", "out.csv"]):
        stderr = cluster.cli(*command, exit=2).stderr
        assert name in stderr and place in stderr and stderr.count("\n") == 1
    np.testing.assert_array_equal(cluster.download("precious"), A)
    assert (tmp_path / "out.csv").read_text() == "precious" and len(list(tmp_path.iterdir())) == 2


def test_a_truncated_npy_is_refused(either_cli, tmp_path):
    np.save(tmp_path / "cut.npy", A)
    os.truncate(tmp_path / "cut.npy", 1000)
    assert "cut.npy" in either_cli("norm", "cut.npy", exit=2).stderr


@pytest.mark.parametrize(("n", "size"), [(10**6, "7.276 TiB"), (3 * 10**9, "62.45 EiB")])
def test_a_header_beyond_the_memory_is_refused_with_both_sizes(cluster, tmp_path, n, size):
    (tmp_path / "huge.mtx").write_text(f"{BANNER}{n} {n} 1\n1 1 1\n")
    for command in (["put", "huge.mtx", "huge"], ["cholesky", "huge.mtx", "-o", "L.npy"]):
        stderr = cluster.cli(*command, exit=2).stderr
        assert "huge.mtx" in stderr and size in stderr and "768 MiB" in stderr


def test_a_job_beyond_the_memory_is_refused_before_it_starts(cluster):
    assert cluster.cli.json("gen", "spd", 30000, "-o", "@huge", exit=2)["error"]["reason"] == "out_of_memory"


def test_commands_leave_no_temporaries_in_the_cluster(either_cli, tmp_path):
    np.save(tmp_path / "A.npy", A)
    before = either_cli.json("ls")
    either_cli("matmul", "A.npy", "A.npy", "--trans-a", "t", "-o", "G.csv")
    either_cli("matmul", "A.npy", "A.npy", "-o", "G.csv", exit=2)
    either_cli("bench", "cholesky", "--n", 20)
    assert either_cli.json("ls") == before
