"""Jobs that are larger than memory give the same bits, say that they page, and keep to their budgets."""

import contextlib
import json
import os
import signal
import time
import warnings
from pathlib import Path

import grpc
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import tileyard as ty
from conftest import TRANSPORTS
from harness import Cluster, make_workflow, wait_until
from harness.disks import fill
from recovery_steps import checkpoint, describe, finish, finish_after_losing_agents, kill_agent, look
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.error_pb2 import Error
from tileyard.v1.job_pb2 import Job

N, TILE = 1500, 96  # 17 MiB
TIGHT = ("--memory", "4M", "--cores", 1)
GENERAL = dict(rows=N, cols=N, fill="random", tile=TILE)
POSITIVE = dict(rows=N, cols=N, fill="spd", tile=TILE)
COLUMNS = dict(rows=N, cols=150, fill="random", seed=1, tile=TILE)
WORK = {
    "product": (["X = matmul(A, B)"], dict(A=GENERAL, B=GENERAL | dict(seed=2))),
    "gram": (["X = matmul(A, A, trans_b=t)"], dict(A=GENERAL)),
    "cholesky": (["X = cholesky(A)"], dict(A=POSITIVE)),
    "positive solve": (["X = solve(A, B, assume=pos)"], dict(A=POSITIVE, B=COLUMNS)),
    "lu": (["F = lu(A)", "X = F.LU"], dict(A=GENERAL)),
    "solve": (["X = solve(A, B)"], dict(A=GENERAL, B=COLUMNS)),
    "inverse": (["X = inverse(A)"], dict(A=GENERAL)),
    "least squares": (["X = lstsq(A, B)"], dict(A=GENERAL | dict(cols=1100), B=COLUMNS)),
    "elements": (["T = transpose(A)", "S = add(A, T)", "s = sum(S)", "X = multiply(S, s)"], dict(A=GENERAL)),
    "own loops": (
        [{"for": "i in 0..15", "do": [{"for": "j in 0..15", "do": ["gemm(A[j,i], A[i,i], X[i,j])"]}]}],
        dict(A=GENERAL, X=GENERAL | dict(seed=3)),
    ),
}


@pytest.fixture(scope="module", params=[(1, "shm"), (2, "shm"), (3, "tcp")], ids=lambda p: f"{p[0]}-{p[1]}")
def tight(request, tmp_path_factory):
    agents, transport = request.param
    options = ["--agents", agents, *TIGHT, *TRANSPORTS[transport]]
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("tight"), *options)) as cluster:
        yield cluster


def kept(cluster, steps, **arrays):
    job = cluster.run(steps, dict(X=dict(keep="paged-result")), **arrays).job
    result = cluster.download("paged-result")
    cluster.stub.DeleteArray(api.DeleteArrayRequest(name="paged-result"))
    return job, result


def page_files(pid):
    links = Path(f"/proc/{pid}/fd").iterdir()
    return [link for link in links if link.exists() and "tileyard-pages-" in os.readlink(link)]


@pytest.mark.parametrize("name", WORK)
def test_a_job_that_pages_gives_the_bits_of_one_that_fits(tight, shared_cluster, name):
    steps, arrays = WORK[name]
    arrays = {key: source | dict(grid=f"1x{tight.agents}") for key, source in arrays.items()}
    roomy, expected = kept(shared_cluster(tight.agents), steps, **arrays)
    job, result = kept(tight, steps, **arrays)
    assert not roomy.HasField("paging") and job.paging.read_bytes > 0 and job.paging.written_bytes > 0
    np.testing.assert_array_equal(result, expected)


def test_cholesky_takes_an_order_that_suits_the_disk(new_cluster):
    n, memory = 4096, 2 * 8 << 20
    cluster = new_cluster("--agents", 2, "--memory", "8M", "--cores", 1)
    job = cluster.run(
        "L = cholesky(A, overwrite=true, check=false)",
        A=dict(rows=n, cols=n, fill="spd", structure="symmetric", tile=128),
    ).job
    # Sweeping the trailing matrix at each step would read eight times the least.
    assert 0 < job.paging.read_bytes / 8 < 4 * n**3 / (3 * np.sqrt(2 * memory / 8))


