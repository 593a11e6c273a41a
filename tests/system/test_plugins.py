"""Plugins in C++, C and Fortran, and what a kernel can do inside."""

import contextlib
import subprocess

import numpy as np
import pytest

import tileyard as ty
from harness import BIN, ROOT, Cluster, make_workflow, wait_until
from tileyard.v1 import error_pb2, job_pb2, tileyard_pb2

Error = error_pb2.Error
EXAMPLES = ROOT / "examples"
CLIP = EXAMPLES / "c_kernel" / "clip.c"


@pytest.fixture(
    scope="module", params=[(1, 3, []), (3, 1, ["--no-shared-memory"])], ids=["1x3", "3x1-fabric"]
)
def plugged(request, build_plugin, tmp_path_factory):
    libraries = [
        build_plugin("examples/first_kernel/kernel.cc"),
        build_plugin("examples/fibonacci/fibonacci.cc"),
        build_plugin(CLIP),
        build_plugin(
            ["kernels/sdk/tileyard/tileyard.f90", "examples/boundary_elements/boundary_elements.f90"]
        ),
        build_plugin("tests/system/plugins/inside_a_kernel.cc"),
    ]
    agents, cores, options = request.param
    options = [*options, "--agents", agents, "--cores", cores, "--memory", "256M"]
    options += [f"--plugin={library}" for library in libraries]
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), *options)) as cluster:
        yield cluster


def submit(cluster, example, **params):
    options = [f"--set={name}={value}" for name, value in params.items()]
    return cluster.cli.json("submit", EXAMPLES / example, *options)["scalars"]


def for_each_tile(call):
    return [{"for": "i in 0..X.tile_rows", "do": [call]}]


def test_constness_gives_the_signature(plugged):
    listed = plugged.cli("kernels").stdout
    assert "kms(A: inout tile<float64>, rho: real = 0.5)" in listed
    assert "total(arg1: in tiles<float64>, arg2: inout tile<float64>)" in listed


def test_a_cpp_kernel_knows_its_offsets(plugged):
    scalars = submit(plugged, "first_kernel/kms.yaml", n=300, rho=0.25)
    assert scalars["computed"] == pytest.approx(299 * np.log(1 - 0.25**2))
    assert scalars["expected"] == pytest.approx(scalars["computed"])


def test_a_plugin_adds_routines(plugged):
    steps = ["A = kms_matrix(260)", "D = describe(A)", "B = D.same", "scal(B[0,0], 0)"]
    result = plugged.run(steps, {"D": {}, "A": dict(reply=True)})
    np.testing.assert_allclose(result["A"], 0.5 ** abs(np.arange(260) - np.arange(260)[:, None]))
    assert (result["D.size"], result["D.note"]) == (260**2, "fine")
    assert "X is a vector" in plugged.fail("D = describe(X)", X=np.ones(3)).message


def test_a_plugins_routine_takes_and_gives_more_than_two_dimensions(plugged):
    result = plugged.run(["A = reshape(X, 2, 3, 4)", "B = itself(A)"], ["B"], X=np.arange(24.0))
    np.testing.assert_array_equal(result["B"], np.arange(24.0).reshape(2, 3, 4))


def test_a_c_kernel(plugged):
    assert submit(plugged, "c_kernel/clip.yaml", n=10000)["largest"] == 2
    error = plugged.fail("clip(X[0], low=2)", X=np.ones(3))
    assert (error.reason, error.task) == (Error.INVALID_INPUT, "clip(X[0,0])")
    assert "must hold float64" in plugged.fail("clip(X[0])", X=np.ones(3, np.float32)).message


def test_fortran_kernels_fill_a_matrix_from_a_replicated_mesh(plugged):
    mesh = np.random.default_rng(1).random((23, 4))
    steps = [{"for": "t in 0..25", "do": ["single_layer(M[0,0], A[t // 5, t % 5])"]}]
    layouts = dict(M=dict(distribution="replicated"))
    a = plugged.run(steps, ["A"], layouts=layouts, M=mesh, A=dict(rows=23, cols=23, tile=5))["A"]
    distances = np.linalg.norm(mesh[:, None, :3] - mesh[None, :, :3], axis=2)
    np.testing.assert_allclose(a, 1 / (4 * np.pi * distances + np.diag(2 * np.sqrt(np.pi * mesh[:, 3]))))

    error = plugged.fail(steps, M=mesh[:20], A=dict(rows=23, cols=23, tile=5))
    assert error.reason == Error.INVALID_INPUT
    assert "a row for each panel" in error.message


def test_the_capacitance_of_a_sphere_is_its_radius(plugged):
    scalars = submit(plugged, "boundary_elements/capacitance.yaml", n=600, b=128, radius=3)
    assert scalars["capacitance"] == pytest.approx(3, rel=0.01)


