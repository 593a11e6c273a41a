"""`submit --dry-run --agents N`. With --core-gflops nothing is timed, so small cases have known answers."""

import math

import pytest

from harness import ROOT

B = 1000
TILE_BYTES = 8 * B * B
GEMM = 2.0  # seconds, at 1 GFLOP/s
# A tile takes one second.
SLOW_LINKS = ["--network-gbps", 8 * TILE_BYTES / 1e9]
CHOLESKY = ROOT / "examples" / "cholesky.yaml"


def workflow(*steps, **arrays):
    """Each array is (tile rows, tile columns, distribution)."""
    lines = [
        f"  {name}: {{rows: {rows * B}, cols: {cols * B}, tile: {B}, distribution: {distribution}}}"
        for name, (rows, cols, distribution) in arrays.items()
    ]
    return "\n".join(["arrays:", *lines, "steps:", *(f"  - {step}" for step in steps), ""])


def loop(bounds, call):
    return f'{{for: "{bounds}", do: ["{call}"]}}'


def about(seconds):
    """Filling the arrays takes a few milliseconds."""
    return pytest.approx(seconds, abs=0.03)


@pytest.fixture
def predict(cli, tmp_path):
    def run(text, agents, *options, cores=1):
        (tmp_path / "flow.yaml").write_text(text)
        given = ["--agents", agents, "--cores", cores, "--core-gflops", 1, *options]
        return cli.json("submit", "flow.yaml", "--dry-run", *given)["prediction"]

    return run


@pytest.mark.parametrize(("agents", "cores"), [(1, 1), (1, 5), (4, 1), (3, 2), (5, 2), (20, 7)])
def test_independent_tasks_take_as_many_rounds_as_the_busiest_agent_needs(predict, agents, cores):
    row = (1, 12, "column_cyclic")
    flow = workflow(loop("j in 0..12", "gemm(A[0,j], A[0,j], C[0,j])"), A=row, C=row)
    found = predict(flow, agents, cores=cores)
    rounds = math.ceil(math.ceil(12 / agents) / cores)
    assert found["method"] == "simulated" and found["complete"] and found["caveats"] == []
    assert found["seconds"] == about(rounds * GEMM)
    assert found["efficiency"] == pytest.approx(12 / (rounds * agents * cores), rel=0.01)
    assert found["critical_path_seconds"] == about(GEMM)
    assert found["moved_bytes_per_agent"] == found["busiest_link"]["bytes"] == 0
    assert found["kernels"][0] == dict(
        name="gemm", tasks=12, seconds=24, flops=24e9, gflops=1, measured=False
    )


def test_each_hop_of_a_chain_costs_a_notice_a_request_and_the_tile(predict):
    flow = workflow(loop("j in 1..6", "gemm(A[0,j-1], A[0,j-1], A[0,j])"), A=(1, 6, "column_cyclic"))
    found = predict(flow, 6, *SLOW_LINKS, "--network-latency", 0.25, cores=4)
    chain = 5 * (3 * 0.25 + 1 + GEMM)
    assert found["critical_path_seconds"] == about(chain)
    assert found["seconds"] == about(chain + 0.25)  # the last release
    assert found["memory_with_copies"] == pytest.approx(2 * TILE_BYTES, rel=0.001)


def test_a_few_readers_of_one_tile_share_its_owners_link_and_many_relay_it(predict):
    def broadcast(agents):
        row = (1, agents, "column_cyclic")
        flow = workflow(loop(f"j in 0..{agents}", "gemm(A[0,3], A[0,3], C[0,j])"), A=row, C=row)
        return predict(flow, agents, *SLOW_LINKS)

    found = broadcast(4)
    assert found["seconds"] == about(3 + GEMM)
    link = dict(agent=3, direction="out", bytes=3 * TILE_BYTES, busy=pytest.approx(3 / 5, rel=0.01))
    assert found["busiest_link"] == link
    assert broadcast(128)["seconds"] == about(12 + GEMM)  # six levels, each sending twice


def test_an_idle_agent_borrows_tasks_if_the_link_is_fast_enough(predict):
    flow = workflow(loop("i in 1..41", "gemm(A[0,0], A[0,0], A[i,0])"), A=(41, 1, "single"))
    assert predict(flow, 2)["seconds"] < 23 * GEMM
    assert predict(flow, 2, *SLOW_LINKS)["seconds"] == pytest.approx(40 * GEMM, abs=0.1)


