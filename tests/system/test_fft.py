"""fft and ifft give what numpy.fft gives."""

import numpy as np
import pytest

import tileyard as ty
from python_cases import assert_same, random

SHAPES = [(1,), (2,), (97,), (360,), (13, 17), (1, 9), (9, 1), (5, 7, 11), (1, 1, 1), (8, 1, 6), (3, 2, 5, 4)]


def test_any_cluster_gives_the_same_bits(any_cluster, shared_cluster):
    arrays = dict(V=random(31, "complex128"), M=random((9, 14)), C=random((7, 33, 40), "complex128"))
    steps = ["v = fft(V)", "m = fft(M)", "c = fft(C)"]
    layouts = {"V": {"tile": 4}, "M": {"tile": 4}, "C": {"tile": 1, "tile_width": 300}}
    ours, alone = (c.run(steps, "vmc", layouts=layouts, **arrays) for c in (any_cluster, shared_cluster(1)))
    for name, a in arrays.items():
        assert_same(ours[name.lower()], np.fft.fftn(a), 20)
        assert ours[name.lower()].tobytes() == alone[name.lower()].tobytes()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("tile", [None, 1, 3, 5])
def test_every_shape_and_axis_is_transformed(cluster, shape, tile):
    a = random(shape, "complex128")
    steps = ["F = fft(A)", "B = ifft(A)", *(f"F{axis} = fft(A, {axis})" for axis in range(a.ndim))]
    result = cluster.run(steps, ["A", *(step.split()[0] for step in steps)], tile=tile, A=a)
    assert_same(result["A"], a, 0)
    assert_same(result["F"], np.fft.fftn(a), 20)
    assert_same(result["B"], np.fft.ifftn(a), 20)
    for axis in range(a.ndim):
        assert_same(result[f"F{axis}"], np.fft.fft(a, axis=axis), 20)


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex64"])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_types_and_norms_are_numpys(cluster, dtype, norm):
    a = (9 * random((6, 10))).astype(dtype)
    result = cluster.run([f"F = fft(A, norm={norm})", f"B = ifft(A, 0, {norm})"], "FB", tile=4, A=a)
    assert_same(result["F"], np.fft.fftn(a, norm=norm), 20)
    assert_same(result["B"], np.fft.ifft(a, axis=0, norm=norm), 20)


@pytest.mark.parametrize("layout", [dict(structure="symmetric"), dict(distribution="replicated")])
def test_any_layout_is_transformed(cluster, layout):
    a = random((7, 7)) + random((7, 7)).T
    assert_same(cluster.run("F = fft(A)", "F", layouts={"A": layout}, tile=2, A=a)["F"], np.fft.fftn(a), 20)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (2, 0, 4)])
def test_an_empty_array_stays_empty(cluster, shape):
    assert_same(cluster.run("F = ifft(A)", "F", A=np.zeros(shape))["F"], np.zeros(shape, complex))


# The last two are a prime, and twice a prime.
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((40, 50, 300), "complex128"), (150_000, "complex128"), (131_101, "float64"), (140_002, "complex64")],
)
def test_large_transforms_are_shared_out(yard, shape, dtype):
    a = random(shape, dtype)
    spectrum = ty.fft.fftn(yard.asarray(a))
    assert_same(spectrum, np.fft.fftn(a), 50)
    assert_same(ty.fft.ifftn(spectrum, overwrite_x=True), a.astype(spectrum.dtype), 50)


def test_a_transform_in_place_needs_no_second_array(new_cluster):
    cluster = new_cluster("--agents", 2, "--memory", "24M", "--no-shared-memory", "--provider", "tcp")
    ones = dict(rows=32, cols="256, 256", type="complex128", fill="ones")
    result = cluster.run(["F = fft(A)", "size = norm(F)", "peak = norm(F, max)"], A=ones)
    assert result["size"] == result["peak"] == 32 * 256 * 256


def test_the_command_is_fftn(cluster, tmp_path):
    np.save(tmp_path / "a.npy", a := random((4, 5, 6)))
    cluster.cli("fft", "a.npy", "-o", "b.npy")
    assert_same(np.load(tmp_path / "b.npy"), np.fft.fftn(a), 20)
    cluster.cli("fft", "a.npy", "--inverse", "--axis", -2, "--norm", "ortho", "-o", "b.npy")
    assert_same(np.load(tmp_path / "b.npy"), np.fft.ifft(a, axis=-2, norm="ortho"), 20)
    assert "has no axis 3" in cluster.cli("fft", "a.npy", "--axis", 3, "-o", "c.npy", exit=2).stderr


def test_python_has_numpys_names(yard):
    a = random((4, 5, 6), "complex128")
    remote = yard.asarray(a)
    for name in ty.fft.__all__:
        assert_same(getattr(ty.fft, name)(remote), getattr(np.fft, name)(a), 20)
    assert_same(ty.fft.fftn(remote, (3, 2), (2, 0), "ortho"), np.fft.fftn(a, (3, 2), (2, 0), "ortho"), 20)
    assert_same(ty.fft.fft(a[0], 9), np.fft.fft(a[0], 9), 20)
    assert_same(ty.fft.fft(remote[0].H, overwrite_x=True), np.fft.fft(a[0].conj().T), 20)
    assert_same(remote, a, 0)
    ty.fft.fftn(remote, overwrite_x=True)
    with pytest.raises(ty.StateError, match="overwritten"):
        remote.to_numpy()
