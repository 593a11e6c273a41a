"""Text that users supply reaches no terminal with its control characters."""

import io
import json
import os
import pty
import re

import pytest

import tileyard as ty
from harness import make_workflow, wait_until
from tileyard._connection.progress import ProgressBar
from tileyard.v1.job_pb2 import Job

ODD = "a\x1b[2J\x07\x7f\x9b\u202e\u2066z"
PLAIN = "a?[2J?????z"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def test_commands_print_none(cluster, tmp_path):
    (tmp_path / f"{ODD}.csv").write_text(",x\n1,2\n")
    (tmp_path / "bad.csv").write_text(f"1\n2{ODD}\n")
    array = {"file": f"{ODD}.csv", "label": ODD}
    flow = {"name": ODD, "params": {"p": ODD}, "arrays": {"A": array}, "steps": ["text = p", "B = copy(A)"]}
    (tmp_path / "flow.json").write_text(json.dumps(flow | {"outputs": {"B": f"{ODD}.npy"}}))
    workflow = make_workflow("L = cholesky(A)", A=dict(rows=2, cols=2, label=ODD + "\nforged"))
    workflow.name = ODD
    failed = cluster.submit(workflow)
    wait_until(lambda: PLAIN in (cluster.directory / "daemon.log").read_text())
    for command in (
        ["show", f"{ODD}.csv"],
        ["submit", "flow.json"],
        ["jobs", failed.id],
        ["wait", failed.id],
        ["jobs"],
        ["graph", "flow.json", "-o", f"{ODD}.dot"],
        ["show", f"{ODD}.h5"],
        [f"--{ODD}"],
    ):
        done = cluster.cli(*command, check=False)
        assert PLAIN in done.stdout + done.stderr, command
        assert not CONTROL.search(done.stdout + done.stderr) and "\nforged" not in done.stdout + done.stderr
    for command in (["show", "bad.csv"], ["graph", "flow.json"]):
        done = cluster.cli(*command, check=False)
        assert "[2J" in done.stdout + done.stderr and not CONTROL.search(done.stdout + done.stderr)

    # JSON keeps the text, in escapes.
    for command in (["parse", "flow.json"], ["jobs", failed.id, "--json"]):
        text = cluster.cli(*command).stdout
        assert json.loads(text)["name"] == ODD and not CONTROL.search(text)


def test_a_byte_that_is_not_utf8_is_not_printed(cli, tmp_path):
    name = os.fsdecode(b"a\x9b2J.csv")
    (tmp_path / name).write_text("1\n")
    assert cli("show", name).stdout.startswith("a?2J.csv")


def test_the_progress_bar_has_only_its_own(cluster, tmp_path):
    (tmp_path / f"{ODD}.csv").write_text("0.5\n" * 3_000_000)
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal:
        command = cluster.cli.start("put", f"{ODD}.csv", "long", stderr=theirs, env={"TERM": "xterm"})
        assert command.wait() == 0
        os.write(theirs, b"end")
        os.close(theirs)
        shown = b""
        while not shown.endswith(b"end"):
            shown += terminal.read(4096)
    cluster.cli("rm", "long")
    assert f"reading {PLAIN}.csv" in shown.decode()


def test_python_shows_none(yard, monkeypatch, tmp_path):
    with pytest.raises(ty.TileyardError) as caught:
        yard.submit(
            {"arrays": {"A": {"rows": 2, "cols": 2, "label": ODD}}, "steps": ["L = cholesky(A)"]}
        ).result()
    assert PLAIN in str(caught.value) and not CONTROL.search(str(caught.value) + repr(caught.value))
    (tmp_path / f"{ODD}.csv").write_text(",x\n1,2\n")
    with pytest.warns(UserWarning, match=re.escape(PLAIN)):
        yard.load(tmp_path / f"{ODD}.csv")
    result = yard.submit({"params": {"p": ODD}, "steps": ["text = p"]}).result()
    assert result["text"] == ODD and not CONTROL.search(repr(result))

    monkeypatch.setattr("sys.stderr", shown := io.StringIO())
    bar = ProgressBar()
    bar.show(Job(name=ODD, waiting_for=ODD))
    bar.close()
    assert f"waiting for {PLAIN}" in shown.getvalue() and not CONTROL.search(
        shown.getvalue().replace("\r", "")
    )