def test_tiles_from_many_owners_share_the_readers_link_and_overlap_with_its_work(predict):
    gather = loop("j in 0..5", "gemm(A[0,j], A[0,j], C[0,j])")
    flow = workflow(gather, A=(1, 5, "column_cyclic"), C=(1, 5, "single"))
    found = predict(flow, 5, *SLOW_LINKS, cores=5)
    assert found["seconds"] == about(4 + GEMM)
    assert (found["busiest_link"]["agent"], found["busiest_link"]["direction"]) == (0, "in")
    assert predict(flow, 5, *SLOW_LINKS, cores=1)["seconds"] == about(5 * GEMM)


def test_a_tile_that_is_written_elsewhere_travels_both_ways(predict):
    flow = workflow('"getrf(A[0..2,0], P[0,0])"', A=(2, 1, "row_cyclic"))
    flow = flow.replace("steps:", f"  P: {{rows: {B}, tile: {B}, type: int64}}\nsteps:")
    found = predict(flow, 2, *SLOW_LINKS)
    assert found["seconds"] == about(1 + (2 - 1 / 3) + 1)
    assert found["moved_bytes_per_agent"] == TILE_BYTES


@pytest.mark.parametrize(("priority", "seconds"), [(0, 4 * GEMM + 2 * GEMM), (1, 4 * GEMM)])
def test_priorities_decide_how_long_another_agent_waits(predict, priority, seconds):
    flow = workflow(
        '"gemm(A[0,0], A[0,0], A[1,0])"',
        loop("i in 2..4", "gemm(A[1,0], A[1,0], A[i,0])"),
        f'"gemm(A[1,0], A[1,0], A[4,0], priority={priority})"',
        loop("i in 0..2", "gemm(A[4,0], A[4,0], A[0,1])"),
        A=(5, 2, "column_cyclic"),
    )
    assert predict(flow, 2, "--network-gbps", 20)["seconds"] == about(seconds)


def test_the_window_hides_a_task_behind_a_long_chain(predict):
    def seconds(length):
        chains = [loop(f"k in 0..{length}", f"gemm(A[0,0], A[0,0], A[{i},0])") for i in (1, 2)]
        return predict(workflow(*chains, A=(3, 1, "single")), 1, cores=2)["seconds"]

    assert seconds(20) == about(20 * GEMM)
    assert 30_000 * GEMM < seconds(20_000) < 40_000 * GEMM


def test_with_little_memory_copies_are_fetched_again(predict):
    sweep = '{for: "k in 0..3", do: [' + loop("i in 0..6", "gemm(A[i,1], A[i,1], A[0,0])") + "]}"
    flow = workflow(sweep, A=(6, 2, "column_cyclic"))
    ample, scarce, short = (predict(flow, 2, "--memory", tiles * TILE_BYTES) for tiles in (100, 8, 5))
    assert (
        6 * TILE_BYTES <= ample["busiest_link"]["bytes"] < scarce["busiest_link"]["bytes"] <= 18 * TILE_BYTES
    )
    assert scarce["memory_with_copies"] <= 8.01 * TILE_BYTES and scarce["caveats"] == []
    assert "does not fit" in short["caveats"][0]


def test_a_job_too_large_to_simulate_quickly_gets_a_bound_below_its_simulation(predict):
    chain = loop("k in 0..15000", "gemm(A[0,k % 2], A[0,k % 2], A[0,1 - k % 2])")
    flow = workflow(chain, A=(1, 2, "column_cyclic"))
    bound = predict(flow, 30_000, *SLOW_LINKS)
    assert bound["method"] == "lower_bound" and "--thorough" in bound["caveats"][0]
    assert bound["seconds"] == pytest.approx(15_000 * (GEMM + 1), rel=1e-4)
    simulated = predict(flow, 2, *SLOW_LINKS, "--thorough")
    assert simulated["method"] == "simulated"
    assert bound["seconds"] <= simulated["seconds"] < 1.001 * bound["seconds"]
    assert "too large" in predict(flow, 65536, "--thorough", cores=4096)["caveats"][0]


@pytest.mark.parametrize(
    "step",
    [
        "cholesky(A)",
        "lu(A)",
        "lu(A, pivot=false)",
        "solve(A, b, refine=true)",
        "qr(A)",
        "inverse(A)",
        "matmul(A, A)",
        "eigsh(A, 2)",
    ],
)
def test_a_routine_is_no_faster_than_its_bounds_and_no_slower_than_one_core(predict, step):
    arrays = "{A: {rows: 3700, cols: 3700, tile: 500, fill: spd}, b: {rows: 3700, tile: 500}}"
    found = predict(f'arrays: {arrays}\nsteps: ["X = {step}"]', 6, cores=3)
    assert found["method"] == "simulated" and found["moved_bytes_per_agent"] > 0
    assert found["efficiency"] <= 1 and found["critical_path_seconds"] <= found["seconds"]
    assert found["seconds"] < sum(kernel["seconds"] for kernel in found["kernels"])


