"""Stencils against sequential sweeps."""

import shutil

import numpy as np
import pytest

from harness import ROOT
from harness.operands import FLOATING, Operands
from tileyard.v1.error_pb2 import Error

PLUGIN = """
#include "%s"
void reach(Tile<double> u, Halo<double> halo, double weight) {
  const Index w = halo.width();
  sweep(u, halo, [=](Neighbours<double> at) {
    double sum = 0;
    for (Index i = -w; i <= w; ++i) {
      for (Index j = -w; j <= w; ++j) sum += at(i, j) * (weight + i + 3 * j);
    }
    return sum;
  });
}
TILEYARD_KERNEL(reach);
void relax(Tile<double> u, Halo<double> halo) {
  sweep_in_place(u, halo, [](auto at) { return (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) / 4; });
}
TILEYARD_KERNEL(relax);
"""


def sequential(u, sweeps):
    """Along antidiagonals, which gives each element the same neighbours as row by row."""
    u = u.copy()
    rows, cols = u.shape
    for _ in range(sweeps):
        for diagonal in range(2, rows + cols - 3):
            i = np.arange(max(1, diagonal - cols + 2), min(rows - 1, diagonal))
            j = diagonal - i
            u[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 4
    return u


def test_gauss_seidel_equals_the_sequential_sweep(any_cluster, request):
    for case, shape in enumerate([(1, 1), (0, 5), (2, 9), (3, 3), (13, 17), (22, 8), (16, 16)]):
        job = Operands((request.node.name, case))
        u = job.add("U", job.values(shape, job.pick(FLOATING)))
        result = job.run(any_cluster, "gauss_seidel(U, sweeps=3)", ["U"])
        np.testing.assert_array_equal(result["U"], sequential(u, 3), err_msg=str(job.layouts))


@pytest.mark.parametrize("tile", [8, 9, 64, 300])
def test_tall_tiles_give_the_same_bits(cluster, tile):
    u = Operands(tile).values((129, 75), "float64")
    result = cluster.run("gauss_seidel(U, sweeps=2)", outputs=["U"], U=u, tile=tile)
    np.testing.assert_array_equal(result["U"], sequential(u, 2))


@pytest.mark.parametrize(
    ("fields", "words"), [(dict(type="int32"), "convert it"), (dict(structure="lower"), "full array")]
)
def test_an_array_that_cannot_hold_a_sweep_is_refused(cluster, fields, words):
    error = cluster.fail("gauss_seidel(U)", U=dict(rows=4, cols=4, fill="ones") | fields)
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("gauss_siedel", "gauss_siedel"), ("potrf", "potrf"), ("gauss_seidel, width=0", "width 0")],
)
def test_a_stencil_that_cannot_run_is_refused(cluster, arguments, words):
    error = cluster.fail(f"stencil(U, {arguments})", U=np.ones((4, 4)))
    assert error.reason == Error.INVALID_INPUT
    assert words in error.message


@pytest.fixture
def with_plugin(new_cluster, build_plugin):
    return new_cluster("--agents", 3, "--plugin", build_plugin(PLUGIN % (ROOT / "examples/heat/heat.cc")))


def test_a_plugin_kernel_gets_its_halo_at_any_width(with_plugin):
    for case, width in enumerate([1, 1, 2, 2, 3, 4]):
        job = Operands(case)
        u = job.add("U", job.values((15, 43), "int32").astype(float))
        result = job.run(with_plugin, f"stencil(U, reach, sweeps=2, width={width}, p1=2)", ["U"])
        i, j = np.mgrid[-width : width + 1, -width : width + 1]
        for _ in range(2):
            windows = np.lib.stride_tricks.sliding_window_view(u, i.shape)
            u[width:-width, width:-width] = (windows * (2 + i + 3 * j)).sum((2, 3))
        np.testing.assert_array_equal(result["U"], u, err_msg=str(job.layouts))

    u = job.values((30, 50), "float64")
    result = with_plugin.run("stencil(U, relax, sweeps=3, order=gauss_seidel)", outputs=["U"], U=u, tile=20)
    np.testing.assert_array_equal(result["U"], sequential(u, 3))


def test_the_heat_example_converges(with_plugin, tmp_path):
    shutil.copy(ROOT / "examples/heat/heat.yaml", tmp_path)
    with_plugin.cli("submit", "heat.yaml", "--set", "n=17", "--set", "b=9")
    assert np.load(tmp_path / "plate.npy")[8, 8] == pytest.approx(25, abs=1e-4)
