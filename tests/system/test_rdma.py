"""The unpacked package on a host with an RDMA device, over libfabric's verbs. The host is emulated."""

import contextlib
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from harness import ROOT
from harness.rdma_guest import RdmaGuest, need_rdma_guest

USUAL_LIMIT = 8192  # KiB
# Emulation is slow, and more so beside other tests.
PATIENT = "--patience 120 --startup-timeout 200"

FACTORISATIONS = """
arrays:
  S: {file: S.npy, tile: 48}
  A: {file: A.npy, tile: 48}
  B: {file: B.npy, tile: 48}
  K: {file: K.npy}
steps:
  - L = cholesky(S)
  - X = solve(A, B)
  - F = qr(A)
  - Q = form_q(F)
  - sorted = sort(K)
outputs: {L: L.npy, X: X.npy, Q: Q.npy, sorted: sorted.npy}
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    need_rdma_guest()
    folder = tmp_path_factory.mktemp("guest")
    subprocess.run([ROOT / "dev", "install", "--no-build", folder / "prefix"], check=True)
    with contextlib.closing(RdmaGuest(folder / "prefix/lib/tileyard", folder)) as started:
        write_inputs(started.work)
        yield started


def write_inputs(folder):
    rng = np.random.default_rng(1)
    a = rng.standard_normal((200, 200))
    inputs = dict(
        A=a, S=a + a.T + 100 * np.eye(200), B=rng.random((200, 3)), K=rng.integers(0, 2**40, 50_000)
    )
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    (folder / "factorisations.yaml").write_text(FACTORISATIONS)
    return inputs


@contextlib.contextmanager
def cluster_in(guest, options, locked_kib="unlimited"):
    """Yields what `up` says."""
    up = guest(f"tileyard up --json {PATIENT} {options}", locked_kib)
    try:
        yield json.loads(up.stdout)
    finally:
        guest("tileyard down --discard")


def test_agents_of_one_host_open_no_device_and_lock_nothing(guest):
    with cluster_in(guest, "--agents 2 --memory 64M", USUAL_LIMIT) as up:
        guest("tileyard solve S.npy B.npy --assume pos --tile 48 -o x.npy", USUAL_LIMIT)
        process = guest(f"cd /proc/{up['agents'][0]['pid']}; ls -l fd; cat status maps").stdout
    assert up["warnings"] == [] and {agent["provider"] for agent in up["agents"]} == {"none"}
    assert "infiniband" not in process and re.search(r"VmPin:\s+0 kB", process)
    s, b, x = (np.load(guest.work / f"{name}.npy") for name in "SBx")
    np.testing.assert_allclose(x, np.linalg.solve(s, b), atol=1e-13)


def test_with_the_usual_limit_on_locked_memory_the_cluster_starts_over_tcp_and_says_why(guest):
    solve = f"tileyard solve A.npy B.npy --tile 48 -o y.npy --agents 2 --no-shared-memory {PATIENT}"
    done = guest(f"{solve}; tileyard doctor --json >doctor.json", USUAL_LIMIT)
    assert re.search(
        r"over tcp, because .* verbs on rxe0: .*ulimit -l allows 8 MiB.*limits\.conf", done.stderr
    )
    a, b, y = (np.load(guest.work / f"{name}.npy") for name in "ABy")
    np.testing.assert_allclose(y, np.linalg.solve(a, b), atol=1e-9)
    providers = json.loads((guest.work / "doctor.json").read_text())["checks"][0]
    assert providers["status"] == "warning" and "ulimit -l allows 8 MiB" in providers["remedy"]


def test_verbs_gives_the_bits_of_tcp_runs_teams_and_outlives_an_agent(guest, cli, build_plugin):
    inputs = write_inputs(cli.cwd)
    over_tcp = ["--agents", 2, "--no-shared-memory", "--provider", "tcp"]
    cli("submit", "factorisations.yaml", *over_tcp, env={"OPENBLAS_CORETYPE": "Nehalem"})
    expected = {name: np.load(cli.cwd / f"{name}.npy") for name in ("L", "X", "Q", "sorted")}
    np.testing.assert_allclose(expected["L"], np.linalg.cholesky(inputs["S"]), atol=1e-13)
    np.testing.assert_allclose(expected["X"], np.linalg.solve(inputs["A"], inputs["B"]), atol=1e-9)
    np.testing.assert_array_equal(expected["sorted"], np.sort(inputs["K"]))
    shutil.copy(build_plugin("tests/system/plugins/team_over_rdma.cc"), guest.work)

    options = "--agents 3 --no-shared-memory --memory 64M --data-root /work --plugin team_over_rdma.so"
    with cluster_in(guest, options) as up:
        assert up["warnings"] == []
        assert [(agent["provider"], agent["interface"]) for agent in up["agents"]] == [("verbs", "rxe0")] * 3
        assert json.loads(guest("tileyard submit factorisations.yaml --json").stdout)["fabric_bytes"] > 0
        for name, array in expected.items():
            np.testing.assert_array_equal(np.load(guest.work / f"{name}.npy"), array, err_msg=name)
        assert guest("tileyard call over_rdma").stdout.split()[-1] == str(30 * 29 // 2)

        guest("tileyard cholesky S.npy --tile 48 -o @L; tileyard checkpoint")
        guest(f"kill -KILL {up['agents'][1]['pid']}; tileyard get L again.npy")
        np.testing.assert_array_equal(np.load(guest.work / "again.npy"), expected["L"])
        status = json.loads(guest("tileyard status --json").stdout)
        assert [agent["provider"] for agent in status["agents"]] == ["verbs"] * 2


def test_an_agent_spreads_its_tiles_over_the_numa_domains_of_its_cores(guest):
    with cluster_in(guest, "--memory 256M") as up:
        guest("tileyard gen zeros 4096 4096 -o @A")
        maps = guest(f"grep memfd:tileyard /proc/{up['agents'][0]['pid']}/numa_maps").stdout
    mebibytes = [sum(map(int, re.findall(rf"N{domain}=(\d+)", maps))) / 256 for domain in range(2)]
    assert mebibytes == pytest.approx([64, 64], abs=8)
