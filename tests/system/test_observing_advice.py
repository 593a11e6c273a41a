"""The figures and the advice of a report, on made-up traces whose answers are known."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tileyard.v1 import cluster_pb2, job_pb2, tileyard_pb2_grpc

ODD = "<script>\"'&"


class Replay(tileyard_pb2_grpc.TileyardServicer):
    """A daemon with one job. Times are in microseconds, and a task does 1,000 flops in each."""

    def load(self, length, tasks, transfers=(), cores=1, agents=2):
        self.cluster = cluster_pb2.Cluster(agents=[dict(id=i, cores=cores, host=ODD) for i in range(agents)])
        self.job = job_pb2.Job(id=1, state="SUCCEEDED", tasks=len(tasks), start_time=dict(seconds=0))
        self.job.end_time.FromMicroseconds(length)
        self.chunks = [job_pb2.TraceChunk(agent=i, kernels=[ODD]) for i in range(agents)]
        for agent, start, duration in tasks:
            self.chunks[agent].MergeFrom(
                job_pb2.TraceChunk(
                    task_kernel=[0],
                    task_worker=[0],
                    task_start=[start * 1000],
                    task_duration=[duration * 1000],
                    task_flops=[duration * 1000],
                )
            )
        for to, start, duration in transfers:
            self.chunks[to].MergeFrom(
                job_pb2.TraceChunk(
                    transfer_from=[1 - to],
                    transfer_to=[to],
                    transfer_start=[start * 1000],
                    transfer_duration=[duration * 1000],
                    transfer_bytes=[8],
                )
            )

    def GetCluster(self, request, context):
        return self.cluster

    def GetJob(self, request, context):
        return self.job

    def GetTrace(self, request, context):
        yield from self.chunks


@pytest.fixture
def replay(cli, tmp_path):
    daemon = Replay()
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads)
        tileyard_pb2_grpc.add_TileyardServicer_to_server(daemon, server)
        directory = tmp_path / "cluster"
        directory.mkdir(0o700)
        (directory / "address").write_text(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}\n")
        (directory / "token").write_text("token\n")
        cli.env["TILEYARD_CLUSTER"] = str(directory)
        server.start()
        yield daemon
        server.stop(0).wait()


def series(agent, duration, period, count=100, first=0):
    return [(agent, first + i * period, duration) for i in range(count)]


def both(*args, **kwargs):
    return series(0, *args, **kwargs) + series(1, *args, **kwargs)


CASES = {
    "none": ("in kernels 100% of the time", 100_000, both(1000, 1000)),
    "small_tiles": ("Tiles are too small: 38% of the time is overhead.", 9962, both(62, 100)),
    "waiting_for_data": ("wait for data 50%", 199_000, both(1000, 2000), both(1000, 2000, 99, first=1000)),
    "few_tasks": ("1 task for 2 cores, which are idle 50%", 1000, [(0, 0, 1000)]),
    "imbalance": (
        "agent 1 is busy 100% of the time, and agent 0 25%",
        100_000,
        series(0, 1000, 1000, 25) + series(1, 1000, 1000),
    ),
    "dependencies": ("no task ready 50%", 200_000, series(0, 1000, 2000) + series(1, 1000, 2000, first=1000)),
    "start_and_end": ("75% of the time passes before", 400_000, both(1000, 1000, first=200_000)),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_fault_gets_its_advice_and_no_other(cli, replay, tmp_path, kind):
    finding, *trace = CASES[kind]
    replay.load(*trace)
    report = cli.json("report", 1, "-o", "report.html")
    (advice,) = report["advice"]
    assert advice["kind"] == kind and finding in advice["finding"]
    assert report["attainable_gflops"] == pytest.approx(2)
    assert report["gflops"] == pytest.approx(2 * report["shares"]["in_kernels"])
    assert sum(report["busy_by_agent"]) == pytest.approx(report["gflops"])
    html = (tmp_path / "report.html").read_text()
    assert finding in html and "<script" not in html and "&lt;script&gt;&quot;&#39;&amp;" in html


def test_short_tasks_that_wait_are_not_told_to_get_shorter(cli, replay):
    replay.load(19_810, both(10, 200))
    (advice,) = cli.json("report", 1, "-o", "report.html")["advice"]
    assert advice["finding"] == "Tiles are too small: 95% of the time is overhead and waiting."


def test_tasks_that_are_slower_than_their_equals_are_pointed_out(cli, replay):
    replay.load(200_000, both(1000, 1000) + both(10_000, 10_000, 10, first=100_000))
    for chunk in replay.chunks:
        chunk.task_flops[:] = [1e6] * 110
    report = cli.json("report", 1, "-o", "report.html")
    (advice,) = report["advice"]
    assert advice["kind"] == "slow_tasks" and "costs 40%" in advice["finding"]
    assert (report["gflops"], report["attainable_gflops"]) == pytest.approx((1.1, 2))


def test_a_task_that_gives_way_and_transfers_that_overlap_keep_their_rows_apart(cli, replay, tmp_path):
    replay.load(100, [(0, 30, 10), (0, -5, 80)], [(1, 0, 20), (1, 10, 20), (1, 20, 5)])
    cli("trace", 1, "-o", "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    rows = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    slices = [
        (rows[e["tid"]], e["ts"], e["dur"], e["args"].get("suspended_us")) for e in events if "dur" in e
    ]
    assert slices == [
        ("core 0", 0, 35, 45),
        ("core 0", 35, 10, None),
        ("fabric 0", 5, 20, None),
        ("fabric 1", 15, 20, None),
        ("fabric 0", 25, 5, None),
    ]
    assert {event["name"] for event in events if event.get("cat") == "task"} == {ODD}


def test_the_report_of_a_large_cluster_stays_small(cli, replay, tmp_path):
    tasks = [(agent, i * 1000, i * 37 % 900) for agent in range(200) for i in range(200)]
    replay.load(200_000, tasks, cores=2, agents=200)
    assert cli.json("report", 1, "-o", "report.html")["tasks"] == len(tasks)
    html = (tmp_path / "report.html").read_text()
    assert len(html) < 1_000_000 and ">agent 199<" in html


@pytest.mark.parametrize("present", [1, 3])
def test_a_report_covers_the_job_s_agents_after_one_has_left_or_joined(cli, replay, present):
    replay.load(100_000, both(1000, 1000))
    replay.job.agents = 2
    replay.cluster = cluster_pb2.Cluster(agents=[dict(id=i, cores=1) for i in range(present)])
    done = cli("report", 1, "-o", "report.html", "--json")
    assert json.loads(done.stdout)["busy_by_agent"] == pytest.approx([1, 1])
    assert "joined or left" in done.stderr


def test_a_damaged_trace_is_refused(cli, replay, tmp_path):
    replay.load(100, [(0, 0, 10)])
    replay.chunks[0].task_worker[0] = 7
    assert "damaged trace" in cli("report", 1, "-o", "report.html", exit=1).stderr
    assert not (tmp_path / "report.html").exists()
