"""top, trace, report and metrics, and what becomes of users' names in them."""

import collections
import http.client
import itertools
import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import termios
from contextlib import closing, contextmanager
from decimal import Decimal
from html.parser import HTMLParser

import pytest

from harness import make_workflow, wait_until
from tileyard.v1 import job_pb2, tileyard_pb2

ODD = '</title><script>x</script>"\\&amp;\n\x1b[2J\x9b\u202eé%s'
ODD_AS_PLAIN_TEXT = '</title><script>x</script>"\\&amp;??[2J??é%s'
SMALL = dict(rows=4, cols=4, fill="ones")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = collections.Counter()
        self.attributes = set()
        self.texts = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


class Trace:
    def __init__(self, cluster, job):
        self.summary = cluster.cli.json("trace", job, "-o", "trace.json")
        self.file = json.loads((cluster.cli.cwd / "trace.json").read_text(), parse_float=Decimal)
        events = self.file["traceEvents"]
        self.rows = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        self.processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
        timed = sorted((e for e in events if e["ph"] != "M"), key=lambda e: (e["ts"], e.get("dur", 0)))
        self.tasks = [e for e in timed if e["cat"] == "task"]
        self.transfers = [e for e in timed if e["cat"] == "transfer"]
        for row in self.rows:
            assert_in_sequence([e for e in timed if e["tid"] == row])
        assert all(e["ts"] >= 0 and e["tid"] in self.rows and e["pid"] in self.processes for e in timed)


def assert_in_sequence(events):
    for before, after in itertools.pairwise(events):
        assert before["ts"] + before.get("dur", 0) <= after["ts"]


def report(cluster, job):
    summary = cluster.cli.json("report", job, "-o", "report.html")
    return summary, (cluster.cli.cwd / "report.html").read_text()


def traced(cluster, *args, name="", **kwargs):
    workflow = make_workflow(*args, **kwargs)
    workflow.name = name
    return cluster.submit(workflow, trace=True)


@contextmanager
def running(cluster, workflow, name):
    workflow.name = name
    job = cluster.submit(workflow, wait=False, trace=True)
    try:
        wait_until(lambda: cluster.stub.GetJob(tileyard_pb2.GetJobRequest(id=job.id)).tasks > 0)
        yield job.id
    finally:
        cluster.cli("cancel", job.id)


def endless():
    return make_workflow([{"repeat": "1000000000", "do": ["size = norm(A)"], "until": "size < 0"}], A=SMALL)


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_the_trace_and_the_report_account_for_every_task_and_byte(shared_cluster, transport):
    cluster = shared_cluster(2, transport)
    job = cluster.cli.json("bench", "cholesky", "--n", 512, "--tile", 64, "--trace")
    trace = Trace(cluster, job["job"])
    counts = collections.Counter(task["name"] for task in trace.tasks)
    assert [counts[name] for name in ("potrf", "trsm", "syrk", "gemm")] == [8, 28, 28, 56]
    assert len(trace.tasks) == trace.summary["tasks"] == job["tasks"] and trace.summary["dropped"] == 0
    assert float(sum(task["args"]["flops"] for task in trace.tasks)) == pytest.approx(job["flops"])
    assert [name.split(" on ")[0] for name in trace.processes.values()] == ["agent 0", "agent 1"]
    cores = sum(agent["cores"] for agent in cluster.status()["agents"])
    assert sum(name.startswith("core ") for name in trace.rows.values()) == cores
    moved = sum(transfer["args"]["bytes"] for transfer in trace.transfers)
    assert moved > 0 and job["fabric_bytes"] == (moved if transport == "tcp" else 0)

    summary, _ = report(cluster, job["job"])
    assert {kernel["name"]: kernel["tasks"] for kernel in summary["kernels"]} == counts
    assert sum(route["bytes"] for route in summary["traffic"]) == moved
    assert {route["shared_memory"] for route in summary["traffic"]} == {transport == "shm"}
    assert sum(summary["shares"].values()) == pytest.approx(1) and min(summary["shares"].values()) >= 0
    in_tasks = float(sum(task["dur"] for task in trace.tasks)) * 1e-6
    assert summary["shares"]["in_kernels"] == pytest.approx(in_tasks / cores / summary["seconds"])
    assert summary["gflops"] == pytest.approx(job["flops"] / summary["seconds"] * 1e-9)
    assert summary["gflops"] <= summary["attainable_gflops"]


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_chain_of_tasks_appears_in_order_across_agents(shared_cluster, transport):
    cluster = shared_cluster(2, transport)
    chain = [{"for": "i in 0..40", "do": ["syrk(A[i,0], A[i+1,0], alpha=0)"]}]
    column = dict(rows=41 * 16, cols=16, tile=16, fill="ones", distribution="row_cyclic")
    links = [
        task for task in Trace(cluster, traced(cluster, chain, A=column).id).tasks if task["name"] == "syrk"
    ]
    assert [task["pid"] for task in links] == [2, 1] * 20
    assert_in_sequence(links)


