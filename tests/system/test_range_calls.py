"""Range calls, from a plugin and inferred from a workflow; views; and what a resumed job remembers."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from harness import Cluster, Result, make_workflow, wait_until
from recovery_steps import SMALL, await_more_rounds, checkpoint, finish, kill_agent, look
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error

PLUGIN = "tests/system/plugins/range_calls.cc"
TILE = 3
CLUSTERS = {
    "1": ["--agents", 1],
    "3-tcp": ["--agents", 3, "--no-shared-memory", "--provider", "tcp"],
    "4": ["--agents", 4],
}


@pytest.fixture(scope="module", params=CLUSTERS)
def plugged(request, build_plugin, tmp_path_factory):
    options = [*CLUSTERS[request.param], *SMALL, "--plugin", build_plugin(PLUGIN)]
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), *options)) as cluster:
        yield cluster


def operands(rows=20, cols=19):
    """A and C. By default they have 7 x 7 tiles, of which the last row and column are short."""
    return np.random.default_rng(1).standard_normal((2, rows, cols))


def tile(x, i, j):
    return x[i * TILE : (i + 1) * TILE, j * TILE : (j + 1) * TILE]


def blend(a, c):
    """Halving is exact, so these are the kernel's bits, whether or not it fuses the operations."""
    rows, cols = np.indices(c.shape)
    c[...] = 0.5 * c + a[rows % a.shape[0], cols % a.shape[1]]


def numbered(x):
    rows, cols = np.indices(x.shape)
    return 1000.0 * rows + cols


PATTERNS = {
    "same": lambda a, c, i, j: (tile(a, i, j), tile(c, i, j)),
    "transposed": lambda a, c, i, j: (tile(a, j, i), tile(c, i, j)),
    "strided": lambda a, c, i, j: (tile(a, 6 - i, j + 1), tile(c, 2 * i, 5 - j)),
    "into_column": lambda a, c, i, j: (tile(a, i, j), tile(c, i, 2)),
    "into_tile": lambda a, c, i, j: (tile(a, i, j), tile(c, 1, 1)),
    "from_panel": lambda a, c, i, j: (tile(c, i, 0), tile(c, i, j)),
    "wavefront": lambda a, c, i, j: (tile(c, i - 1, j - 1), tile(c, i, j)),
}
# The pattern, the spans of i and of j, and the least and the most of i - j.
SWEEPS = [
    ("same", 0, 7, 0, 7, -99, 99),
    ("transposed", 0, 7, 0, 7, 1, 99),
    ("transposed", 0, 7, 1, 7, -99, 0),
    ("into_column", 0, 7, 0, 7, -1, 2),
    ("from_panel", 0, 7, 1, 7, -99, 99),
    ("strided", 0, 4, 0, 6, -99, 99),
    ("into_tile", 2, 7, 1, 6, -2, 99),
    ("wavefront", 1, 7, 1, 7, -99, 99),
    ("same", -5, 50, 0, 7, 0, 0),  # only the gaps keep it inside
    ("same", 4, 4, 0, 50, -99, 99),
    ("same", 0, 7, 0, 7, 7, 99),
]


@pytest.mark.parametrize("distribution", ["block_cyclic", "row_cyclic", "single"])
def test_a_range_call_means_its_plain_calls_in_their_order(plugged, distribution):
    a, c = operands()
    expected = c.copy()
    for pattern, i0, i1, j0, j1, least, most in SWEEPS:
        for j in range(j0, j1):
            for i in range(max(i0, j + least), min(i1, j + most + 1)):
                blend(*PATTERNS[pattern](a, expected, i, j))

    tasks = set()
    for plain in ("true", "false"):
        steps = [f'sweep(A, C, "{name}", {str(loop)[1:-1]}, plain={plain})' for name, *loop in SWEEPS]
        result = plugged.run(
            steps, ["C"], layouts={"C": dict(distribution=distribution)}, tile=TILE, A=a, C=c
        )
        np.testing.assert_array_equal(result["C"], expected, f"plain={plain}")
        tasks.add(result.job.tasks)
    assert len(tasks) == 1