def test_it_says_what_it_cannot_know(cli, predict, tmp_path):
    (tmp_path / "power.yaml").write_text((ROOT / "examples" / "power_iteration.yaml").read_text())
    steered = predict((tmp_path / "power.yaml").read_text(), 3)
    assert not steered["complete"]
    assert all(words in " ".join(steered["caveats"]) for words in ("computed condition", "writing of files"))
    team = predict('arrays: {x: {rows: 100000, fill: random}}\nsteps: ["y = sort(x)"]', 3)
    assert not team["complete"] and any("team step" in caveat for caveat in team["caveats"])
    text = cli("submit", "flow.yaml", "--dry-run", "--agents", 3).stdout
    assert "for part of the job" in text and "team step" in text


def test_a_plugins_kernel_is_never_run_and_its_time_is_called_a_guess(cli, build_plugin, tmp_path):
    (tmp_path / "flow.yaml").write_text('arrays: {A: {rows: 8, cols: 8}}\nsteps: ["kms(A[0,0], rho=2)"]')
    plugin = build_plugin("examples/first_kernel/kernel.cc")
    found = cli.json("submit", "flow.yaml", "--dry-run", "--agents", 2, "--plugin", plugin)["prediction"]
    assert any("guessed" in caveat and "kms" in caveat for caveat in found["caveats"])


@pytest.mark.parametrize("element", ["float32", "complex128"])
def test_dense_kernels_are_timed_here_by_default(cli, tmp_path, element):
    (tmp_path / "flow.yaml").write_text(
        f"arrays: {{A: {{rows: 150, cols: 150, tile: 64, fill: spd, type: {element}}}}}\n"
        "steps: [L = cholesky(A), F = lu(A), Q = qr(A)]"
    )
    found = cli.json("submit", "flow.yaml", "--dry-run", "--agents", 2)["prediction"]
    measured = {kernel["name"] for kernel in found["kernels"] if kernel["measured"] and kernel["gflops"] > 0}
    assert measured >= {"gemm", "syrk", "trsm", "potrf", "getrf", "lu_trsm", "geqrt"}
    assert found["cores"] >= 1 and 0 < found["expansion_seconds"] < found["seconds"]


def test_the_report_is_labelled_and_needs_agents(cli):
    options = ["--agents", 4, "--cores", 8, "--core-gflops", 40]
    text = cli("submit", CHOLESKY, "--dry-run", *options).stdout
    assert "Simulated, for a node each with 8 cores, 100 Gb/s and a latency of 2 µs" in text
    assert all(row in text for row in ("predicted time", "expansion", "busiest link"))
    first, second = (cli.json("submit", CHOLESKY, "--dry-run", *options) for _ in range(2))
    assert first == second
    assert "prediction" not in cli.json("submit", CHOLESKY, "--dry-run")


def test_a_job_with_no_tasks_takes_no_time(predict):
    found = predict("steps: [x = 1]", 3)
    assert found["seconds"] == found["efficiency"] == 0 and found["kernels"] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--dry-run", "--agents", 2, "--network-gbps", 0], "--network-gbps must be a number from 0.001"),
        (["--dry-run", "--agents", 2, "--network-gbps", "nan"], "--network-gbps must be a number"),
        (["--dry-run", "--agents", 2, "--network-latency", "2us"], "--network-latency must be a number"),
        (["--dry-run", "--agents", 2, "--core-gflops", "1e300"], "--core-gflops must be a number"),
        (["--dry-run", "--agents", 2, "--cores", 0], "--cores must be a whole number"),
        (["--dry-run", "--agents", 2, "--memory", "lots"], "--memory must be a size"),
        (["--dry-run", "--agents", 2, "--set", "b=-1"], "cholesky.yaml:4"),
        (["--dry-run", "--thorough"], "give --dry-run and --agents N"),
        (["--agents", 2, "--network-gbps", 25], "give --dry-run and --agents N"),
    ],
)
def test_bad_input_is_exit_2(cli, options, words):
    assert words in cli.json("submit", CHOLESKY, *options, exit=2)["error"]["message"]
