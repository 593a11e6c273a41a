"""Arrays of three to six dimensions, through workflows, gRPC, files, the CLI and Python."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.numpy import basic_indices

import tileyard as ty
from python_cases import assert_same, random
from tileyard.v1 import error_pb2

CUBE = random((3, 4, 5))


@pytest.mark.parametrize("tile", [None, 1, 3])
def test_reshape_keeps_the_c_order(cluster, tile):
    a = np.arange(360).reshape(6, 60)
    shapes = [(360,), (60, 6), (1, 360), (3, -1, 8), (2, 3, 2, 5, 3, 2)]
    steps = [
        f"R{k} = reshape(A, {str(list(shape))[1:-1]}, tile={tile or 0})" for k, shape in enumerate(shapes)
    ]
    names = [f"R{k}" for k in range(len(shapes))]
    result = cluster.run([*steps, "B = reshape(R4, 6, 60, tile=7)"], [*names, "B"], tile=tile, A=a)
    for name, shape in zip([*names, "B"], [*shapes, a.shape], strict=True):
        np.testing.assert_array_equal(result[name], a.reshape(shape), strict=True)


def test_a_whole_real_number_will_do_for_an_extent_or_a_count(cluster):
    result = cluster.run(
        ["R = reshape(A, 2, 12 / 2)", "C = histogram(A, 1e1).counts"], ["R", "C"], A=np.ones(12)
    )
    assert (result["R"].shape, result["C"].shape) == ((2, 6), (10,))
    assert "an integer is needed" in cluster.fail("R = reshape(A, 8, 1.5)", A=np.ones(12)).message


def test_reshape_fills_in_a_triangle(cluster):
    a = np.arange(25.0).reshape(5, 5)
    result = cluster.run("R = reshape(A, -1)", ["R"], layouts={"A": {"structure": "lower"}}, tile=2, A=a)
    np.testing.assert_array_equal(result["R"], np.tril(a).ravel())


@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 4, 1), (2, 3, 1, 4), (3, 0, 2)])
def test_elementwise_routines_and_sums_keep_the_shape(cluster, shape):
    a = random(shape)
    steps = ["E = 2 * exp(A) - redistribute(A, 3)", "total = sum(A)", "size = norm(A)", "M = as_matrix(A)"]
    steps += [f"S{axis} = sum(A, {axis - a.ndim})" for axis in range(a.ndim)]
    result = cluster.run(steps, ["E", "M", *(f"S{axis}" for axis in range(a.ndim))], tile=2, A=a)
    assert_same(result["E"], 2 * np.exp(a) - a)
    assert_same(result["M"], a.reshape(len(a), a[0].size))
    assert (result["total"], result["size"]) == pytest.approx((a.sum(), np.linalg.norm(a)))
    for axis in range(a.ndim):
        assert_same(result[f"S{axis}"], a.sum(axis))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("R = cholesky(A)", "A must be a vector or a matrix, but A has 3 dimensions"),
        ("R = solve(A, M)", "has 3 dimensions"),
        ("R = matmul(M, A)", "B must be a vector or a matrix"),
        ("R = transpose(A)", "has 3 dimensions"),
        ("R = slice(A, 0, 1)", "has 3 dimensions"),
        ("R = A + M", "A (3 x 4 x 5) and M (3 x 20) do not match"),
        ("R = A + reshape(A, 3, 5, 4)", "must be the same"),
        ("R = norm(A, one)", "fro or max"),
        ("fill(A, identity)", "needs a matrix"),
        ("R = redistribute(A, structure=lower)", "must be full"),
        ("R = sum(A, 3)", "0 to 2"),
        ("R = reshape(A, 7, -1)", "cannot take the shape 7 x -1"),
        ("R = reshape(A, -1, -1)", "cannot take the shape"),
    ],
)
def test_what_is_meant_for_matrices_is_refused(cluster, step, words):
    error = cluster.fail(step, A=CUBE, M=np.ones((3, 20)))
    assert error.reason == error_pb2.Error.INVALID_INPUT and words in error.message, error


@pytest.mark.parametrize("shape", [(1,) * 7, (2, -3, -4), (2, 2**40, 2**40), (0, 2**40, 2**40)])
def test_an_impossible_shape_is_refused(cluster, shape):
    generated = dict(rows=shape[0], cols=", ".join(map(str, shape[1:])))
    assert cluster.fail([], ["A"], A=generated).reason == error_pb2.Error.INVALID_INPUT


def test_a_workflow_file_makes_and_saves_them(cluster, tmp_path):
    (tmp_path / "flow.yaml").write_text(
        "params: {n: 2}\n"
        "arrays:\n"
        "  A: {data: [[[1, 2], [3, 4], [5, 6]]]}\n"
        '  B: {rows: 1, cols: "max(n, 3), n", fill: ones}\n'
        "steps: [C = A + B]\n"
        "outputs: {C: {file: c.npy, reply: true}}\n"
    )
    assert "[[[2" in cluster.cli("submit", "flow.yaml", "--json").stdout.replace(" ", "")
    np.testing.assert_array_equal(
        np.load(tmp_path / "c.npy"), np.arange(2.0, 8).reshape(1, 3, 2), strict=True
    )


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("by_agents", [True, False])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((130, 3, 400), "<f8"), ((2, 3, 4, 5), ">i2"), ((2, 0, 3), "c8")]
)
def test_npy_files_load_and_save(yard, tmp_path, order, by_agents, shape, dtype):
    a = np.asarray(1000 * random(shape), order=order).astype(dtype)
    with tempfile.TemporaryDirectory() as outside_the_data_root:
        folder = tmp_path if by_agents else Path(outside_the_data_root)
        np.save(folder / "a.npy", a)
        remote = yard.load(folder / "a.npy")
        yard.save(folder / "b.npy", remote)
        for ours in (remote.to_numpy(), np.load(folder / "b.npy")):
            assert ours.shape == shape and np.array_equal(ours, a)


@pytest.mark.parametrize(
    ("dtype", "version"), [(">f8", (1, 0)), (">c8", (2, 0)), ("f2", (3, 0)), ("?", None)]
)
def test_npy_files_of_other_machines_and_versions_load(yard, tmp_path, dtype, version):
    a = np.asfortranarray(np.arange(24).reshape(2, 1, 3, 2, 1, 2) % 5).astype(dtype)
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array(file, a, version)
    np.testing.assert_array_equal(yard.load(tmp_path / "a.npy").to_numpy(), a)


def test_the_cli_generates_shows_and_reshapes_them(cluster, tmp_path):
    cluster.cli("gen", "ones", 2, 3, 4, "-o", "@cube")
    assert cluster.cli.json("show", "@cube")["shape"] == [2, 3, 4]
    assert "2 x 3 x 4 float64" in cluster.cli("ls").stdout
    assert "cannot hold 3 dimensions" in cluster.cli("get", "cube", "a.csv", exit=2).stderr
    assert not (tmp_path / "a.csv").exists()
    cluster.cli("reshape", "@cube", 4, -1, 2, "-o", "b.npy")
    assert np.load(tmp_path / "b.npy").shape == (4, 3, 2)
    cluster.cli("rm", "cube")


def test_a_dry_run_knows_their_shape(cli, tmp_path):
    np.save(tmp_path / "a.npy", CUBE)
    (tmp_path / "flow.yaml").write_text('arrays: {A: {file: a.npy}}\nsteps: ["B = fft(A, axis=2)"]\n')
    assert cli.json("submit", "flow.yaml", "--dry-run")["tasks"] > 0


def test_python_uploads_and_computes_with_them(yard):
    large = random((3, 500, 300)).transpose(0, 2, 1)[:, ::-1]
    assert_same(yard.asarray(large), large, 0)
    a = yard.asarray(CUBE, tile=2)
    assert_same(abs(a) * CUBE + 1, abs(CUBE) * CUBE + 1)
    assert_same(a.mean(axis=1), CUBE.mean(axis=1))
    assert_same(a.reshape(5, -1).T.reshape((2, 3, 10)), CUBE.reshape(5, -1).T.reshape(2, 3, 10))
    assert_same(ty.linalg.norm(a), np.linalg.norm(CUBE))
    assert_same(yard.ones((2, 3, 4), "int32"), np.ones((2, 3, 4), "int32"))
    assert_same(yard.asarray(CUBE[0]).T[:, None, ::-2], CUBE[0].T[:, None, ::-2])
    assert a.tiles.shape == (2, 10) and "<td>" in a._repr_html_()
    for misuse in (lambda: a @ a, lambda: ty.linalg.solve(np.eye(3), a)):
        with pytest.raises(ValueError, match="dimensions|matrix|do not match"):
            misuse()


@settings(
    max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(key=basic_indices(CUBE.shape, allow_newaxis=True, max_dims=6))
def test_python_indexes_them_as_numpy_does(yard, key):
    assert_same(yard.asarray(CUBE, tile=2)[key], CUBE[key], 0)