@pytest.mark.parametrize("plain", ["true", "false"])
def test_tasks_run_at_their_place_and_a_tile_that_is_only_written_gets_home(plugged, plain):
    a, c = operands()
    expected = np.where(np.arange(20)[:, None] // TILE % 2 == 0, numbered(c), c)
    blend(a, expected)

    layouts = dict(C=dict(distribution="single"), P=dict(distribution="row_cyclic"))
    arrays = dict(A=a, C=c, P=np.zeros(20))
    workflow = make_workflow(f"placed(A, C, P, {plain})", ["C"], layouts=layouts, tile=TILE, **arrays)
    job = finish(plugged, plugged.submit(workflow, trace=True))
    np.testing.assert_array_equal(Result(job)["C"], expected)

    chunks = list(plugged.stub.GetTrace(api.GetTraceRequest(id=job.id)))
    for kernel, rows in dict(number=range(0, 7, 2), blend=range(7)).items():
        ran = [chunk.agent for chunk in chunks for k in chunk.task_kernel if chunk.kernels[k] == kernel]
        assert sorted(ran) == sorted(7 * [i % plugged.agents for i in rows])


def test_a_tile_that_is_only_written_is_not_fetched(plugged):
    _, c = operands(16, 8)
    arrays = dict(layouts=dict(C=dict(distribution="row_cyclic")), tile=8, C=c)
    written = plugged.run("number(C[0,0], place=C[1,0])", **arrays)
    updated = plugged.run("blend(C[1,0], C[0,0], place=C[1,0])", **arrays)
    size = c[:8].nbytes if plugged.agents == 3 else 0  # the others use no fabric
    assert (written.job.fabric_bytes, updated.job.fabric_bytes) == (size, 2 * size)


@pytest.mark.parametrize("plain", ["true", "false"])
def test_a_view_of_a_view_has_its_own_indices_and_the_arrays_tiles(plugged, plain):
    a, c = operands()
    expected = c.copy()
    outer, inner = expected[TILE:, 2 * TILE :], expected[3 * TILE :, 3 * TILE :]
    outer[...] = numbered(outer)
    blend(a, inner)
    result = plugged.run(f"through_views(A, C, {plain})", ["C"], tile=TILE, A=a, C=c)
    np.testing.assert_array_equal(result["C"], expected)
    assert result["corner"] == expected[-1, -1]


def test_a_built_in_routine_takes_a_view(plugged):
    a, c = operands(20, 20)
    steps = ["X = part(A, 1, 7, 2, 4)", "Y = part(L, 2, 7, 2, 7)", "Z = part(L, 4, 7, 1, 4)"]
    result = plugged.run(steps, "XYZ", layouts={"L": dict(structure="lower")}, tile=TILE, A=a, L=np.tril(c))
    np.testing.assert_array_equal(result["X"], a[3:, 6:12])
    np.testing.assert_array_equal(result["Y"], np.tril(c)[6:, 6:])
    np.testing.assert_array_equal(result["Z"], c[12:, 3:12])


FAULTS = {
    'sweep(A, C, "same", 0, 8, 0, 7)': "A[7,0] is outside the array, which has 7 x 7 tiles",
    'sweep(A, C, "wavefront", 0, 7, 1, 7)': "C[-1,0] is outside the array",
    'sweep(A, L, "same", 0, 7, 0, 7, least_gap=-1)': "is outside the lower triangle that L stores",
    'sweep(A, C, "from_panel", 0, 7, 0, 7)': "C[0,0] is written and passed twice",
    'sweep(A, C, "skewed", 0, 2, 0, 2)': "a row or a column of A follows both indices",
    f'sweep(A, C, "same", 0, {2**62}, 0, 7)': "the indices of a loop over tiles must lie within",
    "X = part(A, 2, 8, 0, 1)": "cannot be a view",
    "X = part(A, -1, 2, 0, 1)": "cannot be a view",
    "X = part(L, 1, 4, 0, 3)": "a view of L must start on its diagonal",
    "X = part(A, 0, 2, 0, 2, copied=false)": "gives the workflow a view",
    "overrun_view(C)": "is outside the array, which has 2 x 2 tiles",
}


def test_a_bad_range_or_view_fails_its_job_only(plugged):
    a, c = operands(20, 20)
    for step, text in FAULTS.items():
        error = plugged.fail(step, layouts={"L": dict(structure="lower")}, tile=TILE, A=a, C=c, L=np.tril(c))
        assert error.reason == Error.INVALID_INPUT and text in error.message, (step, error)
    result = plugged.run('sweep(A, C, "same", 0, 7, 0, 7)', ["C"], tile=TILE, A=a, C=c)
    np.testing.assert_array_equal(result["C"], 0.5 * c + a)


# The inner loop's bounds and stride, and its call. The last two are not linear in j, and stay plain calls.
NESTS = {
    "independent turns": ((0, 24, 1), "blend(A[i, j], C[i, j])"),
    "fewest turns": ((3, 21, 1), "blend(A[j, i], C[i, j])"),
    "backwards by two": ((47, 0, -2), "blend(A[i, 47 - j], C[j, i + 1])"),
    "scaled index": ((0, 24, 1), "blend(A[j, j], C[2 * j + 1, i])"),
    "all write one tile": ((0, 48, 1), "blend(A[j, i], C[i, 47])"),
    "all read one tile": ((4, 48, 1), "blend(C[i, i], C[j, i + 1])"),
    "each reads the one before": ((1, 48, 1), "blend(C[i, j - 1], C[i, j])"),
    "each reads the one after": ((0, 47, 1), "blend(C[j + 1, i], C[j, i])"),
    "mirrored": ((0, 48, 1), "blend(C[i, 47 - j], C[i, j])"),
    "placed": ((0, 48, 1), "blend(A[i, j], C[1, j], place=A[j, i])"),
    "remainder": ((0, 48, 1), "blend(A[i, j], C[i, j % 5])"),
    "square": ((0, 20, 1), "blend(A[i, j], C[i, j * j // 8])"),
}


def nest(bounds, call):
    return [{"for": "i in 0..3", "do": [{"for": "j in {}..{} by {}".format(*bounds), "do": [call]}]}]


class Tiled:
    def __init__(self, array):
        self.array = array

    def __getitem__(self, at):
        return tile(self.array, *at)


@pytest.mark.parametrize("name", NESTS)
def test_a_workflows_inner_loop_means_its_turns_in_their_order(plugged, name):
    bounds, call = NESTS[name]
    a, c = operands(48 * TILE - 1, 48 * TILE - 2)
    result = plugged.run(nest(bounds, call), ["C"], tile=TILE, A=a, C=c)
    names = dict(A=Tiled(a), C=Tiled(c), blend=lambda a, c, place=None: blend(a, c))
    for i in range(3):
        for j in range(*bounds):
            eval(call, names, dict(i=i, j=j))
    np.testing.assert_array_equal(result["C"], c)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("blend(A[i, j], C[i, j + 10])", "C[0,30] is outside the array"),
        ("blend(C[i, 12], C[i, j])", "C[0,12] is written and passed twice"),
    ],
)
def test_a_fault_in_the_middle_of_an_inner_loop_names_its_first_tile(plugged, call, text):
    a, c = operands(3 * TILE, 30 * TILE)
    error = plugged.fail(nest((0, 30, 1), call), tile=TILE, A=a, C=c)
    assert error.reason == Error.INVALID_INPUT and text in error.message, error