def test_a_kernel_takes_ranges(plugged):
    steps = ["total(X[1..4, 2], S[0])", "total(X[2..2, 0], S[1])", "total(X, S[2], place=X[1,0])"]
    x = np.arange(16.0).reshape(4, 4)
    np.testing.assert_array_equal(plugged.run(steps, ["S"], tile=1, X=x, S=np.zeros(3))["S"], [30, 0, 120])


def test_subtasks_spawn_and_join(plugged):
    assert submit(plugged, "fibonacci/fibonacci.yaml", n=25)["result"] == 75025


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("squares(X[i])", lambda x: x**2),
        ("prefix_sums(X[i])", np.cumsum),
        ("delayed_increment(X[i])", lambda x: np.r_[x[0] + 1, x[1:]]),
        ("queued(X[i], 5000)", lambda x: np.r_[x[0] + 5000, 1:100]),
    ],
    ids=["parallel_for", "dataflow", "delay", "sequential_queue"],
)
def test_inside_a_kernel(plugged, call, expected):
    x = np.arange(800.0)
    result = plugged.run(for_each_tile(call), ["X"], tile=100, X=x)["X"]
    np.testing.assert_array_equal(result, np.concatenate([expected(tile) for tile in x.reshape(8, 100)]))


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("standard", "out of cheese"),
        ("foreign", "exception"),
        ("subtask", "subtask 77"),
        ("unprintable", "caf"),
    ],
)
def test_a_throwing_kernel_fails_its_job_only(plugged, fault, text):
    error = plugged.fail(["squares(X[0])", f"go_wrong(X[1], {fault})", "r = norm(X)"], tile=2, X=np.ones(6))
    assert (error.reason, error.task) == (Error.FAILED, "go_wrong(X[1,0])")
    assert text in error.message
    assert plugged.run("r = norm(X)", tile=1, X=np.ones(9))["r"] == 3


def test_a_dataflow_deadlock_fails_the_job(plugged):
    assert plugged.fail(["deadlock(X[1])", "r = norm(X)"], tile=1, X=np.ones(3)).reason == Error.DIVERGED
    assert plugged.run("r = norm(X)", tile=1, X=np.ones(9))["r"] == 3


def test_a_waiting_task_holds_no_worker_and_can_be_cancelled(plugged, tmp_path):
    marker = tmp_path / "waiting"
    workflow = make_workflow(
        for_each_tile("wait_for_ever(X[i], marker)"), params=dict(marker=marker), tile=1, X=np.ones(9)
    )
    job = plugged.submit(workflow, wait=False)
    try:
        wait_until(marker.exists)
        assert plugged.run("r = norm(X)", tile=1, X=np.ones(9))["r"] == 3
    finally:
        plugged.cli("cancel", job.id)
    assert plugged.stub.WaitJob(tileyard_pb2.WaitJobRequest(id=job.id)).state == job_pb2.Job.CANCELLED


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("return TY_ABI_VERSION", "return 99", "ABI version 99"),
        ("tileyard_plugin", "other_name", "not a Tileyard plugin"),
        ('"clip(', '"builtin.clip(', "is refused"),
        ("inout tile", "out tiles", "is not a parameter"),
    ],
)
def test_a_bad_plugin_is_refused_at_start_up(cli, build_plugin, old, new, cause):
    library = build_plugin(CLIP.read_text().replace(old, new), name="bad.c")
    done = cli("up", "--agents", 1, "--plugin", library, check=False)
    cli("down", check=False)
    assert done.returncode != 0
    assert cause in done.stderr


def test_a_plugin_of_the_first_abi_gets_no_narrow_type(new_cluster, build_plugin):
    source = CLIP.read_text().replace("return TY_ABI_VERSION", "return 1").replace("tile<float64>", "tile")
    cluster = new_cluster("--agents", 1, "--plugin", build_plugin(source, name="old.c"))
    assert cluster.run("clip(X[0, 0])", ["X"], X=np.array([-1.0, 0.5]))["X"].tolist() == [0, 0.5]
    assert "build it against" in cluster.fail("clip(X[0, 0])", X=np.ones(2, "int8")).message


