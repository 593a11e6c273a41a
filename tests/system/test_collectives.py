"""Teams and collectives, their misuse, and the examples of team programs."""

import contextlib
import shutil

import numpy as np
import pytest
import scipy.ndimage

from harness import BIN, ROOT, Cli, Cluster, make_workflow, wait_until
from tileyard.v1 import job_pb2, tileyard_pb2

EXAMPLES = ("gups", "hash_table", "image_filter", "matching", "monte_carlo_pi")
APART = ["--no-shared-memory", "--provider", "tcp"]
# A letter for each agent: s shares memory with the other s, and t is reached over tcp, as another host is.
SHAPES = ["s", "ss", "sss", "sssss", "tt", "ttt", "ttttt", "sstsstt"]


@pytest.fixture(scope="module")
def clusters(build_plugin, tmp_path_factory):
    """clusters(shape) starts each once. All plugins are one translation unit, which compiles fastest."""
    sources = [f"examples/{name}/{name}.cc" for name in EXAMPLES] + ["tests/system/plugins/collectives.cc"]
    library = build_plugin(
        "".join(f'#include "{ROOT / source}"\n' for source in sources), extra_flags=["-O1"]
    )
    options = ["--cores", 1, "--memory", "64M", "--plugin", library]
    started = {}

    def start_mixed(shape, home):
        cluster = Cluster(home, "--launcher", "none", "--agents", len(shape))
        stack.enter_context(contextlib.closing(cluster))
        agents = stack.enter_context(contextlib.closing(Cli(home, home)))
        agents.program = str(BIN / "tileyard-agent")
        for rank, letter in enumerate(shape):
            place = ["--cluster", cluster.directory, "--rank", rank, "--slot", rank, "--slots", len(shape)]
            agents.start(*place, *options, *(APART if letter == "t" else APART[1:]))
        wait_until(lambda: cluster.cli.json("status", check=False)["state"] == "ready", 60)
        stack.callback(cluster.down)
        return cluster

    def start(shape):
        home = tmp_path_factory.mktemp("home")
        if len(set(shape)) > 1:
            return start_mixed(shape, home)
        cluster = Cluster(home, "--agents", len(shape), *options, *(APART if "t" in shape else []))
        return stack.enter_context(contextlib.closing(cluster))

    with contextlib.ExitStack() as stack:
        yield lambda shape: started.get(shape) or started.setdefault(shape, start(shape))


def shapes(*chosen):
    return pytest.mark.parametrize("shape", chosen or SHAPES)


@shapes()
@pytest.mark.parametrize(
    "arguments",
    [
        "0, root=1",
        "1, root=0, blocking=false",
        "3, root=6, synchronised=true",
        "20, root=3, global=true, shuffle=1",
        "300, root=2, blocking=false, shuffle=2, teams=2",
        "12001, root=1",
        "12001, root=4, global=true, blocking=false, shuffle=3",
    ],
)
def test_every_collective_gives_the_sequential_result(clusters, shape, arguments):
    assert clusters(shape).run(f"checks = try_collectives({arguments})")["checks"] == 33


@pytest.mark.parametrize(
    ("shape", "arguments"),
    [
        ("ss", "100001"),
        ("tt", "100001"),
        ("tt", "100001, blocking=false"),
        ("tt", "100001, blocking=false, global=true"),
        ("ttttt", "45001, root=3"),
    ],
)
def test_messages_may_be_larger_than_the_buffers_between_members(clusters, shape, arguments):
    assert clusters(shape).run(f"checks = try_collectives({arguments})")["checks"] == 33


@pytest.mark.parametrize("seed", range(4))
def test_the_trees_hold_for_any_order_of_the_hosts(clusters, seed):
    steps = f"checks = try_collectives(2, root={2 * seed + 1}, shuffle={seed + 4})"
    assert clusters("sstsstt").run(steps)["checks"] == 33