def test_the_command_line_solves_four_times_its_memory_with_no_option(cli, tmp_path):
    random = np.random.default_rng(1)
    a, b = random.standard_normal((2900, 2900)), random.standard_normal(2900)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    solved = cli("solve", "a.npy", "b.npy", "-o", "x.npy", "--memory", "16M")
    assert "pages to disk" in solved.stderr
    np.testing.assert_allclose(np.load(tmp_path / "x.npy"), np.linalg.solve(a, b), atol=1e-8)
    refused = cli("solve", "a.npy", "b.npy", "-o", "y.npy", "--memory", "16M", "--no-paging", exit=2)
    assert "16 MiB" in refused.stderr.replace(".0", "") and not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize("shape", [(1800, 1700), (300_000, 9), (7, 400_000), (200, 120, 100)])
@pytest.mark.parametrize("order", "CF")
def test_python_is_told_once_and_moves_arrays_that_do_not_fit(shape, order):
    a = np.asarray(np.random.default_rng(2).standard_normal(shape), order=order)
    with ty.local(2, cores=1, memory="8M") as yard:
        with pytest.warns(ty.PagingWarning, match="pages to disk") as told:
            remote = yard.asarray(a)
            assert (remote + remote).max() == 2 * a.max() and remote.min() == a.min()
        assert len(told) == 1 and told[0].filename == __file__
        np.testing.assert_array_equal(remote.to_numpy(), a)
        yard.paging = False
        with pytest.raises(ty.OutOfMemoryError, match="not to page"):
            remote.sum()


def test_top_the_report_and_a_dry_run_tell_of_paging(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, *TIGHT)
    flow = dict(arrays=dict(A=POSITIVE), steps=["L = cholesky(A)"])
    (tmp_path / "flow.yaml").write_text(json.dumps(flow))
    job = cluster.cli.json("submit", "flow.yaml", "--trace")
    advice = cluster.cli.json("report", job["job"], "-o", "report.html")["advice"]
    assert (
        "paging" in [item["kind"] for item in advice]
        and "The job paged" in (tmp_path / "report.html").read_text()
    )

    assert "would page" in cluster.cli("submit", "flow.yaml", "--dry-run").stdout
    predicted = cluster.cli.json("submit", "flow.yaml", "--dry-run", "--agents", 2, *TIGHT)["prediction"]
    assert predicted["disk_read_bytes"] == pytest.approx(job["paging"]["read_bytes"], rel=0.5)
    assert predicted["seconds"] >= predicted["disk_seconds"] > 0

    endless = cluster.submit(make_workflow([{"repeat": 10**9, "do": ["s = sum(A)"]}], A=GENERAL), wait=False)
    wait_until(lambda: look(cluster, endless).paging.read_bytes > 0)
    top = cluster.cli("top", "--once").stdout
    assert "paging" in top and f"Job {endless.id} pages:" in top


def test_what_cannot_be_paged_is_refused_with_the_figures(new_cluster):
    cluster = new_cluster("--agents", 2, "--disk", "32M", *TIGHT)
    for steps, source, words in [
        ([], dict(rows=4000, cols=4000, tile=100), ["of memory and 32", "needs 6"]),
        ([], dict(rows=1000, cols=1000, tile=1000, fill="ones"), ["within one task", "7.6"]),
        (["S = sort(A)"], dict(rows=2_000_000, tile=10_000, fill="random"), ["team step", "at once"]),
    ]:
        error = cluster.fail(steps, A=source)
        assert error.reason == Error.OUT_OF_MEMORY and not error.task
        assert all(part in error.message for part in words), error.message


def test_a_job_that_fits_waits_for_memory_and_does_not_page(new_cluster):
    cluster = new_cluster("--memory", "24M", "--cores", 1)
    holding = [{"repeat": 10**9, "do": ["s = sum(A)"], "until": "stop"}]
    first = cluster.submit(make_workflow(holding, params=dict(stop=0), A=GENERAL), wait=False)
    wait_until(lambda: look(cluster, first).state == Job.RUNNING)
    second = cluster.submit(make_workflow("s = sum(A)", A=GENERAL), wait=False)
    wait_until(lambda: look(cluster, second).waiting_for == "memory")
    cluster.stub.SteerJob(api.SteerJobRequest(id=first.id, params=dict(stop="1")))
    assert not finish(cluster, second).HasField("paging")


@pytest.mark.parametrize("orders", [(2000, 2000), (2000, 800), (800, 2000), (1000, 1000)])
def test_a_stream_can_wait_for_a_job_that_does_not_fit_beside_it(orders):
    with (
        warnings.catch_warnings(action="ignore", category=ty.PagingWarning),
        ty.local(2, cores=1, memory="6M") as yard,
    ):
        a, b = (yard.ones((n, n), tile=100) for n in orders)
        with yard.stream(a) as stream:
            stream.scal(a.tiles[0, 0], alpha=float(b.sum()))
        assert a.sum() == orders[0] ** 2 + (orders[1] ** 2 - 1) * 100**2