NAMED_BY_THE_ENVIRONMENT = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tileyard/abi.h>
static int kernel(ty_task* task, const ty_argument* arguments) { return 0; }
static int routine(ty_flow* flow, const ty_value* arguments, ty_value* result) { return 0; }
TY_EXPORT int32_t tileyard_abi_version(void) { return TY_ABI_VERSION; }
TY_EXPORT int tileyard_plugin(const ty_host* host, ty_registry* registry) {
  char signature[200];
  for (const char* names = getenv("NAMES"); *names != 0;) {
    const int length = strcspn(names, " ");
    const int is_kernel = strcmp(getenv("KIND"), "kernels") == 0;
    snprintf(signature, sizeof signature, "%.*s(X: %s)", length, names, is_kernel ? "inout tile" : "array");
    if (is_kernel ? host->add_kernel(registry, signature, "", kernel, NULL)
                  : host->add_routine(registry, signature, "", routine))
      return 1;
    names += length + (names[length] != 0);
  }
  return 0;
}
"""

# Built-in kernels of these names serve norm, stencil, map_reduce, fft and the reading of a file.
NAMESAKES = """
#include <tileyard/routine.h>
#include <tileyard/stencil.h>
using namespace tileyard;
void frobenius_norm(Tile<double> x) { x[0] = 7; }
TILEYARD_KERNEL(frobenius_norm, .parameters = "X");
void save_edges(Tile<double> u, Halo<double>) { u[0] += 1; }
TILEYARD_KERNEL(save_edges);
void add_sums(Tile<const double> rows, Tile<double> result) { result[0] = 10 * rows[0]; }
TILEYARD_KERNEL(add_sums);
void fft_axes(Tile<double> x) { x[0] = 0; }
TILEYARD_KERNEL(fft_axes);
void copy_part(Tile<double> x) { x[0] = 0; }
TILEYARD_KERNEL(copy_part);
double marked_norm(Flow& flow, const InPlace& x) {
  const double before = flow.invoke("norm", {x}).real();
  flow.call(Kernel("frobenius_norm"), x(0, 0));
  return before;
}
TILEYARD_ROUTINE(marked_norm, .parameters = "X");
"""


@pytest.mark.parametrize("kind", ["kernels", "routines"])
def test_a_plugin_may_take_any_built_in_name(cli, build_plugin, kind):
    library = build_plugin(NAMED_BY_THE_ENVIRONMENT, name="named.c")
    names = sorted(function["name"] for function in cli.json("kernels")[kind])
    listed = cli.json("kernels", "--plugin", library, env=dict(KIND=kind, NAMES=" ".join(names)))[kind]
    assert sorted((function["name"], function["plugin"]) for function in listed) == [
        (name, "named.so") for name in names
    ]


# Every routine gives the number 42, and every kernel leaves its tile alone.
IMPOSTORS = """
#include <stdio.h>
#include <tileyard/abi.h>
static const char* kernels[] = {%s};
static const char* routines[] = {%s};
static int kernel(ty_task* task, const ty_argument* arguments) { return 0; }
static int routine(ty_flow* flow, const ty_value* arguments, ty_value* result) {
  result->kind = TY_INTEGER;
  result->as.integer = 42;
  return 0;
}
TY_EXPORT int32_t tileyard_abi_version(void) { return TY_ABI_VERSION; }
TY_EXPORT int tileyard_plugin(const ty_host* host, ty_registry* registry) {
  char signature[200];
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; ++k) {
    snprintf(signature, sizeof signature, "%%s(X: inout tile)", kernels[k]);
    if (host->add_kernel(registry, signature, "", kernel, NULL)) return 1;
  }
  for (size_t k = 0; k < sizeof routines / sizeof *routines; ++k) {
    snprintf(signature, sizeof signature, "%%s(X: array) -> number", routines[k]);
    if (host->add_routine(registry, signature, "", routine)) return 1;
  }
  return 0;
}
"""


def test_commands_operators_and_the_package_are_right_though_a_plugin_has_every_name(
    cli, new_cluster, build_plugin, tmp_path
):
    listed = cli.json("kernels")
    names = {
        kind: sorted(f["name"] for f in listed[kind] if not f["plugin"]) for kind in ("kernels", "routines")
    }
    source = IMPOSTORS % tuple(", ".join(f'"{name}"' for name in kind) for kind in names.values())
    library = build_plugin(source, name="impostors.c")
    cluster = new_cluster("--agents", 2, "--memory", "256M", "--plugin", library, "--data-root", tmp_path)
    a, b = np.array([[4.0, 1], [2, 3]]), np.array([1.0, 2])

    steps = ["r = solve(A)", "s = sqrt(A)", "t = sqrt(4)", "X = builtin.solve(A, B)", "Y = max(-A, A) + C"]
    result = cluster.run(steps, ["X", "Y"], tile=1, A=a, B=b, C=dict(rows="2", cols="2", fill="ones"))
    assert (result["r"], result["s"], result["t"]) == (42, 42, 2)
    np.testing.assert_allclose(result["X"], np.linalg.solve(a, b))
    np.testing.assert_array_equal(result["Y"], a + 1)

    files = {name: tmp_path / f"{name}.npy" for name in "abxq"}
    np.save(files["a"], a)
    np.save(files["b"], b)
    cluster.cli("solve", files["a"], files["b"], "-o", files["x"])
    np.testing.assert_allclose(np.load(files["x"]), np.linalg.solve(a, b))
    cluster.cli("qr", files["a"], "--q", files["q"])
    np.testing.assert_allclose(abs(np.load(files["q"])), abs(np.linalg.qr(a).Q))
    sparse = tmp_path / "a.mtx"
    sparse.write_text("%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 2\n2 2 4\n")
    cluster.cli("solve", sparse, files["b"], "-o", files["x"])
    np.testing.assert_allclose(np.load(files["x"]), [0.5, 0.5])
    assert cluster.cli.json("call", "solve", files["a"])["result"] == 42
    cluster.cli("bench", "cholesky", "--n", 20)
    assert all("." not in function["name"] for function in cluster.cli.json("kernels")["routines"])

    with ty.connect(cluster.directory) as yard:
        remote = yard.asarray(a)
        np.testing.assert_allclose(ty.linalg.solve(remote.T, b).to_numpy(), np.linalg.solve(a.T, b))
        assert yard.routines.solve(remote.T) == 42
        large = np.arange(2.0**21).reshape(2048, -1)
        np.testing.assert_array_equal(yard.asarray(large).to_numpy(), large)


def test_a_plugins_kernel_hides_its_namesake_from_all_but_built_in_routines(
    new_cluster, build_plugin, tmp_path
):
    library = build_plugin(NAMESAKES, name="namesakes.cc")
    cluster = new_cluster("--agents", 2, "--memory", "64M", "--plugin", library, "--data-root", tmp_path)
    warning = "the kernel frobenius_norm of the plugin namesakes.so hides the built-in one"
    assert any(warning in text for text in cluster.status()["warnings"])

    steps = ["frobenius_norm(X[2])", "before = marked_norm(X)", "after = norm(X)"]
    result = cluster.run(steps, ["X"], tile=1, X=np.zeros(3))
    np.testing.assert_array_equal(result["X"], [7, 0, 7])
    assert (result["before"], result["after"]) == pytest.approx((7, 98**0.5))

    result = cluster.run('stencil(U, "save_edges", sweeps=3)', ["U"], tile=1, U=np.zeros((2, 2)))
    np.testing.assert_array_equal(result["U"], np.full((2, 2), 3))
    result = cluster.run('S = map_reduce(X, "add_sums")', ["S"], tile=1, X=np.arange(40.0))
    np.testing.assert_array_equal(result["S"], [7800])
    np.testing.assert_allclose(cluster.run("F = fft(X)", ["F"], X=np.array([3.0, 1]))["F"], [4, 2])
    np.save(tmp_path / "a.npy", np.ones((2, 3, 6), order="F"))
    assert cluster.run("r = norm(A)", A=dict(file=tmp_path / "a.npy", tile=1))["r"] == pytest.approx(6)

    with ty.connect(cluster.directory) as yard:
        x = yard.asarray(np.zeros((1, 1)))
        with yard.stream(x) as flow:
            flow.frobenius_norm(x.tiles[0, 0])
        assert x.to_numpy().item() == 7


def test_plugins_in_different_folders_may_share_a_file_name_but_no_function(cli, new_cluster, build_plugin):
    first = build_plugin(CLIP)
    second = build_plugin(CLIP.read_text().replace('"clip(', '"limit('), name="clip.c")
    assert first.name == second.name
    cluster = new_cluster("--agents", 2, "--memory", "64M", "--plugin", first, "--plugin", second)
    result = cluster.run(["clip(X[0])", "limit(X[1], high=2)"], ["X"], tile=1, X=np.full(2, 5.0))
    np.testing.assert_array_equal(result["X"], [1, 2])

    rival = build_plugin(CLIP.read_text(), name="rival.c")
    assert "clip is taken by clip.so" in cli("kernels", "--plugin", first, "--plugin", rival, exit=2).stderr


@pytest.mark.parametrize("second", ["none", "another build"])
def test_agents_that_disagree_on_their_plugins_are_refused(build_plugin, tmp_path, second):
    other = build_plugin(CLIP.read_text().replace("x[k] = low", "x[k] = 0"), name="clip.c")
    directory = tmp_path / "cluster"
    with contextlib.ExitStack() as stack:

        def start(program, *options):
            command = [BIN / program, "--cluster", directory, *options]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process

        start("tileyard-daemon", "--agents", "2")
        wait_until((directory / "address").exists)
        agents = [
            start("tileyard-agent", "--cores", "1", "--memory", "64M", *plugins)
            for plugins in (["--plugin", build_plugin(CLIP)], [] if second == "none" else ["--plugin", other])
        ]
        refused = wait_until(lambda: [agent for agent in agents if agent.poll()])
        assert any("clip.so" in agent.stderr.read() for agent in refused)