def test_a_job_that_overflows_its_trace_says_so_and_its_report_stays_small(cluster):
    counters = dict(rows=160, cols=160, tile=1, structure="lower", fill="zeros")
    job = traced(cluster, "empty_cholesky(A)", A=counters)
    done = cluster.cli("report", job.id, "-o", "report.html", "--json")
    summary = json.loads(done.stdout)
    assert summary["tasks"] > 100_000 and f"{summary['dropped']} events did not fit" in done.stderr
    assert summary["tasks"] < job.tasks <= summary["tasks"] + summary["dropped"]
    assert sum(summary["shares"].values()) == pytest.approx(1)
    html = (cluster.cli.cwd / "report.html").read_text()
    assert len(html) < 1_000_000 and "This page covers the first" in html and "merged into slices" in html


def test_a_job_without_a_trace_says_how_to_get_one_and_leaves_the_file(cluster, tmp_path):
    (tmp_path / "old").write_text("precious")
    untraced = cluster.run([], A=SMALL).job.id
    with running(cluster, endless(), "endless") as job:
        for command in ("trace", "report"):
            assert "again with --trace" in cluster.cli(command, untraced, "-o", "old", exit=2).stderr
            assert f"tileyard wait {job}" in cluster.cli(command, job, "-o", "old", exit=2).stderr
            assert "999999" in cluster.cli(command, 999999, "-o", "old", exit=2).stderr
            assert "no/where" in cluster.cli(command, untraced, "-o", "no/where", exit=2).stderr
    assert (tmp_path / "old").read_text() == "precious"
    assert "The job did not finish" in report(cluster, job)[1]


def test_a_job_with_no_tasks_has_a_report(cluster):
    job = traced(cluster, ["x = 1"])
    assert Trace(cluster, job.id).tasks == []
    summary, html = report(cluster, job.id)
    assert [advice["kind"] for advice in summary["advice"]] == ["no_tasks"]
    assert not re.search(r"\b(nan|inf)\b", html)


def test_computing_commands_can_be_traced(cluster, cli):
    for name in ("solve", "cholesky", "lu", "qr", "call", "submit", "bench"):
        assert "--trace" in cli(name, "--help").stdout
    done = cluster.cli("bench", "cholesky", "--n", 256, "--tile", 64, "--trace")
    (job,) = re.findall(r"tileyard report (\d+)", done.stderr)
    assert sum(task["name"] == "potrf" for task in Trace(cluster, job).tasks) == 4
    assert "will go with the private cluster" in cli("bench", "gemm", "--n", 8, "--trace").stderr


def test_odd_names_stay_text_in_the_trace_and_the_report(cluster):
    job = traced(cluster, "size = norm(A)", name=ODD, A=SMALL)
    assert Trace(cluster, job.id).file["otherData"]["name"] == ODD
    _, html = report(cluster, job.id)
    page = Page(html)
    assert page.texts.count(f"Job {job.id}: {ODD_AS_PLAIN_TEXT}") == 2 and "script" not in page.tags
    assert not page.attributes & {"src", "href"} and "url(" not in html and "@import" not in html
    assert ODD_AS_PLAIN_TEXT in cluster.cli("jobs").stdout

    failed = traced(cluster, "L = cholesky(A)", A=SMALL | dict(label="<b onclick=x>"))
    assert failed.state == job_pb2.Job.FAILED
    page = Page(report(cluster, failed.id)[1])
    assert any("<b onclick=x>" in text for text in page.texts) and "onclick" not in page.attributes


def test_odd_names_stay_text_in_dot(cli, tmp_path):
    name = 'a"]; b [label="\\N&lt;.csv'
    (tmp_path / name).write_text("1\n")
    flow = {"name": ODD, "arrays": {"A": {"file": name, "label": name}}, "steps": ["potrf(A[0,0])"]}
    (tmp_path / "flow.json").write_text(json.dumps(flow))
    dot = cli("graph", "flow.json", "--agents", 1).stdout
    quoted = r'"(?:[^"\\]|\\.)*"'
    assert r'"potrf(a\"]; b [label=\"\\N&amp;lt;.csv[0,0])"' in re.findall(quoted, dot)
    assert not re.search(r'"|\bb\b|script', re.sub(quoted, "", dot))