def passes_through_the_disk(cluster, array):
    """So far. The counts come with the agents' heartbeats."""
    before, read = None, 0
    while read != before:
        time.sleep(0.6)
        before, read = read, sum(agent.disk_read_bytes for agent in describe(cluster).agents)
    return read / array.nbytes


def save_hdf5(path, array, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=array, **options)


@pytest.mark.parametrize(
    ("name", "shape", "save"),
    [
        ("a.npy", (131, 20_003), np.save),
        ("a.npy", (20_003, 131), lambda path, a: np.save(path, np.asfortranarray(a.astype(">f8")))),
        ("a.npy", (20_003, 7, 19), lambda path, a: np.save(path, np.asfortranarray(a))),
        ("a.h5", (131, 20_003), save_hdf5),
        ("a.h5", (131, 20_003), lambda path, a: save_hdf5(path, a, chunks=(3, 700))),
    ],
    ids=["rows", "columns", "three-dimensions", "hdf5", "hdf5-chunks"],
)
def test_lines_that_cross_more_tiles_than_fit_go_through_the_disk_once(
    new_cluster, tmp_path, name, shape, save
):
    cluster, a = new_cluster("--agents", 2, *TIGHT), np.random.default_rng(3).standard_normal(shape)
    save(tmp_path / name, a)
    cluster.cli("put", name, "a", "--tile", TILE)
    assert passes_through_the_disk(cluster, a) < 2
    cluster.cli("get", "a", "back-" + name)
    with ty.connect(cluster.directory) as yard:
        np.testing.assert_array_equal(yard["a"].to_numpy(), a)
    assert 1 < passes_through_the_disk(cluster, a) < 4
    with contextlib.ExitStack() as stack:
        back = tmp_path / f"back-{name}"
        read = np.load(back) if name == "a.npy" else stack.enter_context(h5py.File(back))["data"]
        np.testing.assert_array_equal(read, a)


def test_entries_in_no_order_go_through_the_disk_tile_by_tile(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, *TIGHT)
    matrix = scipy.sparse.random_array((N, N), density=0.15, rng=1)
    shuffle = np.random.default_rng(1).permutation(matrix.nnz)
    scipy.io.mmwrite(
        tmp_path / "m.mtx",
        scipy.sparse.coo_array((matrix.data[shuffle], [c[shuffle] for c in matrix.coords]), (N, N)),
    )
    cluster.cli("put", "m.mtx", "m", "--tile", TILE)
    assert passes_through_the_disk(cluster, matrix.toarray()) < 1
    np.testing.assert_array_equal(cluster.download("m"), matrix.toarray())


@pytest.mark.parametrize(
    ("work", "most"),
    [
        (lambda a: a.sum(axis=1), 16),
        (lambda a: a.max(axis=1), 16),
        (lambda a: a.reshape(130, -1).ravel()[np.random.default_rng(1).integers(0, a.size, 200_000)], 20),
    ],
    ids=["sum", "max", "take"],
)
def test_work_whose_tiles_draw_on_the_whole_source_takes_few_passes(new_cluster, work, most):
    cluster = new_cluster("--memory", "16M", "--cores", 1)
    a = np.random.default_rng(4).integers(-9, 10, (130, 200, 200)).astype(float)
    with (
        warnings.catch_warnings(action="ignore", category=ty.PagingWarning),
        ty.connect(cluster.directory) as yard,
    ):
        np.testing.assert_array_equal(work(yard.asarray(a)).to_numpy(), work(a))
    assert 0.5 < passes_through_the_disk(cluster, a) < most


def test_a_tall_array_that_has_just_been_made_is_downloaded_in_one_pass(new_cluster):
    cluster = new_cluster("--memory", "16M", "--cores", 1, "--data-root", "/dev/shm")
    with (
        warnings.catch_warnings(action="ignore", category=ty.PagingWarning),
        ty.connect(cluster.directory) as yard,
    ):
        found = yard.ones((150_001, 101)).wait().to_numpy()
    assert (found == 1).all() and 0.5 < passes_through_the_disk(cluster, found) < 2


def test_python_uploads_long_planes_in_one_pass(new_cluster):
    cluster, a = new_cluster("--agents", 2, *TIGHT), np.random.default_rng(7).random((30, 300, 400))
    with ty.connect(cluster.directory) as yard:
        remote = yard.asarray(a)
        assert passes_through_the_disk(cluster, a) < 2
        np.testing.assert_array_equal(remote.to_numpy(), a)


