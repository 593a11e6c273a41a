"""Input files are known by their contents: a job reads them as they were at its submission, or fails."""

import os
import shutil
import signal

import numpy as np
import pytest

import held_job
import tileyard as ty
from harness import Result, make_workflow, wait_until
from recovery_steps import SMALL, checkpoint, describe, finish, kill_agent
from tileyard.v1 import tileyard_pb2 as api
from tileyard.v1.array_pb2 import Array
from tileyard.v1.error_pb2 import Error

MATRIX = np.random.default_rng(5).standard_normal((40, 40))


def rewrite_in_secret(path, place=-1):
    """Changes one byte, and leaves the file's size and time."""
    before, content = path.stat(), bytearray(path.read_bytes())
    content[place] ^= 1
    with path.open("r+b") as file:
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def ended(cluster, job):
    return cluster.stub.WaitJob(api.WaitJobRequest(id=job.id))


def array(cluster, name):
    return cluster.stub.GetArray(api.GetArrayRequest(name=name))


@pytest.fixture
def held(new_cluster, build_plugin, tmp_path):
    """A cluster whose array `gate` is pending until held_job.release."""
    plugin = build_plugin(held_job.PLUGIN, "held.cc")
    cluster = new_cluster("--agents", 2, "--data-root", tmp_path, "--plugin", plugin, *SMALL)
    held_job.prepare(cluster.cli)
    steps = [{"repeat": 1000, "do": ["count(A[0,0])", "s = sum(A)"], "until": "s >= 1000"}]
    cluster.submit(make_workflow(steps, dict(A=dict(keep="gate")), A=dict(rows=1, cols=1)), wait=False)
    return cluster


def test_a_queued_job_reads_its_input_as_it_was_at_submission_or_fails(held, tmp_path):
    path, jobs = tmp_path / "b.npy", []
    for value in (1.0, 2.0, 1.0):
        np.save(path, np.full(9, value))
        os.utime(path, (0, 0))
        jobs.append(
            held.submit(make_workflow("s = sum(b)", G=dict(use="gate"), b=dict(file=path)), wait=False)
        )
    held_job.release(held.cli)
    assert [Result(finish(held, job))["s"] for job in jobs[::2]] == [9, 9]
    error = ended(held, jobs[1]).error
    assert error.reason == Error.DATA_LOST and "b.npy has changed" in error.message


def test_a_job_that_starts_at_once_has_read_its_input_when_it_is_acknowledged(cluster, yard, tmp_path):
    mapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", float, (1500, 1500))
    for value in range(1, 6):
        mapped[:] = value
        loaded = yard.load(tmp_path / "a.npy")
        mapped[::-1] = 0
        try:
            assert loaded.sum() == value * mapped.size
        except ty.DataLostError as refusal:  # it had to wait after all
            assert "a.npy has changed" in str(refusal)


@pytest.mark.parametrize("changed", [False, True])
def test_a_job_kept_without_checksums_reads_no_file_that_changed(new_cluster, tmp_path, changed):
    options = ("--agents", 2, "--data-root", tmp_path, *SMALL)
    cluster = new_cluster(*options)
    np.save(path := tmp_path / "b.npy", np.ones(9))
    cluster.signal(signal.SIGSTOP, cluster.pids()[1:])
    request = api.SubmitJobRequest(workflow=make_workflow("s = sum(b)", b=dict(file=path)))
    unacknowledged = cluster.stub.SubmitJob.future(request)
    (job,) = wait_until(lambda: cluster.stub.ListJobs(api.ListJobsRequest()).jobs)
    wait_until(lambda: any(b"b.npy" in file.read_bytes() for file in cluster.directory.glob("journal*")))
    cluster.kill()
    assert unacknowledged.exception()
    if changed:
        rewrite_in_secret(path)
    cluster.resume(*options)
    if changed:
        assert "b.npy has changed" in ended(cluster, job).error.message
    else:
        assert Result(finish(cluster, job))["s"] == 9


SAVED = {
    "rows": lambda a: a,
    "columns": np.asfortranarray,
    "converted": lambda a: a.astype(">f8"),
    "vector": np.ravel,
    "cube": lambda a: np.asfortranarray(a.reshape(10, 11, -1)),
}


def test_checksums_do_not_depend_on_how_a_file_was_loaded_nor_on_its_time(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 3, "--data-root", tmp_path, "--memory", "128M", "--cores", 1)
    large, expected = np.random.default_rng(0).standard_normal((1100, 1100)), {}  # three segments
    layouts = dict(lower=dict(structure="lower"), everywhere=dict(distribution="replicated"))
    for name in [*SAVED, *layouts]:
        np.save(path := tmp_path / f"{name}.npy", SAVED.get(name, SAVED["rows"])(large))
        with path.open("ab") as file:
            file.write(b"after the array")
        tile = 300 if name != "vector" else 90_000
        cluster.run([], dict(A=dict(keep=name)), A=dict(file=path, tile=tile) | layouts.get(name, {}))
        expected[name] = np.tril(large) if name == "lower" else np.load(path)
        shutil.copyfile(path, tmp_path / "copy")
        os.replace(tmp_path / "copy", path)
    kill_agent(cluster)
    for name, values in expected.items():
        np.testing.assert_array_equal(cluster.download(name), values)

    for number, name in enumerate(expected):
        rewrite_in_secret(tmp_path / f"{name}.npy", 1000 + 1_300_000 * number)
    kill_agent(cluster)
    for name in expected:
        assert f"{name}.npy has changed" in array(cluster, name).error.message