def test_metrics_need_the_read_only_token_and_keep_names_as_text(new_cluster):
    cluster = new_cluster("--agents", 1, "--memory", "64M", "--metrics-listen", "127.0.0.1:0")

    def get(headers):
        address = (cluster.directory / "metrics-address").read_text().strip()
        with closing(http.client.HTTPConnection(address, timeout=30)) as connection:
            connection.request("GET", "/metrics", headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    assert get({})[0] == get({"Authorization": "Bearer wrong"})[0] == 401
    with running(cluster, endless(), ODD):
        status, text = get(
            {"Authorization": f"Bearer {(cluster.directory / 'read-token').read_text().strip()}"}
        )
    label = r'\w+="(?:[^"\\\n]|\\["\\n])*"'
    samples = [line for line in text.split("\n") if line and not line.startswith("#")]
    assert status == 200 and "tileyard_ready 1" in samples
    assert all(re.fullmatch(rf"tileyard_\w+(\{{{label}(,{label})*\}})? [\d.e+-]+", line) for line in samples)
    (name,) = re.findall(r'^tileyard_job_tasks\{id="\d+",name=(".*")\}', text, re.MULTILINE)
    assert json.loads(name, strict=False) == ODD


def test_top_prints_a_snapshot_of_jobs_and_agents(shared_cluster):
    cluster = shared_cluster(2, "tcp")
    steps = [{"for": "i in 0..8000", "do": ["gemm(A[0,0], A[0,0], A[1,0])", "syrk(A[1,0], A[0,0], alpha=0)"]}]
    column = dict(rows=1024, cols=512, tile=512, fill="zeros", distribution="row_cyclic")
    with running(cluster, make_workflow(steps, A=column), "a\x1b[2J\x9b\nb") as job:
        snapshot = cluster.cli.json("top")
        text = cluster.cli("top", "--interval", 0.5).stdout
    shown = snapshot["jobs"][0]
    assert (shown["job"], shown["name"], shown["state"]) == (job, "a\x1b[2J\x9b\nb", "running")
    assert shown["progress"] == shown["tasks"] / shown["total_tasks"] and shown["seconds_left"] > 0
    assert [agent["id"] for agent in snapshot["agents"]] == [0, 1]
    assert all(0 <= a["load"] <= 1 and 0 < a["memory_used"] <= a["memory"] for a in snapshot["agents"])
    assert re.search(rf"^{job} +a\?\[2J\?\?b +running +\[[#.]{{10}}\] +\d+%", text, re.MULTILINE)
    assert "\x1b" not in text and text.count(" of 256 MiB") == 2
    assert "--interval must be" in cluster.cli("top", "--interval", 0, exit=2).stderr


@pytest.mark.parametrize("ending", ["q", "signal", "down"])
def test_top_refreshes_on_a_terminal_and_restores_it(cluster, new_cluster, ending):
    if ending == "down":
        cluster = new_cluster("--agents", 1, "--memory", "64M")
    keyboard, terminal = pty.openpty()
    shown = bytearray()

    def has_shown(text, times=1):
        while select.select([keyboard], [], [], 0)[0]:
            shown.extend(os.read(keyboard, 65536))
        return shown.count(text) >= times

    with open(keyboard, "rb"), open(terminal, "rb"):
        mode = termios.tcgetattr(terminal)
        top = cluster.cli.start("top", stdin=terminal, stdout=terminal, env={"TERM": "xterm"})
        wait_until(lambda: has_shown(b"AGENT", times=2))
        assert termios.tcgetattr(terminal) != mode
        if ending == "q":
            os.write(keyboard, b"q")
        elif ending == "signal":
            top.send_signal(signal.SIGINT)
        else:
            cluster.down()
        wait_until(lambda: has_shown(b"\x1b[?7h\x1b[?25h\x1b[?1049l"))
        assert top.wait(30) == (3 if ending == "down" else 0)
        assert termios.tcgetattr(terminal) == mode


def test_the_report_opens_in_a_browser(cluster, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("there is no chromium on PATH")
    job = traced(cluster, "L = cholesky(A)", name=ODD, A=dict(rows=512, cols=512, tile=64, fill="spd"))
    report(cluster, job.id)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]
    flags += ["--dump-dom"] + ["--no-sandbox"] * (os.geteuid() == 0)
    done = subprocess.run(
        [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "report.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert "CONSOLE" not in done.stderr
    page = Page(done.stdout)
    assert page.tags["svg"] == 1 and page.tags["rect"] > job.tasks and "script" not in page.tags
    headings = {"Timeline", "Time by kernel", "Traffic between agents", "Achieved and attainable GFLOP/s"}
    assert headings | {f"Job {job.id}: {ODD_AS_PLAIN_TEXT}"} <= set(page.texts)