def test_scattered_assignments_that_page_let_the_last_count():
    random = np.random.default_rng(5)
    a, rows = np.zeros((3000, 700)), random.integers(0, 3000, 2500)
    values = random.standard_normal((2500, 700))
    with (
        warnings.catch_warnings(action="ignore", category=ty.PagingWarning),
        ty.local(2, cores=1, memory="8M") as yard,
    ):
        remote = yard.asarray(a, tile=64)
        remote[rows] = a[rows] = values
        np.testing.assert_array_equal(remote.to_numpy(), a)


def test_arrays_that_fill_memory_and_disk_can_be_read_and_kept(new_cluster):
    options = ("--agents", 2, "--memory", "8M", "--disk", "20M", "--cores", 1)
    cluster, random = new_cluster(*options), np.random.default_rng(6)
    parts = {}
    for longest in (1500, 300, 60):
        with pytest.raises(grpc.RpcError, match="of disk"):
            while True:
                name, part = f"a{len(parts)}", random.random(random.integers(longest // 2, longest, 2))
                cluster.upload(name, part)
                parts[name] = part
    for _ in range(3):
        for name in random.permutation(list(parts)):
            np.testing.assert_array_equal(cluster.download(name), parts[name])
        cluster.down()
        cluster.resume(*options)


@pytest.mark.filterwarnings("ignore::tileyard.PagingWarning")
def test_indexing_has_room_for_its_copies_or_is_refused_before_it_starts():
    a = np.random.default_rng(8).random((962, 762)).view(complex)

    def rolled(memory):
        with ty.local(2, cores=1, memory=memory) as yard:
            x = yard.asarray(a, tile=30)
            return np.concatenate([x[-77:], x[:-77]]).to_numpy()

    np.testing.assert_array_equal(rolled("5M"), np.roll(a, 77, 0))
    with pytest.raises(ty.OutOfMemoryError, match="cannot page within one task"):
        rolled("4M")


@pytest.mark.parametrize(
    ("options", "flags", "why"),
    [
        (["--memory", "4M", "--disk", "4M"], [], "4 MiB of disk"),
        (["--memory", "4M", "--disk", 0], [], "0 B of disk"),
        (["--memory", "1M"], [], "even to page"),
        (["--memory", "4M"], ["--no-paging"], "not to page"),
    ],
)
def test_a_dry_run_foresees_a_refusal(new_cluster, tmp_path, options, flags, why):
    cli = new_cluster("--agents", 2, "--cores", 1, *options).cli
    flow = dict(arrays=dict(A=GENERAL | dict(tile=256)), steps=["X = matmul(A, A)"])
    (tmp_path / "flow.yaml").write_text(json.dumps(flow))
    found = cli.json("submit", "flow.yaml", "--dry-run", *flags)
    assert why in found["refusal"] and not found["pages"]
    cli("submit", "flow.yaml", *flags, exit=2)


def test_pages_are_private_direct_and_nameless(new_cluster, tmp_path):
    cluster = new_cluster("--scratch", tmp_path / "pages", *TIGHT)
    cluster.run([], dict(A=dict(keep="a")), A=GENERAL)
    (file,) = page_files(cluster.pids()[1])
    assert file.stat().st_mode & 0o777 == 0o600 and file.stat().st_nlink == 0
    flags = (file.parent.with_name("fdinfo") / file.name).read_text().split()[3]
    assert int(flags, 8) & os.O_DIRECT and not list((tmp_path / "pages").iterdir())
    cluster.stub.DeleteArray(api.DeleteArrayRequest(name="a"))
    wait_until(lambda: file.stat().st_blocks == 0, timeout=60)


def test_memory_is_never_taken_for_a_disk_unless_it_is_named(small_disk, new_cluster):
    cluster = new_cluster(*TIGHT, env=dict(SLURM_TMPDIR=str(small_disk)))
    assert describe(cluster).agents[0].scratch != str(small_disk)


def test_a_disk_that_fills_fails_that_job_alone(small_disk, new_cluster):
    cluster = new_cluster("--agents", 2, "--scratch", small_disk, "--disk", "1G", *TIGHT)
    a = np.random.default_rng(3).random((1100, 1100))
    cluster.upload("a", a, tile=TILE)
    error = cluster.fail("X = matmul(A, A)", A=dict(use="a"), Ballast=GENERAL)
    assert error.reason == Error.DISK_FAILED and str(small_disk) in error.message
    np.testing.assert_array_equal(cluster.download("a"), a)
    fill(small_disk / "filler")
    assert cluster.run("s = sum(A)", A=np.ones(5))["s"] == 5
    (small_disk / "filler").unlink()
    assert cluster.run("s = sum(A)", A=dict(use="a"))["s"] == pytest.approx(a.sum())


@pytest.mark.parametrize("fault", ["damage", "death"])
def test_an_array_that_is_paged_out_outlives_its_pages(new_cluster, fault):
    cluster = new_cluster("--agents", 2, "--spool-budget", 0, "--checkpoint-every", 0, *TIGHT)
    a = np.random.default_rng(4).random((N, N))
    cluster.upload("a", a, tile=TILE)
    wait_until(lambda: cluster.status()["risk"]["array_count"] == 0)
    if fault == "death":
        kill_agent(cluster)
    else:
        (file,) = page_files(cluster.pids()[2])
        with file.open("r+b") as pages:
            pages.write(b"?" * file.stat().st_size)
    assert cluster.run("s = sum(A)", A=dict(use="a"))["s"] == pytest.approx(a.sum())
    np.testing.assert_array_equal(cluster.download("a"), a)


@pytest.mark.parametrize(
    "memory", ["4M", "24M"], ids=["paging from the start", "paging once agents are lost"]
)
def test_a_job_resumes_on_survivors_that_are_too_small_with_the_same_bits(new_cluster, memory):
    cluster = new_cluster("--agents", 3, "--memory", memory, "--cores", 1)
    body = ["X = solve(A, B, assume=pos)"]
    compare = ["D = subtract(X, First)", "d = norm(D, ord=max)", "drift = drift + d", "rounds = rounds + 1"]
    loop = {"repeat": 10**9, "do": body + compare, "until": "stop > 0"}
    steps = [*body, "First = copy(X)", "drift = 0.0", "rounds = 0", loop]
    job = cluster.submit(make_workflow(steps, params=dict(stop=0), A=POSITIVE, B=COLUMNS), wait=False)
    job = finish_after_losing_agents(cluster, job, 2)
    assert (job.restarts, job.agents, job.scalars["drift"].real) == (2, 1, 0)
    assert job.paging.read_bytes > 0


def test_a_job_that_paged_resumes_in_memory_on_a_larger_cluster(new_cluster):
    cluster = new_cluster("--agents", 2, *TIGHT)
    loop = {"repeat": 10**9, "do": ["L = cholesky(A)", "n = norm(L)", "rounds = rounds + 1"], "until": "stop"}
    job = cluster.submit(make_workflow(["rounds = 0", loop], params=dict(stop=0), A=POSITIVE), wait=False)
    wait_until(lambda: look(cluster, job).scalars["rounds"].integer > 1)
    norm = look(cluster, job).scalars["n"].real
    assert checkpoint(cluster).jobs == 1
    cluster.signal(signal.SIGKILL)
    cluster.kill()
    cluster.resume("--agents", 3, "--memory", "128M", "--cores", 1)
    wait_until(lambda: look(cluster, job).state == Job.RUNNING)
    cluster.stub.SteerJob(api.SteerJobRequest(id=job.id, params=dict(stop="1")))
    job = finish(cluster, job)
    assert job.scalars["n"].real == norm and not job.HasField("paging")


def test_a_cgroup_that_is_smaller_than_the_matrix_is_enough(new_cluster, memory_cgroup):
    cluster = new_cluster("--agents", 2, "--memory", "32M", "--cores", 1, "--no-journal")
    memory_cgroup(cluster.pids()[1:], 2 * (32 + 100) << 20)
    result = cluster.run(["B = add(A, A)", "s = sum(B)"], A=dict(rows=7000, cols=7000, fill="ones"))
    assert result["s"] == 2 * 7000**2 and describe(cluster).recoveries == 0


@pytest.fixture
def memory_cgroup():
    """memory_cgroup(pids, bytes) puts the processes under one limit."""
    line = next(
        l for l in Path("/proc/self/cgroup").read_text().splitlines() if ":memory:" in l or l.startswith("0:")
    )
    first = ":memory:" in line
    parent = Path("/sys/fs/cgroup/memory" if first else "/sys/fs/cgroup") / line.split(":")[2].lstrip("/")
    group = parent / f"tileyard-test-{os.getpid()}"
    limit = group / ("memory.limit_in_bytes" if first else "memory.max")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            group.mkdir()
            stack.callback(group.rmdir)
        if not limit.exists():
            pytest.skip("this user cannot make a cgroup with a memory limit")

        def confine(pids, size):
            limit.write_text(str(size))
            for pid in pids:
                (group / "cgroup.procs").write_text(str(pid))

        yield confine
        for pid in (group / "cgroup.procs").read_text().split():
            (parent / "cgroup.procs").write_text(pid)