def test_a_resumed_routine_is_given_the_number_that_it_remembered(new_cluster, build_plugin):
    cluster = new_cluster("--agents", 3, *SMALL, "--plugin", build_plugin(PLUGIN))
    hold = Path(cluster.cli.env["HOME"], "hold")
    hold.touch()
    column = dict(rows=6, cols=1, fill="zeros", tile=1, distribution="row_cyclic")
    job = cluster.submit(make_workflow("add_grid_rows(C, 300)", C=column), wait=False)
    wait_until(lambda: look(cluster, job).scalars["sum"].real > 0)
    assert checkpoint(cluster).jobs == 1
    kill_agent(cluster)
    hold.unlink()
    result = Result(finish(cluster, job))
    assert result.scalars == dict(sum=900, grid_rows=2)


def test_a_tournament_goes_on_from_a_checkpoint_on_other_agents_with_the_same_bits(new_cluster):
    """Nearly all of the loop's tasks are those of lu, so the checkpoints fall inside it."""
    cluster = new_cluster("--agents", 4, *SMALL)
    matrix = dict(rows=102, cols=102, fill="normal", seed=1, tile=4)
    body = ["F = lu(A, pivoting=tournament)"]
    undisturbed = cluster.run(body, ["F.LU", "F.pivots"], A=matrix)

    compare = [
        "D = subtract(F.LU, First)",
        "d = norm(D, ord=max)",
        "drift = drift + d",
        "rounds = rounds + 1",
    ]
    loop = {"repeat": 10**9, "do": body + compare, "until": "stop > 0"}
    workflow = make_workflow(
        ["drift = 0.0", "rounds = 0", loop],
        {"F.LU": dict(keep="lu"), "F.pivots": dict(keep="pivots")},
        params=dict(stop=0),
        A=matrix,
        First=undisturbed["F.LU"],
        tile=4,
    )
    job = cluster.submit(workflow, wait=False)
    for agents in (3, 5):
        await_more_rounds(cluster, job)
        assert checkpoint(cluster).jobs == 1, look(cluster, job)
        cluster.kill()
        cluster.resume("--agents", agents)
    cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params={"stop": "1"}))
    job = finish(cluster, job)
    assert (job.restarts, job.agents, job.scalars["drift"].real) == (2, 5, 0)
    assert "warning" not in job.scalars  # as when a snapshot does not fit, and the job starts again
    np.testing.assert_array_equal(cluster.download("lu"), undisturbed["F.LU"])
    np.testing.assert_array_equal(cluster.download("pivots"), undisturbed["F.pivots"])