@shapes()
def test_teams_split_by_colour_key_and_host(clusters, shape):
    sizes = "".join(str(shape.count("s")) if letter == "s" else "1" for letter in shape)
    assert clusters(shape).run("sizes = try_teams()")["sizes"] == int(sizes)


@shapes("sssss", "ttt", "sstsstt")
@pytest.mark.parametrize("rows", [37, 4099])
def test_a_sum_of_floats_has_the_same_bits_on_every_member(clusters, shape, rows):
    x = np.random.default_rng(rows).normal(size=(rows, len(shape)))
    sums = clusters(shape).run("sum_columns(X)", ["X"], tile=rows, X=x)["X"]
    assert (sums == sums[:, :1]).all()
    np.testing.assert_allclose(sums[:, 0], x.sum(axis=1), atol=1e-14)


def test_collectives_need_no_free_memory_and_a_dissolved_team_keeps_none(clusters):
    assert clusters("sss").run("missing = try_full_budget()")["missing"] == 0


MISUSES = {
    "kinds": ["barrier", "allreduce of 3 8-byte elements"],
    "counts": ["broadcast of 4 8-byte", "broadcast of 5 8-byte"],
    "large_counts": ["allreduce of 4 8-byte", "allreduce of 400000 8-byte"],
    "all_send": ["disagree", "with root"],
    "all_wait": ["broadcast", "with root 1", "with root 2"],
    "operators": ["another element type or operator"],
    "modes": ["disagree", "(exit: all)"],
    "vector_counts": ["member 0 sends 1 elements to member 2, which expects 0"],
    "destinations": ["other destinations"],
    "returns": ["member 2 has returned", "barrier"],
    "returns_unheard": ["member 2 has returned", "broadcast"],
    "throws": ["the odd one gives up"],
    "operator_throws": ["no such sum"],
    "other_teams": ["barrier", "the whole team", "the team of colour 0"],
    "forgets": ["member 2", "returned"],
    "in_callback": ["inside a callback"],
    "root": ["root 3 is not in the team"],
    "short_output": ["the input has 3 elements, and must have 1"],
    "overlap": ["the input and the output overlap"],
    "indivisible": ["4 elements, which is no multiple of 3"],
    "outside": ["block 2, of 2 elements from 2, reaches outside the input"],
    "negative": ["block 2, of -1 elements"],
    "same_place": ["two blocks of the output overlap"],
    "no_permutation": ["destination 1 is given twice"],
    "no_room": ["3 elements arrive, but the output has room for 1"],
    "chunk": ["chunk 0 reaches outside the input"],
    "dissolved": ["dissolved the team"],
}


@shapes("sss", "ttt")
@pytest.mark.parametrize("how", MISUSES)
def test_a_misuse_fails_the_job_with_its_cause_and_spares_the_cluster(clusters, shape, how):
    message = clusters(shape).fail(f'misuse("{how}")').message
    assert all(part in message for part in MISUSES[how]), message
    assert clusters(shape).run("sum_columns(X)", ["X"], X=np.ones((1, 3)))["X"].tolist() == [[3, 3, 3]]


@shapes("s", "sss", "ttt")
def test_a_cancel_ends_collectives_that_are_under_way(clusters, shape):
    cluster = clusters(shape)
    job = cluster.submit(make_workflow(["begun = try_teams()", 'misuse("for_ever")']), wait=False)

    def now():
        return cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job.id))

    wait_until(lambda: "begun" in now().scalars)
    cluster.cli("cancel", job.id)
    wait_until(lambda: now().state == job_pb2.Job.CANCELLED)
    assert cluster.run("checks = try_collectives(5)")["checks"] == 33


example_shapes = shapes("s", "sss", "tt", "sstsstt")


def submit(cluster, folder, example, **params):
    flow = shutil.copy(ROOT / "examples" / example / f"{example}.yaml", folder)
    return cluster.cli.json("submit", flow, *(f"--set={name}={value}" for name, value in params.items()))


def golden(count):
    return np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)