@pytest.mark.parametrize("how", ["changed", "gone"])
def test_an_array_is_lost_with_its_file_and_comes_back_with_it(new_cluster, tmp_path, how):
    cluster = new_cluster("--agents", 2, "--data-root", tmp_path, *SMALL)
    np.save(path := tmp_path / "a.npy", MATRIX)
    cluster.cli("put", path, "A")
    cluster.cli("call", "negative", "@A", "-o", "@B")
    rewrite_in_secret(path) if how == "changed" else path.unlink()
    assert any("A, B" in warning for warning in kill_agent(cluster).warnings)
    for _ in range(2):
        for name in "AB":
            assert f"a.npy has {how}" in cluster.cli("norm", f"@{name}", exit=1).stderr
        assert {listed["state"] for listed in cluster.cli.json("ls")["arrays"]} == {"failed"}
        cluster.down()
        cluster.resume(*SMALL)

    np.save(path, MATRIX)
    assert array(cluster, "A").state == Array.READY
    np.testing.assert_array_equal(cluster.download("B"), -MATRIX)
    assert not any("lost and cannot" in warning for warning in describe(cluster).warnings)


@pytest.mark.parametrize("loss", ["agent", "allocation"])
def test_a_job_that_has_replaced_its_input_outlives_a_loss(new_cluster, build_plugin, tmp_path, loss):
    options = ["--data-root", tmp_path, "--plugin", build_plugin(held_job.PLUGIN, "held.cc"), *SMALL]
    cluster = new_cluster("--agents", 3, *options)
    held_job.prepare(cluster.cli)
    np.save(path := tmp_path / "x.npy", MATRIX)
    waiting = {"repeat": 1000, "do": ["count(C[0,0])", "s = sum(C)"], "until": "s >= 1000"}
    steps = ["A = X + 1", f'save(A, "{path}")', waiting]
    job = cluster.submit(
        make_workflow(steps, dict(A=dict(keep="A")), X=dict(file=path), C=dict(rows=1)), wait=False
    )
    wait_until(lambda: np.load(path)[0, 0] != MATRIX[0, 0])
    if loss == "agent":
        kill_agent(cluster, 0)
    else:
        cluster.kill()
        cluster.resume("--agents", 2, *SMALL)
    held_job.release(cluster.cli)
    finish(cluster, job)
    kill_agent(cluster)
    for result in (np.load(path), cluster.download("A")):
        np.testing.assert_array_equal(result, MATRIX + 1)
    checkpoint(cluster)
    wait_until(lambda: not list(tmp_path.glob(".tileyard*")))


def test_a_private_cluster_leaves_nothing_beside_an_input_that_it_has_replaced(cli, tmp_path):
    np.save(tmp_path / "x.npy", MATRIX)
    (tmp_path / "f.yaml").write_text(
        '{arrays: {X: {file: x.npy}}, steps: ["A = X + 1"], outputs: {A: x.npy}}'
    )
    cli("submit", "f.yaml", *SMALL)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), MATRIX + 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.yaml", "x.npy"]


def test_the_text_of_a_map_reduce_is_known_by_its_contents_too(new_cluster, build_plugin, tmp_path):
    plugin = build_plugin("examples/word_count/word_count.cc")
    cluster = new_cluster("--agents", 3, "--data-root", tmp_path, "--plugin", plugin, "--memory", "256M")
    (path := tmp_path / "words.txt").write_text("a b a\nb c")
    cluster.cli("map-reduce", "word_count", path, "-o", "@counts")
    path.touch()
    assert any("team of 2, not 3" in warning for warning in kill_agent(cluster).warnings)
    assert array(cluster, "counts").state == Array.READY
    rewrite_in_secret(path)
    kill_agent(cluster)
    assert "words.txt has changed" in array(cluster, "counts").error.message


def test_getting_an_array_over_the_file_that_it_came_from_leaves_nothing_at_risk(new_cluster, tmp_path):
    cluster = new_cluster("--agents", 2, "--data-root", tmp_path, *SMALL)
    np.save(tmp_path / "a.npy", np.ones((8, 8)))
    cluster.cli("put", "a.npy", "A", "--tile", 2)
    cluster.run("B = A * 2", dict(B=dict(keep="B")), A=dict(use="A"))
    cluster.cli("get", "B", "a.npy")
    kill_agent(cluster)
    assert [cluster.download(name).sum() for name in "AB"] + [np.load(tmp_path / "a.npy").sum()] == [
        64,
        128,
        128,
    ]