@example_shapes
def test_the_hash_table_example_counts_as_numpy_does(clusters, shape, tmp_path):
    keys, queries = np.random.default_rng(1).integers(-400, 400, 5000), np.arange(-500, 500)
    np.save(tmp_path / "keys.npy", keys)
    np.save(tmp_path / "queries.npy", queries)
    job = submit(clusters(shape), tmp_path, "hash_table")
    assert job["scalars"]["different"] == len(np.unique(keys))
    np.testing.assert_array_equal(np.load(tmp_path / "counts.npy"), np.bincount(keys + 500, minlength=1000))


@example_shapes
def test_the_gups_example_loses_no_update(clusters, shape, tmp_path):
    values, table = golden(5000) >> np.uint64(20), np.zeros(101, np.uint64)
    np.bitwise_xor.at(table, values % np.uint64(101), values)
    checksum = int((table * np.arange(1, 102, dtype=np.uint64)).sum()) >> 1
    assert (
        submit(clusters(shape), tmp_path, "gups", entries=101, updates=5000)["scalars"]["checksum"]
        == checksum
    )


@example_shapes
def test_the_matching_example_finds_the_greedy_matching(clusters, shape, tmp_path):
    submit(clusters(shape), tmp_path, "matching", n=41)
    weights, mates = np.load(tmp_path / "weights.npy"), np.full(41, -1)
    for _, u, v in sorted(
        ((w, u, v) for (u, v), w in np.ndenumerate(weights) if u < v and w > 0), reverse=True
    ):
        if mates[u] < 0 and mates[v] < 0:
            mates[u], mates[v] = v, u
    assert (mates >= 0).sum() > 30
    np.testing.assert_array_equal(np.load(tmp_path / "mates.npy"), mates)


@example_shapes
def test_the_pi_example_counts_the_same_hits_on_any_teams(clusters, shape, tmp_path):
    bits = golden(100_000)
    bits = (bits ^ bits >> 32) * np.uint64(0xD6E8FEB86659FD93)
    bits ^= bits >> 32
    hits = ((bits >> 33) ** 2 + (bits & 0x7FFFFFFF) ** 2 < 1 << 62).sum()
    estimate = submit(clusters(shape), tmp_path, "monte_carlo_pi", trials=100_000)["scalars"]["estimate"]
    assert estimate == 4 * hits / 100_000 == pytest.approx(np.pi, abs=0.02)


@example_shapes
def test_the_image_filter_example_matches_scipy(clusters, shape, tmp_path):
    submit(clusters(shape), tmp_path, "image_filter", n=20)
    assert np.load(tmp_path / "filtered.npy").shape == (20, 20)
    rng = np.random.default_rng(2)
    image, weights = rng.random((23, 5)), rng.random((3, 3))
    filtered = clusters(shape).run("image_filter(X, F)", ["X"], tile=23, X=image, F=weights)["X"]
    np.testing.assert_allclose(filtered, scipy.ndimage.correlate(image, weights, mode="constant"))


@shapes("s", "sss", "tt", "sstsstt")
@pytest.mark.parametrize("options", [[], ["--deferred", "--tile", 512]], ids=["eager", "deferred"])
def test_the_gups_benchmark_is_exact(clusters, shape, options):
    job = clusters(shape).cli.json("bench", "gups", "--n", 11, *options)
    assert (job["n"], job["updates"], job["residual"]) == (11, 4 << 11, 0)
    assert job["gups"] * job["seconds"] * 1e9 == pytest.approx(job["updates"])


def test_the_check_of_gups_counts_the_wrong_entries(clusters):
    cluster, table = clusters("sss"), np.zeros(256, np.int64)
    table[[3, 200]] = 1
    assert cluster.run(["gups(T)", "wrong = gups_undo(T)"], tile=16, T=table)["wrong"] == 2
    assert cluster.run("wrong = gups_undo(T)", tile=16, T=table)["wrong"] > 240
    assert "powers of two" in cluster.fail("gups(T)", tile=10, T=table).message
    assert "from 1 to 40" in cluster.cli("bench", "gups", "--n", 1000, exit=2).stderr
